"""The `torchxrayvision` pack: DenseNet-121 with the library's `all` weights."""

import math
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchxrayvision as xrv
from PIL import Image

from radrelay.imaging.manifest import Evidence, Manifest, ModelSpec, Output, Preprocessing
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import prepare

from .downloads import published_file
from .parity import check_parity
from .pickles import state_of
from .writing import finish, onnx_graph, write_file

WEIGHTS = "densenet121-res224-all"
# The authors give no checksum. This is the one that many unrelated public projects record for the release file.
SHA256 = "56524913dd16a906422e8d8b66a7a5c46be1d82eb7ac012d8103776f1aa68899"

# (share - 1/2) * 2048 runs from -1024 to 1024.
INPUT = Preprocessing(
    values="stored",
    channels=1,
    fit="crop",
    height=224,
    width=224,
    interpolation="gaussian",
    mean=[0.5],
    deviation=[1 / 2048],
)
# Past this, the centre square leaves out over a third of the picture, and with it part of the lungs.
_ASPECT = (2 / 3, 3 / 2)

# From the library's BENCHMARKS.md of 23 July 2023. CheXpert serves for the findings that NIH does not label.
_PUBLISHED_AUROC = {
    "NIH ChestX-ray14": {
        "atelectasis": 0.76,
        "cardiomegaly": 0.88,
        "consolidation": 0.77,
        "edema": 0.85,
        "effusion": 0.85,
        "emphysema": 0.73,
        "fibrosis": 0.72,
        "hernia": 0.91,
        "infiltration": 0.68,
        "mass": 0.80,
        "nodule": 0.69,
        "pleural_thickening": 0.74,
        "pneumonia": 0.71,
        "pneumothorax": 0.75,
    },
    "CheXpert": {"enlarged_cardiomediastinum": 0.78, "fracture": 0.74, "lung_lesion": 0.84, "lung_opacity": 0.87},
}
_TESTED_ON = {finding: data for data, figures in _PUBLISHED_AUROC.items() for finding in figures}
_LABELS = {"effusion": "pleural effusion"}


def export(folder: Path, weights: Path | None) -> None:
    published = xrv.models.model_urls[WEIGHTS]
    # Built without weights, it downloads nothing and gives logits.
    network = xrv.models.DenseNet().eval()
    network.load_state_dict(state_of(published_file(published["weights_url"], SHA256, weights)))
    example = torch.zeros(2, INPUT.channels, INPUT.height, INPUT.width)
    graph = onnx_graph(
        network, lambda image: _logits_and_heat(network, image), example, ["image", "logits", "heat"], {0: None}
    )
    spec = ModelSpec(
        **write_file(folder, "chest.onnx", graph).model_dump(),
        input=INPUT,
        domain="chest_xray",
        min_age_years=18,
        aspect=_ASPECT,
        scores_are="logits",
        heat_tensor="heat",
        outputs=trained_outputs(published["labels"], published["op_threshs"]),
    )
    manifest = Manifest(format=1, name="torchxrayvision", version=WEIGHTS, licence="Apache-2.0", models=[spec])
    pack = Pack(folder, manifest)
    finish(
        pack,
        url=published["weights_url"],
        sha256=SHA256,
        library=version("torchxrayvision"),
        difference=f"{_check(pack, spec, network):.1e}",
        outputs="\n".join(map(_card_row, sorted(spec.outputs, key=lambda output: output.finding))),
    )


def trained_outputs(names: Sequence[str], thresholds: Sequence[float]) -> list[Output]:
    """The library's thresholds apply to the plain sigmoid. It marks an untrained output with NaN."""
    findings = (name.lower().replace(" ", "_") for name in names)
    return [
        Output(
            finding=finding,
            label=_LABELS.get(finding, finding.replace("_", " ")),
            concept=f"cxr.{finding}",
            column=column,
            threshold=threshold,
            test=Evidence(auroc=_PUBLISHED_AUROC[_TESTED_ON[finding]][finding]),
        )
        for column, (finding, threshold) in enumerate(zip(findings, thresholds, strict=True))
        if not math.isnan(threshold)
    ]


def _logits_and_heat(network: Any, image: Any) -> tuple[Any, Any]:
    """The classifier is linear, so applying it to each cell gives class activation maps whose means are the logits."""
    cells = network.classifier(network.features(image).relu().permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    logits = cells.mean(dim=(2, 3))
    # The operating points are low, so a flagged finding may have no cell above zero. Some lie above the mean.
    return logits, cells - logits[:, :, None, None]


def _check(pack: Pack, spec: ModelSpec, network: Any) -> float:
    exported = Network(pack, spec, "cpu")

    def theirs(path: Path) -> Any:
        if path.suffix == ".png" and (pixels := np.asarray(Image.open(path))).ndim == 3:
            # As in the library's README. Its `load_image` would keep only the red channel.
            image = xrv.utils.normalize(pixels, 255).mean(axis=2)[None]
        else:
            image = xrv.utils.load_image(str(path))
        image = xrv.datasets.XRayResizer(INPUT.height)(xrv.datasets.XRayCenterCrop()(image))
        with torch.no_grad():
            return network(torch.from_numpy(image)[None])[0].numpy()

    def ours(picture: Picture) -> Any:
        return exported.run(prepare([picture], spec.input).tensor)[spec.scores_tensor]

    return check_parity(theirs, ours, dicom=True)


def _card_row(output: Output) -> str:
    data = _TESTED_ON[output.finding]
    auroc, reported = _PUBLISHED_AUROC[data][output.finding], "yes" if output.assessed else "no"
    return f"| {output.finding} | {output.threshold:.4f} | {auroc:.2f} | {data} | {reported} |"
