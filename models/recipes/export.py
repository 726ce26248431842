"""Exports DINOv2-small as an ONNX graph that names its weights without holding them.

python -m models.recipes.export
"""

from typing import Any

import numpy as np
import onnx
import safetensors.numpy
import torch
from transformers import AutoModel

from radrelay.imaging.backbone import GRAPH_FILE, Backbone, Features, verified_weights
from radrelay.imaging.manifest import read_manifest
from radrelay.imaging.preprocess import prepare

from . import STARTER

# Earlier layers keep more of an opacity's texture and place than the last, which describes the whole scene.
REGION_LAYERS = (4, 6, 8, 11)
REGIONS_A_SIDE = 4
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
PARITY_TOLERANCE = 2e-3


def features(dinov2: Any, image: Any) -> tuple[Any, Any, Any]:
    """The fields of `Features`, for a batch of one."""
    mean, deviation = (torch.tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_DEVIATION))
    output = dinov2((image - mean) / deviation, output_hidden_states=True)
    last = output.last_hidden_state[0]
    side, width = image.shape[-1] // dinov2.config.patch_size, last.shape[-1]
    summary = torch.cat([last[0], last[1:].mean(dim=0)])
    layers = torch.stack([output.hidden_states[layer][0, 1:] for layer in REGION_LAYERS])
    cells = (len(REGION_LAYERS), REGIONS_A_SIDE, side // REGIONS_A_SIDE, REGIONS_A_SIDE, side // REGIONS_A_SIDE, width)
    regions = torch.nn.functional.layer_norm(layers, (width,)).reshape(cells).mean(dim=(2, 4))
    return summary, regions.flatten(), last[1:].reshape(side, side, width)


def detach_weights(model: Any, published: bytes) -> None:
    """Leaves a reference to each weight under its name on the hub. transformers renames them, so match by value."""
    name_of = {array.tobytes(): name for name, array in safetensors.numpy.load(published).items()}
    renamed = {}
    for tensor in model.graph.initializer:
        if name := name_of.get(tensor.raw_data):
            renamed[tensor.name] = name
            tensor.name = name
            onnx.external_data_helper.set_external_data(tensor, location="hub")
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]


def strip_notes(model: Any) -> None:
    """The exporter's notes hold stack traces, and so the paths of the machine that ran it."""
    graph = model.graph
    del graph.value_info[:]
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")


def main() -> None:
    spec = read_manifest(STARTER).backbone
    wrapper = torch.nn.Module()
    wrapper.dinov2 = AutoModel.from_pretrained(spec.repository, revision=spec.revision, attn_implementation="eager")
    wrapper.forward = lambda image: features(wrapper.dinov2, image)
    pixels = np.random.default_rng(0).random((spec.side, spec.side, 3))
    batch = torch.from_numpy(prepare(pixels, spec.side)[None])
    # Optimising here would fold weights into new constants; onnxruntime does it when it opens the graph.
    model = torch.onnx.export(
        wrapper.eval(), (batch,), input_names=["image"], output_names=Features._fields, opset_version=20, optimize=False
    ).model_proto
    detach_weights(model, verified_weights(spec))
    strip_notes(model)
    (STARTER / GRAPH_FILE).write_bytes(model.SerializeToString())

    with torch.no_grad():
        pairs = zip(wrapper(batch), Backbone(spec, STARTER).run(pixels), strict=True)
        difference = max(float(np.abs(expected.numpy() - found).max()) for expected, found in pairs)
    print(f"Largest difference between torch and onnxruntime: {difference:.1e}")
    if difference > PARITY_TOLERANCE:
        raise SystemExit("The exported graph does not match the model.")


if __name__ == "__main__":
    main()
