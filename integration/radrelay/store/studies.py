"""Announced studies, each a job that checks the archive until its images have stopped arriving."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa

from radrelay.core.events import StudyEvent
from radrelay.core.facts import may_be_one_patient
from radrelay.core.identity import Patient
from radrelay.store import jobs, values
from radrelay.store.database import upsert
from radrelay.store.tables import studies


def watch(connection: sa.Connection, event: StudyEvent, inbox_id: int) -> None:
    stored = values.dump(event)
    row = jobs.new() | {"inbox_id": inbox_id, "digest": values.digest(stored), "event": stored}
    connection.execute(upsert(connection, studies).on_conflict_do_nothing(), row)


def retry_parked(connection: sa.Connection, merged: Iterable[Patient]) -> None:
    """A study that was held because its images name someone else may be in order once the two are merged."""
    parked = sa.select(studies.c.id, studies.c.event).where(studies.c.state == "parked").order_by(studies.c.id)
    patients = list(merged)
    for study_id, stored in connection.execute(parked).all():
        named = values.load(StudyEvent, stored).patient
        if any(may_be_one_patient(named, patient) for patient in patients):
            jobs.replay(connection, studies, study_id)


def note_seen(connection: sa.Connection, job: jobs.Job, seen: str, since: datetime) -> None:
    connection.execute(studies.update().where(job.is_current).values(seen=seen, seen_since=since))
