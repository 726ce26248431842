"""The life of a job, which is the same for an event, an awaited study and a delivery.

Every change of state ends a run, and only the current run may make one. So a repeated or outrun step changes nothing.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
import structlog

from radrelay.core.errors import RadrelayError, TemporaryError
from radrelay.store.database import Database
from radrelay.store.tables import deliveries, inbox, studies

log = structlog.get_logger()

State = Literal["waiting", "done", "ignored", "rejected", "parked"]
QUEUES = {"event": inbox, "study": studies, "delivery": deliveries}

_TRIES_OF_AN_UNEXPECTED_FAULT = 3
_LONGEST_BACKOFF_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Job:
    queue: str
    id: int
    run: int

    def __str__(self) -> str:
        return f"{self.queue}/{self.id}"

    @property
    def table(self) -> sa.Table:
        return QUEUES[self.queue]

    @property
    def is_current(self) -> sa.ColumnElement[bool]:
        return (self.table.c.id == self.id) & (self.table.c.run == self.run)


def new(state: State = "waiting", detail: str | None = None) -> dict[str, Any]:
    now = datetime.now(UTC)
    return {"state": state, "detail": _storable(detail), "created_at": now, "due_at": now}


def due(connection: sa.Connection, queue: str, limit: int, *where: sa.ColumnElement[bool]) -> list[Job]:
    table = QUEUES[queue]
    waiting = sa.select(table.c.id, table.c.run).where(
        table.c.state == "waiting", table.c.due_at <= datetime.now(UTC), *where
    )
    return [Job(queue, *row) for row in connection.execute(waiting.order_by(table.c.due_at).limit(limit))]


def load(connection: sa.Connection, job: Job) -> sa.RowMapping | None:
    """None once the run has ended."""
    return connection.execute(sa.select(job.table).where(job.is_current)).mappings().first()


def transition(table: sa.Table, state: State, detail: str | None = None, delay_seconds: float = 0) -> dict[str, Any]:
    """The values that end a row's run."""
    due_at = datetime.now(UTC) + timedelta(seconds=delay_seconds)
    return {"state": state, "detail": _storable(detail), "due_at": due_at, "run": table.c.run + 1, "failures": 0}


def finish(
    connection: sa.Connection, job: Job, state: State, detail: str | None = None, delay_seconds: float = 0
) -> None:
    values = transition(job.table, state, detail, delay_seconds)
    connection.execute(job.table.update().where(job.is_current).values(values))
    if state != "waiting":
        log.info(f"job {state}", job=str(job))


def fail(database: Database, job: Job, error: Exception) -> None:
    """Retries a temporary fault for as long as it lasts, and an unexpected one a few times. Parks the rest."""
    expected = isinstance(error, RadrelayError)
    temporary = isinstance(error, TemporaryError | sa.exc.OperationalError | sa.exc.TimeoutError)
    detail = str(error) if expected else f"{type(error).__name__}: {error}"
    with database.write() as connection:
        failures = 1 + (connection.scalar(sa.select(job.table.c.failures).where(job.is_current)) or 0)
        retried = temporary or (not expected and failures < _TRIES_OF_AN_UNEXPECTED_FAULT)
        backoff = min(2 ** min(failures - 1, 10), _LONGEST_BACKOFF_SECONDS)
        values = transition(job.table, "waiting" if retried else "parked", detail, backoff) | {"failures": failures}
        ended = connection.execute(job.table.update().where(job.is_current).values(values)).rowcount
    if ended:
        event = "job will be retried" if retried else "job parked"
        log.warning(event, job=str(job), error=type(error).__name__, exc_info=None if expected else error)


def replay(connection: sa.Connection, table: sa.Table, job_id: int | None = None) -> int:
    """Queues one parked or ignored job again, or every parked one. Returns how many."""
    chosen = table.c.state == "parked"
    if job_id is not None:
        chosen = (table.c.id == job_id) & (chosen | (table.c.state == "ignored") if table is inbox else chosen)
    return connection.execute(table.update().where(chosen).values(transition(table, "waiting"))).rowcount


def counts(connection: sa.Connection, table: sa.Table) -> dict[str, int]:
    rows = connection.execute(sa.select(table.c.state, sa.func.count().label("jobs")).group_by(table.c.state))
    return {row.state: row.jobs for row in rows}


def recent(connection: sa.Connection, state: str | None, limit: int) -> list[dict[str, Any]]:
    """The newest jobs of all queues, oldest first, each with its format, its event or its destination."""
    about = {
        "event": inbox.c.format,
        "study": "event/" + studies.c.inbox_id.cast(sa.Text),
        "delivery": deliveries.c.destination,
    }
    found: list[dict[str, Any]] = []
    for queue, table in QUEUES.items():
        name = (f"{queue}/" + table.c.id.cast(sa.Text)).label("job")
        chosen = sa.select(name, table.c.created_at, table.c.state, about[queue].label("about"), table.c.detail)
        chosen = chosen.where(table.c.state == state) if state else chosen
        found += map(dict, connection.execute(chosen.order_by(table.c.id.desc()).limit(limit)).mappings())
    return sorted(found, key=lambda job: job["created_at"])[-limit:]


def _storable(detail: str | None) -> str | None:
    return detail and detail[:2000].replace("\x00", "")  # PostgreSQL's text takes no NUL
