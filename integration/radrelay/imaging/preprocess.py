"""Turns pictures of any size into a network's input, as its manifest says. Training and reading share it."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse

from radrelay.imaging.manifest import Preprocessing
from radrelay.imaging.pixels import Picture, Pixels

Floats = NDArray[np.float32]

_MARGIN_CONTRAST = 0.03
_MARGIN_PERCENTILES = (0.5, 99.5)
_BLUR_REACH_IN_DEVIATIONS = 4
_MOST_CROPS_RESIZED = 16
"""Of a longer strip, `resize-crop` resizes only the middle, to bound its memory."""


class Prepared(NamedTuple):
    tensor: Floats
    """Channels by rows by columns; for a volume, channels by slices by rows by columns."""
    box: tuple[float, float, float, float]
    """The tensor's left, top, right and bottom edge, as shares of the picture. Padding lies outside 0 to 1."""
    taken: tuple[int, ...]
    """The picture in the middle of each slice."""
    aspect: float
    """The picture's width over its height, less any margins that were trimmed."""


class _Span(NamedTuple):
    """Along one axis: which part of the picture is resized, and to what size. Negative padding then crops it."""

    start: int
    stop: int
    size: int
    before: int = 0
    after: int = 0

    def edges(self, margin: int, whole: int) -> tuple[float, float]:
        step = (self.stop - self.start) / self.size
        return (margin + self.start - self.before * step) / whole, (margin + self.stop + self.after * step) / whole


def prepare(pictures: Sequence[Picture], spec: Preprocessing) -> Prepared:
    """One picture, or a volume's slices. Surplus slices are averaged, since one left out may hold a lesion."""
    count = spec.slices or 1
    edges = [round(index * len(pictures) / count) for index in range(count + 1)]
    nearest = (int((index + 0.5) * len(pictures) / count) for index in range(count))
    slabs = [*map(range, edges, edges[1:])] if len(pictures) > count else [range(at, at + 1) for at in nearest]
    taken = tuple(slab[len(slab) // 2] for slab in slabs)
    slices = [_mean([getattr(pictures[index], spec.values) for index in slab]) for slab in slabs]
    rows, columns = slices[0].shape[:2]
    left, top, right, bottom = _content(slices[count // 2]) if spec.trim_margins else (0, 0, columns, rows)
    width, height = right - left, bottom - top
    across = _fitted(width, spec.width, height, spec.height, spec.fit)
    down = _fitted(height, spec.height, width, spec.width, spec.fit)
    tensor = np.stack([_resized(each[top:bottom, left:right], across, down, spec) for each in slices], axis=1)
    if spec.stretch_percent is not None:
        black, white = np.percentile(tensor, [spec.stretch_percent, 100 - spec.stretch_percent])
        tensor = np.clip((tensor - black) / ((white - black) or 1), 0, 1)
    mean, deviation = (np.reshape(values, (-1, 1, 1, 1)) for values in (spec.mean, spec.deviation))
    tensor = np.broadcast_to((tensor - mean) / deviation, (spec.channels, *tensor.shape[1:])).astype(np.float32)
    (west, east), (north, south) = across.edges(left, columns), down.edges(top, rows)
    return Prepared(tensor if spec.slices else tensor[:, 0], (west, north, east, south), taken, width / height)


def _mean(slab: list[Pixels]) -> Pixels:
    return np.atleast_3d(slab[0] if len(slab) == 1 else np.mean(slab, axis=0))


def _content(pixels: Pixels) -> tuple[int, int, int, int]:
    """What lies within the plain bands that padding or collimation leaves at the edges."""
    height, width = pixels.shape[:2]
    step = max(1, min(height, width) // 256)
    sample = pixels[::step, ::step].mean(axis=2)
    least = _MARGIN_CONTRAST * np.ptp(np.percentile(sample, _MARGIN_PERCENTILES))
    rows, columns = ((np.flatnonzero(np.ptp(sample, axis=axis) > least) * step).tolist() for axis in (1, 0))
    if not rows or not columns:
        return 0, 0, width, height
    return columns[0], rows[0], min(columns[-1] + step, width), min(rows[-1] + step, height)


def _fitted(length: int, size: int, other_length: int, other_size: int, fit: str) -> _Span:
    """Centres `length` pixels of the picture on `size` of the tensor. Each fit rounds as its library does."""
    if fit == "squeeze":
        return _Span(0, length, size)
    if fit == "pad":
        kept, resized = length, min(size, max(1, round(length * other_size / other_length)))
    elif fit == "crop":
        kept, resized = min(length, max(1, round(size * other_length / other_size))), size
    else:
        kept = min(length, _MOST_CROPS_RESIZED * ceil(size * other_length / other_size))
        resized = max(size, kept * other_size // other_length)
    start, before = length // 2 - kept // 2, round((size - resized) / 2)
    return _Span(start, start + kept, resized, before, size - resized - before)


def _resized(pixels: Pixels, across: _Span, down: _Span, spec: Preprocessing) -> Floats:
    kept = pixels[down.start : down.stop, across.start : across.stop]
    planes = kept.mean(axis=2, keepdims=True) if spec.channels < kept.shape[2] else kept
    resize = _by_gaussian if spec.interpolation == "gaussian" else _by_pillow
    images = (resize(plane, across.size, down.size, spec) for plane in np.moveaxis(planes, 2, 0))
    window = (-across.before, -down.before, across.size + across.after, down.size + down.after)
    levels = np.stack([np.asarray(image.crop(window)) for image in images], dtype=np.float32)
    return (levels / 255 if spec.eight_bit else levels).clip(0, 1)


def _by_pillow(plane: Pixels, width: int, height: int, spec: Preprocessing) -> Image.Image:
    levels = np.rint(plane * 255).astype(np.uint8) if spec.eight_bit else np.ascontiguousarray(plane)
    return Image.fromarray(levels).resize((width, height), Image.Resampling[spec.interpolation.upper()])


def _by_gaussian(plane: Pixels, width: int, height: int, spec: Preprocessing) -> Image.Image:
    """scikit-image's `resize(mode="constant")` of the normalised picture, worked out only where it is sampled."""
    values = plane - np.float32(spec.mean[0])
    rows, columns = map(_gaussian_weights, values.shape, (height, width))
    # An axis that grows goes last.
    resized = (columns @ (rows @ values).T).T if len(values) >= height else rows @ (columns @ values.T).T
    # It keeps to the picture's own range, unless the result lies on both sides of the constant.
    low, high = values.min(), values.max()
    if resized.min() <= 0 <= resized.max():
        low, high = min(low, 0), max(high, 0)
    return Image.fromarray(resized.clip(low, high) + np.float32(spec.mean[0]))


def _gaussian_weights(length: int, size: int) -> "sparse.csr_array[np.float32]":
    """A blur, then a straight line between the two pixels nearest each sample, as one matrix."""
    deviation = max(0, (length / size - 1) / 2)
    reach = int(_BLUR_REACH_IN_DEVIATIONS * deviation + 0.5)
    offsets = np.arange(-reach, reach + 1)
    blur = np.exp(-0.5 * (offsets / (deviation or 1)) ** 2)
    centres = (np.arange(size)[:, None, None] + 0.5) * length / size - 0.5
    nearest = np.floor(centres).astype(int) + np.array([[0], [1]])
    weights = (1 - np.abs(nearest - centres)) * blur / blur.sum()
    taps = nearest + offsets
    inside = (taps >= 0) & (taps < length)
    return sparse.csr_array((weights[inside].astype(np.float32), (inside.nonzero()[0], taps[inside])), (size, length))
