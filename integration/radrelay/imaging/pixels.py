"""Turns DICOM objects and ordinary picture files into pictures."""

from collections.abc import Callable
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import Dataset

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.codestreams import decode_whole_jpeg
from radrelay.imaging.decoders import TOO_LARGE, check_pixels, decoding
from radrelay.imaging.dicom import frame_count, is_image
from radrelay.imaging.frames import extremes, grey_if_colourless, read_frame
from radrelay.imaging.greyscale import Rescale, Window
from radrelay.imaging.resampling import resample, shrunk

__all__ = ["Picture", "Pixels", "dicom_picture", "file_picture", "frame_count"]

Pixels = NDArray[Any]
"""Rows by columns, or rows by columns by RGB."""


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


def dicom_picture(dataset: Dataset, least_side: int | None = None, index: int | None = None) -> Picture | None:
    """A frame, by default the middle one. None for an object that is not meant to have any.

    Given `least_side`, the picture may come smaller, which is quicker, but with no side under that.
    """
    if not is_image(dataset):
        return None
    with decoding():
        frame = read_frame(dataset, frame_count(dataset) // 2 if index is None else index, least_side)
    return Picture(partial(frame.shown, frame.greyscale.voi), frame.stored)


def file_picture(path: Path, least_side: int | None = None) -> Picture:
    """The first frame, upright. What is transparent becomes black, like the air around a patient."""
    with decoding():
        data = path.read_bytes()
        decode = partial(_upright, least_side=least_side)
        pixels = decode_whole_jpeg(data, decode, mid_grey=128) if data.startswith(b"\xff\xd8") else decode(data)
        full = (pixels.shape[0], pixels.shape[1])
        values = resample(pixels, full, shrunk(full, least_side))
        if pixels.dtype == np.uint8:
            return Picture.of(Window(0, 255)(values))
        # Such a file does not say how many of its bits are in use.
        used = extremes(pixels, Rescale())
    bit_range = Window(0, 2**16 - 1) if pixels.itemsize == 2 else used
    return Picture(partial(used, values), partial(bit_range, values))


def _upright(data: bytes, least_side: int | None) -> Pixels:
    try:
        image = Image.open(BytesIO(data))
    except Image.DecompressionBombError as error:
        raise MalformedInputError(TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise MalformedInputError("the file is neither DICOM nor a picture") from error
    check_pixels(image.height, image.width)
    if least_side:
        # JPEG alone can decode at a smaller size. It filters poorly, so the last halving is left to `resample`.
        image.draft(None, (2 * least_side, 2 * least_side))
    ImageOps.exif_transpose(image, in_place=True)
    # Converting the deep modes would clip them to 8 bits.
    if image.mode.startswith(("I", "F")) or (image.mode in ("L", "RGB") and not image.has_transparency_data):
        return grey_if_colourless(np.asarray(image))
    coloured = image.convert("RGBA")
    opaque = Image.new("RGB", coloured.size)
    opaque.paste(coloured, mask=coloured)
    return grey_if_colourless(np.asarray(opaque))
