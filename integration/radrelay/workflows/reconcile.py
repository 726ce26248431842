"""The one place where results change: under a lock on the patient, from the facts as they now stand."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from radrelay.core.chart import Chart, read_chart
from radrelay.core.codes import CodeBook
from radrelay.core.derive import derive_results
from radrelay.core.facts import StudyFact
from radrelay.core.results import Result, Revision
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.search import index_tokens
from radrelay.lesions.extraction import LesionExtractor
from radrelay.reporting.examples import ExampleMaker
from radrelay.reporting.second_look import SecondLookFinder
from radrelay.settings import Settings
from radrelay.store import examples, facts, outbox, resources, results, second_looks
from radrelay.workflows.corpus import update_examples


class Reconciler:
    def __init__(self, settings: Settings) -> None:
        self._destinations = settings.destinations
        self._authorities = settings.authority_map
        self._codes = CodeBook(settings.mappings)
        self._extract = LesionExtractor(settings.mappings).extract
        self._writer = ResourceWriter(self._authorities, settings.organization)
        self._examples = ExampleMaker(settings.mappings)
        self._second_looks = SecondLookFinder(settings.mappings)

    def after(self, connection: sa.Connection, fact_ids: Sequence[int]) -> None:
        """Patients are locked in sorted order, so two transactions cannot wait on each other."""
        changes: examples.Changes = Counter()
        for patient_key in facts.affected_patients(connection, fact_ids):
            results.lock_patient(connection, patient_key)
            known = facts.bearing_on(connection, patient_key)
            chart = read_chart(patient_key, known, self._authorities, self._extract)
            self._update_results(connection, chart)
            changes.update(update_examples(connection, chart, self._examples))
            if any(isinstance(fact, StudyFact) for fact in known):
                second_looks.replace(connection, patient_key, self._second_looks.find(chart))
        examples.tally(connection, changes)

    def _update_results(self, connection: sa.Connection, chart: Chart) -> None:
        patient_key, now = chart.patient_key, datetime.now(UTC)
        stored = results.of_patient(connection, patient_key)
        for derived in derive_results(chart, self._codes):
            result = derived.result
            before = stored.pop(result.id, None)
            if before is None or before.withdrawn or before.result != result:
                revision = before.replaced_by(result, now) if before else Revision(result, 1, now)
                self._publish(connection, patient_key, revision)
                if derived.deliverable:
                    outbox.queue(connection, result.id, self._wanted_by(result))
            if not derived.deliverable:
                outbox.cancel(connection, result.id, "A person's report exists, so the draft is not sent.")
        for revision in stored.values():
            if not revision.withdrawn:
                self._publish(connection, patient_key, revision.withdraw(now))
                outbox.recall(connection, revision.result.id)

    def _wanted_by(self, result: Result) -> list[str]:
        return [destination.name for destination in self._destinations if destination.takes(result)]

    def _publish(self, connection: sa.Connection, patient_key: str, revision: Revision) -> None:
        patient = revision.result.patient
        written = self._writer.resources(revision, Addressing(patient.fhir_id))
        results.save(connection, patient_key, revision)
        resources.save(connection, [(item, index_tokens(item, patient, self._authorities)) for item in written])
