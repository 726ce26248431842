"""Each result's current revision."""

from datetime import UTC, datetime

import sqlalchemy as sa

from radrelay.core.results import Result, Revision
from radrelay.store import values
from radrelay.store.database import upsert
from radrelay.store.tables import patients, results


def lock_patient(connection: sa.Connection, patient_key: str) -> None:
    """Held until the transaction ends: the patient's row on PostgreSQL, the whole file on SQLite."""
    changed = {"reconciled_at": datetime.now(UTC)}
    statement = upsert(connection, patients).on_conflict_do_update(index_elements=["key"], set_=changed)
    connection.execute(statement, {"key": patient_key} | changed)


def of_patient(connection: sa.Connection, patient_key: str) -> dict[str, Revision]:
    rows = connection.execute(sa.select(results.c.id, results.c.revision).where(results.c.patient_key == patient_key))
    return {result_id: values.load(Revision, stored) for result_id, stored in rows}


def get(connection: sa.Connection, result_id: str) -> Revision:
    stored = connection.execute(sa.select(results.c.revision).where(results.c.id == result_id)).scalar_one()
    return values.load(Revision, stored)


def awaiting_review(connection: sa.Connection) -> list[tuple[str, Result]]:
    """Each result that withholds a lesion, with its patient's key."""
    chosen = sa.select(results.c.patient_key, results.c.revision).where(results.c.awaits_review == sa.true())
    return [(key, values.load(Revision, stored).result) for key, stored in connection.execute(chosen.order_by("id"))]


def save(connection: sa.Connection, patient_key: str, revision: Revision) -> None:
    awaits_review = bool(revision.result.withheld) and not revision.withdrawn
    changed = {"revision": values.dump(revision), "awaits_review": awaits_review}
    statement = upsert(connection, results).on_conflict_do_update(index_elements=["id"], set_=changed)
    connection.execute(statement, {"id": revision.result.id, "patient_key": patient_key} | changed)
