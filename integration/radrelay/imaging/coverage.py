"""What is known about an image besides its pixels, and whether that keeps a model from it (clinical rule 7)."""

import re
from datetime import UTC, date, datetime

from pydicom import Dataset

from radrelay.imaging.dicom import acquired_at, moment, text
from radrelay.imaging.domains import Domain
from radrelay.imaging.selection import SECONDARY_CAPTURE, is_secondary_capture

_UNSPECIFIC_MODALITIES = frozenset({"", "OT", "SC"})
"""Converted pictures and scanned films, which may show anything."""

_FRONTAL_WORDS = {"AP", "PA", "FRONTAL"}
_OTHER_VIEW_WORDS = {
    *("LAT", "LATERAL", "LL", "RL"),
    *("OBL", "OBLIQUE", "LLO", "RLO", "LAO", "RAO", "LPO", "RPO"),
    *("DECUB", "DECUBITUS", "LLD", "RLD"),
    *("SUNRISE", "SKYLINE", "MERCHANT", "TANGENTIAL"),
}
_SCOUT_WORDS = {"LOCALIZER", "LOCALISER", "SCOUT", "TOPOGRAM", "SURVIEW", "SCANOGRAM"}
_ALTERED_WORDS = {"SUBTRACTION", "SUBTRACTED", "SUPPRESSED", "SUPPRESSION"}
_UNITS_A_YEAR = {"D": 365.25, "W": 365.25 / 7, "M": 12, "Y": 1, "": 1}


def contradicts(header: Dataset, domain: Domain) -> bool:
    """An empty attribute contradicts nothing."""
    modality = text(header, "Modality").upper()
    if modality not in _UNSPECIFIC_MODALITIES and modality not in map(str.upper, domain.modalities):
        return True
    regions = [text(code, "CodeMeaning") for code in header.get("AnatomicRegionSequence") or ()]
    body_part = _words(text(header, "BodyPartExamined") or " ".join(regions))
    return bool(body_part and domain.body_parts and body_part.isdisjoint(map(str.upper, domain.body_parts)))


def unfit_for_reading(header: Dataset) -> str | None:
    """Why this is no ordinary diagnostic image, whatever it shows."""
    described = _words(f"{text(header, 'ImageType')} {text(header, 'SeriesDescription')}")
    if described & _SCOUT_WORDS:
        return "a scout is not a diagnostic image"
    # An MR series may suppress fat and still be an ordinary one.
    if described & _ALTERED_WORDS and text(header, "Modality").upper() != "MR":
        return "the image has had bone or tissue subtracted"
    if text(header, "PresentationIntentType").upper() == "FOR PROCESSING":
        return "the image is raw detector data, not one for presentation"
    # Research sets are radiographs that were converted to this class, and they keep their modality.
    unspecific = text(header, "Modality").upper() in _UNSPECIFIC_MODALITIES
    if "SCREEN SAVE" in text(header, "ImageType").upper() or (
        unspecific and is_secondary_capture(text(header, "SOPClassUID"))
    ):
        return SECONDARY_CAPTURE
    return None


def names_other_view(header: Dataset) -> bool:
    """Whether the header gives a view that is not frontal."""
    # Rows that run to the patient's front or back (PS3.3 C.7.6.1.1.1).
    orientation = header.get("PatientOrientation")
    if orientation and orientation[0].upper().startswith(("A", "P")):
        return True
    views = [text(code, "CodeMeaning") for code in header.get("ViewCodeSequence") or ()]
    # "PA and lateral" describes the examination, not this image.
    described = map(_words, [*views, text(header, "ViewPosition"), text(header, "SeriesDescription")])
    return any(words & _OTHER_VIEW_WORDS and not words & _FRONTAL_WORDS for words in described)


def age_years(header: Dataset, birth_date: date | None) -> int | None:
    """Age when the image was taken. Where the event and the header differ, the youngest that either implies."""
    taken = acquired_at(header) or datetime.now(UTC)
    ages = [
        taken.year - born.year - ((taken.month, taken.day) < (born.month, born.day))
        for born in (birth_date, moment(text(header, "PatientBirthDate")))
        if born
    ]
    if stated := re.fullmatch(r"([0-9]{1,3}) ?([DWMY]?)", text(header, "PatientAge").upper()):
        ages.append(int(int(stated[1]) / _UNITS_A_YEAR[stated[2]]))
    return min(ages, default=None)


def _words(value: str) -> set[str]:
    return set(re.findall("[A-Z]+", value.upper()))
