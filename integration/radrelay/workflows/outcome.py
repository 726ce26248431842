"""What one durable step hands to the next."""

from typing import TypedDict

from radrelay.store.jobs import State


class Outcome(TypedDict):
    """DBOS stores this, so it holds ids and our own words, never patient data."""

    fact_ids: list[int]
    state: State
    detail: str | None
    delay_seconds: float


def outcome(fact_ids: list[int], state: State, detail: str | None = None, delay_seconds: float = 0) -> Outcome:
    return Outcome(fact_ids=fact_ids, state=state, detail=detail, delay_seconds=delay_seconds)
