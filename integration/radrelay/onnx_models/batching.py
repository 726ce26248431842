"""Runs the images of many threads together, in batches of a few fixed sizes."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np
import onnxruntime
from onnxruntime import OrtValue

from radrelay.onnx_models.probes import Answer, RunBatch
from radrelay.onnx_models.runtime import GPU_THREAD, Array, Device


class Queue:
    """A batch is whatever gathered while the GPU was busy, so nobody waits for one to fill."""

    def __init__(self, run: RunBatch, largest: int) -> None:
        self._run = run
        self._largest = largest
        self._waiting: deque[tuple[Array, Future[Answer]]] = deque()

    def submit(self, image: Array) -> Future[Answer]:
        answer: Future[Answer] = Future()
        self._waiting.append((image, answer))
        GPU_THREAD.submit(self._run_waiting)
        return answer

    def _run_waiting(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._largest))]
        if not taken:
            return
        images, futures = zip(*taken, strict=True)
        try:
            answered = list(zip(futures, self._run(np.stack(images)), strict=True))
        except Exception as error:  # it is raised again in each caller
            for future in futures:
                future.set_exception(error)
        else:
            for future, answer in answered:
                future.set_result(answer)


class Batches:
    """Pads to a fixed size, as the GPU plans afresh for each new shape. Not for more than one thread."""

    def __init__(self, session: onnxruntime.InferenceSession, sizes: Sequence[int]) -> None:
        self._session = session
        self._sizes = sizes
        self._input_name = session.get_inputs()[0].name

    def __call__(self, images: Array) -> list[Answer]:
        size = min(size for size in self._sizes if size >= len(images))
        padded = np.zeros((size, *images.shape[1:]), images.dtype)
        padded[: len(images)] = images
        outputs = self._outputs(padded)
        # Copies, as the next batch may be written to the same memory.
        if size == 1:
            return [[output.copy() for output in outputs]]
        return [[output[row : row + 1].copy() for output in outputs] for row in range(len(images))]

    def _outputs(self, batch: Array) -> list[Array]:
        return list(self._session.run(None, {self._input_name: batch}))


class BoundBatches(Batches):
    """A CUDA graph replays on the addresses that it was captured with, so each size has buffers of its own."""

    def __init__(
        self, session: onnxruntime.InferenceSession, sizes: Sequence[int], device: Device, image: Array, answer: Answer
    ) -> None:
        """`image` and its `answer` give the buffers their shapes and types."""
        super().__init__(session, sizes)

        def buffer(size: int, like: Array) -> OrtValue:
            return OrtValue.ortvalue_from_shape_and_type((size, *like.shape[1:]), like.dtype.type, device)

        self._inputs = {size: buffer(size, image[None]) for size in sizes}
        self._results = {size: [buffer(size, output) for output in answer] for size in sizes}
        self._bindings = {size: session.io_binding() for size in sizes}
        for size, binding in self._bindings.items():
            binding.bind_ortvalue_input(self._input_name, self._inputs[size])
            for output, result in zip(session.get_outputs(), self._results[size], strict=True):
                binding.bind_ortvalue_output(output.name, result)

    def _outputs(self, batch: Array) -> list[Array]:
        size = len(batch)
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("gpu_graph_id", str(size))
        self._inputs[size].update_inplace(batch)
        # The copies in and out use another stream than the graph does.
        self._bindings[size].synchronize_inputs()
        self._session.run_with_iobinding(self._bindings[size], options)
        self._bindings[size].synchronize_outputs()
        return [result.numpy() for result in self._results[size]]
