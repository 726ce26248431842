"""Decodes DICOM objects and ordinary pictures into pixels as a viewer would show them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import Dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi_lut
from pydicom.pixels.utils import pixel_array

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.dicom import is_image, text
from radrelay.imaging.preprocess import Pixels

MAX_PIXELS = 40_000_000

_TOO_LARGE = f"the image has more than {MAX_PIXELS // 10**6} million pixels"
_DAMAGED = "the pixel data is missing, damaged or in an unsupported encoding"


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def dicom_pixels(dataset: Dataset) -> Pixels | None:
    """The middle frame, after the transforms of PS3.3 C.11. None for an object that is not meant to have any."""
    if not is_image(dataset):
        return None
    try:
        if dataset.Rows * dataset.Columns > MAX_PIXELS:
            raise MalformedInputError(_TOO_LARGE)
        syntax = dataset.file_meta.TransferSyntaxUID
        if not get_decoder(syntax).is_available:
            raise MalformedInputError(f"no decoder is installed for {syntax.name}")
        return _finite(_displayed(pixel_array(dataset, index=frame_count(dataset) // 2), dataset))
    except MalformedInputError:
        raise
    except Exception as error:  # each decoder fails in its own way
        raise MalformedInputError(_DAMAGED) from error


def picture_pixels(path: Path) -> Pixels:
    """The first frame, upright. What is transparent becomes black, like the air around a patient."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise MalformedInputError(_TOO_LARGE)
            upright = ImageOps.exif_transpose(image)
            # Converting these modes would clip them to 8 bits.
            if upright.mode.startswith(("I", "F")):
                return _finite(np.asarray(upright))
            coloured = upright.convert("RGBA")
            opaque = Image.new("RGB", coloured.size)
            opaque.paste(coloured, mask=coloured)
            return np.asarray(opaque)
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


def _finite(pixels: Pixels) -> Pixels:
    if not np.isfinite(pixels).all():
        raise MalformedInputError(_DAMAGED)
    return pixels
