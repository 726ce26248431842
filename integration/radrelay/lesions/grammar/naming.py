"""Makes mentions from phrases."""

from itertools import takewhile

from radrelay.core.lesions import Count, Span, Stated
from radrelay.lesions.grammar.addenda import corrected_values
from radrelay.lesions.grammar.attributes import Values, own_places, read_values
from radrelay.lesions.grammar.compounds import DESCRIPTORS, Noun
from radrelay.lesions.grammar.lists import item_values, split_items
from radrelay.lesions.grammar.mentions import Mention
from radrelay.lesions.grammar.phrases import Phrase
from radrelay.lesions.grammar.sentences import Document, Sentence
from radrelay.lesions.grammar.terms import Term, has

_LOCAL = DESCRIPTORS | {"change", "negation", "relation", "mainly"}
_FINITE = ("is", "are", "was", "shows")
_QUOTED = DESCRIPTORS | {"size", "place", "noun", "count", "shape", "change", "suv_value", "pronoun", "rank"}


def mentions_of(phrase: Phrase, sentence: Sentence, document: Document) -> list[Mention]:
    """The mention that a noun makes, and after it any that share the noun."""
    noun: Noun = phrase.head.value
    terms = own_terms(phrase)
    mention = Mention(sentence, _quote(terms, phrase), list(noun.types), _count(phrase), {}, label=noun.label)
    mention.reference = _reference(phrase)
    mention.level = lone_level(terms)
    mention.assertion = "supposed" if _is_only_named(phrase, sentence, document) else "stated"
    shown = not document.is_report or any(term.means("verb", "shows") for term in phrase.lead)
    mention.new_study = shown and has(phrase.lead, "procedure")
    mention.opens_list = has(phrase.tail[-2:], "example", "colon") or _precedes_colon(phrase, document)
    head = next(position for position, term in enumerate(terms) if term is phrase.head)
    listing = next((n for n in range(head, len(terms)) if terms[n].kind in ("example", "colon")), None)
    items: list[list[Term]] = []
    if sentence.addendum and any(term.kind == "correction" or term.value == "not" for term in terms):
        mention.values, mention.superseded = corrected_values(terms, plural=noun.plural)
    else:
        if noun.plural and listing is not None and _lists_members(terms[listing:]):
            terms, items = terms[:listing], split_items(terms[listing + 1 :])
        elif len(parts := split_items(terms)) > 1 and (noun.plural or _are_separate(parts)):
            items = [[t for t in parts[0] if t.kind != "count"], *parts[1:]]
            terms = [t for t in terms[: head + 1] if t.kind != "size"]
            if has(phrase.modifiers, "size"):  # of "5 mm and 3 mm solid nodules", both are solid
                shared = parts[-1] if parts[0][-1].kind == "size" else []
                terms = [t for t in shared if t.start < phrase.head.start and t.kind in DESCRIPTORS]
        mention.values = read_values(terms, plural=noun.plural)
    if doubt := _doubt(phrase):
        mention.values["certainty"] = doubt
    mention.focal = _is_focal(phrase, mention)
    members = [item_of(mention, *item, sentence, "member") for item in zip(items, item_values(items), strict=True)]
    mention.opens_list = mention.opens_list or (bool(members) and mention.reference == "member")
    if members and not noun.plural:
        for member in members[1:]:
            member.reference = "additional"
        members[0].reference = mention.reference
        return members
    return [mention, *members]


def lone_level(terms: list[Term]) -> Stated[str] | None:
    """Of the one lobe that is named, if that is without its side."""
    lobed = [(term, part) for term, part in own_places(terms) if term.value.lobes]
    if len(lobed) == 1 and lobed[0][1] == "in" and lobed[0][0].value.level and not lobed[0][0].value.plural:
        return lobed[0][0].stating(lobed[0][0].value.level)
    return None


