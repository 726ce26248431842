"""A heat map drawn over its image, for a person to look at."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from radrelay.core.errors import RefusedError
from radrelay.core.readings import HeatMap, Instance, Reading, Score
from radrelay.imaging.files import open_file
from radrelay.imaging.pixels import Picture, dicom_picture
from radrelay.imaging.sources import ImageSource, fetch_checked

Overlays = Iterator[tuple[Score, Image.Image]]
"""One for each flagged score."""

_OVERLAY_SIDE = 1024
_HEAT_COLOUR = (255, 64, 0)
_GREATEST_OPACITY = 0.55


def overlay(picture: Picture, heat: HeatMap) -> Image.Image:
    """A plain picture that holds nothing of the DICOM header."""
    image = Image.fromarray(np.rint(picture.shown * 255).astype(np.uint8)).convert("RGB")
    scale = _OVERLAY_SIDE / max(image.size)
    image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    left, top, right, bottom = (round(share * side) for share, side in zip(heat.box, image.size * 2, strict=True))
    opacity = Image.fromarray((np.array(heat.rows) * (2.55 * _GREATEST_OPACITY)).astype(np.uint8))
    image.paste(_HEAT_COLOUR, (left, top), opacity.resize((max(1, right - left), max(1, bottom - top))))
    return image


def file_overlays(path: Path, reading: Reading) -> Overlays:
    return _overlays([reading], lambda _, frame: open_file(path, _OVERLAY_SIDE, frame)[0])


def study_overlays(source: ImageSource, instances: Sequence[Instance], readings: Iterable[Reading]) -> Overlays:
    """We keep no pixels, so the images are fetched again."""
    listed = {instance.sop_uid: instance for instance in instances}

    def fetch(sop_uid: str | None, frame: int | None) -> Picture | None:
        if sop_uid is None or sop_uid not in listed:
            raise RefusedError("The archive no longer has an image that was read.")
        return dicom_picture(fetch_checked(source, listed[sop_uid]), _OVERLAY_SIDE, frame)

    return _overlays(readings, fetch)


def _overlays(readings: Iterable[Reading], fetch: Callable[[str | None, int | None], Picture | None]) -> Overlays:
    fetch = lru_cache(maxsize=1)(fetch)
    for score in (score for reading in readings for score in reading.scores):
        if (heat := score.heat_map) and (picture := fetch(heat.sop_uid, heat.frame)):
            yield score, overlay(picture, heat)
