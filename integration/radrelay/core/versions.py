"""What a report says now, from all its versions."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from datetime import datetime
from typing import TypeVar

from radrelay.core.events import Deletion, ReportEvent
from radrelay.core.facts import UNDATED, ReportFact, is_deleted
from radrelay.core.histories import History, source_time
from radrelay.core.lesions import Extraction
from radrelay.core.merges import words
from radrelay.core.register import Register

T = TypeVar("T")


def standing_report(
    history: History,
    deletions: Sequence[Deletion],
    register: Register,
    extract: Callable[[str], Extraction],
) -> ReportFact | None:
    """The newest signed version with any later addenda, unless it was cancelled or deleted."""
    standing = unsigned = None
    versions = _of_its_patient(history, register)
    for fact in versions:
        event = fact.event
        if event.status == "cancelled":
            standing = unsigned = None
        elif event.status == "preliminary":
            unsigned = fact if event.text else unsigned
        elif standing and event.addendum_only and register.may_be_one(standing.event, event):
            standing = _with_addendum(standing, fact, extract)
        elif standing and _is_excerpt(event, standing.event) and register.key(event) == register.key(standing.event):
            continue
        elif event.text or event.unreadable:
            standing, unsigned = fact, None
        elif event.signs_earlier and unsigned:
            standing = unsigned
    if standing is None:
        return None
    owner = register.key(standing.event)
    event = standing.event
    for other in reversed([fact.event for fact in versions if register.key(fact.event) == owner]):
        event = _completed(event, other, register)
    return None if is_deleted(event.origin, deletions) else replace(standing, event=event)


def _of_its_patient(history: History, register: Register) -> list[ReportFact]:
    """The versions that name whoever it was last signed for.

    Taking it back from the wrong patient leaves the right one's copy, which is often resent under the old time.
    """
    current = [fact.event for fact in history.versions]

    def moment(event: ReportEvent) -> tuple[datetime, datetime]:
        # An overwritten version cannot outrank what overwrote it.
        later = (e for e in current if event in history.overwritten and e.origin.reference == event.origin.reference)
        return min(map(source_time, (event, *later))), event.origin.sent_at or UNDATED

    events = [*history.overwritten, *current]
    signed = [e for e in events if e.status in ("final", "corrected") and (e.text or e.unreadable or e.signs_earlier)]
    if len(set(map(register.key, signed))) < 2:
        return history.versions
    last = {register.key(event): event.status for event in sorted(events, key=moment)}

    def rank(event: ReportEvent) -> tuple[datetime, bool, datetime]:
        issued_at, sent_at = moment(event)
        return issued_at, last[register.key(event)] != "cancelled", sent_at

    newest = sorted(signed, key=rank)[-1]
    return [fact for fact in history.versions if register.may_be_one(fact.event, newest)]


def _is_excerpt(event: ReportEvent, report: ReportEvent) -> bool:
    """Whether the other transport gave only a part of this very version, such as its conclusion."""
    return (
        (event.origin.reference is None) != (report.origin.reference is None)
        and (event.status, event.issued_at) == (report.status, report.issued_at)
        and bool(event.issued_at and (event.text or event.unreadable))
        and words(event.text) in words(report.text) != words(event.text)
        and not report.unreadable
    )


def _completed(event: ReportEvent, other: ReportEvent, register: Register) -> ReportEvent:
    """With what only the other version gives, such as the visit that HL7 v2 has and the resource id that FHIR has."""
    if other is event:
        return event
    # A resource id must not pass from a retired record to the survivor.
    same_record = register.is_current(other) == register.is_current(event)
    return replace(
        event,
        patient=_filled(event.patient, other.patient) if same_record else event.patient,
        exam=_filled(event.exam, other.exam),
        origin=replace(event.origin, reference=event.origin.reference or other.origin.reference),
    )


def _filled(value: T, other: T) -> T:
    """`other` fills the gaps. Of two visits or providers with different numbers, nothing is mixed."""
    if not (is_dataclass(value) and is_dataclass(other)) or isinstance(value, type):
        return value or other
    pairs = {item.name: (getattr(value, item.name), getattr(other, item.name)) for item in fields(value)}
    if any(all(pair) and pair[0] != pair[1] for name, pair in pairs.items() if name in ("id", "number")):
        return value
    return replace(value, **{name: _filled(*pair) for name, pair in pairs.items()})


def _with_addendum(report: ReportFact, addendum: ReportFact, extract: Callable[[str], Extraction]) -> ReportFact:
    old, new = words(report.event.text), words(addendum.event.text)
    if old in new:
        return addendum
    event = replace(report.event, unreadable=report.event.unreadable or addendum.event.unreadable)
    if new in old:
        return replace(report, event=event)
    text = f"{event.text}\n\nADDENDUM:\n{addendum.event.text}"
    extraction = extract(text)
    # The old text keeps its offsets, and a lesion in dispute stays so.
    disputes = {lesion.quote: lesion.disputes for lesion in report.extraction.lesions if lesion.disputes}
    lesions = [replace(lesion, disputes=disputes.pop(lesion.quote, lesion.disputes)) for lesion in extraction.lesions]
    unmatched = (lesion for lesion in report.extraction.lesions if lesion.quote in disputes)
    lesions += [replace(lesion, sequence=number) for number, lesion in enumerate(unmatched, len(lesions) + 1)]
    return ReportFact(replace(event, text=text), replace(extraction, lesions=tuple(lesions)))
