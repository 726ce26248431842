"""Settles what each term of a sentence is from its neighbours."""

from dataclasses import dataclass, replace
from itertools import takewhile

from radrelay.core.lesions import LesionType, Stated
from radrelay.lesions.grammar.measurements import LARGEST_MM, Size
from radrelay.lesions.grammar.places import join_places
from radrelay.lesions.grammar.terms import Term, has

DESCRIPTORS = frozenset({"margin", "solidity", "calcification", "cavitation"})
MODIFIERS = DESCRIPTORS | {
    *("word", "size", "place", "site", "change", "shape", "count", "rank", "known", "doubt"),
    *("number", "series", "image", "bracket", "uptake", "mainly", "attribute", "removal"),
}
"""Terms that can stand between a determiner and its noun."""
_NOUNS = ("lesion", "lesions", "metastasis")
_OTHER_NOUNS = ("word", "site", "heading", "procedure", "attribute", "time")
_NAMING = ("word", "site", "relation", "solidity", "uptake")
_REACH = 8
_MOST_COUNTED = 30
_HIGHEST_SUV = 100


@dataclass(slots=True)
class Noun:
    types: list[Stated[LesionType]]
    plural: bool
    diagnosis: bool = False
    label: int | None = None
    """The 2 of "Nodule 2"."""


def join_compounds(terms: list[Term]) -> list[Term]:
    terms = join_places(terms)
    kinds = {term.kind for term in terms}
    if "size" in kinds:
        terms = _settle_sizes(terms)
    terms = [term for term in terms if term.kind != "direction"] if "direction" in kinds else terms
    if "suv" in kinds:
        _settle_suvs(terms)
    if not kinds.isdisjoint(_NOUNS):
        terms = _join_nouns(terms)
        _settle_verdicts(terms)
    _settle_pronouns(terms)
    return terms


def _settle_sizes(terms: list[Term]) -> list[Term]:
    settled: list[Term] = []
    changing = False
    first_noun = next((n for n, term in enumerate(terms) if term.kind in _NOUNS), 0)
    for position, term in enumerate(terms):
        changing = term.means("change", "larger", "smaller") or (changing and term.kind != "measure")
        if term.kind != "size":
            settled.append(term)
            continue
        size: Size = term.value
        following = terms[position + 1 : position + 3]
        # "Grown by 2 mm" is no size, but "by 2 mm to 9 mm" ends in one.
        by_so_much = changing and settled[-1].means("preposition", "other") and not size.start_of_range
        owner = [t.value for t in settled[-3:] if t.kind not in ("measure", "verb")][-1:]
        of_part = position < first_noun and has(following[:1], "join") and owner == ["neighbour"]  # "Aorta 4 cm, ..."
        if not 0 < size.largest_mm <= LARGEST_MM or by_so_much or of_part or _is_distance(settled[-3:], following):
            settled.append(Term("word", "plain", term.start, term.end))
            continue
        if size.start_of_range and (not size.bound or (changing and any(t.value == "from" for t in settled[-2:]))):
            earlier, start, end = size.start_of_range
            settled += [Term("size", earlier, start, end), Term("time", "now", end, end)]
            term = Term("size", Size(size.dimensions_mm), size.written_from, term.end)
        elif size.start_of_range and size.start_of_range[0].largest_mm > size.largest_mm:
            term = Term("size", Size(size.dimensions_mm), size.written_from, term.end)
        elif following and following[0].means("bound", "upper_behind", "lower_behind"):
            size.bound = following[0].value.removesuffix("_behind")
        elif settled and settled[-1].means("bound", "upper", "lower"):
            bound = settled.pop()
            size.bound, term.start = bound.value, bound.start
        _join_listed_sizes(settled, term)
        settled.append(term)
    return settled


def _is_distance(before: list[Term], after: list[Term]) -> bool:
    for term in reversed(before):
        if term.means("measure", "not_size"):
            return True
        if term.kind not in ("preposition", "colon", "verb", "bound"):
            break
    if after and after[0].means("measure", "not_size"):
        return len(after) == 1 or after[1].kind not in ("word", "lesion")  # "a 3 cm thick-walled cyst"
    ends_phrase = all(term.kind in ("measure", "verb", "preposition") for term in after[1:])
    if has(before, "with") and has(after[:1], "cavitation") and ends_phrase:
        return True  # "a mass with a 2 cm cavity"
    if [term.value for term in before[-1:] + after[:1]] == ["in", "of"] and after[-1].kind in ("determiner", "site"):
        return True  # "within 1 cm of the pleura"
    if len(after) < 2 or not before or has(before[-2:], "measure", "change") or before[-1].value == "of":
        return False
    return after[0].kind == "direction" or (after[0].value == "from" and has(after[1:], "determiner", "site", "place"))


