"""Decodes one frame of a DICOM object into its stored values, in any common transfer syntax (PS3.5 section 8)."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import pairwise
from math import ceil
from struct import unpack_from
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import pixel_array

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.codestreams import Codestream, decode_whole_jpeg, read_jpeg, read_jpeg_2000
from radrelay.imaging.dicom import frame_count, text

MAX_PIXELS = 40_000_000
TOO_LARGE = f"the image has more than {MAX_PIXELS // 10**6} million pixels"

_DAMAGED = "the pixel data is missing, damaged or in an unsupported encoding"
_MISMATCH = "the pixel data is not of the size that the DICOM header gives"
_PHOTOMETRICS = {
    1: ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"),
    3: ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422", "YBR_ICT", "YBR_RCT"),
}
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K)
_JPEG_2000 = (uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)


@dataclass(frozen=True, slots=True)
class Decoded:
    values: NDArray[Any]
    photometric: str
    """What the values are, which a compressed stream may know better than the header."""
    step: int = 1
    """Above 1, the values are a smoothed sample of every so-many-th row and column, starting at the first."""


@contextmanager
def decoding() -> Iterator[None]:
    """Each decoder fails in its own way, and may quote the file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except MalformedInputError:
        raise
    except Exception as error:
        raise MalformedInputError(_DAMAGED) from error


def check_pixels(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise MalformedInputError(TOO_LARGE)


def stored_range(dataset: Dataset) -> tuple[int, int]:
    lowest = -(2 ** (dataset.BitsStored - 1)) if dataset.PixelRepresentation else 0
    return lowest, lowest + 2**dataset.BitsStored - 1


def decode_frame(dataset: Dataset, index: int, most_step: int = 1) -> Decoded:
    """Touches no other frame. Call it within `decoding`."""
    check_pixels(dataset.Rows, dataset.Columns)
    syntax = dataset.file_meta.TransferSyntaxUID
    photometric = text(dataset, "PhotometricInterpretation").upper()
    if photometric not in _PHOTOMETRICS.get(dataset.SamplesPerPixel, ()):
        raise MalformedInputError("the photometric interpretation is missing or not supported")
    if "PixelData" not in dataset:
        return Decoded(pixel_array(dataset, index=index), photometric)
    if not 1 <= dataset.BitsStored <= dataset.BitsAllocated <= 32:
        raise ValueError("no such kind of pixel")
    if syntax in uid.UncompressedTransferSyntaxes:
        return Decoded(_stored_bits(_native(dataset, index, photometric), dataset), photometric)
    if syntax == uid.RLELossless:
        return Decoded(_stored_bits(_run_length(_encoded(dataset, index), dataset), dataset), photometric)
    if syntax not in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *_JPEG_2000):
        # An unknown UID is the file's own text.
        name = syntax.name if syntax.keyword else "private or unknown"
        raise MalformedInputError(f"the transfer syntax ({name}) is not supported")
    stream = (read_jpeg_2000 if syntax in _JPEG_2000 else read_jpeg)(_encoded(dataset, index))
    described = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
    if (stream.rows, stream.columns, stream.samples) != described or stream.precision > dataset.BitsAllocated:
        raise MalformedInputError(_MISMATCH)
    if stream.samples == 3:
        return Decoded(_decompressed(stream, dataset), stream.colours or photometric)
    return _reduced(stream, dataset, photometric, most_step) or Decoded(_decompressed(stream, dataset), photometric)


def _native(dataset: Dataset, index: int, photometric: str) -> NDArray[Any]:
    if dataset["PixelData"].is_undefined_length:
        raise MalformedInputError("the pixel data is compressed, but the file names no compressed transfer syntax")
    halved_colour = photometric.endswith("_422")
    samples = 2 if halved_colour else dataset.SamplesPerPixel
    expected = ceil(dataset.Rows * dataset.Columns * samples * frame_count(dataset) * dataset.BitsAllocated / 8)
    if not expected <= len(dataset.PixelData) <= _with_padding(expected):
        raise MalformedInputError(_MISMATCH)
    return pixel_array(
        dataset,
        index=index,
        raw=True,
        view_only=True,
        correct_unused_bits=False,
        photometric_interpretation="YBR_FULL_422" if halved_colour else photometric,
        planar_configuration=dataset.get("PlanarConfiguration") or 0,
    )


