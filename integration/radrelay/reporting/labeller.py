"""The findings that a report names, each with how firmly it is stated."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from pydantic import BaseModel

from radrelay.core.examples import Terms
from radrelay.core.mappings import Mappings
from radrelay.reporting.phrases import PhraseBook
from radrelay.reporting.vocabulary import Phrases, load


class Status(StrEnum):
    PRESENT = auto()
    PROBABLE = auto()
    POSSIBLE = auto()
    ABSENT = auto()


@dataclass(frozen=True, slots=True)
class Mention:
    finding: str
    status: Status
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class _Cue:
    status: Status
    follows: bool


class _Boundary(Enum):
    CLAUSE = auto()
    STATEMENT = auto()


class _Vocabulary(BaseModel, extra="forbid"):
    clause_ends: Phrases
    statement_starts: Phrases
    ignored: Phrases
    findings: dict[str, Phrases]
    before: dict[Status, Phrases]
    after: dict[Status, Phrases]


class Labeller:
    def __init__(self, mappings: Mappings) -> None:
        known = load(mappings, "reporting/labeller.toml", _Vocabulary)
        meanings: dict[str, str | _Cue | _Boundary | None] = dict.fromkeys(known.ignored)
        meanings |= dict.fromkeys(known.clause_ends, _Boundary.CLAUSE)
        meanings |= dict.fromkeys(known.statement_starts, _Boundary.STATEMENT)
        for follows, cues in ((False, known.before), (True, known.after)):
            for status, phrases in cues.items():
                meanings |= dict.fromkeys(phrases, _Cue(status, follows))
        for finding, phrases in known.findings.items():
            meanings |= dict.fromkeys(phrases, finding)
        self._phrases = PhraseBook(meanings)

    def label(self, text: str, more_findings: Mapping[str, str] | None = None) -> list[Mention]:
        """A cue covers the list of findings that it opens or closes. A finding with no cue is present.

        `more_findings` maps further phrases, such as a model's own labels, to the findings that they name.
        """
        phrases = self._phrases.extended(more_findings) if more_findings else self._phrases
        mentions: list[Mention] = []
        status = Status.PRESENT
        listed = 0  # how many of the latest mentions a closing cue would cover
        is_subject = True  # whether those opened their clause, as in "A and B are possible"
        for piece in phrases.split(text):
            match piece.meaning:
                case str(finding):
                    mentions.append(Mention(finding, status, piece.start, piece.end))
                    listed = listed + 1 if is_subject else 1
                case _Cue(follows=False) as cue:
                    status = status if status is Status.ABSENT else cue.status  # "no suspected mass"
                    listed, is_subject = 0, False
                case _Cue(follows=True) as cue:
                    for index in range(len(mentions) - listed, len(mentions)):
                        if mentions[index].status is not Status.ABSENT:  # "no mass is suspected"
                            mentions[index] = replace(mentions[index], status=cue.status)
                    status, listed, is_subject = Status.PRESENT, 0, True
                case _Boundary() as boundary:
                    status, listed, is_subject = Status.PRESENT, 0, boundary is _Boundary.CLAUSE
        return mentions


def affirmed(mentions: Iterable[Mention]) -> Terms:
    """The findings that are stated, firmly or not."""
    return tuple(sorted({mention.finding for mention in mentions if mention.status is not Status.ABSENT}))
