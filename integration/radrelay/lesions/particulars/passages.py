"""Whole sentences of a report, as values."""

from radrelay.core.lesions import Span, Stated
from radrelay.lesions.grammar.sentences import Sentence

_LONGEST_PASSAGE = 600


def extent(sentence: Sentence) -> Span:
    first = next((term for term in sentence.terms[:2] if term.kind != "colon"), sentence.terms[0])  # after a title
    return Span(first.start, sentence.terms[-1].end)


def passage(text: str, span: Span) -> Stated[str] | None:
    """On one line. None for a run of text too long to be a sentence."""
    return Stated(" ".join(span.of(text).split()), span) if span.end - span.start <= _LONGEST_PASSAGE else None
