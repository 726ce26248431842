"""The FHIR resources that the API serves, stored as they will be sent and indexed by token."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from radrelay.fhir.search import Query, Token
from radrelay.store.database import upsert
from radrelay.store.tables import resource_tokens, resources

# These match few resources, so a search starts from them. The rest are checked row by row.
_SELECTIVE = ("_id", "identifier", "patient", "patient.identifier", "target")


@dataclass(frozen=True, slots=True)
class Page:
    total: int
    resources: list[dict[str, Any]]
    next_after: int | None


def save(connection: sa.Connection, indexed: Iterable[tuple[Mapping[str, Any], set[Token]]]) -> None:
    insert = upsert(connection, resources)
    statement = insert.on_conflict_do_update(index_elements=["type", "fhir_id"], set_={"body": insert.excluded.body})
    tokens_of: dict[int, set[Token]] = {}
    for resource, tokens in indexed:
        row = {"type": resource["resourceType"], "fhir_id": resource["id"], "body": json.dumps(resource)}
        tokens_of[connection.execute(statement.returning(resources.c.id), row).scalar_one()] = tokens
    connection.execute(resource_tokens.delete().where(resource_tokens.c.resource_id.in_(tokens_of)))
    rows = [token._asdict() | {"resource_id": row_id} for row_id, tokens in tokens_of.items() for token in tokens]
    connection.execute(resource_tokens.insert(), rows)


def read(connection: sa.Connection, resource_type: str, fhir_id: str) -> str | None:
    chosen = sa.select(resources.c.body).where(resources.c.type == resource_type, resources.c.fhir_id == fhir_id)
    body: str | None = connection.scalar(chosen)
    return body


def search(connection: sa.Connection, query: Query) -> Page:
    # The concatenation keeps SQLite from scanning the type index when a token narrows the search far more.
    conditions = [resources.c.type + "" == query.resource_type]
    for group in query.required:
        holders = _holders(group)
        conditions.append(resources.c.id.in_(holders) if group[0].parameter in _SELECTIVE else _has(holders))
    conditions += [~_has(_holders([token])) for token in query.excluded]
    total = connection.execute(sa.select(sa.func.count()).select_from(resources).where(*conditions)).scalar_one()
    page = sa.select(resources.c.id, resources.c.body).where(*conditions, resources.c.id > query.after)
    rows = connection.execute(page.order_by(resources.c.id).limit(query.count + 1)).all()
    shown = rows[: query.count]
    return Page(total, [json.loads(row.body) for row in shown], shown[-1].id if shown and shown != rows else None)


def _holders(alternatives: Iterable[Token]) -> "sa.Select[Any]":
    def matches(token: Token) -> sa.ColumnElement[bool]:
        given = {name: value for name, value in token._asdict().items() if value is not None}
        return sa.and_(*(resource_tokens.c[name] == value for name, value in given.items()))

    return sa.select(resource_tokens.c.resource_id).where(sa.or_(*map(matches, alternatives)))


def _has(holders: "sa.Select[Any]") -> sa.ColumnElement[bool]:
    return holders.where(resource_tokens.c.resource_id == resources.c.id).exists()
