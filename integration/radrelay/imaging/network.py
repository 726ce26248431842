"""One of a pack's ONNX graphs, opened."""

from collections.abc import Sequence
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from radrelay.core.errors import ConfigurationError, RadrelayError
from radrelay.imaging.manifest import NetworkSpec
from radrelay.imaging.packs import Pack
from radrelay.imaging.preprocess import Floats
from radrelay.onnx_models import Device, Session


class Network:
    def __init__(self, pack: Pack, spec: NetworkSpec, device: Device) -> None:
        self._path = pack.folder / spec.file
        graph = pack.read(spec)
        weights = safetensors.numpy.load(pack.read(spec.weights)) if spec.weights else None
        try:
            self._session = Session(graph, weights, device)
        except RadrelayError:
            raise
        except Exception as error:  # onnxruntime's errors share no base
            raise ConfigurationError(f"{self._path} cannot be opened as an ONNX model: {error}") from error
        if len(self._session.input_names) != 1:
            raise ConfigurationError(f"{self._path} must take one input, not {self._session.input_names}.")

    def run(self, tensor: Floats, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """The named outputs, or all, for one image and without the batch axis."""
        names = names or self._session.output_names
        if missing := [name for name in names if name not in self._session.output_names]:
            raise self.mismatch(f"it has no output {missing[0]}, only {', '.join(self._session.output_names)}")
        try:
            outputs = self._session.run(names, {self._session.input_names[0]: tensor[None]})
        except Exception as error:  # onnxruntime's errors share no base
            raise self.mismatch(f"an input of shape {(1, *tensor.shape)} gave: {error}") from error
        for name, output in zip(names, outputs, strict=True):
            if output.shape[:1] != (1,):
                raise self.mismatch(f"the first axis of {name} must be the batch, but its shape is {output.shape}")
        return {name: output[0, ...] for name, output in zip(names, outputs, strict=True)}

    def mismatch(self, how: str) -> ConfigurationError:
        return ConfigurationError(f"{self._path} does not match its manifest: {how}.")
