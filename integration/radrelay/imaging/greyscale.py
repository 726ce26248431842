"""Maps a frame's stored values to brightness, by the transforms of PS3.3 C.11.

pydicom's own give no fixed output range, wrap on signed and 8-bit tables, and do not look in functional groups.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.decoders import stored_range
from radrelay.imaging.dicom import frame_attributes, numbers, text

Values = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Rescale:
    slope: float = 1
    intercept: float = 0

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self == Rescale() else values.astype(np.float32) * self.slope + self.intercept


@dataclass(frozen=True, slots=True)
class Table:
    first: int
    entries: bytes = field(repr=False)
    """float32, kept as bytes so that tables compare equal."""

    def __call__(self, values: NDArray[Any]) -> Values:
        entries = np.frombuffer(self.entries, np.float32)
        return entries[np.clip(np.rint(values.astype(np.float32) - self.first), 0, len(entries) - 1).astype(np.intp)]


@dataclass(frozen=True, slots=True)
class Window:
    black: float
    white: float
    sigmoid: bool = False

    def __call__(self, values: NDArray[Any]) -> Values:
        if self.black == self.white:
            return (values > self.black).astype(np.float32)
        shares = values.astype(np.float32)
        shares -= self.black
        shares /= self.white - self.black
        if self.sigmoid:
            # The logistic function of C.11.2.1.3.1, in a form that cannot overflow.
            shares = (1 + np.tanh(2 * shares - 1)) / 2
        return np.clip(shares, 0, 1, out=shares)


@dataclass(frozen=True, slots=True)
class Greyscale:
    bit_range: Window | None
    """None for float pixels."""
    modality: Rescale | Table = field(default_factory=Rescale)
    voi: Window | Table | None = None
    stored_inverted: bool = False
    shown_inverted: bool = False


def greyscale(dataset: Dataset, index: int) -> Greyscale:
    bit_range = Window(*stored_range(dataset)) if "PixelData" in dataset else None
    modality = _modality(frame_attributes(dataset, index, "PixelValueTransformationSequence"), dataset)
    voi = _voi(frame_attributes(dataset, index, "FrameVOILUTSequence"), dataset, modality)
    # Eight bits are an export that is ready to be shown.
    if not voi and bit_range == Window(0, 255) and modality == Rescale():
        voi = bit_range
    monochrome1 = text(dataset, "PhotometricInterpretation").upper() == "MONOCHROME1"
    # Where both are present they describe one inversion, not two (C.8.11.3).
    inverted = monochrome1 or text(dataset, "PresentationLUTShape").upper() == "INVERSE"
    return Greyscale(bit_range, modality, voi, monochrome1, inverted)


def _modality(attributes: Dataset, dataset: Dataset) -> Rescale | Table:
    if tables := attributes.get("ModalityLUTSequence"):
        first, entries, _ = _table(tables[0], dataset, signed=bool(dataset.get("PixelRepresentation")))
        return Table(first, entries.tobytes())
    # A slope of 0, like a window of no width, is how some equipment says that there is none.
    return Rescale(_first(attributes, "RescaleSlope") or 1, _first(attributes, "RescaleIntercept") or 0)


def _voi(attributes: Dataset, dataset: Dataset, modality: Rescale | Table) -> Window | Table | None:
    if tables := attributes.get("VOILUTSequence"):
        signed = bool(modality(np.array(stored_range(dataset), np.float32)).min() < 0)
        first, entries, bits = _table(tables[0], dataset, signed)
        # Equipment often declares 16 bits for 12-bit entries, or the reverse.
        used = int(entries.max()).bit_length()
        depth = bits if bits - 2 < used <= bits else max(used, 8)
        return Table(first, (entries / (2**depth - 1)).tobytes())
    centre, width = _first(attributes, "WindowCenter"), _first(attributes, "WindowWidth")
    if centre is None or width is None or width <= 0:
        return None
    function = text(attributes, "VOILUTFunction").upper()
    if function in ("SIGMOID", "LINEAR_EXACT") or width < 1 or "PixelData" not in dataset:
        return Window(centre - width / 2, centre + width / 2, sigmoid=function == "SIGMOID")
    return Window(centre - width / 2, centre + width / 2 - 1)


def _table(item: Dataset, dataset: Dataset, signed: bool) -> tuple[int, Values, int]:
    """The first value mapped, the entries and their declared bits (C.11.1.1.1 and C.11.2.1.1)."""
    count, first, bits = item.LUTDescriptor
    count = count % 2**16 or 2**16
    # With implicit VR, nothing but the range of the input says that this value is signed.
    if signed and first >= 2**15:
        first -= 2**16
    if not isinstance(item.LUTData, bytes):
        entries = np.array(item.LUTData, ndmin=1)
    elif len(item.LUTData) < 2 * count and bits == 8:
        entries = np.frombuffer(item.LUTData, np.uint8)
    else:
        entries = np.frombuffer(item.LUTData, "<u2" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">u2")
    if len(entries) < count:
        raise MalformedInputError("a lookup table in the DICOM header is incomplete")
    return first, (entries[:count].astype(np.int64) % 2**16).astype(np.float32), bits


def _first(attributes: Dataset, keyword: str) -> float | None:
    values = numbers(attributes, keyword)
    if values and not abs(values[0]) < 1e20:
        raise MalformedInputError("the DICOM header gives an invalid rescale or window")
    return values[0] if values else None
