"""A report's text, gathered from its OBX segments."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice, takewhile

from radrelay.core.errors import MalformedInputError
from radrelay.documents import document_text, format_by_opening, html_text, join_distinct
from radrelay.hl7.attachments import attachments_in, is_attachment
from radrelay.hl7.message import Segment

_STUDY_CODES = ("113014", "110180")  # DICOM's "DICOM Study" and "Study Instance UID"
# By the suffix of OBX-3 (HL7 v2.5.1, section 7.2.3).
_HEADINGS = {"IMP": "IMPRESSION", "ADT": "ADDENDUM", "ADN": "ADDENDUM"}
_SECTION_SUFFIXES = (*_HEADINGS, "GDT", "REC")
_NUMBER = re.compile(r"\s*[<>]?[\d.,]+\s*")
_HTML_BREAK = re.compile(r"<br\s*/?>|</p>", re.IGNORECASE)
_MAX_ATTACHMENTS = 50
_WORDS_OF_A_REPORT = 20


def names_study(obx: Segment) -> bool:
    name = re.sub(r"[\W_]", "", obx.value(3, 2) or obx.value(3)).casefold()
    return obx.value(3) in _STUDY_CODES or name in ("studyinstanceuid", "studyuid")


def holds_report(obx: Segment) -> bool:
    """False for links, UIDs, measurements and order details."""
    narrative = obx.value(2).upper() in ("TX", "FT", "ST", "") or is_attachment(obx) or _is_coded_section(obx)
    measured = _has_units(obx) and _NUMBER.fullmatch(obx.text(5))
    names_uid = names_study(obx) or obx.value(3, 2).endswith("UID")
    return narrative and not measured and not names_uid and obx.value(11) != "O"


def is_addendum(obx: Segment) -> bool:
    return _heading(obx) == "ADDENDUM"


def report_text(observations: Sequence[Segment]) -> tuple[str, str | None]:
    """The text, and why an attachment is missing from it."""
    parts, unreadable, unread_picture = [], None, None
    try:
        parts.append(_written_text([obx for obx in observations if not is_attachment(obx)]))
    except MalformedInputError as error:
        unreadable = f"The document in OBX-5 cannot be read: {error}."
    attachments = attachments_in(observations)
    for attachment in islice(attachments, _MAX_ATTACHMENTS):
        try:
            parts.append(attachment.text())
        except MalformedInputError as error:
            cause = f"The attachment in OBX {attachment.number} cannot be read: {error}."
            unreadable, unread_picture = (unreadable, cause) if attachment.is_picture else (cause, unread_picture)
    if next(attachments, None):
        unreadable = f"The report has more than {_MAX_ATTACHMENTS} attachments."
    text = join_distinct(_without_copies(parts))
    # Beside a report a picture is a key image. Beside a few words it may be the report, scanned.
    return text, unreadable or (unread_picture if len(text.split()) < _WORDS_OF_A_REPORT else None)


def _written_text(observations: Sequence[Segment]) -> str:
    sections = [(heading, "\n".join(map(_line, lines))) for heading, lines in groupby(observations, _heading)]
    text = "\n".join(section for _, section in sections)
    if format_by_opening(text):
        return document_text(text, "")
    # Where only OBX-3 tells an impression or an addendum, the lesions that it restates would count twice.
    unstated = {heading for heading in _HEADINGS.values() if heading[:6] not in text.upper()}
    headed = len(sections) > 1
    text = "\n".join(
        f"{heading}:\n{section}" if headed and heading in unstated and section.strip() else section
        for heading, section in sections
    )
    return html_text(re.sub(r"(?<!>)\n", "<br>", text)) if _HTML_BREAK.search(text) else text


def _suffix(obx: Segment) -> str:
    return (obx.value(3, 1, 2) or obx.value(3)).upper()


def _heading(obx: Segment) -> str | None:
    return _HEADINGS.get(_suffix(obx))


def _is_coded_section(obx: Segment) -> bool:
    return obx.value(2).upper() in ("CE", "CWE") and _suffix(obx) in _SECTION_SUFFIXES


def _line(obx: Segment) -> str:
    if _is_coded_section(obx):
        return "\n".join(obx.value(5, 2, repeat=n) or obx.value(5, repeat=n) for n in obx.repeats(5))
    if not _has_units(obx):
        return obx.delimiters[0].join([obx.text(5), *takewhile(bool, map(obx.text, count(6)))])
    name = obx.value(3, 2)
    return f"{name}: {obx.text(5)}" if name else obx.text(5)  # or a size would pass for that of the line before


def _has_units(obx: Segment) -> bool:
    """Otherwise what stands in OBX-6 was cut from the line by an unescaped separator, which moved the status too."""
    return bool(obx.value(6) and obx.value(11)) and not all(map(obx.text, range(7, 11)))


def _without_copies(parts: list[str]) -> Iterator[str]:
    """A printed copy has the report's every word in order, with a letterhead and page headers among them."""
    words = [re.findall(r"\w+", part.casefold()) for part in parts] if len(parts) > 1 else [[]] * len(parts)
    for index, (part, own) in enumerate(zip(parts, words, strict=True)):
        fuller = (iter(other) for n, other in enumerate(words) if (len(other), -n) > (len(own), -index))
        if len(own) < _WORDS_OF_A_REPORT or not any(all(word in other for word in own) for other in fuller):
            yield part
