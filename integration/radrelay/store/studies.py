"""Announced studies, each a job that checks the archive until its images have stopped arriving."""

from datetime import datetime

import sqlalchemy as sa

from radrelay.core.events import StudyEvent
from radrelay.store import jobs, values
from radrelay.store.database import upsert
from radrelay.store.tables import studies


def watch(connection: sa.Connection, event: StudyEvent, inbox_id: int) -> None:
    stored = values.dump(event)
    row = jobs.new() | {"inbox_id": inbox_id, "digest": values.digest(stored), "event": stored}
    connection.execute(upsert(connection, studies).on_conflict_do_nothing(), row)


def note_seen(connection: sa.Connection, job: jobs.Job, seen: str, since: datetime) -> None:
    connection.execute(studies.update().where(job.is_current).values(seen=seen, seen_since=since))
