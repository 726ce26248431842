"""The inbox: every message as it came, on disk before anyone is told that we have it."""

import hashlib
import queue
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from datetime import timedelta
from typing import Any, Literal
from uuid import uuid4

import sqlalchemy as sa

from radrelay.store import jobs
from radrelay.store.database import Database, upsert
from radrelay.store.tables import inbox

Format = Literal["hl7", "fhir", "decision", "dismissal", "import"]
_Pending = tuple[dict[str, Any], Future[None]]


class InboxWriter:
    """Commits together the messages that arrive during one write, so that many connections share one disk sync."""

    def __init__(self, database: Database) -> None:
        self._database = database
        with database.read() as connection:
            self._insert = upsert(connection, inbox).on_conflict_do_nothing()
        self._pending: queue.SimpleQueue[_Pending | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="inbox", daemon=True)
        self._thread.start()

    def append(self, format_: Format, body: bytes, rejection: str | None = None) -> Future[None]:
        """Done once the message is durable. The same bytes are stored once."""
        row = jobs.new("rejected" if rejection else "waiting", rejection)
        # The verdict is in the digest, so that a message refused once can be accepted after a change of settings.
        digest = hashlib.sha256(body + row["state"].encode()).hexdigest()
        stored: Future[None] = Future()
        self._pending.put((row | {"format": format_, "digest": digest, "body": body}, stored))
        return stored

    def close(self) -> None:
        self._pending.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            batch = [self._pending.get()]
            while not self._pending.empty():
                batch.append(self._pending.get())
            if messages := [item for item in batch if item]:
                self._commit(messages)
            if None in batch:
                return

    def _commit(self, batch: list[_Pending]) -> None:
        try:
            with self._database.write() as connection:
                connection.execute(self._insert, [row for row, _ in batch])
        except Exception as error:
            for _, stored in batch:
                stored.set_exception(error)
        else:
            for _, stored in batch:
                stored.set_result(None)


def any_unread_holds(
    connection: sa.Connection, words: Iterable[str], *, before: int | None = None, unless: str | None = None
) -> bool:
    """Whether a message that is acknowledged but not yet read has any of these words in it.

    `before` leaves out that event and later ones, and `unless` those that wait for that reason.
    """
    position = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.pg_catalog.position
    holds = sa.or_(*(position(inbox.c.body, sa.literal(word.encode(), sa.LargeBinary)) > 0 for word in words))
    unread = sa.select(inbox.c.id).where(inbox.c.state == "waiting", inbox.c.format != "import", holds)
    if before is not None:
        # The sum keeps the database on the few that wait, rather than on all that came before.
        unread = unread.where(inbox.c.id + 0 < before, inbox.c.detail.is_distinct_from(unless))
    return connection.scalar(unread.limit(1)) is not None


def begin_batch(connection: sa.Connection, places: str, due_after_seconds: float) -> jobs.Job:
    """The job of reconciling a batch of an import, whose messages stay in their archive."""
    row = jobs.new()
    row["due_at"] += timedelta(seconds=due_after_seconds)
    row |= {"format": "import", "digest": uuid4().hex, "body": places.encode(errors="replace")}
    return jobs.Job("event", *connection.execute(inbox.insert().returning(inbox.c.id, inbox.c.run), row).one())


def unfinished_batches(connection: sa.Connection) -> list[jobs.Job]:
    chosen = sa.select(inbox.c.id, inbox.c.run).where(inbox.c.state == "waiting", inbox.c.format == "import")
    return [jobs.Job("event", *row) for row in connection.execute(chosen)]


def forget_body(connection: sa.Connection, job: jobs.Job) -> None:
    connection.execute(inbox.update().where(job.is_current).values(body=b""))


def body_of(connection: sa.Connection, event_id: int) -> bytes | None:
    body: bytes | None = connection.scalar(sa.select(inbox.c.body).where(inbox.c.id == event_id))
    return body
