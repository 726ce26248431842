"""One row for each result at each destination. It always stands for the newest revision, so no stale one is sent."""

from collections.abc import Iterable

import sqlalchemy as sa

from radrelay.store import jobs
from radrelay.store.database import upsert
from radrelay.store.tables import deliveries

# Without it, each courier would look through a dead destination's backlog for its own next job.
sa.Index("ix_deliveries_destination_state_due_at", deliveries.c.destination, deliveries.c.state, deliveries.c.due_at)


def queue(connection: sa.Connection, result_id: str, destinations: Iterable[str]) -> None:
    statement = upsert(connection, deliveries).on_conflict_do_update(
        index_elements=["result_id", "destination"], set_=jobs.transition(deliveries, "waiting")
    )
    for destination in destinations:
        connection.execute(statement.values(jobs.new() | {"result_id": result_id, "destination": destination}))


def retry(connection: sa.Connection, result_id: str) -> None:
    refused = (deliveries.c.result_id == result_id) & (deliveries.c.state == "parked")
    connection.execute(deliveries.update().where(refused).values(jobs.transition(deliveries, "waiting")))


def cancel(connection: sa.Connection, result_id: str, reason: str) -> None:
    unsent = (deliveries.c.result_id == result_id) & deliveries.c.state.in_(("waiting", "parked"))
    connection.execute(deliveries.update().where(unsent).values(jobs.transition(deliveries, "ignored", reason)))


def recall(connection: sa.Connection, result_id: str) -> None:
    """Queues a withdrawal for every destination that may hold the result, and spares the others."""
    cancel(connection, result_id, "The result was withdrawn before it was sent.")
    may_hold = (deliveries.c.result_id == result_id) & deliveries.c.attempted
    connection.execute(deliveries.update().where(may_hold).values(jobs.transition(deliveries, "waiting")))


def begin_attempt(connection: sa.Connection, job: jobs.Job) -> bool:
    """Notes that the destination may hold the result from now on. False where the job was replaced meanwhile."""
    return connection.execute(deliveries.update().where(job.is_current).values(attempted=True)).rowcount > 0
