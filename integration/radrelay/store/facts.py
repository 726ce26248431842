"""Facts are only ever added. Each has a digest of what it was made from, so making it again adds nothing."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from radrelay.core.events import Deletion, PatientEvent
from radrelay.core.facts import UNDATED, Decision, Dismissal, Fact, ReportFact, StudyCancellation, StudyFact
from radrelay.core.identity import Authorities
from radrelay.core.merges import keys_of
from radrelay.core.register import Register
from radrelay.store import values
from radrelay.store.database import upsert
from radrelay.store.tables import facts, metadata

fact_keys = sa.Table(
    "fact_keys",  # the patient keys that a fact names besides its own: a FHIR id, or the parties to a merge
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("fact_id", sa.ForeignKey("facts.id"), primary_key=True),
)

_TYPES: dict[str, type[Fact]] = {
    "report": ReportFact,
    "study": StudyFact,
    "study-cancellation": StudyCancellation,
    "patient": PatientEvent,
    "deletion": Deletion,
    "decision": Decision,
    "dismissal": Dismissal,
}
_KINDS = {fact_type: kind for kind, fact_type in _TYPES.items()}
_EXAM_LINKS = ("accession", "study_uid", "reference")


@dataclass(frozen=True, slots=True)
class Known:
    keys: set[str]
    """Those asked for, and all that merges or other spellings join to them."""
    facts: list[Fact]
    """Theirs, and every other about the same exams."""
    register: Register


def find(connection: sa.Connection, digests: Collection[str]) -> dict[str, int]:
    chosen = sa.select(facts.c.digest, facts.c.id).where(facts.c.digest.in_(digests))
    return {row.digest: row.id for row in connection.execute(chosen)}


def add(connection: sa.Connection, by_digest: Mapping[str, Fact], inbox_id: int, authorities: Authorities) -> list[int]:
    """Their ids. Rows are written in the order of their digests, so two transactions cannot wait on each other."""
    if not by_digest:
        return []
    rows, other_keys = [], {}
    for digest, fact in sorted(by_digest.items()):
        keys, links = _filing(fact, authorities)
        row = {"inbox_id": inbox_id, "kind": _KINDS[type(fact)], "digest": digest, "body": values.dump(fact)}
        rows.append(row | {"patient_key": next(iter(keys), None)} | dict.fromkeys(_EXAM_LINKS) | links)
        other_keys[digest] = keys[1:]
    insert = upsert(connection, facts)
    statement = insert.on_conflict_do_update(index_elements=["digest"], set_={"digest": insert.excluded.digest})
    stored = connection.execute(statement.returning(facts.c.id, facts.c.digest, facts.c.body), rows).all()
    for fact_id, digest, body in stored:
        if isinstance(fact := by_digest[digest], PatientEvent):
            _keep_newest(connection, fact_id, values.load(PatientEvent, body), fact)
    if named := [{"key": key, "fact_id": row.id} for row in stored for key in other_keys[row.digest]]:
        connection.execute(upsert(connection, fact_keys).on_conflict_do_nothing(), named)
    return [row.id for row in stored]


def digest_of_update(event: PatientEvent) -> str:
    """Without its time: an inpatient's many updates that say the same are one fact, dated by the newest."""
    return values.digest("patient", values.dump(replace(event, origin=replace(event.origin, sent_at=None))))


def of_event(connection: sa.Connection, inbox_id: int) -> list[int]:
    return list(connection.scalars(sa.select(facts.c.id).where(facts.c.inbox_id == inbox_id)))


def affected_patients(connection: sa.Connection, fact_ids: Collection[int]) -> set[str]:
    """The facts' own patients, and any other whose results they may change."""
    return set(filter(None, connection.scalars(_AFFECTED, {"ids": list(fact_ids)})))


def patients_of_exam(connection: sa.Connection, number: str) -> set[str]:
    """By its accession number or its study UID."""
    chosen = sa.select(facts.c.patient_key).where((facts.c.accession == number) | (facts.c.study_uid == number))
    return set(filter(None, connection.scalars(chosen)))


def of_patients(connection: sa.Connection, patient_keys: Iterable[str], authorities: Authorities) -> Known:
    keys = {spelt for key in patient_keys for spelt in (key, authorities.respell(key))}
    while True:
        sought = {spelling for key in keys for spelling in authorities.spellings(key)}
        rows = connection.execute(_BEARING_ON, {"keys": list(sought)}).all()
        found = [values.load(_TYPES[row.kind], row.body) for row in rows]
        register = Register(found, authorities)
        wider = register.related(keys | (sought & {row.patient_key for row in rows}))
        if wider <= sought:
            return Known(wider, found, register)
        keys = wider


def _filing(fact: Fact, authorities: Authorities) -> tuple[list[str], dict[str, str | None]]:
    """Its patient keys, and its links to an exam."""
    if isinstance(fact, Deletion):
        return [], {"reference": fact.reference}
    if isinstance(fact, Decision | Dismissal):
        return [fact.patient_key], {}
    if isinstance(fact, PatientEvent):
        return keys_of(fact, authorities), {}
    event = fact.event
    links = (event.exam.accession or getattr(event, "note_id", None), event.exam.study_uid, event.origin.reference)
    return keys_of(event, authorities), dict(zip(_EXAM_LINKS, links, strict=True))


def _keep_newest(connection: sa.Connection, fact_id: int, stored: PatientEvent, repeat: PatientEvent) -> None:
    if (repeat.origin.sent_at or UNDATED) > (stored.origin.sent_at or UNDATED):
        connection.execute(facts.update().where(facts.c.id == fact_id).values(body=values.dump(repeat)))


def _linked(column: str, seed_ids: "sa.BindParameter[Any] | sa.CompoundSelect[Any]") -> "list[sa.Select[Any]]":
    """A column of the seeds, and of the facts that share an accession, a study or a resource with them."""
    seeds = sa.select(*(facts.c[name] for name in (column, *_EXAM_LINKS))).where(facts.c.id.in_(seed_ids)).cte()
    sharing = (sa.select(facts.c[column]).where(facts.c[link].in_(sa.select(seeds.c[link]))) for link in _EXAM_LINKS)
    return [sa.select(seeds.c[column]), *sharing]


# Built once, as building them costs more than running them.
_KEYS: "sa.BindParameter[Any]" = sa.bindparam("keys", expanding=True)
_OWN = sa.union(
    sa.select(facts.c.id).where(facts.c.patient_key.in_(_KEYS)),
    sa.select(fact_keys.c.fact_id).where(fact_keys.c.key.in_(_KEYS)),
)
_BEARING_ON = (
    sa.select(facts.c.kind, facts.c.body, facts.c.patient_key)
    .where(facts.c.id.in_(sa.union(*_linked("id", _OWN))))
    .order_by(facts.c.digest)
)
_AFFECTED = sa.union(*_linked("patient_key", sa.bindparam("ids", expanding=True)))
