"""The radiologist's own recommendations, and which lesion each is about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from radrelay.core.lesions import Span, Stated
from radrelay.lesions.grammar.parser import Parse
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.particulars.passages import extent, passage

_BEFORE_THE_FINDINGS = ("indication", "exam", "comparison")


@dataclass(frozen=True, slots=True)
class Recommendations:
    all: tuple[Stated[str], ...]
    """Those that are not about another organ."""
    by_quote: dict[Span, Stated[str]]


class Advice:
    def __init__(self, cue: re.Pattern[str], next_step: re.Pattern[str]) -> None:
        self._cue = cue
        self._next_step = next_step

    def of(self, parse: Parse) -> Recommendations:
        """Advice is for the lesions last named. Under its own heading or after a category, it is for them all."""
        quotes_in: dict[int, list[Span]] = {}
        for lesion, mentions in zip(parse.lesions, parse.sources, strict=True):
            for mention in mentions:
                quotes_in.setdefault(mention.sentence.number, []).append(lesion.quote)
        found: list[Stated[str]] = []
        by_quote: dict[Span, Stated[str]] = {}
        for_all: list[Stated[str]] = []
        subject: Sequence[Span] | None = None  # empty for the lungs at large, and None for anything else
        section = None
        for sentence in parse.document.sentences:
            if sentence.section is not section:
                section, subject = sentence.section, () if sentence.section.role == "recommendation" else subject
            stated = self._recommendation(sentence, parse.document.text)
            if sentence.number in quotes_in:
                subject = quotes_in[sentence.number]
            elif "lung_rads" in sentence.kinds:
                subject = ()
            elif _is_about_something_else(sentence):
                subject = None
            if stated and subject is not None:
                found.append(stated)
                for_all += [] if subject else [stated]
                by_quote |= {quote: stated for quote in subject if sentence.addendum or quote not in by_quote}
        if len(for_all) == 1:
            by_quote = {lesion.quote: for_all[0] for lesion in parse.lesions if lesion.present} | by_quote
        return Recommendations(tuple(found), by_quote)

    def _recommendation(self, sentence: Sentence, text: str) -> Stated[str] | None:
        if not sentence.terms or sentence.section.role in _BEFORE_THE_FINDINGS or "instruction" in sentence.kinds:
            return None
        stated = passage(text, extent(sentence))
        if stated is None or not self._next_step.search(stated.value):
            return None
        advises = sentence.section.role == "recommendation" or self._cue.search(stated.value)
        narrates = any(term.means("verb", "was") for term in sentence.terms) and "advice" not in sentence.kinds
        return stated if advises and not (narrates or _is_table_row(sentence)) else None


def _is_table_row(sentence: Sentence) -> bool:
    """A quoted guideline advises by class of size."""
    sizes = [term.value for term in sentence.terms if term.kind == "size"]
    by_class = any(size.bound for size in sizes) or (bool(sizes) and "guideline" in sentence.kinds)
    return by_class and "place" not in sentence.kinds


def _is_about_something_else(sentence: Sentence) -> bool:
    elsewhere = any(
        term.kind == "finding" or (term.kind == "site" and term.value != "chest") for term in sentence.terms
    )
    return elsewhere or sentence.section.site == "other"
