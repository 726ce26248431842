"""Versioned facts, and which version stands. Nothing here depends on the order in which they arrived."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from radrelay.core.events import Deletion, Origin, ReportEvent, ReportStatus, StudyEvent
from radrelay.core.identity import Authorities, Patient
from radrelay.core.lesions import Extraction
from radrelay.core.readings import Draft, Reading

_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class ReportFact:
    event: ReportEvent
    extraction: Extraction


@dataclass(frozen=True, slots=True)
class StudyFact:
    """A study as it was read. Its event holds the UID and time that the archive gave."""

    event: StudyEvent
    instance_count: int
    readings: tuple[Reading, ...]
    draft: Draft


@dataclass(frozen=True, slots=True)
class StudyCancellation:
    event: StudyEvent


Fact = ReportFact | StudyFact | StudyCancellation | Deletion


def group_versions(facts: Sequence[ReportFact], authorities: Authorities) -> dict[tuple[bool, str], list[ReportFact]]:
    """Each report's versions. Test messages are grouped apart, so that they displace nothing real."""
    events = [fact.event for fact in facts]
    # A FHIR resource may gain or lose its accession from one version to the next.
    numbered = sorted(
        (e.origin.reference, _key(e, authorities)) for e in events if e.origin.reference and e.exam.accession
    )
    key_of_resource = dict(numbered)
    groups = defaultdict(list)
    for fact in facts:
        key = _key(fact.event, authorities)
        groups[fact.event.origin.test, key_of_resource.get(key, key)].append(fact)
    return groups


def _key(event: ReportEvent, authorities: Authorities) -> str:
    """A report is its issuer and accession, where it has them."""
    exam = event.exam
    if exam.accession:
        return f"{authorities.canonical(exam.issuer)}|{exam.accession}"
    performed_at = exam.performed_at and exam.performed_at.astimezone(UTC)
    # With nothing else to tell two reports apart, their words must, or one would displace the other.
    unnumbered = f"{authorities.key(event.patient)}|{exam.procedure}|{performed_at or event.text}"
    return event.origin.reference or exam.study_uid or unnumbered


def standing_report(versions: Sequence[ReportFact], deletions: Sequence[Deletion]) -> ReportFact | None:
    """The newest signed version, unless it was cancelled or deleted.

    A version that is unsigned or empty replaces nothing, and a lone addendum stands only while there is nothing else.
    """
    settled = [fact for fact in versions if fact.event.status == "cancelled" or _is_signed_text(fact.event)]
    newest = max(settled, key=lambda fact: (not _is_lone_addendum(fact.event), _rank(fact.event)), default=None)
    if newest is None or newest.event.status == "cancelled" or _deleted(newest.event.origin, deletions):
        return None
    return newest


def has_later_addendum(standing: ReportFact, versions: Iterable[ReportFact]) -> bool:
    return any(_is_lone_addendum(fact.event) and _rank(fact.event) > _rank(standing.event) for fact in versions)


def _is_signed_text(event: ReportEvent) -> bool:
    return event.status in ("final", "corrected") and bool(event.text or event.unreadable)


def _is_lone_addendum(event: ReportEvent) -> bool:
    return event.addendum_only and _is_signed_text(event)


def _rank(event: ReportEvent) -> tuple[datetime, int, datetime, str]:
    """Source time, then status. The rest only makes a tie come out the same way every time."""
    sent_at = event.origin.sent_at or _UNDATED
    return event.issued_at or sent_at, get_args(ReportStatus).index(event.status), sent_at, repr(event)


def standing_study(
    versions: Iterable[StudyFact], cancellations: Iterable[StudyCancellation], deletions: Sequence[Deletion]
) -> StudyFact | None:
    """The reading that followed the newest announcement and saw the most images, unless cancelled or deleted."""

    def sent_at(event: StudyEvent) -> datetime:
        return event.origin.sent_at or _UNDATED

    newest = max(versions, key=lambda fact: (sent_at(fact.event), fact.instance_count, repr(fact)))
    announced = newest.event
    cancelled = any(
        same_exam(announced, event)
        and _may_be_one_patient(announced.patient, event.patient)
        and (event.origin.sent_at is None or sent_at(event) >= sent_at(announced))
        for event in (cancellation.event for cancellation in cancellations)
    )
    return None if cancelled or _deleted(announced.origin, deletions) else newest


def same_exam(one: ReportEvent | StudyEvent, other: ReportEvent | StudyEvent) -> bool:
    """Whether two events may be about one exam. Issuers are left out, as transports spell them differently."""
    same_accession = one.exam.accession is not None and one.exam.accession == other.exam.accession
    same_study = one.exam.study_uid is not None and one.exam.study_uid == other.exam.study_uid
    return one.origin.test == other.origin.test and (same_accession or same_study)


def _may_be_one_patient(one: Patient, other: Patient) -> bool:
    shared_ids = {id_.value for id_ in one.ids} & {id_.value for id_ in other.ids}
    return bool(shared_ids) or (one.fhir_id is not None and one.fhir_id == other.fhir_id)


def _deleted(origin: Origin, deletions: Sequence[Deletion]) -> bool:
    return any(
        deletion.reference == origin.reference and deletion.deleted_at >= (origin.sent_at or _UNDATED)
        for deletion in deletions
    )
