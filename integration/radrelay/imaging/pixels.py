"""Turns DICOM objects and ordinary picture files into pictures."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi_lut
from pydicom.pixels.utils import pixel_array

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.dicom import is_image, text

Pixels = NDArray[Any]
"""Rows by columns, or rows by columns by RGB."""

MAX_PIXELS = 40_000_000

_TOO_LARGE = f"the image has more than {MAX_PIXELS // 10**6} million pixels"
_DAMAGED = "the pixel data is missing, damaged or in an unsupported encoding"


class Picture:
    """Two renderings of one frame, each made when first asked for. Both run from 0 to 1, with bone bright."""

    def __init__(self, shown: Callable[[], Pixels], stored: Callable[[], Pixels]) -> None:
        self._shown = shown
        self._stored = stored

    @classmethod
    def of(cls, shares: Pixels) -> Self:
        return cls(lambda: shares, lambda: shares)

    @cached_property
    def shown(self) -> NDArray[np.float32]:
        """As a viewer shows it."""
        return np.asarray(self._shown(), np.float32)

    @cached_property
    def stored(self) -> NDArray[np.float32]:
        """Each stored value as a share of its bit range, with no rescale or window."""
        return np.asarray(self._stored(), np.float32)


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def dicom_picture(dataset: Dataset, least_side: int | None = None) -> Picture | None:
    """The middle frame. None for an object that is not meant to have any."""
    if not is_image(dataset):
        return None
    try:
        if dataset.Rows * dataset.Columns > MAX_PIXELS:
            raise MalformedInputError(_TOO_LARGE)
        stored = pixel_array(dataset, index=frame_count(dataset) // 2)
        shown = _stretched(_displayed(stored, dataset))
        shares = stored / (2**dataset.BitsStored - 1) + dataset.PixelRepresentation / 2
    except MalformedInputError:
        raise
    except Exception as error:  # each decoder fails in its own way
        raise MalformedInputError(_DAMAGED) from error
    inverted = text(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    return Picture(lambda: shown, lambda: 1 - shares if inverted else shares)


def file_picture(path: Path, least_side: int | None = None) -> Picture:
    """The first frame, upright. What is transparent becomes black, like the air around a patient."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise MalformedInputError(_TOO_LARGE)
            upright = ImageOps.exif_transpose(image)
            # Converting these modes would clip them to 8 bits.
            if upright.mode.startswith(("I", "F")):
                return Picture.of(_stretched(np.asarray(upright)))
            if upright.mode == "L" and not upright.has_transparency_data:
                return Picture.of(np.asarray(upright) / np.float32(255))
            coloured = upright.convert("RGBA")
            opaque = Image.new("RGB", coloured.size)
            opaque.paste(coloured, mask=coloured)
            return Picture.of(np.asarray(opaque) / np.float32(255))
    except MalformedInputError:
        raise
    except Image.DecompressionBombError as error:
        raise MalformedInputError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise MalformedInputError("the file is neither DICOM nor a picture") from error
    except Exception as error:  # each decoder fails in its own way
        raise MalformedInputError(_DAMAGED) from error


def _displayed(stored: Pixels, dataset: Dataset) -> Pixels:
    photometric = text(dataset, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)[..., :3]
    if stored.ndim == 3:
        return stored
    values = apply_modality_lut(stored, dataset)
    for table in dataset.get("VOILUTSequence") or ():
        # pydicom indexes a table with integers as wide as its entries, which wraps where those are 8 bits.
        table.LUTDescriptor = [*table.LUTDescriptor[:2], 16]
    # A window of width 0 is how some equipment says that there is none.
    if dataset.get("VOILUTSequence") or dataset.get("WindowWidth"):
        values = apply_voi_lut(values, dataset)
    shown = values.astype(np.float32)
    # Where both are present they describe one inversion, not two (PS3.3 C.8.11.3).
    inverted = photometric == "MONOCHROME1" or text(dataset, "PresentationLUTShape") == "INVERSE"
    return -shown if inverted else shown


def _stretched(pixels: Pixels) -> Pixels:
    if not np.isfinite(pixels).all():
        raise MalformedInputError(_DAMAGED)
    values = pixels.astype(np.float32)
    stretched: Pixels = (values - values.min()) / (np.ptp(values) or 1)
    return stretched
