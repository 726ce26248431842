"""Trains the starter pack's networks, or some of them, and records each output's accuracy on the test split.

python -m models.recipes.starter DATA_FOLDER CHECKPOINT_FOLDER [--only NAME]...
"""

import argparse
from pathlib import Path

from radrelay.core.mappings import Mappings
from radrelay.imaging.domains import read_domains
from radrelay.imaging.evaluation import with_evidence
from radrelay.imaging.labels import read_labels
from radrelay.imaging.lineup import Lineup
from radrelay.imaging.manifest import HeadIdentifierSpec, ModelSpec, read_manifest, write_manifest
from radrelay.imaging.many import read_files
from radrelay.imaging.packs import Pack
from radrelay.imaging.reader import ImageReader

from .cad import train_cad
from .export import export
from .identifier import train_identifier
from .tasks import TASKS, Task

STARTER = Path(__file__).parents[1] / "starter"
_IDENTIFIER = "domains"


def make_identifier(data: Path) -> None:
    network, fields = train_identifier(data)
    fields |= export(network, fields["input"], ["logits"], STARTER / f"{_IDENTIFIER}.onnx")
    manifest = read_manifest(STARTER)
    manifest.identifier = HeadIdentifierSpec.model_validate(fields)
    write_manifest(manifest, STARTER)


def make_model(task: Task, data: Path, checkpoints: Path) -> None:
    network, fields = train_cad(task, data, checkpoints)
    outputs = ["logits", "heat", *([fields["gate"].tensor] if fields["gate"] else [])]
    spec = ModelSpec.model_validate(fields | export(network, fields["input"], outputs, STARTER / f"{task.name}.onnx"))
    manifest = read_manifest(STARTER)
    others = (other for other in manifest.models if other.domain != spec.domain)
    manifest.models = sorted([spec, *others], key=lambda each: each.domain)
    write_manifest(manifest, STARTER)


def record_accuracy(task: Task, data: Path) -> None:
    """As `radrelay models evaluate` measures it, so on the images that the identifier lets through."""
    pack, images = Pack.at(STARTER), read_labels(data / task.name, ["test"])
    reader = ImageReader(Lineup([pack], read_domains(Mappings()), "cpu"))
    read = list(zip(images, read_files(reader, (image.path for image in images), heat_maps=False), strict=True))
    models = pack.manifest.models
    pack.manifest.models = [with_evidence(spec, read) if spec.domain == task.domain else spec for spec in models]
    write_manifest(pack.manifest, STARTER)


def main() -> None:
    names = [_IDENTIFIER, *(task.name for task in TASKS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoints", type=Path, help="A fine-tuning whose checkpoint is here is not repeated.")
    parser.add_argument("--only", choices=names, action="append")
    arguments = parser.parse_args()
    chosen = arguments.only or names
    arguments.checkpoints.mkdir(parents=True, exist_ok=True)
    if _IDENTIFIER in chosen:
        make_identifier(arguments.data)
    for task in TASKS:
        if task.name in chosen:
            make_model(task, arguments.data, arguments.checkpoints)
        if task.name in chosen or _IDENTIFIER in chosen:
            record_accuracy(task, arguments.data)


if __name__ == "__main__":
    main()
