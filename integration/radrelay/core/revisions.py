"""What must change in the stored results, and at the destinations, to match the derived ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from radrelay.core.derive import Derived
from radrelay.core.merges import words
from radrelay.core.register import Register
from radrelay.core.results import Result, Revision

Action = Literal["send", "recall", "retry", "cancel"]
"""`retry` is for a change that is worth no message of its own, but may be what a refusing destination lacked."""


@dataclass(frozen=True, slots=True)
class Filed:
    patient_key: str
    revision: Revision


@dataclass(frozen=True, slots=True)
class Change:
    filed: Filed
    action: Action


def changes(
    stored: Sequence[Filed], derived: Mapping[str, Sequence[Derived]], register: Register, now: datetime
) -> Iterator[Change]:
    """`derived` holds the results of every patient whose results are `stored`."""
    unclaimed = {filed.revision.result.id: filed for filed in stored}
    live = defaultdict(list)
    for filed in stored:
        if not filed.revision.withdrawn:
            live[_owner(filed, register)].append(filed.revision.result)
    wanted = {item.result.id for items in derived.values() for item in items}
    for patient_key, items in derived.items():
        for item in items:
            before = unclaimed.get(item.result.id)
            if before is None or before.revision.withdrawn:
                # A result keeps its id through a merge, so that a destination updates its copy and gets no second.
                spare = (old for old in live[patient_key] if old.id in unclaimed and old.id not in wanted)
                before = next((unclaimed[old.id] for old in spare if _is_about_same(old, item.result)), before)
            if before:
                del unclaimed[before.revision.result.id]
            if change := _updated(before, patient_key, item, register, now):
                yield change
    for filed in unclaimed.values():
        if change := _withdrawn(filed, register, now):
            yield change


def _updated(before: Filed | None, patient_key: str, item: Derived, register: Register, now: datetime) -> Change | None:
    action: Action = "send"
    if before is None:
        revision = Revision(item.result, 1, now)
    else:
        old = before.revision
        result = replace(item.result, id=old.result.id)
        merged = register.is_retired(before.patient_key, result.test, result.exam.accession)
        if old.withdrawn or merged or _statement(old.result) != _statement(result):
            revision = old.replaced_by(result, now)
        else:
            revision, action = replace(old, result=result), "retry" if old.offered else "send"
    # Whoever was offered a report's lesions is kept in step, even where the newer version is an archive's.
    offered = item.deliverable or bool(before and before.revision.offered and item.result.kind == "lesions")
    filed = Filed(patient_key, replace(revision, offered=offered))
    return None if filed == before else Change(filed, action if offered else "cancel")


def _withdrawn(before: Filed, register: Register, now: datetime) -> Change | None:
    """A withdrawal goes to the survivor too: an EHR that has merged the charts holds the result there."""
    old, owner = before.revision, _owner(before, register)
    revision = old if old.withdrawn else old.withdraw(now)
    if register.is_retired(before.patient_key, old.result.test, old.result.exam.accession):
        patient = register.patient(owner, old.result.test) or old.result.patient
        revision = replace(revision, result=replace(old.result, patient=patient))
        before = replace(before, patient_key=owner)
    if revision == old:
        return None
    return Change(Filed(before.patient_key, revision), "retry" if old.withdrawn else "recall")


def _owner(filed: Filed, register: Register) -> str:
    result = filed.revision.result
    return register.resolve(filed.patient_key, result.test, result.exam.accession)


def _is_about_same(one: Result, other: Result) -> bool:
    def numbers(result: Result) -> tuple[str | None, ...]:
        if result.kind == "drafts":
            return (result.exam.study_uid,)
        return result.note_id, result.exam.accession, result.exam.study_uid, result.source

    pairs = list(zip(numbers(one), numbers(other), strict=False))
    unnumbered = not any(map(any, pairs)) and one.exam == other.exam
    same = unnumbered or any(first and first == second for first, second in pairs)
    return same and (one.kind, one.test) == (other.kind, other.test)


def _statement(result: Result) -> object:
    """What a clinician reads in it. A name, a visit or an id that a later message adds is no part of that."""

    def instant(moment: str | None) -> datetime | str | None:
        return datetime.fromisoformat(moment) if moment and "T" in moment else moment

    observations = [
        (
            item.key,
            item.code,
            item.value,
            item.components,
            item.body_site,
            instant(item.observed_at),
            words(item.quote or ""),
        )
        for item in result.observations
    ]
    return words(result.text), result.exam.accession, result.exam.performed_at, observations
