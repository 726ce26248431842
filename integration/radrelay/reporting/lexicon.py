"""What each phrase of a report means to the labeller."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings, expand
from radrelay.reporting.phrases import PhraseBook, tokens
from radrelay.vocabulary import Phrases, load

_CUES, _FINDINGS, _HEADINGS = "reporting/labeller.toml", "reporting/findings.toml", "lesions/headings.toml"


class Status(StrEnum):
    PRESENT = auto()
    PROBABLE = auto()
    POSSIBLE = auto()
    ABSENT = auto()


Cue = Status | Literal["aside"]
"""An aside names a finding without stating it, as a history, a question or advice does."""

Role = Literal[
    "sentence_end",
    "clause_end",
    "statement_start",
    "comma",
    "and",
    "or",
    "colon",
    "verb",
    "plural_verb",
    "filler",
    "link",
    "affirming",
    "describing",
    "elsewhere",
    "anatomy",
    "unfinished",
    "ignored",
]


@dataclass(slots=True)
class Sense:
    """All that a phrase can mean. `mappings/reporting/labeller.toml` explains the roles."""

    finding: str | None = None
    opens: Cue | None = None
    closes: Cue | None = None
    heading: str | None = None
    roles: set[Role] = field(default_factory=set)
    part_of: list[str] = field(default_factory=list)
    """The findings that are a state of this part of the body."""
    states: dict[str, Status] = field(default_factory=dict)
    """What this word makes of a finding, when said of the finding's part."""


@dataclass(slots=True)
class Word:
    start: int
    end: int
    sense: Sense
    status: Status | None = None
    """Of a finding whose own words settle it, as "normal heart size" does."""

    def has(self, *roles: Role) -> bool:
        return not self.sense.roles.isdisjoint(roles)


class _Cues(BaseModel, extra="forbid"):
    roles: dict[Role, Phrases]
    before: dict[Cue, Phrases]
    after: dict[Cue, Phrases]


class _Described(BaseModel, extra="forbid"):
    parts: Phrases
    present: Phrases
    possible: Phrases = []
    absent: Phrases = []


class _Findings(BaseModel, extra="forbid"):
    also_elsewhere: Phrases
    names: dict[str, Phrases]
    described: dict[str, _Described]


class _Headings(BaseModel):
    heading: dict[str, Phrases]


class Lexicon:
    def __init__(self, mappings: Mappings) -> None:
        senses: defaultdict[str, Sense] = defaultdict(Sense)
        cues, findings = load(mappings, _CUES, _Cues), load(mappings, _FINDINGS, _Findings)
        for name, attribute, table in (
            (_CUES, "opens", cues.before),
            (_CUES, "closes", cues.after),
            (_FINDINGS, "finding", findings.names),
            (_HEADINGS, "heading", load(mappings, _HEADINGS, _Headings).heading),
        ):
            for value, patterns in table.items():
                for phrase in _phrases(patterns, name):
                    if (other := getattr(senses[phrase], attribute)) not in (None, value):
                        raise ConfigurationError(f'The mapping {name} has "{phrase}" under both {other} and {value}.')
                    setattr(senses[phrase], attribute, value)
        for role, patterns in cues.roles.items():
            for phrase in _phrases(patterns, _CUES):
                senses[phrase].roles.add(role)
        for finding, described in findings.described.items():
            for phrase in _phrases(described.parts, _FINDINGS):
                senses[phrase].part_of.append(finding)
            for status in (Status.PRESENT, Status.POSSIBLE, Status.ABSENT):
                for phrase in _phrases(getattr(described, status), _FINDINGS):
                    senses[phrase].states[finding] = status
        self.also_elsewhere = frozenset(findings.also_elsewhere)
        self.subjects = [phrase for phrase, sense in senses.items() if sense.finding or sense.part_of]
        self.states = [phrase for phrase, sense in senses.items() if sense.states]
        self._phrases = PhraseBook(senses)

    def words(self, text: str, more_findings: Mapping[str, str] | None = None) -> list[Word]:
        phrases, unknown, number = self._phrases, Sense(), Sense(roles={"filler"})
        if more_findings:
            phrases = phrases.extended({phrase: Sense(finding) for phrase, finding in more_findings.items()})
        return [
            Word(piece.start, piece.end, piece.meaning or (number if text[piece.start].isdigit() else unknown))
            for piece in phrases.split(text)
        ]

    def kinds(self, phrase: str) -> set[str]:
        """In the terms of `core.lines`."""
        sense = self._phrases.get(phrase) or Sense()
        kinds = {
            "heading": sense.heading is not None,
            "join": not sense.roles.isdisjoint(("and", "or")),
            "preposition": "unfinished" in sense.roles,
            "negation": sense.opens is Status.ABSENT and sense.closes is None,
        }
        return {kind for kind, applies in kinds.items() if applies}


def _phrases(patterns: Phrases, name: str) -> Iterator[str]:
    return (" ".join(tokens(phrase)) for pattern in patterns for phrase in expand(pattern, name))
