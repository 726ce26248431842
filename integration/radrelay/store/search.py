"""Runs a search.

Neither database can guess how many resources a value matches, so we ask the index. Where one criterion matches few,
the search starts from those. Otherwise it walks the resources in order, and stops when the page is full.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.filters import Criterion, Match
from radrelay.fhir.queries import MAX_COUNT, Include, Position, Query
from radrelay.store.database import Database
from radrelay.store.tables import resource_spans, resource_tokens, resources

FEW = 2000
MAX_INCLUDED = 10_000

Condition = sa.ColumnElement[bool]
_FOUND = (resources.c.id, resources.c.type, resources.c.fhir_id, resources.c.body)
_LEADING = resource_spans.alias("leading")


class Found(NamedTuple):
    row_id: int
    resource_type: str
    fhir_id: str
    body: str


@dataclass(frozen=True, slots=True)
class Page:
    matches: list[Found]
    included: list[Found]
    total: int | None
    next_after: Position | None


def search(connection: sa.Connection, query: Query) -> Page:
    start = _narrowest(connection, query)
    criteria = (*query.criteria, *query.hidden(query.resource_type))
    conditions = [_holds(criterion) for criterion in criteria if criterion is not start]
    if start:
        # The concatenation keeps the database from walking the index on type instead.
        scope = [resources.c.id.in_(_holders(query, start)), resources.c.type + "" == query.resource_type]
    else:
        scope = [resources.c.type == query.resource_type]
    rows = connection.execute(_page(query, scope, conditions, walks=not start)).all() if query.count else []
    matches = [Found(*row[: len(_FOUND)]) for row in rows[: query.count]]
    next_after = tuple(rows[-2][len(_FOUND) :]) if len(rows) > query.count else None
    total = None
    if query.total is not False and query.count and not (query.after or next_after):
        total = len(matches)
    elif query.total or (start and query.total is None):
        total = connection.scalar(sa.select(sa.func.count()).select_from(resources).where(*scope, *conditions))
    return Page(matches, _included(connection, query, matches), total, next_after)


def batches(database: Database, query: Query) -> Iterator[list[Found]]:
    """Every match. No connection is held between batches, however slowly they are taken."""
    query = replace(query, count=MAX_COUNT, total=False)
    while True:
        with database.read() as connection:
            page = search(connection, query)
        yield page.matches
        if page.next_after is None:
            return
        query = replace(query, after=page.next_after)


def _narrowest(connection: sa.Connection, query: Query) -> Criterion | None:
    """The criterion that the fewest index rows satisfy, if they are few."""
    narrowest, fewest = None, FEW
    for criterion in query.criteria:
        if not criterion.negated:
            sample = _holders(query, criterion).limit(fewest).subquery()
            count = connection.execute(sa.select(sa.func.count()).select_from(sample)).scalar_one()
            if count < fewest:
                narrowest, fewest = criterion, count
    return narrowest


def _page(query: Query, scope: list[Condition], conditions: list[Condition], *, walks: bool) -> "sa.Select[Any]":
    keys = [_sort_value(key.parameter) for key in query.order] + [resources.c.id]
    descending = [key.descending for key in query.order]
    descending.append(any(descending[:1]))  # ties run the way of the first key, as its index does
    if walks and query.order and query.order[0].parameter != "_id":
        keys[0], keys[-1] = _LEADING.c.low, _LEADING.c.resource_id
        scope = [
            _LEADING.c.parameter == query.order[0].parameter,
            _LEADING.c.value == query.resource_type,
            _LEADING.c.resource_id == resources.c.id,
            *(bound for c in query.criteria if c.parameter == query.order[0].parameter for bound in _stretch(c)),
        ]
    if query.after:
        scope = [*scope, _beyond(keys, descending, query.after)]
    ordering = (key.desc() if down else key for key, down in zip(keys, descending, strict=True))
    chosen = sa.select(*_FOUND, *(key.label(None) for key in keys)).where(*scope, *conditions)
    return chosen.order_by(*ordering).limit(query.count + 1)


def _stretch(dates: Criterion) -> Iterator[Condition]:
    """Bounds on where a matching date begins, so that a walk in order of date skips the rest."""
    earliest = min(
        max((bound for end, test, bound in match.limits if (end, test) == ("low", "ge")), default=-math.inf)
        for match in dates.matches
    )
    latest = max(
        min((bound for _, test, bound in match.limits if test in ("lt", "le")), default=math.inf)
        for match in dates.matches
    )
    if math.isfinite(earliest):
        yield _LEADING.c.low >= float(earliest)
    if math.isfinite(latest):
        yield _LEADING.c.low <= float(latest)


def _sort_value(parameter: str) -> sa.ColumnElement[Any]:
    if parameter == "_id":
        return resources.c.fhir_id
    own = (resource_spans.c.resource_id == resources.c.id, resource_spans.c.parameter == parameter)
    return sa.select(resource_spans.c.low).where(*own).scalar_subquery()


def _beyond(keys: Sequence[sa.ColumnElement[Any]], descending: Sequence[bool], position: Position) -> Condition:
    """Later in the order than `position`, which stays true however many rows come or go before it."""
    key, value = keys[0], position[0]
    past, reached = (key < value, key <= value) if descending[0] else (key > value, key >= value)
    return reached & (past | _beyond(keys[1:], descending[1:], position[1:])) if keys[1:] else past


def _holders(query: Query, criterion: Criterion) -> "sa.Select[Any] | sa.CompoundSelect[Any]":
    """The resources that satisfy a criterion. Each match is a range of an index by itself."""
    if criterion.parameter == "_id":
        named = sa.select(resources.c.id).where(resources.c.type == query.resource_type, _holds(criterion))
        return named.correlate(None)
    table = resource_spans if criterion.spans else resource_tokens
    holders = sa.select(table.c.resource_id).where(table.c.parameter == criterion.parameter)
    return sa.union_all(*(holders.where(_row_is(table, match)) for match in criterion.matches))


def _holds(criterion: Criterion) -> Condition:
    condition: Condition
    if criterion.parameter == "_id":
        condition = resources.c.fhir_id.in_([match.value for match in criterion.matches if not match.system])
    else:
        table = resource_spans if criterion.spans else resource_tokens
        own = sa.select(1).where(table.c.resource_id == resources.c.id, table.c.parameter == criterion.parameter)
        matching = sa.or_(*(_row_is(table, match) for match in criterion.matches))
        # IS TRUE keeps the database to the resource's own rows, and OFFSET keeps PostgreSQL from making a join of it.
        condition = own.where(matching.self_group().is_(sa.true())).offset(0).exists()
    return ~condition if criterion.negated else condition


def _row_is(table: sa.Table, match: Match) -> Condition:
    given = {"system": match.system, "value": match.value, "unit": match.unit}
    by_end = {limit.end for limit in match.limits} == {"high"}
    return sa.and_(
        *([table.c.high > table.c.low] if by_end else []),  # true of every date, and the key to the index of ends
        *(table.c[name] == value for name, value in given.items() if value is not None),
        *(getattr(operator, comparison)(table.c[end], float(bound)) for end, comparison, bound in match.limits),
    )


def _included(connection: sa.Connection, query: Query, matches: Sequence[Found]) -> list[Found]:
    found: dict[int, Found] = {}
    for include in query.includes if matches else ():
        for resource_type in [include.source] if include.reverse else include.targets:
            shown = map(_holds, query.hidden(resource_type))
            chosen = sa.select(*_FOUND).where(_linked(include, resource_type, matches), *shown)
            found |= {row.id: Found(*row) for row in connection.execute(chosen.limit(MAX_INCLUDED + 1))}
            if len(found) > MAX_INCLUDED:
                raise MalformedInputError(f"A page may include at most {MAX_INCLUDED:,} resources. Lower _count.")
    return [found[row_id] for row_id in sorted(found)]


def _linked(include: Include, resource_type: str, matches: Sequence[Found]) -> Condition:
    links = resource_tokens.alias("links").c
    if include.reverse:
        sources = sa.select(links.resource_id).where(
            links.parameter == include.parameter,
            links.system == matches[0].resource_type,
            links.value.in_([match.fhir_id for match in matches]),
        )
        return resources.c.id.in_(sources) & (resources.c.type + "" == resource_type)
    targets = sa.select(links.value).where(
        links.resource_id.in_([match.row_id for match in matches]),
        links.parameter + "" == include.parameter,
        links.system == resource_type,
    )
    return resources.c.fhir_id.in_(targets) & (resources.c.type == resource_type)
