"""Where a model looked: heat maps, and the picture that shows one."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from PIL import Image

from radrelay.core.errors import MalformedInputError
from radrelay.core.readings import HeatMap, Score
from radrelay.imaging.manifest import Output
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import Floats, Prepared

MAX_CELLS_A_SIDE = 32

_OCCLUDED_CELLS = {3: (1, 7, 7), 4: (4, 4, 4)}
_OVERLAY_SIDE = 1024
_HEAT_COLOUR = (255, 64, 0)
_GREATEST_OPACITY = 0.55


def own_heat(output: Output, flagged: Score, heat: Floats) -> Floats:
    """The part of a network's heat tensor that speaks for a flagged finding, as slices by rows by columns."""
    own = heat[output.columns]
    if output.grades:
        own = own[output.present_from_grade :].mean(axis=0) - own[: output.present_from_grade].mean(axis=0)
    elif output.regions:
        own = own[[output.regions.index(region.label) for region in flagged.regions]].max(axis=0)
    return own.reshape(-1, *heat.shape[-2:])


def occlusion(tensor: Floats, log_odds: Callable[[Floats], Sequence[float]]) -> Floats:
    """For a network that gives no heat: how far each finding's log odds fall when a cell is painted over."""
    cells = _OCCLUDED_CELLS[tensor.ndim]
    stack = tensor.reshape(len(tensor), -1, *tensor.shape[-2:])
    paint = stack.mean(axis=(1, 2, 3), keepdims=True)
    edges = (np.linspace(0, size, count + 1).astype(int) for size, count in zip(stack.shape[1:], cells, strict=True))
    whole, falls = np.array(log_odds(tensor)), []
    for slices, rows, columns in product(*(map(slice, each, each[1:]) for each in edges)):
        painted = stack.copy()
        painted[:, slices, rows, columns] = paint
        falls.append(whole - log_odds(painted.reshape(tensor.shape)))
    return np.transpose(falls).reshape(-1, *cells).astype(np.float32)


def heat_map(heat: Floats, prepared: Prepared, sources: Sequence[tuple[str | None, int | None]]) -> HeatMap:
    """The hottest slice of `heat`. `sources` gives the image and the frame of each picture that was read."""
    if not np.isfinite(heat).all():
        raise MalformedInputError("the model gave no valid heat map")
    hottest = int(heat.max(axis=(1, 2)).argmax())
    size = tuple(min(side, MAX_CELLS_A_SIDE) for side in heat.shape[:0:-1])
    grid = np.asarray(
        Image.fromarray(heat[hottest].astype(np.float32)).resize((size[0], size[1]), Image.Resampling.BOX)
    )
    percents = np.rint(100 * grid.clip(0) / (max(grid.max(), 0) or 1)).astype(int)
    picture = prepared.taken[int((hottest + 0.5) * len(prepared.taken) / len(heat))]
    left, top, right, bottom = (round(edge, 4) for edge in prepared.box)
    return HeatMap(tuple(map(tuple, percents.tolist())), (left, top, right, bottom), *sources[picture])


def overlay(picture: Picture, heat: HeatMap) -> Image.Image:
    """A plain picture that holds nothing of the DICOM header."""
    image = Image.fromarray(np.rint(picture.shown * 255).astype(np.uint8)).convert("RGB")
    scale = _OVERLAY_SIDE / max(image.size)
    image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    left, top, right, bottom = (round(share * side) for share, side in zip(heat.box, image.size * 2, strict=True))
    opacity = Image.fromarray((np.array(heat.rows) * (2.55 * _GREATEST_OPACITY)).astype(np.uint8))
    image.paste(_HEAT_COLOUR, (left, top), opacity.resize((max(1, right - left), max(1, bottom - top))))
    return image
