"""Reads sizes, places and descriptors from the terms that belong to one lesion."""

from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import Any, get_args

from radrelay.core.lesions import Margin, Span, Stated
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.places import Place, side_of
from radrelay.lesions.grammar.terms import Term, has

Values = dict[str, Stated[Any]]
"""Keyed by the fields of `Lesion`."""

SIZE_FIELDS = ("size_mm", "dimensions_mm")
PLACE_FIELDS = ("lobe", "laterality")
DENIALS = {"calcified": "noncalcified", "cavitary": "noncavitary"}
_FIELD_OF = {"suv_value": "suv", "series": "series", "image": "image", "lung_rads": "lung_rads"}
_BETWEEN_CUE_AND_SIZE = {"word", "measure", "verb", "colon", "date", "procedure", "determiner", "attribute", "bracket"}


def read_values(terms: list[Term], *, plural: bool) -> Values:
    values = _sizes(terms) | place_values(own_places(terms), plural=plural) | _descriptors(terms, plural)
    earlier = False
    for term in terms:
        if term.kind == "time":
            earlier = term.value == "prior"
        elif term.kind == "suv" or term.means("bracket", "close"):
            earlier = earlier and "suv" in values
        elif term.kind in _FIELD_OF and not (earlier and term.kind != "suv_value"):
            values.setdefault(_FIELD_OF[term.kind], term.stating(term.value))
    return values


def size_roles(terms: list[Term]) -> list[tuple[int, str]]:
    """The position of each size, with `now`, `prior`, `mean` or `plain`."""
    roles: list[tuple[int, str]] = []
    changing = False
    for position, term in enumerate(terms):
        changing = changing or term.means("change", "larger", "smaller")
        if term.kind == "size":
            role = _cue_before(terms, position, changing, bool(roles)) or _cue_after(terms, position, bool(roles))
            roles.append((position, role))
    if roles and all(role == "prior" for _, role in roles) and _is_only_compared(terms, roles[0][0]):
        roles[0] = (roles[0][0], "plain")
    return _in_order_of_dates(terms, roles) if len(roles) > 1 else roles


def _is_only_compared(terms: list[Term], position: int) -> bool:
    """In "unchanged from prior, measuring 5 mm", the earlier study is named but the size is today's."""
    before = terms[max(0, position - 6) : position]
    since = any(term.means("preposition", "from", "other") for term in before[:-2]) and before[-1].kind == "measure"
    return since or any(term.value == "stable" for term in terms) or any(t.value == "main_verb" for t in before[-2:])


