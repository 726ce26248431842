"""What a message means, whether it came as HL7 v2 or as FHIR."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from radrelay.core.identity import Patient

ReportStatus = Literal["preliminary", "final", "corrected", "cancelled"]


@dataclass(frozen=True, slots=True)
class Visit:
    number: str = ""
    authority: str = ""
    patient_class: str = ""
    """A value of HL7 table 0004."""
    fhir_id: str | None = None
    """The Encounter's id on the FHIR server that sent the event."""


@dataclass(frozen=True, slots=True)
class Provider:
    id: str = ""
    authority: str = ""
    family_name: str = ""
    given_name: str = ""


@dataclass(frozen=True, slots=True)
class Exam:
    accession: str | None = None
    issuer: str = ""
    """Who assigned the accession."""
    study_uid: str | None = None
    procedure: str = ""
    performed_at: datetime | None = None
    order_number: str | None = None
    """The filler's number for the order."""
    placer_number: str | None = None
    visit: Visit | None = None
    ordered_by: Provider | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    sent_at: datetime | None = None
    reference: str | None = None
    """The FHIR resource, such as `DiagnosticReport/12`."""
    test: bool = False
    """Marked by its sender as not being production data."""


@dataclass(frozen=True, slots=True)
class ReportEvent:
    """One version of a person's imaging report or clinical note."""

    patient: Patient
    exam: Exam
    origin: Origin
    status: ReportStatus
    text: str
    issued_at: datetime | None = None
    unreadable: str | None = None
    """Why an attachment is missing from the text."""
    addendum_only: bool = False
    """The text adds to an earlier version instead of replacing it."""
    signs_earlier: bool = False
    """It has no text, and makes the last unsigned version final."""
    document_id: str | None = None
    """Of a document that is filed under its parent's number: its own, which the next in the chain will name."""
    note_id: str | None = None
    """Only for a clinical note, which has no exam of its own: `exam.performed_at` is then the visit."""


@dataclass(frozen=True, slots=True)
class StudyEvent:
    patient: Patient
    exam: Exam
    origin: Origin
    status: Literal["ready", "cancelled"]
    announced_instances: int | None = None


@dataclass(frozen=True, slots=True)
class PatientEvent:
    """An update or a merge. `patient` is the one that survives."""

    patient: Patient
    origin: Origin = Origin()
    replaces: tuple[Patient, ...] = ()
    """The records merged into it, or the identifiers that it had before."""


@dataclass(frozen=True, slots=True)
class Deletion:
    """A FHIR resource that its server has deleted."""

    reference: str
    deleted_at: datetime


@dataclass(frozen=True, slots=True)
class Ignored:
    """A sound message that asks nothing of us."""

    reason: str
    patient: Patient | None = None
    exam: Exam | None = None
    text: str = ""


@dataclass(frozen=True, slots=True)
class Unusable(Ignored):
    """Something that is for us but cannot be acted on, so a person must hear of it."""


Event = ReportEvent | StudyEvent | PatientEvent | Deletion | Ignored


def as_note(report: ReportEvent, note_id: str) -> Event:
    """Notes are many and few name a lesion, so one that cannot be used is passed over rather than held."""
    if report.status == "preliminary":
        return Ignored("The note is not signed.", report.patient, report.exam, report.text)
    if report.status != "cancelled" and not report.text:
        return Ignored(report.unreadable or "The note holds no text.", report.patient, report.exam)
    return replace(report, exam=replace(report.exam, accession=None, study_uid=None), note_id=note_id)
