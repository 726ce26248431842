"""The FHIR resources that the API serves, stored as they will be sent, with the index that `store.search` reads."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from radrelay.fhir.search import Token, index_spans
from radrelay.store import values
from radrelay.store.database import upsert
from radrelay.store.tables import resource_spans, resource_tokens, resources

_DIGESTS = sa.select(resources.c.type, resources.c.fhir_id, resources.c.digest).where(
    resources.c.type.in_(sa.bindparam("types", expanding=True)),
    resources.c.fhir_id.in_(sa.bindparam("ids", expanding=True)),
)


def save(connection: sa.Connection, indexed: Iterable[tuple[Mapping[str, Any], set[Token]]]) -> None:
    """Sets `meta.lastUpdated`. What has not changed is left alone, such as the Device that all results share."""
    given = {(resource["resourceType"], resource["id"]): (resource, tokens) for resource, tokens in indexed}
    keys = {"types": list({key[0] for key in given}), "ids": [key[1] for key in given]}
    stored = {(row.type, row.fhir_id): row.digest for row in connection.execute(_DIGESTS, keys)}
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE resources IN ROW EXCLUSIVE MODE")  # before the time: see settled_time
    now, rows, stamped = _now(), [], {}
    for key, (resource, tokens) in given.items():
        digest = values.digest(json.dumps([resource, sorted(tokens)]))
        if stored.get(key) != digest:
            stamped[key] = {**resource, "meta": resource.get("meta", {}) | {"lastUpdated": now}}
            rows.append({"type": key[0], "fhir_id": key[1], "digest": digest, "body": json.dumps(stamped[key])})
    if not rows:
        return
    # Patients share only Devices. Locked in one order, those cannot deadlock.
    rows.sort(key=lambda row: row["fhir_id"] if row["type"] == "Device" else "")
    insert = upsert(connection, resources)
    changed = {"body": insert.excluded.body, "digest": insert.excluded.digest}
    statement = insert.on_conflict_do_update(index_elements=["type", "fhir_id"], set_=changed)
    written = connection.execute(statement.returning(resources.c.id, resources.c.type, resources.c.fhir_id), rows)
    row_ids = {(row.type, row.fhir_id): row.id for row in written}
    replaced = [row_id for key, row_id in row_ids.items() if key in stored]
    for table, entries in (
        (resource_tokens, [(row_id, token) for key, row_id in row_ids.items() for token in given[key][1]]),
        (resource_spans, [(row_id, span) for key, row_id in row_ids.items() for span in index_spans(stamped[key])]),
    ):
        if replaced:
            connection.execute(table.delete().where(table.c.resource_id.in_(replaced)))
        if entries:
            # Two workers may each be the first to save a Device.
            new = upsert(connection, table).on_conflict_do_nothing()
            connection.execute(new, [entry._asdict() | {"resource_id": row_id} for row_id, entry in entries])


def read(connection: sa.Connection, resource_type: str, fhir_id: str) -> str | None:
    chosen = sa.select(resources.c.body).where(resources.c.type == resource_type, resources.c.fhir_id == fhir_id)
    body: str | None = connection.scalar(chosen)
    return body


def settled_time(connection: sa.Connection) -> str:
    """Now, once every save that is under way has been committed: no earlier `lastUpdated` can still appear."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("LOCK TABLE resources IN SHARE MODE")
    else:
        connection.execute(resources.delete().where(sa.false()))  # any write waits for SQLite's one lock
    return _now()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
