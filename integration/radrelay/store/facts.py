"""Facts are only ever added. Each has a digest of what it was made from, so making it again adds nothing."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from radrelay.core.events import Deletion
from radrelay.core.facts import Decision, Dismissal, Fact, ReportFact, StudyCancellation, StudyFact
from radrelay.core.identity import Authorities
from radrelay.store import values
from radrelay.store.database import upsert
from radrelay.store.tables import facts

_TYPES: dict[str, type[Fact]] = {
    "report": ReportFact,
    "study": StudyFact,
    "study-cancellation": StudyCancellation,
    "deletion": Deletion,
    "decision": Decision,
    "dismissal": Dismissal,
}
_KINDS = {fact_type: kind for kind, fact_type in _TYPES.items()}
_LINKS = ("patient_key", "accession", "study_uid", "reference")


def find(connection: sa.Connection, digest: str) -> int | None:
    fact_id: int | None = connection.scalar(sa.select(facts.c.id).where(facts.c.digest == digest))
    return fact_id


def add(connection: sa.Connection, fact: Fact, digest: str, inbox_id: int, authorities: Authorities) -> int:
    row = {"inbox_id": inbox_id, "kind": _KINDS[type(fact)], "digest": digest, "body": values.dump(fact)}
    if isinstance(fact, Deletion):
        row["reference"] = fact.reference
    elif isinstance(fact, Decision | Dismissal):
        row["patient_key"] = fact.patient_key
    else:
        event = fact.event
        number = event.exam.accession or getattr(event, "note_id", None)
        links = (authorities.key(event.patient), number, event.exam.study_uid, event.origin.reference)
        row |= dict(zip(_LINKS, links, strict=True))
    statement = upsert(connection, facts).on_conflict_do_update(index_elements=["digest"], set_={"digest": digest})
    fact_id: int = connection.execute(statement.returning(facts.c.id), row).scalar_one()
    return fact_id


def affected_patients(connection: sa.Connection, fact_ids: Sequence[int]) -> list[str]:
    """The facts' own patients, and any other whose results they may change."""
    rows = connection.scalars(_linked(facts.c.patient_key, lambda table: table.c.id.in_(fact_ids)))
    return sorted(filter(None, rows))


def bearing_on(connection: sa.Connection, patient_key: str) -> list[Fact]:
    """The patient's facts, and every other about the same exams."""
    return _load(connection, lambda table: table.c.patient_key == patient_key)


def about_exam(connection: sa.Connection, number: str) -> list[Fact]:
    """The facts that bear on an accession number or a study UID."""
    return _load(connection, lambda table: sa.or_(table.c.accession == number, table.c.study_uid == number))


def _load(connection: sa.Connection, is_seed: Callable[[sa.FromClause], sa.ColumnElement[bool]]) -> list[Fact]:
    ids = _linked(facts.c.id, is_seed)
    rows = connection.execute(sa.select(facts.c.kind, facts.c.body).where(facts.c.id.in_(ids)).order_by(facts.c.digest))
    return [values.load(_TYPES[kind], body) for kind, body in rows]


def _linked(
    column: "sa.Column[Any]", is_seed: Callable[[sa.FromClause], sa.ColumnElement[bool]]
) -> "sa.CompoundSelect[Any]":
    """A column of the facts that share a patient, an accession, a study or a resource with the seeds."""
    seeds = facts.alias()
    return sa.union(
        *(sa.select(column).where(facts.c[link].in_(sa.select(seeds.c[link]).where(is_seed(seeds)))) for link in _LINKS)
    )
