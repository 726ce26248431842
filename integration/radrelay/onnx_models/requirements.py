"""Whether a device can be used, and what to fix where it cannot."""

import io
import re
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec

import numpy as np
import onnxruntime

from radrelay.core.errors import ConfigurationError
from radrelay.onnx_models.runtime import CUDA_PROVIDER, GPU_THREAD, Device, ProviderNotLoadedError, cause, open_session

_INSTALL = "Install radrelay with its `gpu` extra"


@cache
def require_device(device: Device) -> None:
    """Raises ConfigurationError unless a small network runs there. A failure is not remembered."""
    if device == "cuda" and (fault := _package_fault() or _library_fault() or GPU_THREAD.submit(_gpu_fault).result()):
        raise ConfigurationError(f'The setting `device` is "cuda", but {fault}. To do without a GPU, set it to "cpu".')


def _package_fault() -> str | None:
    plain, gpu = (next(iter(distributions(name=name)), None) for name in ("onnxruntime", "onnxruntime-gpu"))
    if plain and gpu:
        return (
            "onnxruntime and onnxruntime-gpu are both installed, and each overwrites the other's files. Run "
            "`pip uninstall -y onnxruntime`, "
            f"then `pip install --force-reinstall --no-deps onnxruntime-gpu=={gpu.version}`"
        )
    if CUDA_PROVIDER not in onnxruntime.get_available_providers():
        return f"the onnxruntime that is installed is not built for CUDA. {_INSTALL}, as docs/gpu.md shows"
    if not find_spec("onnx"):
        return f"the onnx package is missing. {_INSTALL}"
    return None


def _library_fault() -> str | None:
    # This finds the libraries that pip installed, and tells of a missing one only by printing.
    with redirect_stdout(io.StringIO()) as printed:
        onnxruntime.preload_dlls()
    if missing := re.findall(r"Failed to load (.+?): ", printed.getvalue()):
        return f"CUDA libraries are missing: {', '.join(missing)}. {_INSTALL}, which brings them"
    return None


def _gpu_fault() -> str | None:
    from onnx.parser import parse_model

    # A convolution, because onnxruntime looks for cuDNN only when it needs it.
    graph = parse_model(
        '<ir_version: 10, opset_import: ["": 20]> check (float[1,1,2,2] x) => (float[1,1,1,1] y) { y = Conv(x, x) }'
    )
    try:
        open_session(graph.SerializeToString(), device="cuda").run(None, {"x": np.ones((1, 1, 2, 2), np.float32)})
    except ProviderNotLoadedError:
        return (
            f"no NVIDIA driver for CUDA {onnxruntime.cuda_version} could be loaded. "
            "Install one, or start the container with `--gpus all`"
        )
    except Exception as error:  # onnxruntime's errors share no base
        return f"no GPU could be used. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES ({cause(error)})"
    return None