def own_terms(phrase: Phrase) -> list[Term]:
    """The phrase up to where its tail turns to something else, as in "and the aorta measures 4 cm"."""
    tail = phrase.tail[: _end_of_clause(phrase)]
    tail = [term for position, term in enumerate(tail) if not (term.kind == "size" and _sizes_a_part(tail, position))]
    # Before the noun phrase, only the last clause counts, and a plural "lungs" there is the scene and not the place.
    clause = max((n for n, term in enumerate(phrase.lead) if term.means("join", "clause")), default=0)
    nearest = len(phrase.lead) - len(_last_clause(phrase.lead))
    lead = [t for n, t in enumerate(phrase.lead[clause:], clause) if n >= nearest or t.kind not in _LOCAL]
    return [*_without_scene(lead, phrase), *phrase.modifiers, phrase.head, *tail]


def _end_of_clause(phrase: Phrase) -> int:
    tail = phrase.tail
    has_verb = any(term.means("verb", "shows") for term in phrase.lead)
    for position, term in enumerate(tail):
        has_verb = has_verb or term.means("verb", *_FINITE)
        if term.kind == "advice":
            return position
        listed = term.value == "and" and [t.kind for t in tail[position - 1 : position + 2 : 2]] == ["site", "site"]
        if term.kind != "join" or listed:
            continue
        ahead = [t for t in tail[position + 1 : position + 5] if t.kind not in ("determiner", "word")]
        if has_verb and len(ahead) > 1 and ahead[0].kind == "place" and ahead[1].means("verb", *_FINITE):
            return position
        named = next((t for t in ahead if t.kind != "verb" and (t.kind != "place" or t.value.anchor)), None)
        if named and named.kind == "site" and named.value != "chest":
            return position
    return len(tail)


def _sizes_a_part(tail: list[Term], position: int) -> bool:
    """As in "with a 2 cm necrotic centre", but not "with a 2 cm diameter"."""
    before = [term.kind for term in tail[max(0, position - 2) : position] if term.kind != "determiner"]
    after = tail[position + 1 : position + 3]
    whole = not after or any(term.value in ("size", "axis", "mean") for term in after)
    return before[-1:] == ["with"] and not whole


def _last_clause(terms: list[Term]) -> list[Term]:
    start = max((n + 1 for n, term in enumerate(terms) if term.kind == "with" or term.value == "shows"), default=0)
    return terms[start:]


def _without_scene(lead: list[Term], phrase: Phrase) -> list[Term]:
    lead = [term for term in lead if term.kind != "example"]
    if lead and lead[-1].value == "and":  # what came before is of a noun that we do not know
        return [term for term in lead if term.kind not in ("place", "size")]
    placed = any(t.kind == "place" and t.value.lobes and t.value.sides for t in phrase.modifiers + phrase.tail)
    fronted = any(t.value == "in" for t in lead[:1]) and not phrase.has("site")  # "On the left, a nodule"
    return [t for t in lead if t.kind != "place" or (t.value.sides and not placed and (t.value.anchor or fronted))]


def _lists_members(terms: list[Term]) -> bool:
    sizes = [term for term in terms if term.kind == "size"]
    return len(sizes) > 1 or (bool(sizes) and sizes[0].value.bound is None)


def _are_separate(items: list[list[Term]]) -> bool:
    """With a singular noun, a second size is a second lesion only if each has a place, or after "and"."""
    placed = [any(term.kind == "place" and term.value.lobes for term in item) for item in items]
    return all(placed) or all(item[0].value == "and" and has(item, "place", "noun") for item in items[1:])


def item_of(group: Mention, terms: list[Term], values: Values, sentence: Sentence, reference: str) -> Mention:
    """A lesion that borrows its noun."""
    quoted = [term for term in terms if term.kind in _QUOTED] or terms
    quote = Span(quoted[0].start, quoted[-1].end)
    counted = next((term for term in terms if term.kind == "count"), None)
    count: Stated[Count] = _stated_count(counted) if counted else Stated(1, quote)
    item = Mention(sentence, quote, list(group.types), count, values, group.site, reference=reference)
    item.focal, item.level = group.focal, lone_level(terms)
    return item


