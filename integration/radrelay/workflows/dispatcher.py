"""Starts a workflow for each job that is due."""

import threading
import time

import structlog

from radrelay.store import jobs
from radrelay.store.database import Database
from radrelay.store.jobs import Job
from radrelay.workflows.durable import Workflows

log = structlog.get_logger()

_POLL_SECONDS = 0.03
_WINDOW = 32
_SUSPECT_AFTER_SECONDS = 10


class Dispatcher:
    """A job stays waiting in its table until its last step commits, so this keeps nothing that a crash could lose."""

    def __init__(self, database: Database, workflows: Workflows, queue: str) -> None:
        self._database = database
        self._workflows = workflows
        self._queue = queue
        self._last_seen_running: dict[Job, float] = {}

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_SECONDS):
            try:
                self._dispatch()
            except Exception:
                log.exception("dispatch failed", queue=self._queue)
                stop.wait(1)

    def _dispatch(self) -> None:
        with self._database.read() as connection:
            due = jobs.due(connection, self._queue, _WINDOW)
        now, before = time.monotonic(), self._last_seen_running
        running = {}
        for job in due:
            running[job] = before.get(job, now)
            if job not in before:
                self._workflows.start(job)
            elif now - before[job] > _SUSPECT_AFTER_SECONDS:
                running[job] = now
                if self._workflows.has_ended(job):
                    jobs.fail(self._database, job, RuntimeError("its workflow ended without finishing it"))
        self._last_seen_running = running
        if due:
            self._workflows.wake(self._queue)
