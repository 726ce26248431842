"""A measurement quoted in a note belongs to its original study, so it must not count as another one."""

from collections.abc import Iterable
from datetime import timedelta

from radrelay.core.facts import ReportFact
from radrelay.core.histories import source_time
from radrelay.core.lesions import Lesion


def study_date(lesion: Lesion, fact: ReportFact) -> str | None:
    """The date that the text gives the lesion's study. A date at the head of a note is the visit's."""
    stated = lesion.procedure_date
    if stated is None or (fact.event.note_id and stated == fact.extraction.particulars.procedure_date):
        return None
    return stated.value


def is_on_record(quoted: Lesion, note: ReportFact, records: Iterable[ReportFact]) -> bool:
    """Whether an imaging report, or an earlier note, already gives what this note says of the lesion."""
    written_at = source_time(note.event)
    for record in records:
        event = record.event
        if event.origin.test != note.event.origin.test:
            continue
        if event.note_id and (source_time(event), event.note_id) >= (written_at, note.event.note_id):
            continue
        performed_at = None if event.note_id else event.exam.performed_at
        if performed_at and performed_at - timedelta(days=1) > written_at:
            continue
        for lesion in record.extraction.lesions:
            day = performed_at.date().isoformat() if performed_at else study_date(lesion, record)
            if lesion.present and _adds_nothing(quoted, lesion) and _may_be_same_day(study_date(quoted, note), day):
                return True
    return False


def _adds_nothing(quoted: Lesion, known: Lesion) -> bool:
    """Sizes must be equal. A place may be stated in either one alone, but not differently."""
    sizes = (
        known.size_mm.value if known.size_mm else None,
        *(known.dimensions_mm.value if known.dimensions_mm else ()),
    )
    places = ((quoted.lobe, known.lobe), (quoted.laterality, known.laterality))
    return (quoted.size_mm is None or quoted.size_mm.value in sizes) and all(
        one.value == other.value for one, other in places if one and other
    )


def _may_be_same_day(one: str | None, other: str | None) -> bool:
    return not (one and other) or one.startswith(other) or other.startswith(one)
