"""Facts, how they relate, and which reading of a study stands."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from radrelay.core.events import Deletion, Origin, PatientEvent, ReportEvent, StudyEvent
from radrelay.core.identity import Patient
from radrelay.core.lesions import Extraction
from radrelay.core.readings import Draft, Reading

UNDATED = datetime.min.replace(tzinfo=UTC)

Arrival = Literal["live", "import", "write-back"]
"""The last is an import whose results are to be sent."""


@dataclass(frozen=True, slots=True)
class ReportFact:
    event: ReportEvent
    extraction: Extraction
    arrival: Arrival = "live"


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


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's verdict on a disputed lesion."""

    lesion_id: str
    patient_key: str
    accepted: bool
    decided_by: str
    decided_at: datetime


@dataclass(frozen=True, slots=True)
class Dismissal:
    """A person has had the second look."""

    second_look_id: str
    patient_key: str
    reason: str
    decided_by: str
    decided_at: datetime


Fact = ReportFact | StudyFact | StudyCancellation | PatientEvent | Deletion | Decision | Dismissal


StudyKey = tuple[bool, str | None]
"""Whether it is test data, and its UID."""
_SamePatient = Callable[[StudyEvent, StudyEvent], bool]


def event_of(fact: Fact) -> ReportEvent | StudyEvent | PatientEvent | None:
    if isinstance(fact, Deletion | Decision | Dismissal):
        return None
    return fact if isinstance(fact, PatientEvent) else fact.event


def standing_studies(facts: Sequence[Fact], may_be_one: _SamePatient) -> dict[StudyKey, StudyFact]:
    deletions = [fact for fact in facts if isinstance(fact, Deletion)]
    cancellations = [fact for fact in facts if isinstance(fact, StudyCancellation)]
    readings = defaultdict(list)
    for fact in facts:
        if isinstance(fact, StudyFact):
            readings[fact.event.origin.test, fact.event.exam.study_uid].append(fact)
    standing = {
        key: _standing_study(versions, cancellations, deletions, may_be_one) for key, versions in readings.items()
    }
    return {key: study for key, study in standing.items() if study}


def _standing_study(
    versions: Iterable[StudyFact],
    cancellations: Iterable[StudyCancellation],
    deletions: Sequence[Deletion],
    may_be_one: _SamePatient,
) -> StudyFact | None:
    """The reading that followed the newest announcement and read the most images, unless cancelled or deleted."""

    def sent_at(event: StudyEvent) -> datetime:
        return event.origin.sent_at or UNDATED

    def rank(fact: StudyFact) -> tuple[datetime, int, int, str]:
        return sent_at(fact.event), fact.instance_count, -sum(reading.failed for reading in fact.readings), repr(fact)

    newest = max(versions, key=rank)
    announced = newest.event
    cancelled = any(
        same_exam(announced, event)
        and may_be_one(announced, event)
        and (event.origin.sent_at is None or sent_at(event) >= sent_at(announced))
        for event in (cancellation.event for cancellation in cancellations)
    )
    return None if cancelled or is_deleted(announced.origin, deletions) else newest


def same_exam(one: ReportEvent | StudyEvent, other: ReportEvent | StudyEvent) -> bool:
    """Whether two events may be about one exam. Issuers are left out, as transports spell them differently."""
    same_accession = one.exam.accession is not None and one.exam.accession == other.exam.accession
    same_study = one.exam.study_uid is not None and one.exam.study_uid == other.exam.study_uid
    return one.origin.test == other.origin.test and (same_accession or same_study)


def may_be_one_patient(one: Patient, other: Patient) -> bool:
    shared_ids = {id_.value for id_ in one.ids} & {id_.value for id_ in other.ids}
    return bool(shared_ids) or (one.fhir_id is not None and one.fhir_id == other.fhir_id)


def is_deleted(origin: Origin, deletions: Sequence[Deletion]) -> bool:
    return any(
        deletion.reference == origin.reference and deletion.deleted_at >= (origin.sent_at or UNDATED)
        for deletion in deletions
    )
