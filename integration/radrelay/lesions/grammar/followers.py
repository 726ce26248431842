"""Sentences with no lesion noun, which may go on about the lesion before them."""

from radrelay.lesions.grammar.addenda import corrected_values
from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, read_values, size_roles
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.mentions import Mention, only, without
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.grammar.sites import topic_of
from radrelay.lesions.grammar.terms import Term, has

_ADJECTIVES = DESCRIPTORS | {"size", "change", "shape", "place"}
_CONTINUES = DESCRIPTORS | {"attribute", "measure", "size", "time", "change", "series", "image", "bracket", "suv"}


def is_field(sentence: Sentence) -> bool:
    """A template line such as "Nodule type: solid" or "Calcification: none"."""
    colon = next((n for n, term in enumerate(sentence.terms[:4]) if term.value == "colon"), 0)
    key = sentence.terms[colon - 1] if colon else None
    return key is not None and (key.kind == "attribute" or (colon == 1 and key.kind in DESCRIPTORS))


def starts_item(terms: list[Term], sentence: Sentence, group: Mention, subject: Mention | None) -> bool:
    """Whether it is one more lesion of the kind before: "4 mm, lingula"."""
    values, opening = read_values(terms, plural=False), _opening(terms)
    placed = "laterality" in values
    if "size_mm" not in values or not (placed or "image" in values or sentence.opens_line):
        return False
    if opening.kind in ("measure", "attribute", "time", "negation"):
        return False
    listed = group.plural and (group.opens_list or sentence.bullet)
    if _has_own_noun(terms) and (not listed or ("verb" in sentence.kinds and not sentence.bullet)):
        return False
    if group.plural:
        return listed or placed or subject is not group
    return placed and subject is not None and "size_mm" in subject.values


def continues(terms: list[Term], sentence: Sentence, subject: Mention) -> bool:
    """Whether it has no subject of its own: "Measures 4 mm", "Right upper lobe", "No calcification"."""
    opening = _opening(terms)
    if subject.label and "verb" not in sentence.kinds:
        return True
    if opening.kind == "negation" or opening.means("verb", "shows"):
        return not sentence.kinds.isdisjoint(DESCRIPTORS) and sentence.kinds.isdisjoint(("place", "size"))
    if opening.kind == "word" and sentence.kinds.isdisjoint(("place", "size", "site")):  # "Central cavitation is seen"
        first, second = (*terms[terms.index(opening) + 1 :], None, None)[:2]
        return first is not None and first.kind in DESCRIPTORS and (second is None or second.kind == "verb")
    if opening.kind == "word":  # "Maximum diameter 9 mm"
        return "size" in sentence.kinds and has(terms[1:3], "attribute")
    if opening.kind == "place":
        return sentence.kinds.isdisjoint(("verb", "word"))
    return opening.kind == "verb" or (opening.kind in _CONTINUES and not _has_own_noun(terms))


def _opening(terms: list[Term]) -> Term:
    return next((term for term in terms if term.kind not in ("determiner", "preposition", "example")), terms[0])


def _has_own_noun(terms: list[Term]) -> bool:
    """As in "a 3 cm pneumatocele": the opening words lead to a word that is not in the vocabulary."""
    head = next((term for term in terms if term.kind not in _ADJECTIVES and term.kind != "determiner"), None)
    return head is not None and head.kind == "word"


def describe(mention: Mention, terms: list[Term], sentence: Sentence) -> None:
    values = read_values(terms, plural=mention.plural)
    if sentence.addendum:
        values, superseded = corrected_values(terms, plural=mention.plural)
        mention.superseded |= superseded
    if mention.label and "dimensions_mm" in values:  # a template may give the mean first
        mention.remeasure(only(values, *SIZE_FIELDS))
    elif "size_mm" in mention.values and any(role == "now" for _, role in size_roles(terms)):
        mention.remeasure({"prior_size_mm": mention.values["size_mm"]} | values)
    elif "size_mm" in mention.values and "size_mm" in values and any(term.value == "prior" for term in terms):
        values.setdefault("prior_size_mm", values["size_mm"])
    if mention.label and topic_of(terms) == "lung":
        mention.site = "lung"
    if mention.site != "lung" or has(terms[:3], "relation"):
        values = without(values, *PLACE_FIELDS)
    mention.fill(values)
    mention.opens_list = mention.opens_list or has(terms, "example")


def add_uptake(sentence: Sentence, recent: list[Mention], *, elsewhere: bool) -> Mention | None:
    """PET findings often follow sentences later, naming at most the lobe. Gives the lesion that they are of."""
    terms = sentence.terms
    suv = next((n for n, term in enumerate(terms) if term.kind == "suv_value"), 0)
    terms = terms[: next((n for n in range(suv, len(terms)) if terms[n].kind in ("join", "with")), len(terms))]
    topic = topic_of(terms)
    if topic == "other" or (elsewhere and topic is None) or any(term.means("finding", "other") for term in terms):
        return None
    values = read_values(terms, plural=False)
    place = only(values, *PLACE_FIELDS)
    for mention in reversed(recent):
        there = mention.site == "lung" and all(mention.get(name) in (None, place[name].value) for name in place)
        if mention.assertion == "stated" and mention.focal and (there or not place):
            mention.fill(only(values, "suv"))
            return mention
    return None