def _quote(terms: list[Term], phrase: Phrase) -> Span:
    first = next((term for term in phrase.modifiers if term.kind not in ("determiner", "join", "bracket")), phrase.head)
    quoted = [term for term in terms if term.kind in _QUOTED]
    placed = next((term for term in quoted if term.kind in ("place", "size")), first)
    return Span(min(first.start, placed.start), quoted[-1].end)


def _stated_count(term: Term) -> Stated[Count]:
    return term.stating("multiple" if term.value == "multiple" else int(term.value))


def _count(phrase: Phrase) -> Stated[Count]:
    counts = [term for term in phrase.modifiers if term.kind == "count" and term.value not in ("0", "1")]
    if not phrase.head.value.plural and not (counts and phrase.head.value.types[0].value == "opacity"):
        return phrase.head.stating(1)
    counted = next((term for term in counts if term.value != "multiple"), counts[0] if counts else None)
    return _stated_count(counted) if counted else phrase.head.stating("multiple")


def _reference(phrase: Phrase) -> str:
    ranks = {term.value for term in phrase.lead[-2:] + phrase.modifiers if term.kind == "rank"}
    if ranks:
        return "largest" if "largest" in ranks else "additional"
    if has(phrase.lead, "example"):
        return "member"
    known = any(term.kind == "known" or term.means("determiner", "definite", "pointing") for term in phrase.modifiers)
    # "This may represent a nodule" speaks of what came before.
    hedged = has(phrase.lead, "reading") or (has(phrase.modifiers, "doubt") and not phrase.has("place"))
    known = known or (hedged and not phrase.has("size", "image"))
    return "definite" if known or (phrase.tail and phrase.tail[0].kind == "attribute") else "plain"


def _precedes_colon(phrase: Phrase, document: Document) -> bool:
    return document.text.startswith((":", "(s):"), phrase.head.end)


def _is_only_named(phrase: Phrase, sentence: Sentence, document: Document) -> bool:
    """Named in a title, in a report's indication, or as having been removed."""
    role = sentence.section.role
    is_title = _precedes_colon(phrase, document) and not phrase.has("size", "count", "change")
    if is_title and phrase.head.value.plural and not any(term.kind in _QUOTED for term in phrase.tail):
        return True
    if not document.is_report:
        return False
    if role in ("exam", "comparison", "recommendation"):
        return not phrase.has("size")
    ahead = takewhile(lambda term: term.value not in ("comma", "stable"), reversed(_last_clause(phrase.opening)))
    removed = has(list(ahead), "removal") or any(term.means("removal", "anywhere") for term in _predicate(phrase))
    return role == "indication" or (removed and not has(phrase.lead, "advice"))


def _predicate(phrase: Phrase) -> list[Term]:
    return list(takewhile(lambda term: term.kind not in ("with", "negation", "join", "relation"), phrase.tail))


def _doubt(phrase: Phrase) -> Stated[str] | None:
    for term in phrase.lead[-1:] + phrase.modifiers:
        if term.kind == "doubt":
            return term.stating(term.value)
        if term.kind == "reading":
            return term.stating("probable" if term.value == "favoured" else "possible")
    return next((term.stating("possible") for term in phrase.tail if term.means("supposition", "behind")), None)


def _is_focal(phrase: Phrase, mention: Mention) -> bool:
    noun: Noun = phrase.head.value
    if noun.diagnosis:
        return "lobe" in mention.values
    if any(stated.value != "opacity" for stated in noun.types):
        return True
    own = max((n for n, term in enumerate(phrase.modifiers) if term.means("join", "and")), default=0)
    shapes = [term.value for term in (*phrase.modifiers[own:], *_predicate(phrase)) if term.kind == "shape"]
    if "focal" in shapes[-1:] or mention.get("margin") == "spiculated":
        return "diffuse" not in shapes or not noun.plural or phrase.has("count")
    listed = bool(phrase.lead) and phrase.lead[-1].value == "and" and len(phrase.modifiers) < 2
    one_focus = not (mention.plural or shapes or listed) and mention.get("laterality") != "bilateral"
    return one_focus and mention.get("solidity") in ("ground-glass", "part-solid")
