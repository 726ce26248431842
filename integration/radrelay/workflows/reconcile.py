"""The one place where results change: under a lock on the patients, from the facts as they now stand."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import sqlalchemy as sa

from radrelay.core.chart import Chart, read_charts
from radrelay.core.codes import CodeBook
from radrelay.core.derive import derive_results
from radrelay.core.facts import StudyFact
from radrelay.core.revisions import Change, changes
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.search import index_tokens
from radrelay.lesions.extraction import LesionExtractor
from radrelay.reporting.examples import ExampleMaker
from radrelay.reporting.second_look import SecondLookFinder
from radrelay.settings import Settings
from radrelay.store import facts, outbox, resources, results, second_looks
from radrelay.store.database import Database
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

    @contextmanager
    def after(self, database: Database, fact_ids: Collection[int]) -> Iterator[sa.Connection]:
        """Gives the transaction that has reconciled these committed facts, for the caller to finish its job in.

        All locks are taken at once and in order, so two transactions cannot wait on each other. Where the facts then
        show that a merge has joined someone else, it lets go of them and starts again with more.
        """
        keys: set[str] = set()
        while True:
            with database.write() as connection:
                keys |= facts.affected_patients(connection, fact_ids) if fact_ids else set()
                if keys:
                    results.lock_patients(connection, keys)
                    known = facts.of_patients(connection, keys, self._authorities)
                    if known.keys != keys:
                        keys = known.keys
                        continue
                    self._apply(connection, known)
                yield connection
                return

    def _apply(self, connection: sa.Connection, known: facts.Known) -> None:
        charts = read_charts(sorted(known.keys), known.facts, known.register, self._extract)
        derived = {chart.patient_key: list(derive_results(chart, self._codes)) for chart in charts}
        stored = results.of_patients(connection, known.keys)
        if changed := list(changes(stored, derived, known.register, datetime.now(UTC))):
            self._publish(connection, changed)
            self._deliver(connection, changed)
        if any(isinstance(fact, StudyFact) for fact in known.facts):
            self._update_second_looks(connection, charts)
        update_examples(connection, charts, self._examples)

    def _publish(self, connection: sa.Connection, changed: Sequence[Change]) -> None:
        results.save(connection, [change.filed for change in changed])
        indexed = {}
        for revision in (change.filed.revision for change in changed):
            patient = revision.result.patient
            for item in self._writer.resources(revision, Addressing(patient.fhir_id)):
                indexed[item["resourceType"], item["id"]] = item, index_tokens(item, patient, self._authorities)
        resources.save(connection, indexed.values())

    def _deliver(self, connection: sa.Connection, changed: Sequence[Change]) -> None:
        for change in changed:
            result = change.filed.revision.result
            if change.action == "send":
                outbox.queue(connection, result.id, (to.name for to in self._destinations if to.takes(result)))
            elif change.action == "recall":
                outbox.recall(connection, result.id)
            elif change.action == "retry":
                outbox.retry(connection, result.id)
            elif result.kind == "drafts":
                outbox.cancel(connection, result.id, "A person's report exists, so the draft is not sent.")

    def _update_second_looks(self, connection: sa.Connection, charts: Sequence[Chart]) -> None:
        for chart in charts:
            second_looks.replace(connection, chart.patient_key, self._second_looks.find(chart))
