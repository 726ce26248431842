"""Which versions belong to one report. Nothing here depends on their order of arrival."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from radrelay.core.events import Origin, ReportEvent, ReportStatus
from radrelay.core.facts import UNDATED, ReportFact
from radrelay.core.merges import may_be_same_time
from radrelay.core.register import Register

ReportKey = tuple[bool, str, int]
"""Whether it is test data, which must displace nothing real; its number; and which exam under that number."""


@dataclass(frozen=True, slots=True)
class History:
    keys: list[ReportKey]
    """More than one where senders spell the accession's issuer differently."""
    versions: list[ReportFact]
    """Oldest first."""
    overwritten: list[ReportEvent]
    """Earlier versions of its FHIR resources, which now only show whom it has been filed under."""


def histories(facts: Sequence[ReportFact], register: Register) -> list[History]:
    """A patient's exams with one accession number are one exam, whoever is said to have issued it."""
    by_accession: defaultdict[object, list[History]] = defaultdict(list)
    current, overwritten = _split_overwritten(sorted(facts, key=_rank))
    for key, versions in _by_number(current, register).items():
        accession = next(filter(None, (fact.event.exam.accession for fact in versions)), None)
        alike = by_accession[(key[0], accession) if accession else key]
        twins = [other for other in alike if _is_one_exam(key, versions, other, register)]
        keys = sorted([key, *(known for twin in twins for known in twin.keys)])
        joined = [*versions, *(fact for twin in twins for fact in twin.versions)]
        alike[:] = [other for other in alike if other not in twins]
        references = {fact.event.origin.reference for fact in joined}
        earlier = [event for event in overwritten if event.origin.reference in references]
        alike.append(History(keys, sorted(joined, key=_rank) if twins else versions, earlier))
    return [history for alike in by_accession.values() for history in alike]


def source_time(event: ReportEvent) -> datetime:
    return event.issued_at or event.origin.sent_at or UNDATED


def _by_number(current: Sequence[ReportFact], register: Register) -> dict[ReportKey, list[ReportFact]]:
    events = [fact.event for fact in current]
    # A FHIR resource may gain or lose its accession, and a replacement document has a number of its own.
    aliases = {e.origin.reference: _number(e, register) for e in events if e.origin.reference and e.exam.accession}
    aliases |= {_number(e, register, e.document_id): _number(e, register) for e in events if e.document_id}
    exams: defaultdict[tuple[bool, str], list[list[ReportFact]]] = defaultdict(list)
    for fact in current:
        number, seen = _number(fact.event, register), set()
        while number in aliases and number not in seen:
            seen.add(number)
            number = aliases[number]
        known = exams[fact.event.origin.test, number]
        versions = next((v for v in known if not any(_is_other(fact.event, old.event, register) for old in v)), None)
        if versions is None:
            known.append(versions := [])
        versions.append(fact)
    return {(*key, index): versions for key, known in exams.items() for index, versions in enumerate(known)}


def _split_overwritten(facts: Sequence[ReportFact]) -> tuple[list[ReportFact], list[ReportEvent]]:
    """A FHIR server's later whole version of a resource replaces the earlier, whatever else they say."""
    updated: dict[str | None, datetime] = {}
    for event in (fact.event for fact in facts):
        whole = event.status == "cancelled" or (
            event.status != "preliminary" and event.text and not event.addendum_only
        )
        if whole and event.origin.reference and event.origin.sent_at:
            updated[event.origin.reference] = max(event.origin.sent_at, updated.get(event.origin.reference, UNDATED))

    def is_overwritten(origin: Origin) -> bool:
        return origin.sent_at is not None and origin.sent_at < updated.get(origin.reference, UNDATED)

    current = [fact for fact in facts if not is_overwritten(fact.event.origin)]
    return current, [fact.event for fact in facts if is_overwritten(fact.event.origin)]


def _number(event: ReportEvent, register: Register, given: str | None = None) -> str:
    """A report is its issuer and accession, where it has them."""
    exam = event.exam
    if number := given or event.note_id or exam.accession:
        return f"{'note' if event.note_id else 'report'}|{register.authorities.canonical(exam.issuer)}|{number}"
    performed_at = exam.performed_at and exam.performed_at.astimezone(UTC)
    # With nothing else to tell two reports apart, their words must, or one would displace the other.
    unnumbered = f"{register.key(event)}|{exam.procedure}|{performed_at or event.text}"
    return event.origin.reference or exam.study_uid or unnumbered


def _is_other(one: ReportEvent, other: ReportEvent, register: Register) -> bool:
    """Where a sender's "accession" is really a room or a scanner, one exam must not pass for a version of another."""

    def differ(first: object, second: object) -> bool:
        return None not in (first, second) and first != second

    return differ(one.exam.order_number, other.exam.order_number) and (
        differ(one.exam.performed_at, other.exam.performed_at) or not register.may_be_one(one, other)
    )


def _is_one_exam(key: ReportKey, versions: Sequence[ReportFact], other: History, register: Register) -> bool:
    if any(key[1] == known[1] for known in other.keys):
        return False  # already told apart under their own issuer
    pairs = ((one.event, twin.event) for one in versions for twin in other.versions)
    return any(register.key(one) == register.key(twin) and may_be_same_time(one, twin) for one, twin in pairs)


def _rank(fact: ReportFact) -> tuple[bool, datetime, int, bool, datetime, str]:
    """Source time, then status. The rest only makes a tie come out the same way every time."""
    event = fact.event
    time, status = source_time(event), get_args(ReportStatus).index(event.status)
    undated_cancellation = time == UNDATED and event.status == "cancelled"
    tie = repr((event, fact.arrival == "live"))
    return undated_cancellation, time, status, event.addendum_only, event.origin.sent_at or UNDATED, tie
