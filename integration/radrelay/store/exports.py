"""Bulk exports. Only the request is kept: each file is written from the resources as it is fetched."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import sqlalchemy as sa

from radrelay.core.codes import CodeBook
from radrelay.fhir.bundles import deletion
from radrelay.fhir.lesion_table import LesionTable
from radrelay.fhir.queries import Arguments, Query
from radrelay.store import resources, values
from radrelay.store.database import Database
from radrelay.store.search import batches, search
from radrelay.store.tables import exports

KEPT_FOR = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Kickoff:
    url: str
    arguments: Arguments
    transaction_time: str
    expires_at: datetime


def start(connection: sa.Connection, url: str, arguments: Arguments) -> UUID:
    now, export_id = datetime.now(UTC), uuid4()
    kickoff = Kickoff(url, arguments, resources.settled_time(connection), now + KEPT_FOR)
    connection.execute(exports.delete().where(exports.c.expires_at <= now))
    connection.execute(exports.insert().values(id=export_id, expires_at=kickoff.expires_at, body=values.dump(kickoff)))
    return export_id


def get(connection: sa.Connection, export_id: UUID) -> Kickoff | None:
    current = (exports.c.id == export_id, exports.c.expires_at > datetime.now(UTC))
    stored = connection.scalar(sa.select(exports.c.body).where(*current))
    return values.load(Kickoff, stored) if stored else None


def delete(connection: sa.Connection, export_id: UUID) -> None:
    connection.execute(exports.delete().where(exports.c.id == export_id))


def has_matches(database: Database, query: Query) -> bool:
    with database.read() as connection:
        return bool(search(connection, replace(query, count=1, total=False)).matches)


def ndjson(database: Database, query: Query) -> Iterator[str]:
    for batch in batches(database, query):
        yield "".join(f"{found.body}\n" for found in batch)


def deletions(database: Database, query: Query) -> Iterator[str]:
    for batch in batches(database, query):
        yield "".join(f"{deletion(found.resource_type, found.fhir_id)}\n" for found in batch)


def lesions_csv(database: Database, query: Query, codes: CodeBook) -> Iterator[str]:
    return LesionTable(codes).text((json.loads(found.body) for found in batch) for batch in batches(database, query))
