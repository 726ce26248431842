"""Divides a sentence among the things it names, so that each keeps its own size, place and descriptors."""

from dataclasses import dataclass
from itertools import pairwise

from radrelay.core.lines import LINE_END
from radrelay.lesions.grammar.compounds import DESCRIPTORS, MODIFIERS
from radrelay.lesions.grammar.terms import Term, has

_HEADS = {"noun", "finding", "pronoun", "component"}
_ADJECTIVES = DESCRIPTORS | {"shape", "count", "change"}
_VALUES = DESCRIPTORS | {"size", "place", "site", "image", "suv_value", "change"}
_LINKS = {"with", "preposition", "relation", "reading", "example", "verb", "colon"}


@dataclass(slots=True)
class Phrase:
    """In "CT shows | a 5 mm | nodule | in the lingula": the lead, the modifiers, the head and the tail."""

    lead: list[Term]
    modifiers: list[Term]
    head: Term
    tail: list[Term]

    @property
    def opening(self) -> list[Term]:
        return self.lead + self.modifiers

    @property
    def terms(self) -> list[Term]:
        return self.lead + self.modifiers + self.tail

    @property
    def link(self) -> str:
        """How the phrase hangs on the one before: a kind of term, or `join` where it stands beside it."""
        if has(self.lead[-4:], "reading"):
            return "reading"
        if self.lead and self.lead[0].kind == "join" and self.lead[0].value != "comma":
            return "join"
        link = next((term for term in self.lead if term.kind in _LINKS), None)
        hedged = any(term.kind == "doubt" or term.value == "open" for term in self.modifiers)
        if link is None and hedged and (self.head.value == "diagnosis" or not self.has("size", "place")):
            return "reading"  # "nodule, likely granuloma"
        if link is None and self.lead and self._is_bare_granuloma():
            return "reading"  # "nodule, a granuloma"
        return "join" if link is None or (link.value == "shows" and self.lead[0] is not link) else link.kind

    def _is_bare_granuloma(self) -> bool:
        if self.head.kind != "noun" or self.head.value.plural or self.has("size", "place", "image", "rank"):
            return False
        return bool(self.head.value.types[0].value == "granuloma")

    def has(self, *kinds: str) -> bool:
        return has(self.terms, *kinds)


def read_phrases(terms: list[Term], text: str) -> list[Phrase]:
    phrases: list[Phrase] = []
    start = 0
    for position, head in enumerate(terms):
        if head.kind not in _HEADS:
            continue
        gap = terms[start:position]
        opening = _start_of_modifiers(gap)
        cut = 0
        if phrases:
            cut, opening = _cut(gap, opening, text)
            phrases[-1].tail = gap[:cut]
        phrases.append(Phrase(gap[cut:opening], gap[opening:], head, []))
        start = position + 1
    if phrases:
        phrases[-1].tail = terms[start:]
        _part_run_ons(phrases)
        _return_to_subject(phrases)
        _whole_before_part(phrases)
    return phrases


def _part_run_ons(phrases: list[Phrase]) -> None:
    """In "6 mm nodule RUL 4 mm nodule LLL", the first lesion lacks the place that the second has twice."""
    for position, (first, second) in enumerate(pairwise(phrases)):
        if first.head.kind == second.head.kind == "noun" and second.modifiers and not (first.tail or second.lead):
            kind, third = second.modifiers[0].kind, phrases[position + 2 : position + 3]
            later = second.modifiers[1:] + (second.tail or [term for phrase in third for term in phrase.opening[:1]])
            if kind in ("size", "place") and not first.has(kind) and has(later, kind):
                first.tail.append(second.modifiers.pop(0))


def _whole_before_part(phrases: list[Phrase]) -> None:
    """In "the solid component of the nodule measures 6 mm", the size is the component's."""
    for position, (part, whole) in enumerate(pairwise(phrases)):
        if part.head.kind == "component" and whole.head.kind == "noun" and whole.link == "preposition":
            if not part.has("size"):
                cut = next((n for n, t in enumerate(whole.tail) if t.kind in ("size", "time")), len(whole.tail))
                whole.tail, part.tail = whole.tail[:cut], part.tail + whole.tail[cut:]
            whole.lead, part.lead = part.lead, []
            phrases[position : position + 2] = whole, part
            return


def _return_to_subject(phrases: list[Phrase]) -> None:
    """In "a nodule with adjacent scarring measures 9 mm", the verb is the nodule's."""
    subject = phrases[0]
    if subject.head.kind != "noun" or subject.has("size", "measure"):
        return
    for phrase in phrases[1:]:
        has_own_clause = has(phrase.modifiers, "determiner") or phrase.has("place")
        if phrase.link == "join" and (has_own_clause or not any(term.value == "and" for term in phrase.lead[:1])):
            return
        for position, term in enumerate(phrase.tail):
            if term.kind == "verb":
                return
            after_and = position and phrase.tail[position - 1].value == "and"
            if term.means("measure", "main_verb"):
                if after_and or not subject.has("verb"):
                    subject.tail, phrase.tail = subject.tail + phrase.tail[position:], phrase.tail[:position]
                return


