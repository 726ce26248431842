"""Opens an onnxruntime session on the device that was named, and on no other."""

import ctypes
import platform
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import onnxruntime
from numpy.typing import NDArray

Device = Literal["cpu", "cuda"]
Array = NDArray[Any]
Weights = Mapping[str, Array]

CUDA_PROVIDER = "CUDAExecutionProvider"

GPU_THREAD = ThreadPoolExecutor(max_workers=1, thread_name_prefix="gpu")
"""Makes every CUDA call of the process. onnxruntime keeps a captured graph for the thread that captured it, and
captures in CUDA's global mode, where another thread's allocation or copy spoils the capture."""


class ProviderNotLoadedError(RuntimeError):
    """onnxruntime could not load its CUDA library, which it answers by using the CPU."""


def open_session(
    graph: bytes,
    weights: Weights | None = None,
    device: Device = "cpu",
    *,
    capture: bool = False,
    fold_to: Path | None = None,
) -> onnxruntime.InferenceSession:
    """`capture` turns CUDA graphs on. `fold_to` gets the graph, with its weights in it and its constants folded."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Spinning threads would take the cores that the listeners need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if fold_to:
        # Higher levels bring in operators that only the CPU has.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        # This one would pull a residual connection into a product, and so into fp16.
        options.add_session_config_entry("optimization.disable_specified_optimizers", "MatMulAddFusion")
        options.optimized_model_filepath = str(fold_to)
    # onnxruntime refuses a weight that the graph does not name. It copies the rest while it opens the graph.
    named = {
        name: onnxruntime.OrtValue.ortvalue_from_numpy(array)
        for name, array in (weights or {}).items()
        if name.encode() in graph
    }
    if named:
        options.add_external_initializers(list(named), list(named.values()))
    # TF32, on by default, would round fp32 products as coarsely as fp16 does.
    cuda = {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC", "enable_cuda_graph": int(capture)}
    providers = [(CUDA_PROVIDER, cuda)] if device == "cuda" else ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    if device == "cuda" and CUDA_PROVIDER not in session.get_providers():
        raise ProviderNotLoadedError("onnxruntime could not load its CUDA provider")
    # Kept only for falling back, and as large as the weights of a graph that holds its own.
    session._model_bytes = None
    return session


def cause(error: Exception) -> str:
    """onnxruntime buries CUDA's own words among C++ signatures."""
    found = re.search(r"CU[A-Z]+ failure [^;]*", str(error))
    return (found[0] if found else str(error)).strip()


def return_freed_memory() -> None:
    """Folding a graph frees several copies of its weights, which glibc would keep for the life of the process."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
