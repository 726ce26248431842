"""Works through one destination's queue. Each has its own courier, so a dead destination blocks no other."""

import threading

import structlog

from radrelay.core.errors import TemporaryError
from radrelay.delivery.destinations import transport_for
from radrelay.settings import Destination, Settings
from radrelay.store import inbox, jobs, outbox, results
from radrelay.store.database import Database
from radrelay.store.tables import deliveries

log = structlog.get_logger()

_POLL_SECONDS = 0.1
_PAUSE_AFTER_A_FAULT_SECONDS = 1


class Courier:
    def __init__(self, database: Database, destination: Destination, settings: Settings) -> None:
        self._database = database
        self._destination = destination
        self._transport = transport_for(destination, settings)

    def run(self, stop: threading.Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            try:
                pause = self.deliver_next()
            except Exception:
                log.exception("delivery queue failed", destination=self._destination.name)
                pause = _PAUSE_AFTER_A_FAULT_SECONDS

    def deliver_next(self) -> float:
        """Returns how many seconds to wait before the next."""
        with self._database.read() as connection:
            due = jobs.due(connection, "delivery", 1, deliveries.c.destination == self._destination.name)
        if not due:
            return _POLL_SECONDS
        try:
            self._deliver(due[0])
        except Exception as error:
            jobs.fail(self._database, due[0], error)
            return _PAUSE_AFTER_A_FAULT_SECONDS if isinstance(error, TemporaryError) else 0
        return 0

    def _deliver(self, job: jobs.Job) -> None:
        with self._database.read() as connection:
            delivery = jobs.load(connection, job)
            if delivery is None:
                return
            revision = results.get(connection, delivery["result_id"])
            exam = revision.result.exam
            is_draft = revision.result.kind == "drafts" and not revision.withdrawn
            if is_draft and inbox.any_unread_holds(connection, filter(None, (exam.accession, exam.study_uid))):
                raise TemporaryError("A message about this exam is still unread, and may be a person's report.")
        # Settings may have changed since this was queued, but what was sent must still be taken back.
        if not (self._destination.takes(revision.result) or (revision.withdrawn and not revision.result.test)):
            with self._database.write() as connection:
                jobs.finish(connection, job, "ignored", "The destination no longer takes this kind of result.")
            return
        send = self._transport.prepare(revision)
        with self._database.write() as connection:
            if not outbox.begin_attempt(connection, job):
                return
        send()
        with self._database.write() as connection:
            jobs.finish(connection, job, "done")