def _join_listed_sizes(settled: list[Term], size: Term) -> None:
    """Handles "4 and 6 mm", "between 4 and 6 mm" and "a 7 mm and a 5 mm"."""
    if [term.kind for term in settled[-3:]] == ["number", "join", "join"]:
        del settled[-2]
    kinds = [term.kind for term in settled[-4:]]
    if kinds == ["determiner", "size", "join", "determiner"]:
        settled.pop()
    elif kinds[-3:] in (["relation", "number", "join"], ["relation", "size", "join"]):
        size.value.bound = "upper"
        del settled[-3:]
    elif kinds[-2:] == ["number", "join"] and settled[-1].value == "and":
        position = len(settled) - 2
        while position >= 0 and settled[position].kind == "number" and settled[position + 1].kind == "join":
            position -= 2
        if position >= 0 and has(settled[position : position + 2], "image"):
            return
        for number in settled[position + 2 :: 2]:
            millimetres = round(number.value * size.value.scale, 2)
            if 0 < millimetres <= LARGEST_MM:
                number.kind, number.value = "size", Size((millimetres,))


def _settle_verdicts(terms: list[Term]) -> None:
    """The words "not seen" and "resolved" take a lesion away only when they are said of it, and of today's study."""
    for position, term in enumerate(terms):
        if term.kind not in ("negation", "change", "doubt") or term.value not in ("behind", "resolved", "probable"):
            continue
        before, after = terms[max(0, position - 3 * _REACH) : position], terms[position + 1 : position + _REACH]
        if term.kind == "doubt":
            if next((t.value for t in after if t.kind not in ("word", "determiner")), None) == "artefact":
                term.kind, term.value = "reading", "favoured"
        elif subject := _other_subject(before) or _other_object(after):
            for foreign in (*subject, term):
                foreign.kind, foreign.value = "word", "plain"
        elif term.kind == "negation" and _is_of_earlier_study(before, after):
            term.kind, term.value = "change", "new"


def _other_subject(before: list[Term]) -> list[Term]:
    """The words between the comma and the verb of "a mass, chest wall invasion is not seen"."""
    join = max((n for n, term in enumerate(before) if term.kind == "join"), default=0)
    subject = [term for term in before[join + 1 : -1] if term.kind != "determiner"]
    if not (join and before[-1].means("verb", "is", "are", "was") and has(before[:join], "noun")):
        return []
    listed = before[join].value in ("and", "or") and not has(before[:join], "verb", "measure", "change")
    return subject if not listed and all(term.kind in _NAMING for term in subject) else []


def _other_object(after: list[Term]) -> list[Term]:
    """The words that have gone in "resolution of the ground glass around a nodule"."""
    named = list(takewhile(lambda term: term.kind in DESCRIPTORS | {"word", "determiner", "known"}, after[1:]))
    placed = any(term.kind == "relation" or term.value == "in" for term in after[len(named) + 1 : len(named) + 2])
    return named if placed and after[0].value == "of" else []


def _is_of_earlier_study(before: list[Term], after: list[Term]) -> bool:
    """As in "previously not seen" and "absent on the 2019 study", but not "seen previously, not seen today"."""
    cues = [term.value for term in before]
    when = [t for t in after if t.kind not in ("preposition", "determiner", "word", "procedure", "number")][:1]
    if has(before, "known", "date") or "prior" in cues[:-1] or any(term.value == "now" for term in when):
        return False
    return has(when, "time", "date") or (cues[-1:] == ["prior"] and cues[-2:] != ["other", "prior"])


def _settle_suvs(terms: list[Term]) -> None:
    waiting = 0
    for position, term in enumerate(terms):
        if term.kind == "suv":
            waiting = 2 * _REACH
        elif waiting and term.kind == "number" and term.value < _HIGHEST_SUV:
            rising = [t.value for t in terms[position - 1 : position + 2 : 2]] == ["from", "to"]
            if not rising:
                term.kind, waiting = "suv_value", 0
        elif waiting:
            waiting -= 1


