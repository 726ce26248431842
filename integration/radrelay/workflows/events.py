"""Turns a message in the inbox into facts."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.events import Event, Ignored, Origin, PatientEvent, ReportEvent, StudyEvent, Unusable
from radrelay.core.facts import Decision, Dismissal, Fact, ReportFact, StudyCancellation
from radrelay.core.identity import Patient
from radrelay.core.merges import keys_of
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.hl7.events import Hl7Translator
from radrelay.hl7.header import decode
from radrelay.intake.verdicts import Verdict, verdict
from radrelay.settings import Settings
from radrelay.store import facts, inbox, results, studies, values
from radrelay.store.database import Database
from radrelay.store.jobs import Job, State
from radrelay.workflows.outcome import Outcome, outcome
from radrelay.workflows.reports import ReportReader

_DECISIONS: dict[str, type[Fact]] = {"decision": Decision, "dismissal": Dismissal}
_MOST_URGENT_FIRST: tuple[State, ...] = ("waiting", "parked", "done", "ignored")
_STRANGER: Verdict = "ignored", "We hold nothing about this patient, so the update was not kept."
_OVERTAKING: Verdict = "waiting", "An earlier message about this patient is still unread."
_SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 120


class EventReader:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._authorities = settings.authority_map
        self._has_images = bool(settings.image_dir or settings.dicomweb_url)
        self._hl7 = Hl7Translator(settings.mappings, settings.timezone)
        self._fhir = FhirTranslator(settings.mappings, settings.timezone, settings.source_client())
        self._reports = ReportReader(database, settings)

    def gather(self, job: Job, message: sa.RowMapping) -> Outcome:
        if kind := _DECISIONS.get(message["format"]):
            return outcome(self._add(values.load(kind, message["body"].decode()), message["digest"], job), "done")
        if message["format"] == "import":  # a batch that its command did not live to finish
            with self._database.read() as connection:
                return outcome(facts.of_event(connection, job.id), "done")
        if not message["body"]:
            return outcome([], *_STRANGER)
        fact_ids, verdicts = [], []
        for event in self._events(message):
            added, judged = self._update(event, job) if isinstance(event, PatientEvent) else self._take(event, job)
            fact_ids += added
            verdicts.append(judged)
        if set(verdicts) == {_STRANGER}:
            with self._database.write() as connection:
                inbox.forget_body(connection, job)
        state, detail = min(verdicts, key=lambda judged: _MOST_URGENT_FIRST.index(judged[0]))
        waited = (datetime.now(UTC) - message["created_at"]).total_seconds()
        wait = min(max(waited / 4, _SHORTEST_WAIT_SECONDS), _LONGEST_WAIT_SECONDS) if state == "waiting" else 0
        return outcome(fact_ids, state, detail, wait)

    def _events(self, message: sa.RowMapping) -> Sequence[Event]:
        if message["format"] == "hl7":
            events = self._hl7.events(decode(message["body"]))
        else:
            events = self._fhir.events(load_resource(message["body"]), message["created_at"])
        # Updates come last, as a report beside one may be what makes its patient known.
        updates = [
            replace(event, origin=replace(event.origin, sent_at=event.origin.sent_at or message["created_at"]))
            for event in events
            if isinstance(event, PatientEvent)
        ]
        return [*(event for event in events if not isinstance(event, PatientEvent)), *updates]

    def _update(self, event: PatientEvent, job: Job) -> tuple[list[int], Verdict]:
        """Every merge is kept, as a report may yet come under the old id. A mere update is kept for those we know."""
        if not event.replaces:
            patient = event.patient
            names = filter(None, (*(id_.value for id_ in patient.ids), patient.reference))
            with self._database.read() as connection:
                # In this order: a message that is read between the two questions is then found by the second.
                overtaking = inbox.any_unread_holds(connection, names, before=job.id, unless=_OVERTAKING[1])
                if not results.knows_patient(connection, keys_of(event, self._authorities), self._authorities):
                    return [], _OVERTAKING if overtaking else _STRANGER
        fact_ids = self._add(event, facts.digest_of_update(event), job)
        if event.replaces:
            with self._database.write() as connection:
                studies.retry_parked(connection, (event.patient, *event.replaces))
        return fact_ids, ("done", None)

    def _take(self, event: Event, job: Job) -> tuple[list[int], Verdict]:
        judged = verdict(event, has_images=self._has_images)
        if isinstance(event, Unusable) and event.exam and (event.patient or event.text):
            # It cannot count as signed, but a person's report does exist, so no draft may follow.
            event = ReportEvent(event.patient or Patient(), event.exam, Origin(), "preliminary", "")
        if isinstance(event, Ignored):
            return [], judged
        if isinstance(event, StudyEvent) and event.status == "ready":
            if judged[0] == "done":
                with self._database.write() as connection:
                    results.lock_patients(connection, keys_of(event, self._authorities))  # known from now on
                    studies.watch(connection, event, job.id)
            return [], judged
        fact: Fact
        if isinstance(event, ReportEvent):
            try:
                earlier = self._reports.already_read([event]).get(event.text)
                fact = ReportFact(event, earlier or self._reports.extract(event.text))
            except (MalformedInputError, RefusedError) as error:
                return self._take(Unusable(str(error), event.patient, event.exam), job)
        else:
            fact = StudyCancellation(event) if isinstance(event, StudyEvent) else event
        return self._add(fact, values.digest(values.dump(event)), job), judged

    def _add(self, fact: Fact, digest: str, job: Job) -> list[int]:
        with self._database.write() as connection:
            return facts.add(connection, {digest: fact}, job.id, self._authorities)
