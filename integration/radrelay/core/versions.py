"""What a report says now, from all its versions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import TypeVar

from radrelay.core.events import Deletion, ReportEvent
from radrelay.core.facts import UNDATED, ReportFact, is_deleted
from radrelay.core.histories import source_time
from radrelay.core.lesions import Extraction
from radrelay.core.merges import words
from radrelay.core.register import Register

T = TypeVar("T")


def standing_report(
    versions: Sequence[ReportFact],
    deletions: Sequence[Deletion],
    register: Register,
    extract: Callable[[str], Extraction],
) -> ReportFact | None:
    """The newest signed version with any later addenda, unless it was cancelled or deleted."""
    standing = unsigned = None
    for fact in _in_effect(versions, register):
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


def _in_effect(versions: Sequence[ReportFact], register: Register) -> Iterator[ReportFact]:
    """Taking a report back from the wrong patient leaves the right one's, which is often resent under the old time."""
    last = {register.key(fact.event): fact.event.status for fact in versions}
    taken_back = {key for key, status in last.items() if status == "cancelled"}

    def order(fact: ReportFact) -> tuple[object, ...]:
        time = source_time(fact.event)
        return time == UNDATED and fact.event.status == "cancelled", time, register.key(fact.event) not in taken_back

    # A cancelled FHIR resource has overwritten the version that it takes back.
    events = (fact.event for fact in versions)
    ever_filed_under = {
        register.key(event) for event in events if event.status != "cancelled" or event.origin.reference
    }
    holder = None
    for fact in sorted(versions, key=order):
        key, status = register.key(fact.event), fact.event.status
        if status in ("final", "corrected"):
            holder = key
        if not (status == "cancelled" and holder not in (None, key) and len(ever_filed_under) > 1):
            yield fact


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
