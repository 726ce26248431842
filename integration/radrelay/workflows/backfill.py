"""Reads an archive into facts and reconciles them, a batch at a time."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.events import Deletion, Event, PatientEvent, ReportEvent
from radrelay.core.facts import UNDATED, Arrival, Fact, ReportFact
from radrelay.core.merges import keys_of
from radrelay.intake.files import Document, FileReader
from radrelay.intake.verdicts import verdict
from radrelay.settings import Settings
from radrelay.store import facts, inbox, jobs, results, values
from radrelay.store.database import Database
from radrelay.workflows.reconcile import Reconciler
from radrelay.workflows.reports import ReportReader

Tally = Counter[Literal["reports", "already_there", "changes", "ignored", "unreadable"]]

# On SQLite a batch holds the one write lock, which a running service needs for each acknowledgement.
_BATCH_EVENTS, _BATCH_CHARACTERS = 50, 2_000_000
_LEFT_TO_THE_SERVICE_AFTER_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _Entry:
    place: str
    """Where it is in the archive, for a person."""
    event: ReportEvent | PatientEvent | Deletion


class Backfill:
    """Each batch is a job in the inbox, stored with its facts. So whoever comes next finishes one that was cut off."""

    def __init__(
        self, database: Database, settings: Settings, *, write_back: bool, on_fault: Callable[[str], None]
    ) -> None:
        self.tally: Tally = Counter()
        self._database = database
        self._settings = settings
        self._authorities = settings.authority_map
        self._arrival: Arrival = "write-back" if write_back else "import"
        self._on_fault = on_fault
        self._files = FileReader(settings)
        self._reports = ReportReader(database, settings)
        self._reconciler = Reconciler(settings)

    def run(self, names: Iterable[str], progress: Callable[[int], object]) -> None:
        """`progress` gets each count of bytes read."""
        with self._database.read() as connection:
            unfinished = [(job, facts.of_event(connection, job.id)) for job in inbox.unfinished_batches(connection)]
        for job, fact_ids in unfinished:
            self._reconcile(job, fact_ids)
        for batch in _batches(self._updates_last(self._entries(names, progress))):
            if batch and (made := self._facts(batch)):
                places = f"{batch[0].place} to {batch[-1].place}"
                with self._database.write() as connection:
                    job = inbox.begin_batch(connection, places, _LEFT_TO_THE_SERVICE_AFTER_SECONDS)
                    fact_ids = facts.add(connection, made, job.id, self._authorities)
                self._reconcile(job, fact_ids)

    def _entries(self, names: Iterable[str], progress: Callable[[int], object]) -> Iterator[_Entry]:
        for name in names:
            for number, item in enumerate(self._files.items(name, progress), 1):
                place = f"{name}, item {number}"
                if isinstance(item, MalformedInputError):
                    self._fault(place, str(item))
                elif isinstance(item, Document):
                    self._fault(place, "This is neither HL7 v2 nor FHIR, so it names no patient.")
                else:
                    yield from filter(None, (self._entry(place, event) for event in item))

    def _entry(self, place: str, event: Event) -> _Entry | None:
        state, reason = verdict(event, has_images=False)
        if state == "parked":
            self._fault(place, str(reason))
        if isinstance(event, ReportEvent | PatientEvent | Deletion):
            return _Entry(place, event)
        self.tally["ignored"] += state != "parked"
        return None

    def _updates_last(self, entries: Iterable[_Entry]) -> Iterator[_Entry | None]:
        """Only those of patients we know are kept, so they wait on disk for the reports. None ends a batch."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=self._settings.data_dir) as updates:
            for entry in entries:
                if isinstance(entry.event, PatientEvent) and not entry.event.replaces:
                    print(values.dump(entry.event), file=updates)
                else:
                    yield entry
            yield None
            updates.seek(0)
            for line in updates:
                event = values.load(PatientEvent, line)
                with self._database.read() as connection:
                    known = results.knows_patient(connection, keys_of(event, self._authorities), self._authorities)
                if known:
                    yield _Entry("a patient update", event)
                else:
                    self.tally["ignored"] += 1

    def _facts(self, batch: list[_Entry]) -> dict[str, Fact]:
        made = self._report_facts(
            [(entry.place, entry.event) for entry in batch if isinstance(entry.event, ReportEvent)]
        )
        others = [entry.event for entry in batch if not isinstance(entry.event, ReportEvent)]
        self.tally["changes"] += len(others)
        made |= {values.digest(values.dump(event)): event for event in others if isinstance(event, Deletion)}
        updates = sorted((e for e in others if isinstance(e, PatientEvent)), key=lambda e: e.origin.sent_at or UNDATED)
        return made | {facts.digest_of_update(event): event for event in updates}

    def _report_facts(self, reports: list[tuple[str, ReportEvent]]) -> dict[str, Fact]:
        # A digest of its own lets the same report count again when it comes live, or is imported to be written back.
        by_digest = {values.digest(values.dump(event), self._arrival): (place, event) for place, event in reports}
        with self._database.read() as connection:
            stored = facts.find(connection, by_digest)
        new = {digest: report for digest, report in by_digest.items() if digest not in stored}
        self.tally["already_there"] += len(reports) - len(new)
        read = self._reports.already_read(event for _, event in new.values()) if new else {}
        made: dict[str, Fact] = {}
        for digest, (place, event) in new.items():
            try:
                read[event.text] = read.get(event.text) or self._reports.extract(event.text)
            except (MalformedInputError, RefusedError) as error:
                self._fault(place, str(error))
            else:
                made[digest] = ReportFact(event, read[event.text], self._arrival)
        self.tally["reports"] += len(made)
        return made

    def _reconcile(self, job: jobs.Job, fact_ids: list[int]) -> None:
        try:
            with self._reconciler.after(self._database, fact_ids) as connection:
                jobs.finish(connection, job, "done")
        except Exception as error:
            jobs.fail(self._database, job, error)
            self._fault(
                str(job), f"This batch is stored but not reconciled ({type(error).__name__}). See `radrelay jobs`."
            )

    def _fault(self, place: str, reason: str) -> None:
        self.tally["unreadable"] += 1
        self._on_fault(f"{place}: {reason}")


def _batches(entries: Iterable[_Entry | None]) -> Iterator[list[_Entry]]:
    batch: list[_Entry] = []
    characters = 0
    for entry in entries:
        if entry:
            batch.append(entry)
            characters += len(entry.event.text) if isinstance(entry.event, ReportEvent) else 0
        if entry is None or len(batch) >= _BATCH_EVENTS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch
