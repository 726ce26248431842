"""Builds places in the lung from sides, levels and the words that anchor them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from radrelay.lesions.grammar.terms import Term, has

_PARTS = {"side", "level", "lobe_word", "lobe", "lung", "zone", "bearing"}
_LOBES = {
    ("right", "upper"): "RUL",
    ("right", "middle"): "RML",
    ("right", "lower"): "RLL",
    ("left", "upper"): "LUL",
    ("left", "lower"): "LLL",
    (None, "middle"): "RML",
}
_LONGEST_NAME = 16


@dataclass(slots=True)
class Place:
    lobes: list[str | None] = field(default_factory=list)
    """In the order written; None is a lobe that is not fully named."""
    level: str | None = None
    """Of a lobe whose side is not given: "the lower lobe mass"."""
    sides: set[str] = field(default_factory=set)
    anchor: str | None = None
    """`lung`, `zone` (lung, if the text is about the chest), or None for a bare side."""
    plural: bool = False
    """As in "lung bases": both sides, unless a side is given."""
    relative: str | None = None
    """`same` or `opposite` side, or `lobe` for the same lobe, as the place named before."""
    only_lung: bool = False
    """No other organ has a place of this name."""


def lobe_at(side: str, level: str) -> str | None:
    return _LOBES.get((side, level))


def side_of(lobe: str) -> str:
    return "right" if lobe.startswith("R") else "left"


def join_places(terms: list[Term]) -> list[Term]:
    joined: list[Term] = []
    position = 0
    while position < len(terms):
        term = terms[position]
        if term.kind not in _PARTS:
            joined.append(term)
            position += 1
            continue
        end = _end_of_name(terms, position)
        place = _place(terms[position:end])
        owner = _owner(terms[end : end + 3], place)
        if owner and owner.value != "chest":
            # "Right adrenal", "left lower lobe bronchus": only the side is left, and it is the owner's.
            place = Place(sides=place.sides)
        elif owner and place.sides:
            place.anchor = place.anchor or "zone"
        named = place.anchor or place.sides or place.relative
        joined.append(Term("place" if named else "word", place if named else "plain", term.start, terms[end - 1].end))
        position = end
    return joined


def settle_relative_places(sentences: Iterable[list[Term]]) -> None:
    """Gives "the same lobe" and "contralateral" a meaning, where the last lesion's sentence names just one place."""
    named: list[Place] = []
    for terms in sentences:
        own: list[Place] = []
        for term in terms:
            if term.kind != "place":
                continue
            if term.value.relative and not term.value.sides:
                _settle_relative(term.value, (own or named)[-_LONGEST_NAME:])
            elif term.value.anchor and term.value.sides and not term.value.relative:
                own.append(term.value)
        if own and has(terms, "noun"):
            named = own


def _settle_relative(place: Place, named: list[Place]) -> None:
    sides = {side for other in named for side in other.sides}
    lobes = {lobe for other in named for lobe in other.lobes}
    if len(sides) != 1:
        return
    place.sides = {"right", "left"} - sides if place.relative == "opposite" else sides
    if place.relative == "lobe" and len(lobes) == 1:
        place.lobes = list(lobes)


def _owner(following: list[Term], place: Place) -> Term | None:
    if following and following[0].kind == "site":
        site = following[0]
        return site if place.anchor != "lung" or (site.value == "airway" and place.lobes) else None
    if following and following[0].means("preposition", "of"):
        return next((term for term in following[1:] if term.means("site", "organ")), None)
    return None


def _end_of_name(terms: list[Term], start: int) -> int:
    anchored = sided = False
    end = position = start
    while position < min(len(terms), start + _LONGEST_NAME):
        term = terms[position]
        if term.kind in _PARTS:
            if anchored and sided and term.kind in ("side", "lobe") and term.value not in ("bilateral", "both"):
                break
            anchored = term.kind in ("lobe_word", "lobe", "lung", "zone") or (anchored and term.kind == "bearing")
            sided = sided or term.kind in ("side", "lobe")
            end = position + 1
        elif term.kind == "join" or term.means("preposition", "to"):
            if anchored or term.value == "clause" or terms[end - 1].kind == "bearing":
                break
        elif term.means("preposition", "of") or term.kind == "colon":
            if sided or (term.kind == "colon" and terms[end - 1].kind != "lobe_word"):
                break
        elif not (term.kind == "determiner" and (position > end or terms[end - 1].value == "both")):
            break
        position += 1
    return end


def _place(parts: list[Term]) -> Place:
    place = Place()
    side: str | None = None
    levels: list[tuple[str | None, str]] = []
    named: list[tuple[str | None, str]] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if part.means("side", "same", "opposite"):
            place.relative = part.value
        elif part.means("level", "same"):
            place.relative, place.anchor = "lobe", "lung"
        elif part.kind == "side":
            side = part.value
            if side != "both" or part is not parts[-1]:
                place.sides |= {part.value} if side in ("right", "left") else {"right", "left"}
        elif part.kind == "level":
            # The "inferior" of "inferior right upper lobe" is only a bearing.
            if before and levels and (before.kind in ("level", "bearing") or (side and not levels[-1][0])):
                levels.pop()
            levels.append((side, part.value))
        elif part.kind == "lobe":
            place.lobes.append(part.value)
            place.sides.add(side_of(part.value))
            place.anchor = "lung"
        elif part.kind == "lobe_word":
            named, levels = named + levels, []
        elif part.kind in ("lung", "zone"):
            if levels or part.value != "with_level":
                place.anchor = "lung" if part.kind == "lung" else place.anchor or "zone"
            levels = []
        place.plural = place.plural or part.value == "many"
    if parts[0].kind == "lobe_word" and not named:  # "Lobe: right upper"
        named = levels
    for own_side, level in named:
        lobe = _LOBES.get((own_side or side, level))
        place.lobes.append(lobe)
        place.level = None if lobe or len(named) > 1 else level
        place.sides |= {side_of(lobe)} if lobe else set()
        place.anchor = "lung"
    if named and len(place.sides) == 2 and len(place.lobes) == 1:
        place.lobes.append(None)
    level_first = [part.kind for part in parts[-3:]] == ["level", "side", "lobe_word"]
    place.only_lung = place.anchor == "lung" and (not level_first or has(parts, "lung"))
    return place
