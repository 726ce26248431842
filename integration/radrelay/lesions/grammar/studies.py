"""Which study showed a lesion, and which Lung-RADS category the patient was given."""

from collections.abc import Iterable
from typing import Any, get_args

from radrelay.core.lesions import Procedure, Stated
from radrelay.lesions.grammar.sentences import Document, Sentence
from radrelay.lesions.grammar.terms import has

_LEGEND_CATEGORIES = 3
_TITLE_SENTENCES = 3


def best_procedure(procedures: Iterable[Stated[Any] | None]) -> Stated[Any] | None:
    return min(filter(None, procedures), key=lambda stated: get_args(Procedure).index(stated.value), default=None)


def named_procedure(sentence: Sentence, *, is_report: bool) -> Stated[Any] | None:
    """Studies that are advised, or that a report only compares with, do not count."""
    if "procedure" not in sentence.kinds or sentence.section.role in ("comparison", "recommendation"):
        return None
    advised = "advice" in sentence.kinds and not any(term.means("verb", "shows") for term in sentence.terms)
    if advised or (is_report and sentence.section.role == "indication" and not _is_request(sentence)):
        return None
    named = []
    for position, term in enumerate(sentence.terms):
        if term.kind == "procedure":
            before = sentence.terms[max(0, position - 4) : position]
            compared = any(t.means("time", "prior") or t.kind in ("known", "change") for t in before)
            aside = has(before, "preposition", "with", "date") and sentence.section.role != "exam"
            if not (is_report and (compared or (aside and not _is_title(sentence)))):
                named.append(term.stating(term.value))
    return best_procedure(named)


def _is_request(sentence: Sentence) -> bool:
    return sentence.kinds.isdisjoint(("verb", "time", "noun", "finding", "date"))


def _is_title(sentence: Sentence) -> bool:
    return sentence.number < _TITLE_SENTENCES and _is_request(sentence)


def report_procedure(document: Document) -> Stated[Any] | None:
    """The study that the whole text is about, from its title or technique."""
    return best_procedure(
        named_procedure(sentence, is_report=document.is_report)
        for sentence in document.sentences
        if (sentence.section.role == "exam" and document.is_report) or _is_title(sentence)
    )


def assigned_category(document: Document) -> Stated[Any] | None:
    """The patient's category: not an earlier one, nor a line of a legend. An addendum has the last word."""
    assigned: list[tuple[Sentence, Stated[Any]]] = []
    for sentence in document.sentences:
        if "lung_rads" not in sentence.kinds or sentence.section.role in ("indication", "comparison"):
            continue
        for position, term in enumerate(sentence.terms):
            before = sentence.terms[max(0, position - 3) : position]
            if term.kind == "lung_rads" and not any(t.value in ("prior", "from", "not", "ahead") for t in before):
                assigned.append((sentence, term.stating(term.value)))
    titled = [pair for pair in assigned if pair[0].terms[0].kind == "lung_rads"]
    if len({stated.value for _, stated in titled}) >= _LEGEND_CATEGORIES:
        legend = {sentence for sentence, _ in _rising_tail(titled)}
        assigned = [pair for pair in assigned if pair[0] not in legend]
    best = max(
        assigned, key=lambda pair: (pair[0].addendum, pair[0].section.role == "impression", pair[1].value), default=None
    )
    return best[1] if best else None


def _rising_tail(titled: list[tuple[Sentence, Stated[Any]]]) -> list[tuple[Sentence, Stated[Any]]]:
    """A legend closes the report and lists the categories in order."""
    start = len(titled) - 1
    while start and titled[start - 1][1].value < titled[start][1].value:
        start -= 1
    return titled[start:] if len(titled) - start >= _LEGEND_CATEGORIES else []
