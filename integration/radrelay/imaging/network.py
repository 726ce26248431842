"""One of a pack's ONNX graphs, opened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.imaging.manifest import NetworkSpec, Preprocessing
from radrelay.imaging.packs import Pack
from radrelay.imaging.preprocess import Floats
from radrelay.onnx_models import Device, Session, image_like, require_device, return_freed_memory


class Network:
    def __init__(self, pack: Pack, spec: NetworkSpec, device: Device) -> None:
        require_device(device)
        self._path = pack.folder / spec.file
        graph = pack.read(spec)
        weights = safetensors.numpy.load(pack.read(spec.weights)) if spec.weights else None
        try:
            self._session = Session(graph, weights, device, probe_images(spec.input) if device == "cuda" else None)
        except TemporaryError:
            raise
        except ConfigurationError as error:
            raise ConfigurationError(f"{self._path}: {error}") from error
        except Exception as error:  # onnxruntime's errors share no base
            raise ConfigurationError(f"{self._path} cannot be opened as an ONNX model: {error}") from error
        if len(self._session.input_names) != 1:
            raise ConfigurationError(f"{self._path} must take one input, not {self._session.input_names}.")
        del graph, weights
        return_freed_memory()
        self.mode = self._session.mode

    def run(self, tensor: Floats, names: Sequence[str] | None = None) -> dict[str, NDArray[Any]]:
        """The named outputs, or all, for one image and without the batch axis."""
        names = names or self._session.output_names
        if missing := [name for name in names if name not in self._session.output_names]:
            raise self.mismatch(f"it has no output {missing[0]}, only {', '.join(self._session.output_names)}")
        try:
            outputs = self._session.run(names, {self._session.input_names[0]: tensor[None]})
        except TemporaryError:
            raise
        except Exception as error:  # onnxruntime's errors share no base
            raise self.mismatch(f"an input of shape {(1, *tensor.shape)} gave: {error}") from error
        for name, output in zip(names, outputs, strict=True):
            if output.shape[:1] != (1,):
                raise self.mismatch(f"the first axis of {name} must be the batch, but its shape is {output.shape}")
        return {name: output[0, ...] for name, output in zip(names, outputs, strict=True)}

    def mismatch(self, how: str) -> ConfigurationError:
        return ConfigurationError(f"{self._path} does not match its manifest: {how}.")


def probe_images(spec: Preprocessing) -> Floats:
    """Made-up images, in the shape and the range that the network is given."""
    images = image_like((spec.channels, *([spec.slices] if spec.slices else []), spec.height, spec.width))
    channels_last = (np.moveaxis(images, 1, -1) - spec.mean) / spec.deviation
    return np.ascontiguousarray(np.moveaxis(channels_last, -1, 1), np.float32)
