"""Made-up images, and what the CPU answers for them: the standard that a GPU is held to."""

from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from radrelay.onnx_models.runtime import Array

TOLERANCE = 0.005
"""As a share of an output's scale. That is 0.005 of a probability, whether it is given as such or as a logit."""

_LARGEST_SCALE = 4
"""A logistic curve's steepest slope is a quarter."""
_HEAT_SCALE = 4
"""A grid for each column is a heat map and no score, so it may differ by 2% of its peak."""
_COUNT = 5
"""No batch size is a multiple of it, so a row in the wrong place is seen."""
_BLOBS = 12

Answer = list[Array]
"""Every output for one image, each with a batch axis of one."""
RunBatch = Callable[[Array], list[Answer]]


def image_like(shape: Sequence[int]) -> NDArray[np.float32]:
    """A batch of grey pictures or volumes from 0 to 1: soft and sharp shapes with grain, each with its own range."""
    random = np.random.default_rng(0)
    axes = np.meshgrid(*(np.linspace(0, 1, side) for side in shape[1:]), indexing="ij", sparse=True)
    images = np.empty((_COUNT, *shape), np.float32)
    for index in range(_COUNT):
        image = random.normal(0, 0.01, shape[1:])
        for _ in range(_BLOBS):
            distance = sum(((axis - random.random()) / random.uniform(0.05, 0.5)) ** 2 for axis in axes)
            image += random.uniform(-1, 1) * np.tanh(random.uniform(0.5, 8) * (1 - distance))
        images[index] = (image - image.min()) / (np.ptp(image) or 1) * (1 - 0.1 * index) + 0.05 * index
    return images


class Probes:
    def __init__(self, cpu: onnxruntime.InferenceSession, images: Array) -> None:
        self.images = images
        name = cpu.get_inputs()[0].name
        self.answers: list[Answer] = [cpu.run(None, {name: image[None]}) for image in images]
        self._scales = [_scale(outputs) for outputs in zip(*self.answers, strict=True)]

    def difference(self, run: RunBatch, sizes: Sequence[int]) -> float:
        """The largest, as a share of the output's scale.

        The first round captures each size's CUDA graph. The second replays it on other images, after all the captures.
        """
        largest = 0.0
        for shift in range(2):
            for size in sorted(sizes, reverse=True):
                chosen = (np.arange(size) + size + shift) % len(self.images)
                for index, answer in zip(chosen, run(self.images[chosen]), strict=True):
                    largest = max(largest, *map(_difference, answer, self.answers[index], self._scales))
        return largest


def _scale(outputs: Sequence[Array]) -> float:
    if outputs[0].dtype.kind != "f":
        return 0
    peak = max(float(np.abs(each[np.isfinite(each)]).max(initial=1e-6)) for each in outputs)
    return _HEAT_SCALE * peak if outputs[0].ndim >= 4 else min(peak, _LARGEST_SCALE)


def _difference(found: Array, expected: Array, scale: float) -> float:
    if found.shape != expected.shape or expected.dtype.kind != "f":
        return 0 if np.array_equal(found, expected) else np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(np.isfinite(found), finite):
        return np.inf
    found, expected = found[finite], expected[finite]
    return float((np.abs(found - expected) / np.maximum(np.abs(expected), scale)).max(initial=0))
