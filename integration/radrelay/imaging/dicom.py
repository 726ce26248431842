"""Reads DICOM objects and what identifies them."""

import logging
import warnings
import zlib
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, Sequence, filereader, uid
from pydicom.dataset import FileMetaDataset
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag
from pydicom.valuerep import DT

from radrelay.core.errors import MalformedInputError
from radrelay.core.readings import Instance

MAX_OBJECT_BYTES = 256 * 2**20
MAX_FRAMES = 10_000
MAX_INFLATED_ITEMS = 200_000

INSTANCE_KEYWORDS = (
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "SOPInstanceUID",
    "SOPClassUID",
    "PatientID",
    "IssuerOfPatientID",
    "AccessionNumber",
    "Modality",
    "AcquisitionDate",
    "AcquisitionTime",
    "StudyDate",
    "StudyTime",
    "TimezoneOffsetFromUTC",
)
_OTHER_KEYWORDS = (
    "BodyPartExamined",
    "ViewPosition",
    "ViewCodeSequence",
    "PatientOrientation",
    "SeriesDescription",
    "PatientBirthDate",
    "PatientAge",
    "ImageType",
    "ConversionType",
    "PixelSpacing",
    "ImagerPixelSpacing",
    "ProtocolName",
    "AcquisitionDeviceProcessingDescription",
    "AnatomicRegionSequence",
    "PresentationIntentType",
)
_DAMAGED = "the DICOM file is damaged or incomplete"
_HEADER_BYTES = 4 * 2**20
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")
# By whether the VR is implicit, and whether the byte order is little-endian.
_PLAIN_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}

# pydicom's complaints quote header values, and logs must hold no patient data.
logging.getLogger("pydicom").disabled = True
warnings.filterwarnings("ignore", module=r"pydicom\.")


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_OBJECT_BYTES:
        raise MalformedInputError(f"the file is larger than {MAX_OBJECT_BYTES // 2**20} MiB")


def is_dicom(path: Path) -> bool:
    """By its content, whatever its name."""
    with path.open("rb") as file:
        return _start(file) is not None


def read_dataset(file: Path | BinaryIO) -> Dataset:
    try:
        if isinstance(file, Path):
            with file.open("rb") as opened:
                return read_dataset(opened)
        dataset = _parse(file, whole=True)
        # Values are parsed on first use. Damage to those that we use should show here, and elsewhere not matter.
        for keyword in (*INSTANCE_KEYWORDS, *_OTHER_KEYWORDS):
            _check_value(keyword, dataset.get(keyword))
    except MalformedInputError:
        raise
    except Exception as error:  # pydicom has no one exception for a damaged file
        raise MalformedInputError(_DAMAGED) from error
    # pydicom returns nothing, without raising, for a file that ends within compressed pixels.
    if not dataset:
        raise MalformedInputError(_DAMAGED)
    return dataset


def read_instance(file: BinaryIO) -> Instance | None:
    """Reads only as far as what identifies the object. None where that is not to be had."""
    try:
        instance = describe(_parse(file, whole=False))
    except Exception:  # pydicom has no one exception for a damaged file
        return None
    return instance if instance.study_uid and instance.sop_uid else None


def _start(file: BinaryIO) -> int | None:
    """Where the first element is. Archives may leave out the preamble, or the file meta information too."""
    head = file.read(132)
    if head[128:] == b"DICM":
        return 132
    if head.startswith(b"DICM"):
        return 4
    return 0 if head[:2] in _FIRST_GROUPS and 0 in head[2:4] else None


def _parse(file: BinaryIO, *, whole: bool) -> Dataset:
    """As `pydicom.dcmread`, which would inflate a deflated file to any size."""
    start = _start(file)
    if start is None:
        raise MalformedInputError("the file is not DICOM")
    file.seek(start)
    meta = FileMetaDataset(filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2))
    syntax = meta.get("TransferSyntaxUID")
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = _inflated(file, MAX_OBJECT_BYTES + 1 if whole else _HEADER_BYTES)
    position = file.tell()
    big_endian = syntax == uid.ExplicitVRBigEndian if syntax else file.read(2) == b"\x00\x08"
    file.seek(position)

    def is_past_the_end(tag: BaseTag, _vr: str | None, length: int) -> bool:
        # An interrupted transfer can leave megabytes of zeros, which read as empty elements.
        return (tag == 0 and length == 0) or (not whole and tag.group > 0x0020)

    # pydicom sees for itself whether the VR is explicit.
    dataset = filereader.read_dataset(
        file, syntax == uid.ImplicitVRLittleEndian, not big_endian, stop_when=is_past_the_end
    )
    if not syntax:
        meta.TransferSyntaxUID = _PLAIN_SYNTAXES[bool(dataset.original_encoding[0]), not big_endian]
    dataset.file_meta = meta
    return dataset


