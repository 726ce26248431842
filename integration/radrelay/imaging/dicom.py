"""Reads DICOM objects and what identifies them."""

import logging
import warnings
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom import Dataset
from pydicom.uid import UID
from pydicom.valuerep import DT

from radrelay.core.errors import MalformedInputError
from radrelay.core.readings import Instance

MAX_OBJECT_BYTES = 256 * 2**20

INSTANCE_KEYWORDS = (
    "StudyInstanceUID",
    "SeriesInstanceUID",
    "SOPInstanceUID",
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
    "SOPClassUID",
    "BodyPartExamined",
    "ViewPosition",
    "ViewCodeSequence",
    "PatientOrientation",
    "SeriesDescription",
    "PatientBirthDate",
    "PatientAge",
)
_DAMAGED = "the DICOM file is damaged or incomplete"

# pydicom's complaints quote header values, and logs must hold no patient data.
logging.getLogger("pydicom").disabled = True
warnings.filterwarnings("ignore", module=r"pydicom\.")


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_OBJECT_BYTES:
        raise MalformedInputError(f"the file is larger than {MAX_OBJECT_BYTES // 2**20} MiB")


def read_dataset(file: Path | BinaryIO) -> Dataset:
    try:
        dataset = pydicom.dcmread(file)
        # Values are parsed on first use. Damage to those that we use should show here, and elsewhere not matter.
        for keyword in (*INSTANCE_KEYWORDS, *_OTHER_KEYWORDS):
            str(dataset.get(keyword))
    except Exception as error:  # pydicom has no one exception for a damaged file
        raise MalformedInputError(_DAMAGED) from error
    # pydicom returns nothing, without raising, for a file that ends within compressed pixels.
    if not dataset:
        raise MalformedInputError(_DAMAGED)
    return dataset


def text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "").strip()


def is_image(header: Dataset) -> bool:
    """False only where the storage class says so, since a truncated image has no pixels either."""
    storage_class = UID(text(header, "SOPClassUID"))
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
    )
