"""Turns decoded pixels of any size and depth into a model's input. Training and reading share it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]
"""Rows by columns, or rows by columns by RGB, in any range. Higher is brighter."""

_MARGIN_CONTRAST = 0.03
_CLIPPED_PERCENT = 0.5


def prepare(pixels: Pixels, side: int) -> NDArray[np.float32]:
    """RGB by side by side, from 0 to 1.

    The picture is squeezed rather than cropped, which would lose the costophrenic angles. Stretching its contrast
    makes a 12-bit radiograph that uses part of its range look like an 8-bit export of the same image.
    """
    planes = np.atleast_3d(_without_margins(pixels))
    resized = np.stack([_resize(planes[..., channel], side) for channel in range(planes.shape[2])])
    black, white = np.percentile(resized, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    stretched = np.clip((resized - black) / ((white - black) or 1), 0, 1)
    return np.broadcast_to(stretched, (3, side, side)).astype(np.float32)


def _resize(plane: Pixels, side: int) -> NDArray[np.float32]:
    image = Image.fromarray(np.ascontiguousarray(plane, dtype=np.float32))
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))


def _without_margins(pixels: Pixels) -> Pixels:
    """Drops the plain bands that padding or collimation leaves at the edges."""
    step = max(1, min(pixels.shape[:2]) // 256)
    sample = np.atleast_3d(pixels[::step, ::step]).mean(axis=2)
    least = _MARGIN_CONTRAST * np.ptp(np.percentile(sample, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT]))
    rows, columns = (np.flatnonzero(np.ptp(sample, axis=axis) > least) * step for axis in (1, 0))
    if not rows.size or not columns.size:
        return pixels
    return pixels[rows[0] : rows[-1] + step, columns[0] : columns[-1] + step]
