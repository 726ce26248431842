"""Each result's current revision."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

import sqlalchemy as sa

from radrelay.core.identity import Authorities
from radrelay.core.results import Result, Revision
from radrelay.core.revisions import Filed
from radrelay.store import values
from radrelay.store.database import upsert
from radrelay.store.tables import facts, patients, results

_KEYS = sa.bindparam("keys", type_=sa.Text, expanding=True)
# A fact is stored a moment before reconciling gives its patient a row.
_KNOWN = sa.union_all(
    sa.select(patients.c.key).where(patients.c.key.in_(_KEYS)),
    sa.select(facts.c.patient_key).where(facts.c.patient_key.in_(_KEYS)),
).limit(1)


def lock_patients(connection: sa.Connection, patient_keys: Iterable[str]) -> None:
    """Held until the transaction ends: the patients' rows on PostgreSQL, the whole file on SQLite."""
    now, insert = datetime.now(UTC), upsert(connection, patients)
    statement = insert.on_conflict_do_update(
        index_elements=["key"], set_={"reconciled_at": insert.excluded.reconciled_at}
    )
    connection.execute(statement, [{"key": key, "reconciled_at": now} for key in sorted(patient_keys)])


def knows_patient(connection: sa.Connection, patient_keys: Iterable[str], authorities: Authorities) -> bool:
    """Whether any report, study or merge has named one of these keys."""
    sought = {spelling for key in patient_keys for spelling in authorities.spellings(key)}
    return connection.scalar(_KNOWN, {"keys": list(sought)}) is not None


def of_patients(connection: sa.Connection, patient_keys: Collection[str]) -> list[Filed]:
    chosen = sa.select(results.c.patient_key, results.c.revision).where(results.c.patient_key.in_(patient_keys))
    return [
        Filed(key, values.load(Revision, stored)) for key, stored in connection.execute(chosen.order_by(results.c.id))
    ]


def get(connection: sa.Connection, result_id: str) -> Revision:
    stored = connection.execute(sa.select(results.c.revision).where(results.c.id == result_id)).scalar_one()
    return values.load(Revision, stored)


def awaiting_review(connection: sa.Connection) -> list[tuple[str, Result]]:
    """Each result that withholds a lesion, with its patient's key."""
    chosen = sa.select(results.c.patient_key, results.c.revision).where(results.c.awaits_review == sa.true())
    return [(key, values.load(Revision, stored).result) for key, stored in connection.execute(chosen.order_by("id"))]


def save(connection: sa.Connection, changed: Iterable[Filed]) -> None:
    rows = [
        {
            "id": filed.revision.result.id,
            "patient_key": filed.patient_key,
            "revision": values.dump(filed.revision),
            "awaits_review": bool(filed.revision.result.withheld) and not filed.revision.withdrawn,
        }
        for filed in changed
    ]
    insert = upsert(connection, results)
    columns = {name: insert.excluded[name] for name in ("patient_key", "revision", "awaits_review")}
    connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=columns), rows)
