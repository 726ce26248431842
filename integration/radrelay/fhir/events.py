"""Translates a FHIR resource, Bundle or Subscription notification into events."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial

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
from radrelay.core.identity import Patient
from radrelay.core.mappings import Mappings
from radrelay.core.results import stable_id
from radrelay.core.times import zoned
from radrelay.core.triage import Triage
from radrelay.documents import decode_text
from radrelay.fhir import incoming, people, vocabulary
from radrelay.fhir.client import FhirClient
from radrelay.fhir.exams import exam_of, visit_of
from radrelay.fhir.incoming import parse
from radrelay.fhir.references import References, relative
from radrelay.fhir.report_text import note_text, report_text
from radrelay.fhir.vocabulary import Json
from radrelay.fhir.watched import EVENT_TYPES, WATCHABLE_TYPES

_REPORT_STATUSES: dict[str, ReportStatus] = {
    **dict.fromkeys(("partial", "preliminary", "modified"), "preliminary"),
    "final": "final",
    **dict.fromkeys(("amended", "corrected", "appended"), "corrected"),
    **dict.fromkeys(("cancelled", "entered-in-error"), "cancelled"),
}
_OUR_SYSTEMS = re.compile(r"^urn:radrelay:|\b99RADRELAY$")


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
        bundle = parse(incoming.Bundle, resource)
        events = list(self._of_bundle(bundle, received_at))
        if vocabulary.TEST_DATA["code"] in bundle.labels:
            events = [_as_test(event) for event in events]
        return events or [Ignored(_why_nothing(bundle.notification))]

    def _of_bundle(self, bundle: incoming.Bundle, received_at: datetime) -> Iterator[Event]:
        references, notification = References(bundle.entry, self._server), bundle.notification
        requests = (entry.request for entry in bundle.entry if entry.request and entry.request.method == "DELETE")
        deleted = [relative(request.url) for request in requests]
        yield from (Deletion(gone, received_at) for gone in deleted if gone and _type_of(gone) in EVENT_TYPES)
        focuses = dict.fromkeys(notification.focuses if notification else ())
        in_focus = {id(references.bundled(focus)) for focus in focuses}
        for resource in (entry.resource for entry in bundle.entry if entry.resource):
            resource_type = resource.get("resourceType")
            # Most Patients in a Bundle are there only as the subject of something else.
            is_news = resource_type == "Patient" and (id(resource) in in_focus or people.has_merge_link(resource))
            if is_news or resource_type in EVENT_TYPES:
                yield self._of_entry(resource, references)
            elif resource_type == "Bundle":
                yield from self._of_bundle(parse(incoming.Bundle, resource), received_at)
        settled = set(deleted)
        for focus in focuses:
            if _type_of(focus) in WATCHABLE_TYPES and not references.bundled(focus) and relative(focus) not in settled:
                yield self._of_named(focus, references, received_at)

    def _of_named(self, focus: str, references: References, received_at: datetime) -> Event:
        if found := references.find(focus):
            return self._of_entry(found, references)
        local = references.local(focus)
        if self._server and local and self._server.was_deleted(local):
            return Deletion(local, received_at) if _type_of(local) in EVENT_TYPES else Ignored("It has been deleted.")
        return Unusable(f"{focus} is only named, and cannot be read from the server at fhir_url.")

    def _of_entry(self, resource: Json, references: References) -> Event:
        """One bad entry must not take the other patients' reports with it."""
        try:
            return self._event(resource, references)
        except MalformedInputError as error:
            return Unusable(str(error))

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
                survivor, replaced = people.merge(patient, references)
                return PatientEvent(survivor, self._origin(patient), replaced)
        return Ignored("This resource is not a report, a note, a study or an order.")

    def _report(self, report: incoming.DiagnosticReport, references: References) -> Event:
        code = report.code or incoming.CodeableConcept()
        performed_at = report.effective_date_time or (report.effective_period or incoming.Period()).start
        is_imaging = partial(
            self._triage.is_imaging,
            sections=[code for category in report.category for code in (*category.codes, category.text)],
            procedure=" ".join((code.words, *code.codes)),
            has_study=bool(report.imaging_study),
        )
        # Most of a server's reports are the laboratory's, and are no reason to ask it anything.
        if is_ours(report) or not is_imaging(text="", cancels=True):
            references = references.offline()
        exam = exam_of(report, references, code.words, zoned(performed_at, self._zone), report.imaging_study)
        try:
            patient = people.subject(report, references)
        except RefusedError as error:
            # With its exam and some text, it holds back that exam's draft.
            return Unusable(str(error), None, exam, report_text(report, references.offline())[0] or "(unread)")
        if is_ours(report):
            return Ignored("This is our own result.", patient, exam)
        try:
            text, unreadable = report_text(report, references)
        except RefusedError as error:
            return Unusable(str(error), patient, exam)
        if not is_imaging(text=text, cancels=_REPORT_STATUSES.get(report.status) == "cancelled"):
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
        is_note = self._triage.is_note(code for concept in (kind, *note.category) for code in concept.codes)
        references = references if is_note else references.offline()
        context = note.context[0] if note.context else incoming.Context()
        exam = Exam(
            procedure=kind.words,
            performed_at=zoned((note.period or context.period or incoming.Period()).start, self._zone),
            visit=visit_of(next(iter(context.encounter), context), note, references),
        )
        patient, origin = people.subject(note, references), self._origin(note)
        if not is_note:
            return Ignored("This document is not a clinical note.", patient, exam)
        text, unreadable = note_text(note, references)
        status = _REPORT_STATUSES.get(note.doc_status, "preliminary") if note.status == "current" else "cancelled"
        report = ReportEvent(
            _required(patient, note), exam, origin, status, text, zoned(note.date, self._zone), unreadable
        )
        return as_note(report, origin.reference or stable_id(report.patient, text))

    def _study(self, study: incoming.ImagingStudy, references: References) -> Event:
        procedure = study.procedure_code[0].words if study.procedure_code else study.description
        exam = exam_of(study, references, procedure, zoned(study.started, self._zone))
        patient = _required(people.subject(study, references), study)
        if study.status in ("cancelled", "entered-in-error"):
            return StudyEvent(patient, exam, self._origin(study), "cancelled")
        if study.status == "registered":
            return Ignored("The study has no images yet.", patient, exam)
        return StudyEvent(patient, exam, self._origin(study), "ready", study.number_of_instances)

    def _order(self, order: incoming.ServiceRequest, references: References) -> Event:
        procedure = order.code.words if order.code else ""
        exam = exam_of(order, references, procedure, zoned(order.occurrence_date_time, self._zone))
        patient = people.subject(order, references)
        sections = (code for category in order.category for code in category.codes)
        if not self._triage.is_imaging(sections=sections, procedure=procedure, has_study=False, text=""):
            return Ignored("This is not imaging.", patient, exam)
        if order.status not in ("completed", "revoked", "entered-in-error"):
            return Ignored("The order is not complete.", patient, exam)
        event = StudyEvent(_required(patient, order), exam, self._origin(order), "ready")
        return event if order.status == "completed" else replace(event, status="cancelled")

    def _origin(self, resource: incoming.Resource) -> Origin:
        meta = resource.meta or incoming.Meta()
        return Origin(
            sent_at=zoned(meta.last_updated, self._zone),
            reference=relative(f"{resource.resource_type}/{resource.id}"),
            test=vocabulary.TEST_DATA["code"] in resource.labels,
        )


def is_ours(report: incoming.Identified) -> bool:
    """As we wrote it, or as an EHR shows the ORU that we sent it."""
    codings = report.code.coding if isinstance(report, incoming.DiagnosticReport) and report.code else ()
    systems = (item.system for items in (report.identifier, codings) for item in items)
    return any(_OUR_SYSTEMS.search(system) for system in systems)


def _type_of(reference: str) -> str:
    return (relative(reference) or "").partition("/")[0]


def _as_test(event: Event) -> Event:
    if isinstance(event, ReportEvent | StudyEvent | PatientEvent):
        return replace(event, origin=replace(event.origin, test=True))
    return event


def _why_nothing(notification: incoming.SubscriptionStatus | None) -> str:
    if notification and notification.is_empty:
        return "The notification does not say what changed. Polling finds that, if fhir_url is set."
    if notification and notification.kind in ("handshake", "heartbeat", "query-status"):
        return f"This is a Subscription's {notification.kind}."
    return "The Bundle holds no report, note, study, order or merge."


def _required(patient: Patient | None, resource: incoming.Resource) -> Patient:
    if patient is None:
        raise MalformedInputError(f"{resource.resource_type}.subject names no Patient, by reference or by identifier.")
    return patient
