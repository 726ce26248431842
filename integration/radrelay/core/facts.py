"""Versioned facts, and which version stands. Nothing here depends on the order in which they arrived."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from radrelay.core.events import Deletion, Origin, ReportEvent, ReportStatus, StudyEvent
from radrelay.core.identity import Authorities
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


def report_key(event: ReportEvent, authorities: Authorities) -> str:
    """What the versions of one report share: its issuer and accession, where it has them."""
    exam = event.exam
    if exam.accession:
        return f"{authorities.canonical(exam.issuer)}|{exam.accession}"
    performed_at = exam.performed_at and exam.performed_at.astimezone(UTC)
    # With nothing else to tell two reports apart, their words must, or one would displace the other.
    unnumbered = f"{authorities.key(event.patient)}|{exam.procedure}|{performed_at or event.text}"
    return event.origin.reference or exam.study_uid or unnumbered


def standing_report(versions: Iterable[ReportFact], deletions: Sequence[Deletion]) -> ReportFact | None:
    """The newest signed version, unless it was cancelled or deleted.

    A version that is unsigned, empty or only an addendum replaces nothing.
    """

    def counts(event: ReportEvent) -> bool:
        whole = bool(event.text or event.unreadable) and not event.addendum_only
        return event.status == "cancelled" or (event.status != "preliminary" and whole)

    def rank(fact: ReportFact) -> tuple[datetime, int, datetime, str]:
        sent_at = fact.event.origin.sent_at or _UNDATED
        status = get_args(ReportStatus).index(fact.event.status)
        return fact.event.issued_at or sent_at, status, sent_at, repr(fact.event)

    newest = max((fact for fact in versions if counts(fact.event)), key=rank, default=None)
    if newest is None or newest.event.status == "cancelled" or _deleted(newest.event.origin, deletions):
        return None
    return newest


def standing_study(
    versions: Iterable[StudyFact], cancellations: Iterable[StudyCancellation], deletions: Sequence[Deletion]
) -> StudyFact | None:
    """The reading that followed the newest announcement and saw the most images, unless cancelled or deleted."""

    def sent_at(event: StudyEvent) -> datetime:
        return event.origin.sent_at or _UNDATED

    newest = max(versions, key=lambda fact: (sent_at(fact.event), fact.instance_count, repr(fact)))
    announced = newest.event
    cancelled = any(
        same_exam(announced, event) and (event.origin.sent_at is None or sent_at(event) >= sent_at(announced))
        for event in (cancellation.event for cancellation in cancellations)
    )
    return None if cancelled or _deleted(announced.origin, deletions) else newest


def same_exam(one: ReportEvent | StudyEvent, other: ReportEvent | StudyEvent) -> bool:
    """Whether two events may be about one exam. Issuers are left out, as transports spell them differently."""
    same_accession = one.exam.accession is not None and one.exam.accession == other.exam.accession
    same_study = one.exam.study_uid is not None and one.exam.study_uid == other.exam.study_uid
    return one.origin.test == other.origin.test and (same_accession or same_study)


def _deleted(origin: Origin, deletions: Sequence[Deletion]) -> bool:
    return any(
        deletion.reference == origin.reference and deletion.deleted_at >= (origin.sent_at or _UNDATED)
        for deletion in deletions
    )
