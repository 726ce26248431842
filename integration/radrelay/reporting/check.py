"""Decides whether an LLM's prose says what the scores say, and no more.

Prose passes only if all of it is flagged findings' own names and phrases from a short list. So a claim that nobody
foresaw fails by default. The labeller then sees that each finding is there once, and hedged as its band requires.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from pydantic import BaseModel

from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, Status
from radrelay.reporting.phrases import PhraseBook, tokens
from radrelay.reporting.prob2text import Band, Banded
from radrelay.reporting.vocabulary import Phrases, load

MAX_CHARACTERS = 2000


class Kind(Enum):
    """A value completes "The text ...", both for the LLM and for the draft's reader."""

    UNSUPPORTED = "named a finding that was not flagged"
    MISSED = "left out a flagged finding"
    REPEATED = "repeated a finding"
    OVERSTATED = "overstated a finding"
    ABSENCE = "asserted absence or normality"
    CERTAINTY = "asserted certainty"
    SITE = "gave a side or site"
    MEASUREMENT = "gave a size, number or date"
    COMPARISON = "made a comparison"
    ADVICE = "gave advice"
    UNKNOWN = "used words outside the allowed vocabulary"
    EMPTY = "had a sentence without a finding"
    TOO_LONG = "was too long"


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    words: str = ""
    """What is at fault. It may quote the LLM, so it goes back to the LLM and nowhere else."""


class _Vocabulary(BaseModel, extra="forbid"):
    allowed: Phrases
    refused: dict[Literal["absence", "certainty", "site", "measurement", "comparison", "advice"], Phrases]


class DraftCheck:
    def __init__(self, mappings: Mappings) -> None:
        self._labeller = Labeller(mappings)
        known = load(mappings, "reporting/draft_check.toml", _Vocabulary)
        meanings: dict[str, Kind | Literal["allowed"]] = {}
        for name, phrases in known.refused.items():
            meanings |= dict.fromkeys(phrases, Kind[name.upper()])
        meanings |= dict.fromkeys(known.allowed, "allowed")
        self._phrases = PhraseBook(meanings)

    def faults(self, prose: str, flagged: Banded) -> list[Fault]:
        """Each distinct fault, or none where the prose may go out."""
        if len(prose) > MAX_CHARACTERS:
            return [Fault(Kind.TOO_LONG)]
        return list(dict.fromkeys(self._faults(prose, flagged)))

    def _faults(self, prose: str, flagged: Banded) -> Iterator[Fault]:
        findings = {score.label: score.finding for scores in flagged.values() for score in scores}
        bands = {tokens(score.label): band for band, scores in flagged.items() for score in scores}
        mentions = self._labeller.label(prose, findings)
        named = set()
        for mention in mentions:
            words = prose[mention.start : mention.end]
            name = tokens(words)
            if name not in bands:
                # Another name for a flagged finding can say more than the model did: "effusions", "hiatal hernia".
                yield Fault(Kind.UNKNOWN if mention.finding in findings.values() else Kind.UNSUPPORTED, words)
            elif name in named:
                yield Fault(Kind.REPEATED, words)
            elif kind := _misstatement(mention.status, bands[name]):
                yield Fault(kind, words)
            named.add(name)
        yield from (Fault(Kind.MISSED, label) for label in findings if tokens(label) not in named)

        starts = [0, *(mention.end for mention in mentions)]
        ends = [*(mention.start for mention in mentions), len(prose)]
        for start, end in zip(starts, ends, strict=True):
            between = prose[start:end]
            yield from self._wording_faults(between)
            if _holds_a_sentence(between, opens=start == 0, closes=end == len(prose)):
                yield Fault(Kind.EMPTY)

    def _wording_faults(self, text: str) -> Iterator[Fault]:
        for piece in self._phrases.split(text):
            words = text[piece.start : piece.end]
            if piece.meaning != "allowed":
                yield Fault(piece.meaning or (Kind.MEASUREMENT if words[0].isdigit() else Kind.UNKNOWN), words)


def _misstatement(status: Status, band: Band) -> Kind | None:
    if status is Status.PROBABLE and band is not Band.SUSPECTED:
        return Kind.OVERSTATED
    return {Status.PRESENT: Kind.CERTAINTY, Status.ABSENT: Kind.ABSENCE}.get(status)


def _holds_a_sentence(between: str, *, opens: bool, closes: bool) -> bool:
    """Whether a whole sentence lies in the text between two findings, or between one and an end of the prose."""
    parts = between.split(".")
    return any(part.strip() for part in parts[0 if opens else 1 : None if closes else -1])
