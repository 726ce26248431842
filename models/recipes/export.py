"""Writes a trained network as an ONNX graph that holds our weights, and names the published ones."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from radrelay.imaging.manifest import Preprocessing
from radrelay.onnx_models import Session

from ..exports.graphs import strip_notes
from .dinov2 import PUBLISHED, published_weights

_HALVED_FROM_SIZE = 4096
_PARITY_TOLERANCE = 0.02


def export(network: nn.Module, spec: Preprocessing, outputs: Sequence[str], path: Path) -> dict[str, Any]:
    """The file's fields of the manifest. Fails unless onnxruntime agrees with torch."""
    torch.manual_seed(0)
    smooth = torch.rand(2, spec.channels, spec.height // 14, spec.width // 14)
    images = nn.functional.interpolate(smooth, (spec.height, spec.width), mode="bilinear")
    # Optimising here would fold the published weights into new constants; onnxruntime does that on opening.
    exported = torch.onnx.export(
        network,
        (images,),
        input_names=["image"],
        output_names=list(outputs),
        dynamic_shapes=[{0: "batch"}],
        opset_version=20,
        optimize=False,
        verbose=False,
    )
    model = exported.model_proto
    _detach_published(model.graph)
    _halve(model.graph)
    strip_notes(model)
    graph = model.SerializeToString()
    _check_parity(network, graph, images, outputs)
    path.write_bytes(graph)
    return {"file": path.name, "sha256": hashlib.sha256(graph).hexdigest(), "weights": PUBLISHED}


def _detach_published(graph: Any) -> None:
    name_of = {weight.numpy().tobytes(): name for name, weight in published_weights().items()}
    renamed, kept = {}, {}
    for tensor in graph.initializer:
        if name := name_of.get(tensor.raw_data):
            renamed[tensor.name] = name
            tensor.name = name
            onnx.external_data_helper.set_external_data(tensor, location="hub")
            tensor.ClearField("raw_data")
        kept[tensor.name] = tensor
    del graph.initializer[:]
    graph.initializer.extend(kept.values())
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]


def _halve(graph: Any) -> None:
    """Stores our larger weights in 16 bits. Each is scaled first, as a ridge weight is too small for that type."""
    for tensor in list(graph.initializer):
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.raw_data) >= 4 * _HALVED_FROM_SIZE:
            name, values = tensor.name, onnx.numpy_helper.to_array(tensor)
            scale = np.abs(values).max() / np.float32(1024)
            tensor.CopyFrom(onnx.numpy_helper.from_array((values / scale).astype(np.float16), f"{name}.half"))
            graph.initializer.append(onnx.numpy_helper.from_array(np.array(scale), f"{name}.scale"))
            graph.node.insert(0, onnx.helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [f"{name}.float"], to=onnx.TensorProto.FLOAT)
            )


def _check_parity(network: nn.Module, graph: bytes, images: Tensor, outputs: Sequence[str]) -> None:
    weights = {name: weight.numpy() for name, weight in published_weights().items()}
    with torch.no_grad():
        pairs = zip(network(images), Session(graph, weights).run(outputs, {"image": images.numpy()}), strict=True)
    difference = max(float(np.abs(expected.numpy() - found).max()) for expected, found in pairs)
    print(f"Largest difference between torch and onnxruntime: {difference:.1e}")
    if not difference <= _PARITY_TOLERANCE:
        raise SystemExit("The exported graph does not match the network.")
