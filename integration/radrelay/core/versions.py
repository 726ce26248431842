"""Which versions belong to one report, and what it says now. Nothing here depends on their order of arrival."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

from radrelay.core.events import Deletion, ReportEvent, ReportStatus
from radrelay.core.facts import UNDATED, ReportFact, is_deleted, may_be_one_patient
from radrelay.core.identity import Authorities
from radrelay.core.lesions import Extraction

ReportKey = tuple[bool, str, int]
"""Whether it is test data, which must displace nothing real; its number; and which exam under that number."""


def group_versions(facts: Sequence[ReportFact], authorities: Authorities) -> dict[ReportKey, list[ReportFact]]:
    """Each report's versions, oldest first."""
    current = sorted(_without_overwritten(facts), key=lambda fact: _rank(fact.event))
    events = [fact.event for fact in current]
    # A FHIR resource may gain or lose its accession, and a replacement document has a number of its own.
    aliases = {e.origin.reference: _number(e, authorities) for e in events if e.origin.reference and e.exam.accession}
    aliases |= {_number(e, authorities, e.document_id): _number(e, authorities) for e in events if e.document_id}
    exams: defaultdict[tuple[bool, str], list[list[ReportFact]]] = defaultdict(list)
    for fact in current:
        number, seen = _number(fact.event, authorities), set()
        while number in aliases and number not in seen:
            seen.add(number)
            number = aliases[number]
        known = exams[fact.event.origin.test, number]
        versions = next((v for v in known if not any(_is_other_exam(fact.event, old.event) for old in v)), None)
        if versions is None:
            known.append(versions := [])
        versions.append(fact)
    return {(*key, index): versions for key, known in exams.items() for index, versions in enumerate(known)}


def standing_report(
    versions: Sequence[ReportFact], deletions: Sequence[Deletion], extract: Callable[[str], Extraction]
) -> ReportFact | None:
    """The newest signed version with any later addenda, unless it was cancelled or deleted."""
    standing = unsigned = None
    for fact in versions:
        event = fact.event
        if event.status == "cancelled":
            standing = unsigned = None
        elif event.status == "preliminary":
            unsigned = fact if event.text else unsigned
        elif standing and event.addendum_only and may_be_one_patient(standing.event.patient, event.patient):
            standing = _with_addendum(standing, fact, extract)
        elif event.text or event.unreadable:
            standing, unsigned = fact, None
        elif event.signs_earlier and unsigned:
            standing = unsigned
    return None if standing is None or is_deleted(standing.event.origin, deletions) else standing


def source_time(event: ReportEvent) -> datetime:
    return event.issued_at or event.origin.sent_at or UNDATED


def _with_addendum(report: ReportFact, addendum: ReportFact, extract: Callable[[str], Extraction]) -> ReportFact:
    old, new = ("".join(fact.event.text.split()) for fact in (report, addendum))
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


def _without_overwritten(facts: Sequence[ReportFact]) -> list[ReportFact]:
    """A FHIR server's later whole version of a resource replaces the earlier, whatever else they say."""
    updated: dict[str | None, datetime] = {}
    for event in (fact.event for fact in facts):
        whole = event.status == "cancelled" or (
            event.status != "preliminary" and event.text and not event.addendum_only
        )
        if whole and event.origin.reference and event.origin.sent_at:
            updated[event.origin.reference] = max(event.origin.sent_at, updated.get(event.origin.reference, UNDATED))
    return [
        fact
        for fact in facts
        if not fact.event.origin.sent_at
        or fact.event.origin.sent_at >= updated.get(fact.event.origin.reference, UNDATED)
    ]


def _number(event: ReportEvent, authorities: Authorities, given: str | None = None) -> str:
    """A report is its issuer and accession, where it has them."""
    exam = event.exam
    if number := given or event.note_id or exam.accession:
        return f"{'note' if event.note_id else 'report'}|{authorities.canonical(exam.issuer)}|{number}"
    performed_at = exam.performed_at and exam.performed_at.astimezone(UTC)
    # With nothing else to tell two reports apart, their words must, or one would displace the other.
    unnumbered = f"{authorities.key(event.patient)}|{exam.procedure}|{performed_at or event.text}"
    return event.origin.reference or exam.study_uid or unnumbered


def _is_other_exam(one: ReportEvent, other: ReportEvent) -> bool:
    """Where a sender's "accession" is really a room or a scanner, one exam must not pass for a version of another."""

    def differ(first: object, second: object) -> bool:
        return None not in (first, second) and first != second

    elsewhere = differ(one.exam.performed_at, other.exam.performed_at) or not may_be_one_patient(
        one.patient, other.patient
    )
    return elsewhere and differ(one.exam.order_number, other.exam.order_number)


def _rank(event: ReportEvent) -> tuple[bool, datetime, int, bool, datetime, str]:
    """Source time, then status. The rest only makes a tie come out the same way every time."""
    time, status = source_time(event), get_args(ReportStatus).index(event.status)
    undated_cancellation = time == UNDATED and event.status == "cancelled"
    return undated_cancellation, time, status, event.addendum_only, event.origin.sent_at or UNDATED, repr(event)
