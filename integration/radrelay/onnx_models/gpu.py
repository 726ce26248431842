"""Opens a graph on the GPU, in the fastest way that gives the CPU's answers."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime
import structlog

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.onnx_models.batching import Batches, BoundBatches, Queue
from radrelay.onnx_models.half import to_fp16
from radrelay.onnx_models.probes import TOLERANCE, Answer, Probes
from radrelay.onnx_models.runtime import GPU_THREAD, Array, Device, Weights, cause, open_session

# Left to itself structlog prints to standard output, where a command's results go.
log = structlog.wrap_logger(logging.getLogger(__name__))

BATCH_SIZES = (1, 4, 8, 16, 32)
_LARGEST_BATCH_BYTES = 32 * 2**20
"""Of input. Thirty-two volumes at once would fill a GPU."""
_ROUNDING = TOLERANCE / 10


class _Way(NamedTuple):
    graph: bytes
    weights: Weights | None
    fp16: bool
    capture: bool

    def __str__(self) -> str:
        return ("fp16" if self.fp16 else "fp32") + (", CUDA graphs" if self.capture else "")


class GpuSession:
    """Threads may share one. With `device` as "cpu" the same code runs, on the CPU's memory and with no capture."""

    def __init__(
        self, graph: bytes, weights: Weights | None, cpu: onnxruntime.InferenceSession, images: Array, device: Device
    ) -> None:
        self._cpu = cpu
        self._device = device
        self._input_name = cpu.get_inputs()[0].name
        self._output_names = [output.name for output in cpu.get_outputs()]
        self._probes = Probes(cpu, images)
        fixed = all(map(_is_fixed, cpu.get_outputs(), self._probes.answers[0]))
        self._sizes = self._batch_sizes() if fixed else [1]
        ways = [_Way(graph, weights, fp16=False, capture=capture) for capture in ([True, False] if fixed else [False])]
        # A token or a class has no tolerance: fp16 could change it on an image unlike the probes.
        if fixed and all(output.dtype == np.float32 for output in self._probes.answers[0]):
            try:
                half = to_fp16(graph, weights)
                ways[:0] = [_Way(half, None, fp16=True, capture=capture) for capture in (True, False)]
            except Exception as error:  # the converter's errors share no base
                log.warning("gpu mode passed over", mode="fp16", reason=str(error))
        way, batches = GPU_THREAD.submit(self._first_that_agrees, ways).result()
        self._fp16 = way.fp16
        self._queue = Queue(batches, max(self._sizes))
        self.mode = f"{device}, {way}" + (f", batches of up to {max(self._sizes)}" if len(self._sizes) > 1 else "")
        log.info("network opened", mode=self.mode)

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Array]) -> list[Array]:
        image, like = inputs[self._input_name], self._probes.images[:1]
        if (image.shape, image.dtype) != (like.shape, like.dtype):
            raise ValueError(f"the GPU was set up for {like.dtype} of shape {like.shape}")
        try:
            answer = self._queue.submit(image[0]).result()
        except Exception as error:  # onnxruntime's errors share no base
            # A fault of the graph's own is raised here, as it would be without a GPU.
            self._cpu.run(outputs, inputs)
            raise _fault(cause(error)) from error
        if self._fp16 and self._overflowed(answer):
            log.warning("fp16 overflowed, so the cpu ran an image")
            return list(self._cpu.run(outputs, inputs))
        return [answer[self._output_names.index(name)] for name in outputs]

    def _overflowed(self, answer: Answer) -> bool:
        """An untrained column may never be finite, even on the CPU."""
        pairs = zip(answer, self._probes.answers[0], strict=True)
        return not all(np.isfinite(found[np.isfinite(usual)]).all() for found, usual in pairs)

    def _batch_sizes(self) -> list[int]:
        """Only for a graph that answers for an image in a batch as it does for that image alone."""
        count = len(self._probes.images)
        try:
            independent = self._probes.difference(Batches(self._cpu, [count]), [count]) <= _ROUNDING
        except Exception:  # the batch axis is fixed, at the input or further in
            return [1]
        most = max(1, _LARGEST_BATCH_BYTES // self._probes.images[0].nbytes) if independent else 1
        return [size for size in BATCH_SIZES if size <= most]

    def _first_that_agrees(self, ways: Sequence[_Way]) -> tuple[_Way, Batches]:
        for way in ways:
            try:
                return way, self._verified(way)
            except Exception as error:  # onnxruntime's errors share no base
                # Only the words are kept: the error would keep its session's memory on the GPU.
                reason, differs = cause(error), isinstance(error, ConfigurationError)
                log.warning("gpu mode passed over", mode=str(way), reason=reason)
        if differs:
            raise ConfigurationError(f'Even in fp32, {reason}. Set `device` to "cpu".')
        raise _fault(reason)

    def _verified(self, way: _Way) -> Batches:
        probes = self._probes
        session = open_session(way.graph, way.weights, self._device, capture=way.capture)
        batches = (
            BoundBatches(session, self._sizes, self._device, probes.images[0], probes.answers[0])
            if way.capture
            else Batches(session, self._sizes)
        )
        if (difference := probes.difference(batches, self._sizes)) > TOLERANCE:
            raise ConfigurationError(
                f"the GPU's answers differ from the CPU's by {difference:.2g}, where {TOLERANCE} is allowed"
            )
        return batches


def _is_fixed(declared: onnxruntime.NodeArg, example: Array) -> bool:
    """Whether an output is numbers, in one row an image, of a shape that no image changes."""
    return example.dtype.kind in "fiub" and example.shape == (1, *declared.shape[1:])


def _fault(reason: str) -> TemporaryError:
    return TemporaryError(
        f"The GPU failed to run a network that the CPU runs. If this lasts, free its memory or restart: {reason}"
    )
