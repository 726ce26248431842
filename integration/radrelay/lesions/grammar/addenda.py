"""Reads what an addendum calls wrong and right, and applies it to the lesion that it is about."""

from radrelay.core.lesions import Span, Stated
from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, Values, read_values
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.likeness import differ, likeness, places_differ, same_size
from radrelay.lesions.grammar.mentions import Mention, only, without
from radrelay.lesions.grammar.phrases import Phrase
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.grammar.terms import Term, has


def correction_of(sentence: Sentence) -> Mention:
    """An addendum's sentence that gives a size or a place but names no lesion."""
    quote = Span(sentence.terms[0].start, sentence.terms[-1].end)
    values, superseded = corrected_values(sentence.terms, plural=False)
    mention = Mention(
        sentence, quote, [Stated("lesion", quote)], Stated(1, quote), values, "lung", assertion="supposed"
    )
    mention.reference, mention.superseded = "definite", superseded
    return mention


def pair_correction(first: Mention, second: Mention, phrase: Phrase) -> None:
    """In "a RUL nodule should read a LUL nodule", the two mentions are one lesion, wrong and right."""
    cue = next((term for term in phrase.lead if term.kind == "correction" or term.value == "not"), None)
    if cue:
        right, wrong = (second, first) if cue.value == "right" else (first, second)
        right.superseded = wrong.values | wrong.superseded | right.superseded
        wrong.assertion = "general"


def corrected_values(terms: list[Term], *, plural: bool) -> tuple[Values, Values]:
    """What an addendum calls right, and what it calls wrong."""
    parts: dict[str, list[Term]] = {"plain": [], "right": [], "wrong": []}
    part = "plain"
    for term in terms:
        if term.kind == "correction":
            part = term.value
        elif term.means("negation", "not"):
            part = "wrong"
        elif (
            part == "wrong" and parts[part] and (term.kind in ("verb", "measure") or term.value in ("clause", "comma"))
        ):
            part = "right"
        else:
            parts[part].append(term)
    plain, right, wrong = (read_values(terms, plural=plural) for terms in parts.values())
    replaced = [name for fields in (SIZE_FIELDS, PLACE_FIELDS) if only(right, *fields) for name in fields]
    return without(plain, *replaced) | right, only(plain, *replaced) | wrong


def apply_addendum(mention: Mention, lesions: list[Mention]) -> bool:
    """Corrects or withdraws the one lesion that the mention is about. False where it is about none."""
    known = mention.values | mention.superseded
    ranked = sorted(lesions, key=lambda lesion: likeness(lesion, known, mention), reverse=True)
    scores = [likeness(lesion, known, mention) for lesion in ranked[:2]]
    if not ranked or mention.reference == "additional":
        return False
    if scores[0] in scores[1:]:
        return _dispute(mention, [lesion for lesion in ranked if likeness(lesion, known, mention) == scores[0]])
    lesion, only_one = ranked[0], len(ranked) == 1
    identified = any(name in known and known[name].value == lesion.get(name) for name in ("size_mm", "lobe"))
    corrects = mention.reference == "definite" or _is_cued(mention)
    if mention.assertion == "denied":
        referred_to = only_one and corrects and not places_differ(lesion, mention)
        if (identified or referred_to) and mention.get("change") != "new":
            lesion.assertion = "denied"
        return True
    announces = any(term.value in ("shows", "indefinite", "new") for term in mention.sentence.terms)
    restates = not announces and (same_size(lesion, mention) or (identified and only_one))
    if not (restates or (corrects and (identified or only_one or (scores[0] > 2 and "lobe" not in known)))):
        return _dispute(mention, ranked)
    compares = has([t for t in mention.sentence.terms if t.start > mention.quote.start], "change", "time", "date")
    if compares and differ(lesion, mention, "size_mm") and not (_is_cued(mention) or mention.get("prior_size_mm")):
        lesion.disputes = ("An addendum gives another size, which may be that on an earlier study.",)
        return True
    for fields in (SIZE_FIELDS, PLACE_FIELDS):
        if any(mention.get(name) not in (None, lesion.get(name)) for name in fields):
            lesion.values = without(lesion.values, *fields)
    lesion.values |= without(mention.values, "procedure")
    lesion.repeats.append(mention)
    return True


def _is_cued(mention: Mention) -> bool:
    return bool(mention.superseded) or "correction" in mention.sentence.kinds


def _dispute(mention: Mention, lesions: list[Mention]) -> bool:
    """Holds for review the lesions that a correction could be about. False where the mention corrects none."""
    if not _is_cued(mention):
        if mention.reference != "definite" or mention.plural:
            return False
        lesions = [lesion for lesion in lesions if not places_differ(lesion, mention)]
    withdraws = mention.assertion == "denied" or mention.get("change") == "resolved"
    stated = only(mention.values, "size_mm", *PLACE_FIELDS, *DESCRIPTORS)
    repeats = any(all(lesion.get(name) == mention.get(name) for name in stated) for lesion in lesions)
    if repeats and not (withdraws or mention.superseded):
        return False
    for lesion in lesions:
        lesion.disputes = ("An addendum corrects one of several lesions and does not say which.",)
    return bool(lesions)
