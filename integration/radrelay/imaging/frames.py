"""One frame of a DICOM object, at the size that it is needed at and with square pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.decoders import Decoded, check_pixels, decode_frame, stored_range
from radrelay.imaging.dicom import frame_attributes, numbers
from radrelay.imaging.greyscale import Greyscale, Rescale, Table, Values, Window, greyscale
from radrelay.imaging.resampling import Shape, reduction, resample, shrunk

_MOST_ASPECT = 8
# PS3.3 C.7.6.3.1.2, solved for red, green and blue.
_FROM_YBR = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)


@dataclass(frozen=True, slots=True)
class Frame:
    values: NDArray[Any]
    resize: Callable[[Values], Values]
    """Comes last, since the window of an average is not the average of what the window shows."""
    greyscale: Greyscale
    extremes: Window | None
    """The least and greatest value after the modality transform, padding aside. None where all is padding."""
    padding: NDArray[np.bool_] | None = None

    def shown(self, voi: Window | Table | None) -> Values:
        """With no VOI, from the least value to the greatest."""
        modality_values = self.greyscale.modality(self.values)
        return self._finished((voi or self.extremes or Window(0, 0))(modality_values), self.greyscale.shown_inverted)

    def stored(self) -> Values:
        if not (bit_range := self.greyscale.bit_range):
            return self.shown(None)
        return self._finished(bit_range(self.values), self.greyscale.stored_inverted)

    def _finished(self, shares: Values, inverted: bool) -> Values:
        if self.padding is not None:
            shares[self.padding] = inverted
        resized = np.minimum(self.resize(shares), 1)
        return 1 - resized if inverted else resized


def read_frame(dataset: Dataset, index: int, least_side: int | None) -> Frame:
    """Call it within `decoding`."""
    full = (dataset.Rows, dataset.Columns)
    resize = partial(resample, full=full, wanted=shrunk(square_shape(dataset, index), least_side))
    decoded = decode_frame(dataset, index, reduction(full, least_side))
    if not decoded.photometric.startswith("MONOCHROME"):
        return _colour_frame(decoded, dataset, resize)
    padding = _padding(decoded.values, dataset)
    if padding is not None and decoded.step > 1:
        # The decoder has blended the padding into its neighbours.
        decoded = decode_frame(dataset, index)
        padding = _padding(decoded.values, dataset)
    grey = greyscale(dataset, index)
    real = decoded.values if padding is None else decoded.values[~padding]
    used = extremes(real, grey.modality) if real.size else None
    return Frame(decoded.values, partial(resize, step=decoded.step), grey, used, padding)


def pixel_size(dataset: Dataset, index: int) -> tuple[float, ...]:
    """Height and width, in mm where the header gives that."""
    given = (
        numbers(frame_attributes(dataset, index, "PixelMeasuresSequence"), "PixelSpacing"),
        numbers(dataset, "ImagerPixelSpacing"),
        numbers(dataset, "PixelAspectRatio"),
    )
    return next((pair for pair in given if len(pair) == 2 and all(0 < side < inf for side in pair)), (1, 1))


def square_shape(dataset: Dataset, index: int) -> Shape:
    """Rows and columns once the pixels are square, by stretching the coarser direction."""
    height, width = pixel_size(dataset, index)
    aspect = height / width
    if abs(aspect - 1) < 0.01 or not 1 / _MOST_ASPECT <= aspect <= _MOST_ASPECT:
        aspect = 1
    shape = round(dataset.Rows * max(aspect, 1)), round(dataset.Columns * max(1 / aspect, 1))
    check_pixels(*shape)
    return shape


def extremes(values: NDArray[Any], modality: Rescale | Table) -> Window:
    ends = values if isinstance(modality, Table) else np.array([values.min(), values.max()])
    mapped = modality(ends.astype(np.float32))
    if not isfinite(np.ptp(mapped)):
        raise MalformedInputError("the pixel data holds values that are not finite")
    return Window(float(mapped.min()), float(mapped.max()))


def grey_if_colourless(pixels: NDArray[Any]) -> NDArray[Any]:
    colourless = pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., other]) for other in (1, 2))
    return pixels[..., 0] if colourless else pixels


def _colour_frame(decoded: Decoded, dataset: Dataset, resize: Callable[[NDArray[Any]], Values]) -> Frame:
    colours, model = decoded.values, decoded.photometric
    white = stored_range(dataset)[1]
    if model == "PALETTE COLOR":
        colours = apply_color_lut(colours, dataset)[..., :3]
        # pydicom reads a palette that is not segmented as little-endian, whatever the file is.
        if "RedPaletteColorLookupTableData" in dataset and not dataset.file_meta.TransferSyntaxUID.is_little_endian:
            colours = colours.byteswap()
        # Some palettes hold 8-bit colours in 16-bit entries.
        white = 2**16 - 1 if colours.max() > 255 else 255
    values = resize(colours)
    if model.startswith("YBR_FULL"):
        values = (values - np.array([0, 0.5, 0.5], np.float32) * (white + 1)) @ _FROM_YBR
    elif model.startswith("YBR_PARTIAL"):
        black, span = np.array([[16, 128, 128], [219, 224, 224]], np.float32) * (white + 1) / 256
        values = ((values - black) / span * white) @ _FROM_YBR
    bit_range = Window(0, white)
    return Frame(grey_if_colourless(values), np.asarray, Greyscale(bit_range, voi=bit_range), bit_range)


def _padding(values: NDArray[Any], dataset: Dataset) -> NDArray[np.bool_] | None:
    """None where nothing is padding (PS3.3 C.7.5.1.1.2)."""
    kind = {"f4": "Float", "f8": "DoubleFloat"}.get(values.dtype.str[1:], "")
    limits = [*numbers(dataset, f"{kind}PixelPaddingValue"), *numbers(dataset, f"{kind}PixelPaddingRangeLimit")]
    if not limits:
        return None
    if not kind:
        # Equipment mixes up the signed and unsigned forms of these.
        as_stored = np.int16 if dataset.PixelRepresentation else np.uint16
        limits = np.array(limits, np.int64).astype(as_stored).tolist()
    padding = np.isnan(values) if np.isnan(limits[0]) else (values >= min(limits)) & (values <= max(limits))
    return padding if padding.any() else None
