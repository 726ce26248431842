"""Decides whether what a phrase names is in the lung."""

from radrelay.lesions.grammar.phrases import Phrase
from radrelay.lesions.grammar.terms import Term


def stated_site(phrase: Phrase, *, about_chest: bool) -> str | None:
    """`lung` or `other` where the phrase itself says. The words closest to the noun decide."""
    if any(term.means("site", "airway") for term in phrase.modifiers[-3:]):
        return "other"
    tail = before_landmarks(phrase.tail)
    for terms in (phrase.modifiers, tail):
        if site := _site(terms, first=terms is tail):
            return site
    if any(term.kind == "place" and term.value.anchor == "lung" for term in phrase.tail):
        return "lung"
    if any(term.means("site", "organ") for term in phrase.tail[len(tail) : len(tail) + 4]):
        return "other"
    if about_chest and any(term.kind == "place" and term.value.anchor for term in phrase.modifiers + phrase.tail):
        return "zone"
    return topic_of(phrase.lead)


def topic_of(terms: list[Term]) -> str | None:
    """What a run of words is about: `lung`, `chest` or `other`. "The chest and abdomen" is the chest."""
    topic = None
    for position, term in enumerate(terms):
        listed = topic in ("lung", "chest") and any(t.kind == "join" for t in terms[max(0, position - 2) : position])
        if term.kind == "place" and term.value.anchor == "lung":
            topic = "lung"
        elif term.means("site", "chest"):
            topic = "chest"
        elif term.kind == "site" and not listed:
            topic = "other"
    return topic


def before_landmarks(tail: list[Term]) -> list[Term]:
    for position, term in enumerate(tail):
        if term.kind in ("relation", "with", "reading", "negation", "advice") or term.means("verb", "shows"):
            return tail[:position]
    return tail


def _site(terms: list[Term], *, first: bool) -> str | None:
    site = None
    for position, term in enumerate(terms):
        if term.kind == "place" and term.value.anchor == "lung":
            listed = any(t.kind == "join" for t in terms[max(0, position - 3) : position])
            if site is None or listed or not first:
                return "lung"
        elif term.kind == "site" and term.value != "chest":
            site = "other"
    return site