def _start_of_modifiers(gap: list[Term]) -> int:
    for position in range(len(gap) - 1, 0, -1):  # whatever stands between "a 5 mm" and its noun describes it
        term = gap[position]
        if term.kind == "size" and gap[position - 1].value == "indefinite":
            return position - 1
        if term.kind in _LINKS | {"join", "determiner", "bracket"} and not term.means("verb", "other"):
            break
    bracketed = False  # "9 mm (previously 5 mm) nodule"
    for start in range(len(gap), 0, -1):
        term, earlier = gap[start - 1], gap[max(0, start - 8) : start - 1]
        if not (bracketed or term.kind in MODIFIERS or term.means("join", "and", "or", "comma")):
            return start - 1 if term.kind == "determiner" else start
        if term.kind == "bracket":
            bracketed = term.value == "close" and any(t.value == "open" for t in earlier)
        if term.kind == "join" and 2 < start < len(gap) and _closes_item(earlier[-3:], term, gap[start]):
            return start
    return 0


def _closes_item(before: list[Term], join: Term, following: Term) -> bool:
    """In "a process in the lingula and large masses", the place belongs to a noun that we do not know."""
    placed = before[-1].kind == "place" and any(t.value in ("in", "of") or t.kind == "removal" for t in before)
    opens = following.kind in _ADJECTIVES or (following.kind == "size" and (join.value == "comma" or not placed))
    return (placed and (opens or following.kind == "word")) or (before[-1].kind == "site" and opens)


def _cut(gap: list[Term], opening: int, text: str) -> tuple[int, int]:
    """Where the terms between two heads change hands, and where the second head's modifiers start."""
    before = gap[opening - 1] if opening else None
    determined = opening < len(gap) and gap[opening].kind == "determiner"
    # After "in the" or "measuring", the first words still belong to the first head.
    fresh = before and (before.value == "shows" or (determined and before.kind not in ("preposition", "relation")))
    if not (fresh or (before and before.kind == "example" and has(gap[opening : opening + 1], "size"))):
        join = _last_join(gap, opening)
        if join is not None and not (before is None and determined):
            return join, join + 1
        # Where a full stop is missing, a line end or an image number closes the statement.
        later = range(opening + 1, len(gap))
        wrapped = [n for n in later if n > 1 and gap[n - 2].kind == "image" and gap[n - 1].value == "close"]
        wrapped = wrapped or [n for n in later if LINE_END.search(text, gap[n - 1].end, gap[n].start)]
        in_tail = before is None or before.means("preposition", "in") or before.kind == "measure"
        if in_tail and wrapped and any(term.kind in ("size", "place") for term in gap[opening : wrapped[-1]]):
            return wrapped[-1], wrapped[-1]
    if before is None:
        # With no mark between the heads, an unknown word after a size or place is taken for a verb.
        verbs = [n for n in range(1, len(gap)) if gap[n].kind == "word" and gap[n - 1].kind in ("size", "place")]
        cut = verbs[0] if verbs and not determined else 0
        return cut, cut
    # A new clause takes its subject or its fronted place: "and in the lingula there is a ...".
    if before.value == "shows" or before.kind in ("place", "colon"):
        for values in (("and", "clause"), ("comma",)):
            joins = [n for n in range(opening) if gap[n].means("join", *values)]
            if joins:
                return joins[-1], opening
    cut = opening
    if cut > 1 and gap[cut - 2].kind == "change" and before.means("preposition", "of", "in"):  # "resolution of"
        cut -= 2
    opens = cut
    while cut and gap[cut - 1].kind not in _VALUES and gap[cut - 1].kind not in ("bracket", "number"):
        cut -= 1
        if gap[cut].kind == "join" and not (cut and gap[cut - 1].kind == "example"):
            return cut, opening
    links = _LINKS | {"negation", "supposition", "correction"}
    link = next((n for n in range(cut, opening) if gap[n].kind in links), opening)
    while link < opening - 1 and gap[link].kind == "verb":
        link += 1
    return min(link, opens), opening


def _last_join(gap: list[Term], start: int) -> int | None:
    """The comma or "and" that parts two phrases, passing over those that only link two modifiers."""
    joins, depth = [], 0
    for position in range(len(gap) - 1, start - 1, -1):
        term = gap[position]
        if term.kind == "bracket":
            depth += 1 if term.value == "close" else -1
        elif term.kind == "join" and depth <= 0 and (term.value != "or" or position == 0):
            joins.append(position)
    for position in joins:
        if position in (0, len(gap) - 1):
            return position
        left, right = gap[position - 1].kind, gap[position + 1].kind
        if not (left == right != "word" or (left in _ADJECTIVES and right in _ADJECTIVES | {"word"})):
            return position
    return joins[-1] if joins else None