def _inflated(file: BinaryIO, most_bytes: int) -> BinaryIO:
    inflater, inflated = zlib.decompressobj(-zlib.MAX_WBITS), BytesIO()
    items = 0
    while inflated.tell() < most_bytes and not inflater.eof and (chunk := file.read(2**13)):
        part = inflater.decompress(chunk)
        # Eight bytes of an empty sequence item become a kilobyte of objects.
        items += part.count(b"\xfe\xff\x00\xe0")
        inflated.write(part)
    check_size(inflated.tell())
    if items > MAX_INFLATED_ITEMS:
        raise MalformedInputError(f"the DICOM header has more than {MAX_INFLATED_ITEMS:,} sequence items")
    inflated.seek(0)
    return inflated


def _check_value(keyword: str, value: object) -> None:
    if value is not None and isinstance(value, Sequence) != keyword.endswith("Sequence"):
        raise MalformedInputError(_DAMAGED)
    str(value)  # parses the items of a sequence


def text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "").strip()


def numbers(header: Dataset, keyword: str) -> tuple[float, ...]:
    """Empty where the attribute is missing or is not numbers. Some equipment writes a decimal comma."""
    value = header.get(keyword)
    values = value if isinstance(value, MultiValue | list) else [value]
    try:
        return tuple(float(str(number).replace(",", ".")) for number in values)
    except ValueError:
        return ()


def frame_count(header: Dataset) -> int:
    try:
        count = int(header.get("NumberOfFrames") or 1)
    except Exception as error:  # pydicom has no one exception for a damaged value
        raise MalformedInputError(_DAMAGED) from error
    if not 1 <= count <= MAX_FRAMES:
        raise MalformedInputError(f"the number of frames is not between 1 and {MAX_FRAMES:,}")
    return count


def frame_attributes(header: Dataset, index: int, group_keyword: str) -> Dataset:
    """A frame's functional group (PS3.3 C.7.6.16), or the header itself where that holds such attributes."""
    for keyword, position in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        if (groups := header.get(keyword)) and (items := groups[position].get(group_keyword)):
            attributes: Dataset = items[0]
            return attributes
    return header


def is_image(header: Dataset) -> bool:
    """False only where the storage class says so, since a truncated image has no pixels either."""
    storage_class = uid.UID(text(header, "SOPClassUID"))
    return "Rows" in header or not storage_class.keyword or "Image" in storage_class.keyword


def moment(value: str) -> datetime | None:
    """A DA or DT value; None where it is empty or invalid."""
    try:
        return DT(value)
    except ValueError:
        return None


def acquired_at(header: Dataset) -> datetime | None:
    zone = text(header, "TimezoneOffsetFromUTC")
    for day_keyword, time_keyword in (("AcquisitionDate", "AcquisitionTime"), ("StudyDate", "StudyTime")):
        day = text(header, day_keyword)
        if day and (found := moment(day + text(header, time_keyword) + zone) or moment(day)):
            return datetime.combine(found.date(), found.timetz())
    return None


def describe(header: Dataset) -> Instance:
    return Instance(
        study_uid=text(header, "StudyInstanceUID"),
        series_uid=text(header, "SeriesInstanceUID"),
        sop_uid=text(header, "SOPInstanceUID"),
        patient_id=text(header, "PatientID"),
        issuer=text(header, "IssuerOfPatientID"),
        accession=text(header, "AccessionNumber"),
        modality=text(header, "Modality").upper(),
        acquired_at=acquired_at(header),
        sop_class=text(header, "SOPClassUID"),
    )
