"""Turns a message in the inbox into facts."""

import sqlalchemy as sa

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.events import Deletion, Event, Ignored, Origin, PatientEvent, ReportEvent, StudyEvent, Unusable
from radrelay.core.facts import Decision, Dismissal, Fact, ReportFact, StudyCancellation
from radrelay.fhir.client import FhirClient
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.hl7.events import Hl7Translator
from radrelay.hl7.header import decode
from radrelay.lesions.extraction import LesionExtractor
from radrelay.settings import Settings, reveal
from radrelay.store import facts, studies, values
from radrelay.store.database import Database
from radrelay.store.jobs import Job, State
from radrelay.workflows.outcome import Outcome, outcome

MAX_LESIONS = 200
_DECISIONS: dict[str, type[Fact]] = {"decision": Decision, "dismissal": Dismissal}
_MOST_URGENT_FIRST: tuple[State, ...] = ("parked", "done", "ignored")


class EventReader:
    def __init__(self, database: Database, settings: Settings) -> None:
        server = FhirClient(str(settings.fhir_url), reveal(settings.fhir_token)) if settings.fhir_url else None
        self._database = database
        self._authorities = settings.authority_map
        self._has_images = bool(settings.image_dir or settings.dicomweb_url)
        self._hl7 = Hl7Translator(settings.mappings, settings.timezone)
        self._fhir = FhirTranslator(settings.mappings, settings.timezone, server)
        self._extractor = LesionExtractor(settings.mappings, settings.chat_client(), settings.rules_dir)

    def gather(self, job: Job, message: sa.RowMapping) -> Outcome:
        if kind := _DECISIONS.get(message["format"]):
            decision = values.load(kind, message["body"].decode())
            with self._database.write() as connection:
                return outcome([facts.add(connection, decision, message["digest"], job.id, self._authorities)], "done")
        if message["format"] == "hl7":
            events = self._hl7.events(decode(message["body"]))
        else:
            events = self._fhir.events(load_resource(message["body"]), message["created_at"])
        fact_ids, verdicts = [], []
        for event in events:
            try:
                fact_ids.append(self._record(event, job.id))
            except (MalformedInputError, RefusedError) as error:
                if not isinstance(event, ReportEvent):
                    raise
                event = Unusable(str(error), event.patient, event.exam)
                fact_ids.append(self._record(event, job.id))
            verdicts.append(self._verdict(event))
        state, detail = min(verdicts, key=lambda verdict: _MOST_URGENT_FIRST.index(verdict[0]))
        return outcome(list(filter(None, fact_ids)), state, detail)

    def _record(self, event: Event, inbox_id: int) -> int | None:
        if isinstance(event, Unusable) and event.patient and event.exam:
            # It cannot count as signed, but a person's report does exist, so no draft may follow.
            event = ReportEvent(event.patient, event.exam, Origin(), "preliminary", "")
        if isinstance(event, Ignored | PatientEvent):
            return None
        if isinstance(event, StudyEvent) and event.status == "ready":
            if self._verdict(event)[0] == "done":
                with self._database.write() as connection:
                    studies.watch(connection, event, inbox_id)
            return None
        fact = self._fact(event)
        with self._database.write() as connection:
            return facts.add(connection, fact, values.digest(values.dump(event)), inbox_id, self._authorities)

    def _fact(self, event: ReportEvent | StudyEvent | Deletion) -> Fact:
        if isinstance(event, StudyEvent):
            return StudyCancellation(event)
        if isinstance(event, Deletion):
            return event
        # An LLM may answer differently the second time, and a resend must change nothing.
        with self._database.read() as connection:
            known = facts.bearing_on(connection, self._authorities.key(event.patient))
        for earlier in known:
            if isinstance(earlier, ReportFact) and earlier.event.text == event.text:
                return ReportFact(event, earlier.extraction)
        extraction = self._extractor.extract(event.text)
        if len(extraction.lesions) > MAX_LESIONS:
            raise RefusedError(f"The text gives more than {MAX_LESIONS} lesions, so it cannot be one report.")
        return ReportFact(event, extraction)

    def _verdict(self, event: Event) -> tuple[State, str | None]:
        match event:
            case Unusable():
                return "parked", event.reason
            case Ignored():
                return "ignored", event.reason
            case PatientEvent():
                return "ignored", "Patient updates and merges are not applied."
            case StudyEvent(status="ready") if not self._has_images:
                return "ignored", "Neither image_dir nor dicomweb_url is set."
            case StudyEvent(status="ready") if not (event.exam.study_uid or event.exam.accession):
                return "parked", "The study has neither a UID nor an accession number to find its images by."
            case ReportEvent(status="preliminary"):
                return "done", "The report is not signed, so it gives no result yet."
            case ReportEvent(status="final" | "corrected") if event.unreadable:
                return "parked", event.unreadable
            case ReportEvent(status="final" | "corrected", text="", signs_earlier=False):
                return "parked", "The report is signed, but the message holds no text."
        return "done", None
