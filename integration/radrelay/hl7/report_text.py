"""A report's text, gathered from its OBX segments."""

from collections.abc import Sequence
from itertools import count, takewhile

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_base64, document_text, join_distinct
from radrelay.hl7.message import Segment

_DICOM_STUDY = "113014"
_ADDENDUM_SUFFIXES = ("ADT", "ADN")


def names_study(obx: Segment) -> bool:
    return obx.value(3) == _DICOM_STUDY or obx.value(3, 2).casefold() == "study instance uid"


def holds_report(obx: Segment) -> bool:
    """False for links, UIDs, measurements and order details."""
    narrative = obx.value(2).upper() in ("TX", "FT", "ST", "ED", "")
    return narrative and not names_study(obx) and not obx.value(3, 2).endswith("UID") and obx.value(11) != "O"


def is_addendum(obx: Segment) -> bool:
    return obx.value(3, 1, 2).upper() in _ADDENDUM_SUFFIXES


def report_text(observations: Sequence[Segment]) -> tuple[str, str | None]:
    """The text, and why an attachment is missing from it."""
    lines: list[str] = []
    attachments: list[str] = []
    unreadable = None
    for obx in observations:
        if obx.value(2).upper() != "ED":
            lines.append(_line(obx))
            continue
        try:
            attachments.append(_attachment_text(obx))
        except MalformedInputError as error:
            unreadable = f"The attachment in OBX {obx.value(1)} cannot be read: {error}."
    return join_distinct(["\n".join(lines), *attachments]), unreadable


def _line(obx: Segment) -> str:
    """Prose has no units, so what stands in OBX-6 and straight after was cut from it by an unescaped separator."""
    return obx.delimiters[0].join([obx.text(5), *takewhile(bool, map(obx.text, count(6)))])


def _attachment_text(obx: Segment) -> str:
    encoding, data = obx.value(5, 4).casefold(), obx.value(5, 5)
    if encoding == "hex":
        try:
            content = bytes.fromhex(data)
        except ValueError as error:
            raise MalformedInputError("it is not valid hexadecimal") from error
    else:
        content = data.encode() if encoding == "a" else decode_base64(data)
    return document_text(content, obx.value(5, 3) or obx.value(5, 2))
