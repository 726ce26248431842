"""What we send back, before it is spelled as FHIR or as HL7 v2."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal
from uuid import NAMESPACE_URL, uuid5

from radrelay.core.codes import Concept
from radrelay.core.events import Exam
from radrelay.core.identity import Patient
from radrelay.core.producers import Producer

ResultKind = Literal["drafts", "lesions"]


@dataclass(frozen=True, slots=True)
class Quantity:
    value: float
    unit: str
    """A UCUM code; `1` for a plain number."""


@dataclass(frozen=True, slots=True)
class Component:
    code: Concept
    value: Concept | Quantity | int | str


@dataclass(frozen=True, slots=True)
class Observation:
    key: str
    """Unique within its result."""
    code: Concept
    value: Concept
    components: tuple[Component, ...]
    producer: Producer
    observed_at: str | None
    """When its study was done, as ISO 8601. A note may give only a month or a year, or nothing."""
    body_site: Concept | None = None
    quote: str | None = None


@dataclass(frozen=True, slots=True)
class Withheld:
    """A disputed lesion, which is shown to a reviewer and sent nowhere."""

    id: str
    reading: str
    quote: str
    disputes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    kind: ResultKind
    code: Concept
    patient: Patient
    exam: Exam
    source: str | None
    """The FHIR resource that it was made from, where there is one."""
    text: str
    observations: tuple[Observation, ...]
    producers: tuple[Producer, ...]
    test: bool
    note_id: str | None = None
    """Where the source is a clinical note."""
    withheld: tuple[Withheld, ...] = ()
    backfilled: bool = False
    """Its report is known only from an imported archive."""


@dataclass(frozen=True, slots=True)
class Revision:
    """A result as it stands, with what earlier revisions said that must now be taken back."""

    result: Result
    number: int
    issued_at: datetime
    withdrawn: bool = False
    dropped: tuple[Observation, ...] = ()
    earlier: tuple[Observation, ...] = ()
    """Every observation of the earlier revisions, oldest first, each once."""
    offered: bool = True
    """Whether the destinations were to get it."""

    def replaced_by(self, result: Result, now: datetime) -> "Revision":
        kept = {observation.key for observation in result.observations}
        dropped = tuple(old for old in (*self.result.observations, *self.dropped) if old.key not in kept)
        earlier = tuple(dict.fromkeys((*self.earlier, *self.result.observations)))
        return Revision(result, self.number + 1, now, dropped=dropped, earlier=earlier)

    def withdraw(self, now: datetime) -> "Revision":
        return replace(self, number=self.number + 1, issued_at=now, withdrawn=True)


def stable_id(*parts: object) -> str:
    """The same UUID for the same parts on any node, so that a resend updates instead of duplicating."""
    return str(uuid5(NAMESPACE_URL, "urn:radrelay:" + "\x1f".join(map(str, parts))))
