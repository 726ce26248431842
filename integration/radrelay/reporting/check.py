"""Decides whether an LLM's prose says what the scores say, and no more.

Prose passes only if all of it is flagged findings' own names and phrases from a short list. So a claim that nobody
foresaw fails by default. The labeller then sees that each finding is there once, and hedged as its band requires.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from pydantic import BaseModel

from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, Mention, Status
from radrelay.reporting.phrases import PhraseBook, tokens
from radrelay.reporting.prob2text import Band, Banded, band_of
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
    STRAY = "had words that apply to no finding"
    TOO_LONG = "was too long"


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    words: str = ""
    """What is at fault. It may quote the LLM, so it goes back to the LLM and nowhere else."""


class _Vocabulary(BaseModel, extra="forbid"):
    allowed: Phrases
    closing: Phrases
    refused: dict[Literal["absence", "certainty", "site", "measurement", "comparison", "advice"], Phrases]


class DraftCheck:
    def __init__(self, mappings: Mappings) -> None:
        self._labeller = Labeller(mappings)
        known = load(mappings, "reporting/draft_check.toml", _Vocabulary)
        meanings: dict[str, Kind | Literal["allowed"]] = {}
        for name, phrases in known.refused.items():
            meanings |= dict.fromkeys(phrases, Kind[name.upper()])
        meanings |= dict.fromkeys(known.allowed + known.closing, "allowed")
        self._phrases = PhraseBook(meanings)
        self._closings = {(), *map(tokens, known.closing)}

    def faults(self, prose: str, flagged: Banded) -> list[Fault]:
        """Each distinct fault, or none where the prose may go out."""
        if len(prose) > MAX_CHARACTERS:
            return [Fault(Kind.TOO_LONG)]
        findings = {score.label: score.finding for scores in flagged.values() for score in scores}
        mentions = self._labeller.label(prose, findings)
        return list(dict.fromkeys([*_finding_faults(prose, mentions, flagged), *self._wording_faults(prose, mentions)]))

    def _wording_faults(self, prose: str, mentions: Sequence[Mention]) -> Iterator[Fault]:
        starts = [0, *(mention.end for mention in mentions)]
        ends = [*(mention.start for mention in mentions), len(prose)]
        for start, end in zip(starts, ends, strict=True):
            gap = prose[start:end]
            if refused := list(self._refused_words(gap)):
                yield from refused
            elif self._strays(gap + "." if end == len(prose) else gap, follows_finding=start > 0):
                yield Fault(Kind.STRAY, gap.strip())

    def _refused_words(self, gap: str) -> Iterator[Fault]:
        for piece in self._phrases.split(gap):
            words = gap[piece.start : piece.end]
            if piece.meaning != "allowed":
                yield Fault(piece.meaning or (Kind.MEASUREMENT if words[0].isdigit() else Kind.UNKNOWN), words)

    def _strays(self, gap: str, *, follows_finding: bool) -> bool:
        """Whether a sentence ends in the gap on anything but a finding, with or without its closing hedge."""
        endings = [tokens(part) for part in re.split("[.;]", gap)[:-1]]
        if follows_finding and endings and endings[0] in self._closings:
            del endings[0]
        return any(endings)


def _finding_faults(prose: str, mentions: Sequence[Mention], flagged: Banded) -> Iterator[Fault]:
    scores = [score for scores in flagged.values() for score in scores]
    bands = {tokens(score.label): band_of(score) for score in scores}
    named = set()
    for mention in mentions:
        words = prose[mention.start : mention.end]
        name = tokens(words)
        if name not in bands:
            # Another name for a flagged finding can say more than the model did: "effusions", "hiatal hernia".
            renamed = any(score.finding == mention.finding for score in scores)
            yield Fault(Kind.UNKNOWN if renamed else Kind.UNSUPPORTED, words)
        elif name in named:
            yield Fault(Kind.REPEATED, words)
        elif kind := _misstatement(mention.status, bands[name]):
            yield Fault(kind, words)
        named.add(name)
    yield from (Fault(Kind.MISSED, score.label) for score in scores if tokens(score.label) not in named)


def _misstatement(status: Status, band: Band) -> Kind | None:
    if status is Status.PROBABLE and band is not Band.SUSPECTED:
        return Kind.OVERSTATED
    return {Status.PRESENT: Kind.CERTAINTY, Status.ABSENT: Kind.ABSENCE}.get(status)
