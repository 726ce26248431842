"""The results that one message would give, worked out at once and kept nowhere."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from uuid import uuid4

from pydantic_core import from_json

from radrelay.core.chart import read_charts
from radrelay.core.codes import CodeBook
from radrelay.core.derive import derive_results
from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.events import Event, Exam, Ignored, Origin, ReportEvent
from radrelay.core.facts import ReportFact
from radrelay.core.identity import Patient
from radrelay.core.lesion_results import MAX_LESIONS
from radrelay.core.register import Register
from radrelay.core.results import Revision
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.vocabulary import Json
from radrelay.intake.files import Document, FileReader
from radrelay.intake.verdicts import verdict
from radrelay.lesions.extraction import LesionExtractor
from radrelay.settings import Settings

MAX_EVENTS = 20
MAX_CHARACTERS = 200_000


class Extractor:
    def __init__(self, settings: Settings) -> None:
        self._reader = FileReader(settings)
        self._authorities = settings.authority_map
        self._codes = CodeBook(settings.mappings)
        self._writer = ResourceWriter(self._authorities, settings.organization)
        self._extract = LesionExtractor(settings.mappings, settings.chat_client(), settings.rules_dir).extract
        self._extract_by_rules = LesionExtractor(settings.mappings).extract

    def bundle(self, body: bytes, media_type: str, base_url: str) -> Json:
        """A collection. Raises RefusedError for a report that cannot be read whole: it must not look negative."""
        nobody = Patient(fhir_id=str(uuid4()))  # the same text of two patients must not give the same identifiers
        events = list(islice(self._events(body, media_type, nobody), MAX_EVENTS + 1))
        reports = [event for event in events if isinstance(event, ReportEvent)]
        if len(events) > MAX_EVENTS or sum(len(report.text) for report in reports) > MAX_CHARACTERS:
            raise RefusedError(f"$extract reads at most {MAX_EVENTS} reports and {MAX_CHARACTERS:,} characters.")
        issues = [_issue("warning", reason) for event in events if (reason := _caution(event))]
        found = {item["id"]: item for item in self._resources(reports, nobody)}
        if not (found or issues):
            issues = [_issue("information", "No lung lesion was extracted.")]
        entries = [{"fullUrl": f"{base_url}/{r['resourceType']}/{r['id']}", "resource": r} for r in found.values()]
        if issues:
            outcome = {"resourceType": "OperationOutcome", "issue": issues}
            entries.append({"fullUrl": f"urn:uuid:{uuid4()}", "resource": outcome})
        now = datetime.now(UTC).isoformat()
        return {"resourceType": "Bundle", "type": "collection", "timestamp": now, "entry": entries}

    def _events(self, body: bytes, media_type: str, nobody: Patient) -> Iterator[Event]:
        if not body.strip():
            raise MalformedInputError("Send a report as the body: its text, an HL7 v2 message or a FHIR resource.")
        name = next((f"body.{kind}" for kind in ("html", "xml") if kind in media_type), "body")
        for item in self._reader.content(name, _without_parameters(body)):
            if isinstance(item, MalformedInputError):
                raise item
            if isinstance(item, Document):
                yield ReportEvent(nobody, Exam(), Origin(), "final", item.text)
            else:
                yield from item

    def _resources(self, reports: Sequence[ReportEvent], nobody: Patient) -> Iterator[Json]:
        facts = [ReportFact(report, self._extract(report.text)) for report in reports]
        if any(len(fact.extraction.lesions) > MAX_LESIONS for fact in facts):
            raise RefusedError(f"The text gives more than {MAX_LESIONS} lesions, so it cannot be one report.")
        register = Register(facts, self._authorities)
        for chart in read_charts(map(register.key, reports), facts, register, self._extract_by_rules):
            for derived in derive_results(chart, self._codes):
                patient_id = derived.result.patient.fhir_id
                addressing = Addressing(None if patient_id == nobody.fhir_id else patient_id)
                yield from self._writer.resources(Revision(derived.result, 1, datetime.now(UTC)), addressing)


def _without_parameters(body: bytes) -> bytes:
    """FHIR clients wrap an operation's input in a Parameters resource."""
    try:
        wrapper = from_json(body)
    except ValueError:
        return body
    match wrapper:
        case {"resourceType": "Parameters", "parameter": [{"name": "report", "resource": dict(resource)}]}:
            return json.dumps(resource).encode()
        case {"resourceType": "Parameters", "parameter": [{"name": "text", "valueString": str(text)}]}:
            return text.encode()
        case {"resourceType": "Parameters"}:
            raise MalformedInputError("$extract takes one parameter: report, a resource, or text, a string.")
    return body


def _caution(event: Event) -> str | None:
    """Refuses what the service would hold for a person."""
    state, reason = verdict(event, has_images=False)
    match event:
        case _ if state == "parked":
            raise RefusedError(reason)
        case ReportEvent(status="cancelled"):
            return "The report is cancelled, so it gives no result."
        case ReportEvent(addendum_only=True) if not reason:
            return "This is an addendum alone, so the lesions of the report that it adds to are missing."
        case ReportEvent(signs_earlier=True):
            raise RefusedError("The message signs an earlier report, and does not hold its text.")
        case ReportEvent() | Ignored():
            return reason
    return "The message holds no report."


def _issue(severity: str, diagnostics: str) -> Json:
    return {"severity": severity, "code": "informational", "diagnostics": diagnostics}
