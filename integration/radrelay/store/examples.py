"""The site's signed reports as examples for drafting, with a tally that workers follow."""

import json
from collections import Counter
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from radrelay.core.examples import Example, Tally, Terms
from radrelay.store.database import Database, upsert
from radrelay.store.tables import example_tallies, examples

Changes = Counter[tuple[str, str]]
"""By domain and stored terms, how many examples were added or removed."""

_TALLY_LOCK = 0x7261_6472_656C  # any number that nothing else in the database locks
_MOST_ROWS_FOR_DISTINCT_TEXTS = 50


def ids_of_patients(connection: sa.Connection, patient_keys: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(examples.c.id).where(examples.c.patient_key.in_(patient_keys))))


def add(connection: sa.Connection, patient_key: str, by_id: Mapping[str, Example]) -> Changes:
    rows = [
        {"id": id_, "patient_key": patient_key, "domain": new.domain, "terms": json.dumps(new.terms), "text": new.text}
        for id_, new in by_id.items()
    ]
    if rows:
        connection.execute(examples.insert(), rows)
    return Counter((row["domain"], row["terms"]) for row in rows)


def remove(connection: sa.Connection, ids: set[str]) -> Changes:
    changes: Changes = Counter()
    if ids:
        removal = examples.delete().where(examples.c.id.in_(ids)).returning(examples.c.domain, examples.c.terms)
        changes.subtract((domain, terms) for domain, terms in connection.execute(removal))
    return changes


def tally(connection: sa.Connection, changes: Changes) -> None:
    """Call it once, after the last patient's lock is taken: it holds a lock of its own until the commit.

    So versions are committed in order, as a sequence's numbers are not, and a reader that has seen one has missed none.
    """
    rows = [{"domain": domain, "terms": terms, "reports": count} for (domain, terms), count in changes.items() if count]
    if not rows:
        return
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_TALLY_LOCK)))
    version = sa.select(sa.func.coalesce(sa.func.max(example_tallies.c.version), 0) + 1).scalar_subquery()
    insert = upsert(connection, example_tallies).values(version=version)
    changed = {"reports": example_tallies.c.reports + insert.excluded.reports, "version": insert.excluded.version}
    for row in rows:
        connection.execute(insert.on_conflict_do_update(index_elements=["domain", "terms"], set_=changed), row)


class StoredCorpus:
    """A `reporting.similar.Corpus`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def tallies(self, after_version: int) -> list[Tally]:
        newer = sa.select(example_tallies).where(example_tallies.c.version > after_version)
        with self._database.read() as connection:
            rows = connection.execute(newer.order_by(example_tallies.c.version))
            return [
                Tally(row.domain, tuple(map(tuple, json.loads(row.terms))), row.reports, row.version) for row in rows
            ]

    def texts(self, domain: str, terms: Terms, limit: int) -> list[str]:
        alike = sa.select(examples.c.text).where(examples.c.domain == domain, examples.c.terms == json.dumps(terms))
        first = alike.order_by(examples.c.id).limit(max(limit, _MOST_ROWS_FOR_DISTINCT_TEXTS))
        with self._database.read() as connection:
            return list(dict.fromkeys(connection.scalars(first)))[:limit]
