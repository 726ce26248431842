"""Turns pictures of any size into a network's input, as its manifest says. Training and reading share it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from radrelay.imaging.manifest import Preprocessing
from radrelay.imaging.pixels import Picture, Pixels

Floats = NDArray[np.float32]

_MARGIN_CONTRAST = 0.03
_MARGIN_PERCENTILES = (0.5, 99.5)


class Prepared(NamedTuple):
    tensor: Floats
    """Channels by rows by columns; for a volume, channels by slices by rows by columns."""
    box: tuple[float, float, float, float]
    """The tensor's left, top, right and bottom edge, as shares of the picture. Padding lies outside 0 to 1."""
    taken: tuple[int, ...]
    """Which picture each slice came from."""
    aspect: float
    """The picture's width over its height, less any margins that were trimmed."""


def prepare(pictures: Sequence[Picture], spec: Preprocessing) -> Prepared:
    """`pictures` is one picture, or a volume's slices, of which evenly spaced ones are taken."""
    count = spec.slices or 1
    taken = tuple(int((index + 0.5) * len(pictures) / count) for index in range(count))
    slices = [np.atleast_3d(getattr(pictures[index], spec.values)) for index in taken]
    rows, columns = slices[0].shape[:2]
    left, top, right, bottom = _content(slices[count // 2]) if spec.trim_margins else (0, 0, columns, rows)
    window = _fitted(right - left, bottom - top, spec)
    tensor = np.stack([_resized(each[top:bottom, left:right], window, spec) for each in slices], axis=1)
    if spec.stretch_percent is not None:
        black, white = np.percentile(tensor, [spec.stretch_percent, 100 - spec.stretch_percent])
        tensor = np.clip((tensor - black) / ((white - black) or 1), 0, 1)
    mean, deviation = (np.reshape(values, (-1, 1, 1, 1)) for values in (spec.mean, spec.deviation))
    tensor = np.broadcast_to((tensor - mean) / deviation, (spec.channels, *tensor.shape[1:])).astype(np.float32)
    box = (left + window[0]) / columns, (top + window[1]) / rows, (left + window[2]) / columns, (top + window[3]) / rows
    return Prepared(tensor if spec.slices else tensor[:, 0], box, taken, (right - left) / (bottom - top))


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


def _fitted(width: int, height: int, spec: Preprocessing) -> tuple[int, int, int, int]:
    """The centred window that becomes the tensor."""
    if spec.fit == "squeeze":
        return 0, 0, width, height
    scale = (min if spec.fit == "crop" else max)(width / spec.width, height / spec.height)
    across, down = max(1, round(spec.width * scale)), max(1, round(spec.height * scale))
    left, top = width // 2 - across // 2, height // 2 - down // 2
    return left, top, left + across, top + down


def _resized(pixels: Pixels, window: tuple[int, int, int, int], spec: Preprocessing) -> Floats:
    planes = pixels.mean(axis=2, keepdims=True) if spec.channels < pixels.shape[2] else pixels
    resampling = Image.Resampling[spec.interpolation.upper()]
    images = (Image.fromarray(np.ascontiguousarray(plane)) for plane in np.moveaxis(planes, 2, 0))
    resized = [np.asarray(image.crop(window).resize((spec.width, spec.height), resampling)) for image in images]
    return np.stack(resized, dtype=np.float32).clip(0, 1)
