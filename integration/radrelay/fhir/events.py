"""Translates a FHIR resource, Bundle or Subscription notification into events."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo

from pydantic_core import from_json

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.events import (
    Deletion,
    Event,
    Exam,
    Ignored,
    Origin,
    PatientEvent,
    ReportEvent,
    ReportStatus,
    StudyEvent,
    Unusable,
    as_note,
)
from radrelay.core.identity import NATIONAL_ID_KINDS, Patient, PatientId
from radrelay.core.mappings import Mappings
from radrelay.core.results import stable_id
from radrelay.core.times import zoned
from radrelay.core.triage import Triage
from radrelay.documents import decode_text
from radrelay.fhir import incoming, vocabulary
from radrelay.fhir.client import FhirClient
from radrelay.fhir.incoming import Json, parse
from radrelay.fhir.references import References, relative
from radrelay.fhir.report_text import note_text, report_text

_EVENT_TYPES = ("DiagnosticReport", "DocumentReference", "ImagingStudy", "ServiceRequest")
_REPORT_STATUSES: dict[str, ReportStatus] = {
    **dict.fromkeys(("partial", "preliminary", "modified"), "preliminary"),
    "final": "final",
    **dict.fromkeys(("amended", "corrected", "appended"), "corrected"),
    **dict.fromkeys(("cancelled", "entered-in-error"), "cancelled"),
}
_SEXES = {"male": "M", "female": "F", "other": "O", "unknown": "U"}
_SOCIAL_SECURITY_SYSTEM = "http://hl7.org/fhir/sid/us-ssn"


def load_resource(raw: bytes) -> Json:
    try:
        resource = from_json(decode_text(raw))
    except (ValueError, MalformedInputError) as error:
        raise MalformedInputError(f"This is not FHIR JSON: {error}.") from error
    if not isinstance(resource, dict) or not isinstance(resource.get("resourceType"), str):
        raise MalformedInputError("This JSON is not a FHIR resource: it has no resourceType.")
    return resource


class FhirTranslator:
    def __init__(self, mappings: Mappings, zone: tzinfo | None = None, server: FhirClient | None = None) -> None:
        """Without a `server`, nothing outside the message is looked up."""
        self._triage = Triage(mappings)
        self._zone = zone
        self._server = server

    def events(self, resource: Json, received_at: datetime) -> list[Event]:
        """At least one event."""
        if resource["resourceType"] != "Bundle":
            return [self._event(resource, References((), self._server))]
        events = list(self._bundle_events(parse(incoming.Bundle, resource), received_at))
        return events or [Ignored("The Bundle holds no report, note, study or order.")]

    def _bundle_events(self, bundle: incoming.Bundle, received_at: datetime) -> Iterator[Event]:
        references = References(bundle.entry, self._server)
        for entry in bundle.entry:
            resource_type = entry.resource.get("resourceType") if entry.resource else None
            if entry.resource and resource_type in _EVENT_TYPES:
                yield self._event(entry.resource, references)
            elif resource_type in ("SubscriptionStatus", "Parameters"):
                for focus in parse(incoming.SubscriptionStatus, entry.resource).focuses:
                    if _is_event_type(focus) and not references.bundled(focus):
                        found = references.find(focus)
                        missing = Unusable(f"{focus} is only named, and cannot be read from the server at fhir_url.")
                        yield self._event(found, references) if found else missing
            elif entry.request and entry.request.method == "DELETE" and _is_event_type(entry.request.url):
                yield Deletion(str(relative(entry.request.url)), received_at)

    def _event(self, resource: Json, references: References) -> Event:
        match resource["resourceType"]:
            case "DiagnosticReport":
                return self._report(parse(incoming.DiagnosticReport, resource), references)
            case "DocumentReference":
                return self._note(parse(incoming.DocumentReference, resource), references)
            case "ImagingStudy":
                return self._study(parse(incoming.ImagingStudy, resource), references)
            case "ServiceRequest":
                return self._order(parse(incoming.ServiceRequest, resource), references)
            case "Patient":
                patient = parse(incoming.Patient, resource)
                return PatientEvent(_patient_of(patient, patient.identifier, patient.id or None))
        return Ignored("This resource is not a report, a note, a study or an order.")

    def _report(self, report: incoming.DiagnosticReport, references: References) -> Event:
        code = report.code or incoming.CodeableConcept()
        performed_at = report.effective_date_time or (report.effective_period or incoming.Period()).start
        exam = self._exam(report, references, code.words, performed_at, report.imaging_study)
        patient = _subject(report, references)
        if any(identifier.system == vocabulary.RESULT_SYSTEM for identifier in report.identifier):
            return Ignored("This is our own result.", patient, exam)
        try:
            text, unreadable = report_text(report, references)
        except RefusedError as error:
            return Unusable(str(error), patient, exam)
        if not self._triage.is_imaging(
            sections=(code for category in report.category for code in (*category.codes, category.text)),
            procedure=" ".join((code.words, *code.codes)),
            has_study=bool(report.imaging_study),
            text=text,
            cancels=_REPORT_STATUSES.get(report.status) == "cancelled",
        ):
            return Ignored("This is not imaging.", patient, exam, text)
        patient = _required(patient, report)
        if report.status == "registered":
            return Ignored("The report has not been written yet.", patient, exam, text)
        if report.status == "unknown":
            return Unusable("The report's status is unknown, so it may not be signed.", patient, exam, text)
        status, issued_at = _REPORT_STATUSES[report.status], zoned(report.issued, self._zone)
        addendum_only = self._triage.only_adds(text, marked=report.status == "appended")
        return ReportEvent(patient, exam, self._origin(report), status, text, issued_at, unreadable, addendum_only)

    def _note(self, note: incoming.DocumentReference, references: References) -> Event:
        kind = note.type or incoming.CodeableConcept()
        visit = (note.context or incoming.Context()).period or incoming.Period()
        exam = Exam(procedure=kind.words, performed_at=zoned(visit.start, self._zone))
        patient, origin = _subject(note, references), self._origin(note)
        if not self._triage.is_note(code for concept in (kind, *note.category) for code in concept.codes):
            return Ignored("This document is not a clinical note.", patient, exam)
        text, unreadable = note_text(note, references)
        status = _REPORT_STATUSES.get(note.doc_status, "preliminary") if note.status == "current" else "cancelled"
        report = ReportEvent(
            _required(patient, note), exam, origin, status, text, zoned(note.date, self._zone), unreadable
        )
        return as_note(report, origin.reference or stable_id(report.patient, text))

    def _study(self, study: incoming.ImagingStudy, references: References) -> Event:
        procedure = study.procedure_code[0].words if study.procedure_code else study.description
        exam = self._exam(study, references, procedure, study.started)
        patient = _required(_subject(study, references), study)
        if study.status in ("cancelled", "entered-in-error"):
            return StudyEvent(patient, exam, self._origin(study), "cancelled")
        if study.status == "registered":
            return Ignored("The study has no images yet.", patient, exam)
        return StudyEvent(patient, exam, self._origin(study), "ready", study.number_of_instances)

    def _order(self, order: incoming.ServiceRequest, references: References) -> Event:
        procedure = order.code.words if order.code else ""
        exam = self._exam(order, references, procedure, order.occurrence_date_time)
        patient = _subject(order, references)
        sections = (code for category in order.category for code in category.codes)
        if not self._triage.is_imaging(sections=sections, procedure=procedure, has_study=False, text=""):
            return Ignored("This is not imaging.", patient, exam)
        if order.status not in ("completed", "revoked", "entered-in-error"):
            return Ignored("The order is not complete.", patient, exam)
        event = StudyEvent(_required(patient, order), exam, self._origin(order), "ready")
        return event if order.status == "completed" else replace(event, status="cancelled")

    def _exam(
        self,
        resource: incoming.AboutPatient,
        references: References,
        procedure: str,
        performed_at: datetime | None,
        studies: Iterable[incoming.Reference] = (),
    ) -> Exam:
        identifiers = list(resource.identifier)
        for link in (*studies, *resource.based_on):
            linked = None
            with suppress(RefusedError):  # a token need not reach orders and studies
                linked = references.follow(link.reference, incoming.Identified, resource.contained)
            identifiers += filter(None, [link.identifier, *(linked.identifier if linked else ())])
        identifiers = [identifier for identifier in identifiers if identifier.value]
        typed = (identifier for kind in ("ACSN", "FILL") for identifier in identifiers if kind in identifier.kinds)
        named = (identifier for identifier in identifiers if "accession" in identifier.system.lower())
        accession = next(typed, None) or next(named, None)
        uids = (identifier.value for identifier in identifiers if identifier.system == vocabulary.DICOM_UID_SYSTEM)
        return Exam(
            accession=accession.value if accession else None,
            issuer=accession.system if accession else "",
            study_uid=next((uid.removeprefix("urn:oid:") for uid in uids), None),
            procedure=procedure,
            performed_at=zoned(performed_at, self._zone),
        )

    def _origin(self, resource: incoming.Resource) -> Origin:
        meta = resource.meta or incoming.Meta()
        return Origin(
            sent_at=zoned(meta.last_updated, self._zone),
            reference=relative(f"{resource.resource_type}/{resource.id}"),
            test=any(label.code == vocabulary.TEST_DATA["code"] for label in (*meta.security, *meta.tag)),
        )


def _is_event_type(reference: str) -> bool:
    return (relative(reference) or "").partition("/")[0] in _EVENT_TYPES


def _subject(resource: incoming.AboutPatient, references: References) -> Patient | None:
    subject = resource.subject or incoming.Reference()
    found = references.find(subject.reference, resource.contained)
    if found and found.get("resourceType") != "Patient":
        return None
    details = parse(incoming.Patient, found or {"resourceType": "Patient"})
    resource_type, _, fhir_id = (references.local(subject.reference) or "").partition("/")
    identifiers = filter(None, [subject.identifier, *details.identifier])
    patient = _patient_of(details, identifiers, fhir_id if resource_type == "Patient" else None)
    return patient if patient.ids or patient.fhir_id else None


def _required(patient: Patient | None, resource: incoming.Resource) -> Patient:
    if patient is None:
        raise MalformedInputError(f"{resource.resource_type}.subject names no Patient, by reference or by identifier.")
    return patient


def _patient_of(details: incoming.Patient, identifiers: Iterable[incoming.Identifier], fhir_id: str | None) -> Patient:
    ids = {
        (identifier.system, identifier.value): PatientId(identifier.value, identifier.system, kind)
        for identifier in identifiers
        if identifier.value and identifier.use != "old" and identifier.system != _SOCIAL_SECURITY_SYSTEM
        if (kind := next(iter(identifier.kinds), "")) not in NATIONAL_ID_KINDS
    }
    name = min(details.name, key=lambda name: name.use != "official", default=incoming.HumanName())
    return Patient(
        ids=tuple(ids.values()),
        fhir_id=fhir_id,
        family_name=name.family,
        given_name=next(filter(None, name.given), ""),
        birth_date=details.birth_date.date() if details.birth_date else None,
        sex=_SEXES.get(details.gender, ""),
    )