def _in_order_of_dates(terms: list[Term], roles: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A history may run forwards: "4 mm in 2019, 6 mm in 2021 and 9 mm today". The latest comes first."""
    years = []
    for position, _ in roles:
        dated = [term.kind for term in terms[position + 1 : position + 3]] == ["preposition", "date"]
        years.append(terms[position + 2].value if dated and terms[position + 1].value == "in" else None)
    rising = all(earlier and earlier < (later or inf) for earlier, later in pairwise(years))
    if not rising or (years[-1] is None and roles[-1][1] == "prior"):
        return roles
    return [(roles[-1][0], "now"), *((position, "prior") for position, _ in reversed(roles[:-1]))]


def _cue_before(terms: list[Term], position: int, changing: bool, second: bool) -> str | None:
    for distance, term in enumerate(reversed(terms[max(0, position - 7) : position])):
        if term.kind == "time":
            return str(term.value)
        if term.means("measure", "mean"):
            return "mean"
        if term.means("preposition", "from") and (changing or second) and distance < 2:
            return "prior"
        if term.means("preposition", "to") and changing and distance < 2:
            return "now"
        if second and (term.means("verb", "was") or term.means("reading", "possible")):
            return "prior"
        if term.kind not in _BETWEEN_CUE_AND_SIZE and not term.means("preposition", "in", "of"):
            break
        if term.value in ("close", "indefinite", "shows"):
            break
    return None


def _cue_after(terms: list[Term], position: int, second: bool) -> str:
    following = terms[position + 1 : position + 8]
    for distance, term in enumerate(following):
        if term.kind == "time":
            leads_next_size = has(following[distance + 1 : distance + 5], "size")
            if distance == 0 and leads_next_size and following[1].kind != "join":
                break
            return str(term.value) if second or term.value == "now" or distance + 1 < len(following) else "plain"
        if term.kind == "date" and second:
            return "prior"
        if term.kind not in ("word", "determiner", "number", "count") and not term.means("preposition", "in"):
            break
    return "plain"


def _sizes(terms: list[Term]) -> Values:
    current = prior = mean = None
    dated = False
    for position, role in size_roles(terms):
        term, cue = terms[position], [before.value for before in terms[max(0, position - 2) : position]]
        if term.value.bound == "lower":
            continue
        if role == "prior" or (role == "plain" and dated and terms[position - 1].kind == "join"):
            prior = prior or term
        elif role == "mean":
            mean = mean or term
        elif current is None:
            current, dated = term, role == "now"
        elif role == "now" or (cue[-1:] == ["main_verb"] and has(terms[:3], "known")):
            current, prior = term, current
        elif terms[position - 1].value == "to" or any(t.value == "axis" for t in terms[position - 1 : position + 3]):
            current = max(current, term, key=lambda size: size.value.largest_mm)
        elif len(term.value.dimensions_mm) > len(current.value.dimensions_mm) or cue == ["and", "main_verb"]:
            current = term
    values: Values = {}
    if current := current or mean:
        values["size_mm"] = current.stating(current.value.largest_mm)
        if len(current.value.dimensions_mm) > 1:
            values["dimensions_mm"] = current.stating(current.value.dimensions_mm)
    if prior:
        values["prior_size_mm"] = prior.stating(prior.value.largest_mm)
    return values


def own_places(terms: list[Term]) -> list[tuple[Term, str]]:
    """Each place with its part: the lesion is `in` it or `near` it, spreads `into` it, or has an `example` there."""
    places: list[tuple[Term, str]] = []
    part = "in"
    for position, term in enumerate(terms):
        if term.kind in ("example", "mainly"):
            part = term.kind
        elif term.kind == "relation" and part not in ("example", "mainly"):
            part = term.value
        elif term.means("negation", "not") or (term.kind == "with" and places and part == "in"):
            part = "against"
        elif term.means("preposition", "in") and part in ("into", "against", "around", "beside"):
            part = "in" if terms[position - 1].kind not in ("relation", "negation") else part
        elif part == "beside" and term.kind in ("site", "word"):
            part = "near"
        elif term.kind == "place":
            place = term.value
            if place.anchor and place.sides and not place.lobes and _follows_and(terms, position):
                term = replace(term, value=replace(place, lobes=[None]))  # "the lingula and the left base"
            owned = any(t.kind == "site" and t.value != "airway" for t in terms[position + 1 : position + 2])
            foreign = owned and place.anchor is None and part not in ("near", "beside")
            if not foreign and (part != "mainly" or (place.plural and not place.sides)):
                places.append((term, part))
        elif part in ("mainly", "against") and term.kind in DESCRIPTORS:
            part = "in"
    return places


def _follows_and(terms: list[Term], position: int) -> bool:
    before = [t.value for t in terms[max(0, position - 3) : position] if t.kind not in ("determiner", "preposition")]
    return before[-1:] == ["and"]


def place_values(places: list[tuple[Term, str]], *, plural: bool) -> Values:
    holding = [term for term, part in places if part in ("in", "near", "around")]
    lobed = [term for term in holding if term.value.lobes]
    if not plural and any(part == "in" and term.value.lobes for term, part in places):
        lobed = [term for term, part in places if part == "in" and term.value.lobes]
    spread = [term for term, part in places if part == "into" and lobed]
    lobes = {lobe for term in lobed + spread for lobe in term.value.lobes}
    if lobes == {"LUL", "lingula"} and not plural:
        lobes = {"lingula"}
    sided = [term for term in holding if term.value.sides]
    if not plural:
        one_side, lobed_sides = [t for t in sided if len(t.value.sides) == 1][:1], [t for t in lobed if t.value.sides]
        sided = [term for term in lobed_sides if len(term.value.sides) == 1] or one_side or lobed_sides
    spanned = holding + [term for term, part in places if part == "mainly"]
    both = [term for term in spanned if plural and term.value.plural and not term.value.sides]
    if not sided and not both:
        sided = [term for term, part in places if term.value.sides and (plural or len(term.value.sides) == 1)]
    sides = {side for term in sided for side in term.value.sides}
    values: Values = {}
    if sided:
        side = next(iter(sides)) if len(sides) == 1 else "bilateral"
        values["laterality"] = Stated(side, Span(sided[0].start, sided[0 if len(sides) == 1 else -1].end))
    elif both:
        values["laterality"] = both[0].stating("bilateral")
    lobe = next(iter(lobes)) if len(lobes) == 1 else None
    if lobe and sides == {side_of(lobe)}:
        values["lobe"] = next(term for term in lobed + spread if lobe in term.value.lobes).stating(lobe)
    return values


def places_in_order(terms: list[Term]) -> list[Values]:
    """One entry for each lobe or side named, to pair with as many sizes."""
    places: list[Values] = []
    for term, _ in own_places(terms):
        for lobe in term.value.lobes or ([None] if len(term.value.sides) == 1 else []):
            place = Place([lobe], sides={side_of(lobe)}) if lobe else Place(sides=term.value.sides)
            places.append(place_values([(Term("place", place, term.start, term.end), "in")], plural=False))
    return places


def _descriptors(terms: list[Term], plural: bool) -> Values:
    found: dict[str, Values] = {}
    denial: Term | None = None
    surrounding = False
    for position, term in enumerate(terms):
        if term.means("negation", "ahead", "not"):
            denial = term
        elif term.kind == "determiner" and position and terms[position - 1] is not denial:
            denial = None
        elif term.kind in ("with", "size", "place", "noun") or term.value in ("clause", "close", "shows", "and"):
            denial, surrounding = None, False
        elif term.kind in ("relation", "join", "verb"):
            surrounding = term.kind == "relation"
        elif term.kind in DESCRIPTORS or term.kind == "change":
            following = terms[position + 1 : position + 3]
            if (surrounding and term.kind != "change") or _is_of_something_else(terms, position):
                continue
            stated = term.stating(term.value)
            answer = next((t for t in following if t.kind not in ("colon", "verb")), None)
            if answer and answer.kind == "negation" and (answer.value == "behind" or following[0].kind == "colon"):
                stated = Stated(DENIALS.get(term.value), Span(term.start, answer.end))
            elif denial:
                stated = Stated(DENIALS.get(term.value), Span(denial.start, term.end))
            if stated.value:
                found.setdefault(term.kind, {}).setdefault(stated.value, stated)
    return {kind: chosen for kind, options in found.items() if (chosen := _choose(kind, options, plural))}


def _is_of_something_else(terms: list[Term], position: int) -> bool:
    """As in "previously cavitary", "increased uptake", "with resolved cavitation" and "with nearby ground glass"."""
    term, before, after = terms[position], terms[max(0, position - 2) : position], terms[position + 1 : position + 3]
    if term.kind != "change":
        halo = term.value == "ground-glass" and [t.kind for t in before] == ["with", "word"]
        in_tail = has(before[:1], "join", "with", "verb")
        return halo or (in_tail and before[-1].value in ("prior", "resolved"))
    in_aside = has(before, "with") and bool(after) and term.value == "resolved"
    in_aside = in_aside and has(terms[max(0, position - 12) : position], "noun")
    return in_aside or has(after, "uptake")


def _choose(kind: str, options: Values, plural: bool) -> Stated[Any] | None:
    stated = list(options.values())
    if len(stated) == 1:
        return stated[0]
    if kind == "margin":
        return min(stated, key=margin_rank)
    if kind == "change":
        return min(stated, key=lambda change: (change.value == "resolved") == plural)  # some of a group remain
    if kind == "solidity" and not plural:
        return options.get("part-solid") or Stated("part-solid", Span(stated[0].span.start, stated[-1].span.end))
    return None


def margin_rank(margin: Stated[Any]) -> int:
    """Of several margins, the most suspicious is the one reported."""
    return get_args(Margin).index(margin.value)
