"""Decides whether untrusted prose says what the scores say, and no more.

Prose passes only if each of its sentences fits a listed pattern, filled with what the models produced. So a claim that
nobody foresaw fails by default, and so does nonsense. The labeller is a second witness: it can refuse, but not allow.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import groupby
from typing import Literal

from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, Status
from radrelay.reporting.phrases import PhraseBook, tokens
from radrelay.reporting.prob2text import Finding
from radrelay.reporting.terms import Synonyms, Term
from radrelay.reporting.wording import Patterns, Slot, Wording
from radrelay.vocabulary import Phrases, load

MAX_CHARACTERS = 2000

_LIST_MARK = re.compile(r"(?:^|(?<=[.;] ))(\d{1,2})[.)] ")
_NAMES = (Slot.POSSIBLE, Slot.SUSPECTED, Slot.STATEMENT)
_DETAILS = (Slot.GRADE, Slot.REGION, Slot.NUMBER)


class Kind(Enum):
    """A value completes "The text ...", both for the LLM and for the draft's reader."""

    UNSUPPORTED = "named a finding that was not flagged"
    MISSED = "left out a flagged finding"
    MISSED_DETAIL = "left out a grade or region"
    MISPLACED = "gave a grade or region to the wrong finding"
    REPEATED = "repeated itself"
    OVERSTATED = "overstated a finding"
    ABSENCE = "asserted absence or normality"
    CERTAINTY = "asserted certainty"
    SITE = "gave a side or site"
    SEVERITY = "gave a severity"
    MEASUREMENT = "gave a size, number or date"
    COMPARISON = "made a comparison"
    ADVICE = "gave advice"
    UNKNOWN = "used words outside the allowed vocabulary"
    MALFORMED = "had a sentence that is not a hedged statement of findings"
    TOO_LONG = "was too long"


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    words: str = ""
    """What is at fault. It may quote the LLM, so it goes back to the LLM and nowhere else."""


@dataclass(frozen=True, slots=True)
class _Word:
    token: str
    """The word itself in lower case, or its slot."""
    start: int
    end: int
    term: Term | None


class _Vocabulary(Synonyms):
    sentences: Patterns
    refused: dict[Literal["absence", "certainty", "site", "severity", "measurement", "comparison", "advice"], Phrases]


class DraftCheck:
    def __init__(self, mappings: Mappings) -> None:
        known = load(mappings, "reporting/draft_check.toml", _Vocabulary)
        self._labeller = Labeller(mappings)
        self._wording = Wording(known.sentences)
        self._synonyms = known
        self._refused = PhraseBook({each: Kind[name.upper()] for name, some in known.refused.items() for each in some})

    def faults(self, prose: str, findings: Sequence[Finding]) -> list[Fault]:
        """Each distinct fault, or none where the prose may go out. `findings` are all the study's, flagged or not."""
        if len(prose) > MAX_CHARACTERS:
            return [Fault(Kind.TOO_LONG)]
        prose = _without_list_marks(" ".join(prose.split()))
        words = []
        for piece in PhraseBook(self._synonyms.terms(findings)).split(prose):
            term = piece.meaning
            token = term.slot if term and term.slot else prose[piece.start : piece.end].lower()
            words.append(_Word(token, piece.start, piece.end, term))
        faults = [*self._labelled_faults(prose, words), *_content_faults(prose, words, findings)]
        named = {token for fault in faults if fault.kind is Kind.UNSUPPORTED for token in tokens(fault.words)}
        # With repeats refused, the findings bound the work of fitting the patterns.
        if all(fault.kind is not Kind.REPEATED for fault in faults):
            for sentence in _sentences(words):
                faults += [fault for fault in self._wording_faults(prose, sentence) if fault.words.lower() not in named]
        return list(dict.fromkeys(faults))

    def _labelled_faults(self, prose: str, words: Sequence[_Word]) -> Iterator[Fault]:
        produced = [word for word in words if word.term]
        own_names = {prose[word.start : word.end]: word.token for word in produced if word.token in _NAMES}
        for mention in self._labeller.label(prose, own_names):
            quoted = prose[mention.start : mention.end]
            if mention.status is Status.ABSENT:
                yield Fault(Kind.ABSENCE, quoted)
            elif not any(word.start < mention.end and mention.start < word.end for word in produced):
                yield Fault(Kind.UNSUPPORTED, quoted)

    def _wording_faults(self, prose: str, sentence: Sequence[_Word]) -> list[Fault]:
        shape = [word.token for word in sentence]
        if self._wording.allows(shape):
            return []
        text = prose[sentence[0].start : sentence[-1].end] if sentence else ""
        if self._wording.allows(shape, overstated=True):
            return [Fault(Kind.OVERSTATED, text)]
        if self._wording.allows(shape, overstated=True, unhedged=True):
            return [Fault(Kind.CERTAINTY, text)]
        faults: list[Fault] = []
        for is_term, run in groupby(sentence, key=lambda word: word.term is not None):
            if not is_term:
                between = list(run)
                faults += self._refused_words(prose[between[0].start : between[-1].end])
        return faults or [Fault(Kind.MALFORMED, text)]

    def _refused_words(self, text: str) -> Iterator[Fault]:
        for piece in self._refused.split(text):
            word = text[piece.start : piece.end]
            if piece.meaning or word.lower() not in self._wording.words:
                yield Fault(piece.meaning or (Kind.MEASUREMENT if word[0].isdigit() else Kind.UNKNOWN), word)


def _without_list_marks(prose: str) -> str:
    """Sentences numbered from 1, in order, give no measurement."""
    numbers = [int(number) for number in _LIST_MARK.findall(prose)]
    is_list = _LIST_MARK.match(prose) and numbers == list(range(1, len(numbers) + 1))
    return _LIST_MARK.sub("", prose) if is_list else prose


def _sentences(words: Sequence[_Word]) -> list[list[_Word]]:
    sentences: list[list[_Word]] = [[]]
    for word in words:
        if word.token == ".":
            sentences.append([])
        else:
            sentences[-1].append(word)
    return sentences if sentences[-1] or len(sentences) == 1 else sentences[:-1]


def _content_faults(prose: str, words: Sequence[_Word], findings: Sequence[Finding]) -> Iterator[Fault]:
    """Each flagged finding must be there once, with each of its own grades and regions once."""
    flagged = [finding for finding in findings if finding.flagged]
    wanted = [(finding.label, part) for finding in flagged for part in (finding.label, *finding.details)]
    stated = set()
    for at, word in enumerate(words):
        if word.term is None or word.token is Slot.EXAM:
            continue
        quoted, claim = prose[word.start : word.end], (_owner(words, at), word.term.label)
        if word.term.slot is None:
            yield Fault(Kind.UNSUPPORTED, quoted)
        elif claim not in wanted:
            yield Fault(Kind.MISPLACED, quoted)
        elif claim in stated:
            yield Fault(Kind.REPEATED, quoted)
        stated.add(claim)
    for label, part in wanted:
        if (label, part) not in stated:
            yield Fault(Kind.MISSED if part == label else Kind.MISSED_DETAIL, part)


def _owner(words: Sequence[_Word], at: int) -> str | None:
    """A grade or region belongs to the finding that it stands directly before, or else to the last one named."""
    ahead = next((word for word in words[at:] if word.token not in _DETAILS), words[at])
    return next(
        (word.term.label for word in (ahead, *reversed(words[:at])) if word.term and word.token in _NAMES), None
    )
