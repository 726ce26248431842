"""The frozen network that all heads share: the pack's graph, filled with weights from the Hugging Face hub."""

import hashlib
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import safetensors.numpy
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.imaging.manifest import BackboneSpec
from radrelay.imaging.preprocess import Pixels, prepare

GRAPH_FILE = "backbone.onnx"

Floats = NDArray[np.float32]


class Features(NamedTuple):
    summary: Floats
    """The whole picture as one vector."""
    regions: Floats
    """A coarse grid over the picture, flattened."""
    patches: Floats
    """Rows by columns by channels."""


class Backbone:
    def __init__(self, spec: BackboneSpec, pack: Traversable) -> None:
        self._side = spec.side
        graph = pack.joinpath(GRAPH_FILE).read_bytes()
        # onnxruntime refuses a weight that the graph does not name, and may go on using the memory of the rest.
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array)
            for name, array in safetensors.numpy.load(verified_weights(spec)).items()
            if name.encode() in graph
        }
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Spinning threads would take the cores that the listeners need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def run(self, pixels: Pixels) -> Features:
        image = prepare(pixels, self._side)
        return Features(*self._session.run(Features._fields, {"image": image[None]}))


def verified_weights(spec: BackboneSpec) -> bytes:
    cached = try_to_load_from_cache(spec.repository, spec.file, revision=spec.revision)
    path = Path(cached if isinstance(cached, str) else _download(spec))
    weights = path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != spec.sha256:
        raise ConfigurationError(
            f"{path.resolve()} is not the published {spec.repository}: its SHA-256 differs. "
            "Delete it, and it will be downloaded again."
        )
    return weights


def _download(spec: BackboneSpec) -> str:
    try:
        return hf_hub_download(spec.repository, spec.file, revision=spec.revision)
    except Exception as error:  # the hub's client lets through the errors of several transports
        raise TemporaryError(
            f"The image model {spec.repository} could not be downloaded ({type(error).__name__}). Allow access to "
            "huggingface.co once, or copy the Hugging Face cache (HF_HOME, by default ~/.cache/huggingface) "
            "from a machine that has it."
        ) from error