def _with_padding(size_bytes: int) -> int:
    """Some equipment pads a little. More than this is another picture than the header describes."""
    return size_bytes + max(512, size_bytes // 50)


def _encoded(dataset: Dataset, index: int) -> bytes:
    # An extended offset table comes with one fragment a frame (PS3.3 C.7.6.3), so counting fragments does as well.
    return get_frame(dataset.PixelData, index, number_of_frames=frame_count(dataset))


def _run_length(data: bytes, dataset: Dataset) -> NDArray[Any]:
    """PS3.5 annex G. pydicom would unpack a segment to any length."""
    count, *offsets = unpack_from("<16I", data)
    width, size = dataset.BitsAllocated // 8, dataset.Rows * dataset.Columns
    if count != dataset.SamplesPerPixel * width:
        raise MalformedInputError(_MISMATCH)
    segments = [
        np.frombuffer(imagecodecs.packbits_decode(data[start:end], out=_with_padding(size)), np.uint8, size)
        for start, end in pairwise([*offsets[:count], len(data)])
    ]
    samples = np.stack(segments, axis=-1).view(f">u{width}").reshape(dataset.Rows, dataset.Columns, -1)
    return samples if dataset.SamplesPerPixel == 3 else samples[..., 0]


def _decompressed(stream: Codestream, dataset: Dataset) -> NDArray[Any]:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _JPEG_2000:
        values = imagecodecs.jpeg2k_decode(stream.data, planar=False, numthreads=1)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(stream.data)
    else:
        # The same space in and out leaves the colours as they are coded.
        space = "RGB" if stream.samples == 3 else None
        decode = partial(imagecodecs.jpeg8_decode, colorspace=space, outcolorspace=space)
        values = decode_whole_jpeg(stream.data, decode, mid_grey=2 ** (stream.precision - 1))
    signed = bool(dataset.PixelRepresentation)
    if syntax not in _LOSSY:
        return _low_bits(values, min(stream.precision, dataset.BitsStored), signed)
    # Here a value past the range is the codec's error, not an overlay, and masking would turn white into black.
    return np.asarray(np.clip(_low_bits(values, stream.precision, signed), *stored_range(dataset)))


class _ReducibleJpeg2000(Jpeg2KImageFile):
    def __init__(self, data: bytes, levels: int) -> None:
        super().__init__(BytesIO(data))
        # OpenJPEG rounds a reduced size up. Pillow rounds it to the nearest, and fails where the two differ.
        step = 2**levels
        self._size = (ceil(self.width / step) * step, ceil(self.height / step) * step)
        self.reduce = levels


def _reduced(stream: Codestream, dataset: Dataset, photometric: str, most_step: int) -> Decoded | None:
    """A lower resolution level of JPEG 2000. It is an average, so None where the codes are not plain numbers."""
    levels = min(stream.levels, most_step.bit_length() - 1)
    plain = photometric.startswith("MONOCHROME") and stream.signed == bool(dataset.PixelRepresentation)
    if not levels or not plain or stream.precision > 16:
        return None
    try:
        with _ReducibleJpeg2000(stream.data, levels) as image:
            image.load()
            filled = np.asarray(image)
    except OSError:
        return None  # a tile may have fewer levels than the main header gives
    # Pillow makes the values unsigned and shifts them to the top of 8 or 16 bits.
    values = (filled >> (8 * filled.itemsize - stream.precision)).astype(np.int32)
    values -= 2 ** (stream.precision - 1) * stream.signed
    lowest, highest = stored_range(dataset)
    ringing = (highest - lowest) // 4
    # Further out than an edge rings, the unused bits hold something.
    if values.min() < lowest - ringing or values.max() > highest + ringing:
        return None
    return Decoded(np.clip(values, lowest, highest), photometric, 2**levels)


def _stored_bits(cells: NDArray[Any], dataset: Dataset) -> NDArray[Any]:
    """Old equipment puts overlays in the bits of a cell that the value leaves unused (PS3.5 8.1.1)."""
    high_bit = dataset.get("HighBit") or 0
    if dataset.BitsStored <= high_bit < dataset.BitsAllocated:
        cells = cells >> (high_bit + 1 - dataset.BitsStored)
    return _low_bits(cells, dataset.BitsStored, bool(dataset.PixelRepresentation))


def _low_bits(cells: NDArray[Any], bits: int, signed: bool) -> NDArray[Any]:
    values = cells.astype(f"{'i' if signed else 'u'}{cells.itemsize}")
    if unused := 8 * cells.itemsize - bits:
        values <<= unused
        values >>= unused
    return values
