"""Published model files from the Hugging Face hub, and onnxruntime sessions to run them."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

# Both libraries read these once, on import, and otherwise report usage to their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray

from radrelay.core.errors import ConfigurationError, TemporaryError

Device = Literal["cpu", "cuda"]


class Session:
    """Threads may share one."""

    def __init__(self, graph: bytes, weights: Mapping[str, NDArray[Any]] | None = None, device: Device = "cpu") -> None:
        """`weights` fill a graph that was saved without them."""
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Spinning threads would take the cores that the listeners need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # onnxruntime refuses a weight that the graph does not name, and may go on using the memory of the rest.
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array)
            for name, array in (weights or {}).items()
            if name.encode() in graph
        }
        if self._weights:
            options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self.input_names = [each.name for each in self._session.get_inputs()]
        self.output_names = [each.name for each in self._session.get_outputs()]

    def run(self, outputs: Sequence[str], inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        return list(self._session.run(outputs, inputs))


def verified_file(repository: str, revision: str, file: str, sha256: str) -> bytes:
    """From the per-user cache where it is there, which takes no network."""
    cached = try_to_load_from_cache(repository, file, revision=revision)
    path = Path(cached if isinstance(cached, str) else _download(repository, revision, file))
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256.lower():
        raise ConfigurationError(
            f"{path.resolve()} is not the published {repository}: its SHA-256 differs. "
            "Delete it, and it will be downloaded again."
        )
    return content


def _download(repository: str, revision: str, file: str) -> str:
    try:
        return hf_hub_download(repository, file, revision=revision)
    except Exception as error:  # the hub's client lets through the errors of several transports
        raise TemporaryError(
            f"The model {repository} could not be downloaded ({type(error).__name__}). Allow access to "
            "huggingface.co once, or copy the Hugging Face cache (HF_HOME, by default ~/.cache/huggingface) "
            "from a machine that has it."
        ) from error
