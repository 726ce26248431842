"""Brings a frame to the size that it is needed at, without aliasing."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Shape = tuple[int, int]


def reduction(shape: Shape, least_side: int | None) -> int:
    """The whole factor by which a picture may shrink."""
    return max(1, min(shape) // least_side) if least_side else 1


def shrunk(shape: Shape, least_side: int | None) -> Shape:
    factor = reduction(shape, least_side)
    return round(shape[0] / factor), round(shape[1] / factor)


def resample(values: NDArray[Any], full: Shape, wanted: Shape, step: int = 1) -> NDArray[np.float32]:
    """`values` holds every `step`-th row and column of a picture of the shape `full`.

    This is Pillow's bilinear filter as two sparse products, which take a fifth of its time on a radiograph.
    """
    if values.shape[:2] == full == wanted:
        return values.astype(np.float32, copy=False)
    if values.ndim == 3:
        return np.dstack([resample(plane, full, wanted, step) for plane in np.moveaxis(values, 2, 0)])
    down, across = (_weights(*sizes, step) for sizes in zip(values.shape, full, wanted, strict=True))
    return np.ascontiguousarray((across @ (down @ values.astype(np.float32, copy=False)).T).T)


def _weights(held: int, full: int, wanted: int, step: int) -> "sparse.csr_array[np.float32]":
    scale = full / wanted
    centres = ((np.arange(wanted)[:, None] + 0.5) * scale - 0.5) / step
    reach = max(1, scale / step)
    taps = np.ceil(centres - reach).astype(np.int32) + np.arange(ceil(2 * reach), dtype=np.int32)
    weights = np.maximum(0, 1 - np.abs(taps - centres) / reach)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(0, taps.size + 1, taps.shape[1])
    return sparse.csr_array(
        (weights.astype(np.float32).ravel(), np.clip(taps, 0, held - 1).ravel(), starts), shape=(wanted, held)
    )
