"""Where a model looked: a heat map for each flagged finding."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from PIL import Image

from radrelay.core.errors import MalformedInputError
from radrelay.core.readings import HeatMap, Score
from radrelay.imaging.manifest import Output
from radrelay.imaging.preprocess import Floats, Prepared

_MAX_CELLS_A_SIDE = 32
_OCCLUDED_CELLS_A_SIDE = 7

Source = tuple[str | None, int | None]
"""The SOP instance UID and the frame that a picture came from."""


def own_heat(output: Output, flagged: Score, heat: Floats) -> Floats:
    """The part of a network's heat tensor that speaks for a flagged finding, as slices by rows by columns."""
    own = heat[output.columns]
    if output.grades:
        own = own[output.present_from_grade :].mean(axis=0) - own[: output.present_from_grade].mean(axis=0)
    elif output.regions:
        own = own[[output.regions.index(region.label) for region in flagged.regions]].max(axis=0)
    return own.reshape(-1, *heat.shape[-2:])


def occlusion(tensor: Floats, log_odds: Callable[[Floats], Sequence[float]]) -> Floats:
    """For a network that gives no heat: how far each finding's log odds fall when a part is painted over.

    A volume is painted over cell by cell through all slices, and then slice by slice to find the depth.
    """
    stack = tensor.reshape(len(tensor), -1, *tensor.shape[-2:])
    paint, whole = stack.mean(axis=(1, 2, 3), keepdims=True), np.array(log_odds(tensor))

    def falls(*counts: int) -> Floats:
        edges = (np.linspace(0, size, n + 1).astype(int) for size, n in zip(stack.shape[1:], counts, strict=True))
        found = []
        for slices, rows, columns in product(*(map(slice, each, each[1:]) for each in edges)):
            painted = stack.copy()
            painted[:, slices, rows, columns] = paint
            found.append(whole - log_odds(painted.reshape(tensor.shape)))
        return np.transpose(found).reshape(-1, *counts).astype(np.float32)

    in_plane = falls(1, _OCCLUDED_CELLS_A_SIDE, _OCCLUDED_CELLS_A_SIDE)
    if stack.shape[1] == 1:
        return in_plane
    by_depth = falls(min(stack.shape[1], _MAX_CELLS_A_SIDE), 1, 1)
    at_deepest_fall: Floats = in_plane * (by_depth == by_depth.max(axis=1, keepdims=True))
    return at_deepest_fall


def heat_map(heat: Floats, prepared: Prepared, sources: Sequence[Source]) -> HeatMap:
    """The hottest slice of `heat`. `sources` has one for each picture that was read."""
    if not np.isfinite(heat).all():
        raise MalformedInputError("the model gave no valid heat map")
    hottest = int(heat.max(axis=(1, 2)).argmax())
    size = tuple(min(side, _MAX_CELLS_A_SIDE) for side in heat.shape[:0:-1])
    grid = np.asarray(
        Image.fromarray(heat[hottest].astype(np.float32)).resize((size[0], size[1]), Image.Resampling.BOX)
    )
    percents = np.rint(100 * grid.clip(0) / (max(grid.max(), 0) or 1)).astype(int)
    picture = prepared.taken[int((hottest + 0.5) * len(prepared.taken) / len(heat))]
    left, top, right, bottom = (round(edge, 4) for edge in prepared.box)
    return HeatMap(tuple(map(tuple, percents.tolist())), (left, top, right, bottom), *sources[picture])
