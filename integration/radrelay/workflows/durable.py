"""The DBOS workflow that every event and study goes through: gather facts, then reconcile."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID

from radrelay.store import jobs
from radrelay.store.database import Database, sqlite_engine
from radrelay.store.jobs import Job
from radrelay.workflows.outcome import Outcome
from radrelay.workflows.reconcile import Reconciler

Gather = Callable[[Job, sa.RowMapping], Outcome]
# Image work has its own queue, so that a slow study never delays a report.
_CONCURRENCY = {"event": 4, "study": 2}
_RECOVERIES_AFTER_A_CRASH = 5


class Workflows:
    def __init__(self, database: Database, reconciler: Reconciler, gatherers: Mapping[str, Gather]) -> None:
        """`gatherers` gives the first step for each queue in `store.jobs.QUEUES` that a workflow serves."""
        self.queues = tuple(gatherers)
        self._database = database
        self._reconciler = reconciler
        self._gatherers = gatherers
        self._version = version("radrelay")

        @DBOS.step(name="gather")
        def gather(queue: str, job_id: int, run: int) -> Outcome | None:
            return self._gather(Job(queue, job_id, run))

        @DBOS.step(name="reconcile")
        def reconcile(queue: str, job_id: int, run: int, outcome: Outcome) -> None:
            self._reconcile(Job(queue, job_id, run), outcome)

        @DBOS.workflow(name="handle", max_recovery_attempts=_RECOVERIES_AFTER_A_CRASH)
        def handle(queue: str, job_id: int, run: int) -> None:
            if outcome := gather(queue, job_id, run):
                reconcile(queue, job_id, run, outcome)

        self._handle = handle

    def launch(self) -> None:
        url = self._database.url
        config = DBOSConfig(
            name="radrelay",
            application_version=self._version,
            serializer=DBOSPortableJSONSerializer(),
            log_level="ERROR",
        )
        if self._database.is_sqlite:
            # A file of its own keeps checkpoints from delaying ACKs. Losing its last writes only repeats work.
            url = url.set(database=str(Path(str(url.database)).with_suffix(".workflows.sqlite")))
            config["system_database_engine"] = sqlite_engine(url, pool_size=1, synchronous="normal")
        config["system_database_url"] = url.render_as_string(hide_password=False)
        DBOS(config=config)
        DBOS.launch()
        for queue in self.queues:
            DBOS.register_queue(queue, worker_concurrency=_CONCURRENCY[queue], on_conflict="always_update")

    def start(self, job: Job) -> None:
        """Starting a run twice runs it once."""
        with SetWorkflowID(self._workflow_id(job)):
            DBOS.enqueue_workflow(job.queue, self._handle, job.queue, job.id, job.run)

    def wake(self, queue: str) -> None:
        DBOS.wake_queue(queue)

    def has_ended(self, job: Job) -> bool:
        status = DBOS.get_workflow_status(self._workflow_id(job))
        return status is None or status.status not in ("ENQUEUED", "PENDING")

    def stop(self, drain_seconds: int) -> None:
        DBOS.destroy(workflow_completion_timeout_sec=drain_seconds)

    def _workflow_id(self, job: Job) -> str:
        # The version is in the id, so that after an upgrade an unfinished job simply starts again.
        return f"{job.queue}-{job.id:012d}-{job.run}-{self._version}"

    def _gather(self, job: Job) -> Outcome | None:
        try:
            with self._database.read() as connection:
                row = jobs.load(connection, job)
            return self._gatherers[job.queue](job, row) if row else None
        except Exception as error:
            jobs.fail(self._database, job, error)
            return None

    def _reconcile(self, job: Job, outcome: Outcome) -> None:
        try:
            with self._reconciler.after(self._database, outcome["fact_ids"]) as connection:
                jobs.finish(connection, job, outcome["state"], outcome["detail"], outcome["delay_seconds"])
        except Exception as error:
            jobs.fail(self._database, job, error)
