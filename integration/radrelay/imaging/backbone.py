"""The frozen network that all heads share: the pack's graph, filled with weights from the Hugging Face hub."""

from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from radrelay.imaging.manifest import BackboneSpec
from radrelay.imaging.preprocess import Pixels, prepare
from radrelay.onnx_models import Session, verified_file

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
        weights = safetensors.numpy.load(verified_weights(spec))
        self._session = Session(pack.joinpath(GRAPH_FILE).read_bytes(), weights)

    def run(self, pixels: Pixels) -> Features:
        image = prepare(pixels, self._side)
        return Features(*self._session.run(Features._fields, {"image": image[None]}))


def verified_weights(spec: BackboneSpec) -> bytes:
    return verified_file(spec.repository, spec.revision, spec.file, spec.sha256)