def _join_nouns(terms: list[Term]) -> list[Term]:
    joined: list[Term] = []
    for position, term in enumerate(terms):
        last = joined[-1] if joined else None
        following = terms[position + 1] if position + 1 < len(terms) else None
        if last and len(joined) <= 3 and _is_label(last, term, following):
            last.value.label = int(term.value)
            continue
        if term.kind not in _NOUNS:
            joined.append(term)
            continue
        if following and following.kind == "colon" and term.value == "opacity" and position == 0:  # "Density: solid"
            joined.append(replace(term, kind="attribute"))
            continue
        if term.value == "opacity" and [t.kind for t in terms[position + 1 : position + 3]] == ["place", "lesion"]:
            continue  # "a soft tissue density RUL nodule"
        diagnosis = term.kind == "metastasis"
        plural = term.kind == "lesions" or term.value == "many"
        noun = Noun([term.stating("lesion" if diagnosis else term.value)], plural, diagnosis)
        if last and last.kind == "join" and len(joined) > 1 and _are_one(joined[-2], last, noun):
            joined.pop()
            last = joined[-1]
        if whole := _named_before_of(joined, term):  # "a focus of ground-glass opacity"
            whole.value.types += noun.types
            continue
        if last and last.kind == "noun":  # "mass lesion", "nodules and masses"
            last.value.types = sorted(last.value.types[:_REACH] + noun.types, key=lambda t: t.value == "opacity")
            last.value.plural, last.end = last.value.plural or plural, term.end
            continue
        if last and last.means("finding", "lung", "diagnosis"):  # "carcinoid tumour"
            last.kind = "word"
        if plural:
            _settle_count(joined)
        joined.append(Term("noun", noun, term.start, term.end))
    return joined


def _named_before_of(before: list[Term], noun: Term) -> Term | None:
    rest = [term for term in before[-4:] if term.kind not in ("solidity", "shape", "calcification")]
    if noun.value == "opacity" and len(rest) > 1 and rest[-1].means("preposition", "of") and rest[-2].kind == "noun":
        return rest[-2]
    return None


def _is_label(noun: Term, number: Term, following: Term | None) -> bool:
    if noun.kind != "noun" or noun.value.plural or number.kind != "number":
        return False
    return bool(number.value.is_integer()) and (following is None or following.kind != "word")


def _are_one(first: Term, join: Term, second: Noun) -> bool:
    if first.kind != "noun" or second.diagnosis or first.value.diagnosis:
        return False
    alike = "cyst" not in (first.value.types[0].value, second.types[0].value)
    return bool(join.value == "or" or (join.value == "and" and first.value.plural and second.plural and alike))


def _settle_count(before: list[Term]) -> None:
    for term in reversed(before[-_REACH:]):
        if term.kind == "number" and term.value.is_integer() and term.value <= _MOST_COUNTED:
            term.kind, term.value = "count", str(int(term.value))
        if term.kind in ("count", "bracket", "image", "series") or term.kind not in MODIFIERS:
            return


def _settle_pronouns(terms: list[Term]) -> None:
    """Words like "the largest" and "another" stand for a noun when none follows."""
    for position, term in enumerate(terms):
        if not (term.kind == "rank" or term.means("count", "1") or term.means("determiner", "pointing")):
            continue
        following = terms[position + 1 : position + 1 + _REACH]
        if term.value == "largest" and any(t.value == "indefinite" for t in following[:2]):  # "the largest is a nodule"
            following = [t for t in following if t.kind not in ("determiner", "verb")]
        end = next((t for t in following if t.kind not in MODIFIERS and not t.means("join", "comma")), None)
        if end and end.kind in ("noun", "finding", "component"):
            continue
        if following and following[0].kind in _OTHER_NOUNS and term.value != "largest":
            continue
        if term.value == "additional" and not any(t.kind == "size" or t.value == "in" for t in following):
            continue  # "the remaining lung is clear"
        term.value = {"1": "one", "pointing": "same", "additional": "another"}.get(term.value, term.value)
        term.kind = "pronoun"
