"""Says whether a phrase states a lesion, denies it or only supposes it."""

from radrelay.lesions.grammar.phrases import Phrase
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.grammar.terms import Term, has


def read_assertions(phrases: list[Phrase]) -> list[str]:
    """`stated`, `denied` or `supposed` for each phrase. A cue reaches along a list: "no mass, nodule or effusion"."""
    assertions = []
    scope = "stated"
    for position, phrase in enumerate(phrases):
        if _stands_alone(phrase):
            scope = "stated"
        for term in phrase.opening:
            if (
                term.means("negation", "ahead")
                or (term.means("negation", "not") and term is phrase.opening[-1])
                or (term.means("negation", "not") and phrase.link == "reading")
            ):
                scope = "denied"
            elif term.means("supposition", "ahead"):
                scope = "supposed"
            elif term.means("join", "clause") or term.means("verb", "shows", "was") or term.kind == "colon":
                scope = "stated"
        if scope != "stated" and _escapes(phrase, phrases[position : position + 3]):
            scope = "stated"
        assertions.append(_from_tail(phrase) or scope)
    # "Nodules or effusion are not seen" denies both.
    for position in range(len(phrases) - 2, -1, -1):
        following = phrases[position + 1]
        if not phrases[position].terms and following.link == "join" and _from_tail(following):
            assertions[position] = assertions[position + 1]
    return assertions


def _stands_alone(phrase: Phrase) -> bool:
    if has(phrase.lead[:2], "with"):
        return True
    if phrase.link != "join" or any(term.means("join", "or") for term in phrase.lead):
        return False
    return any(
        term.kind in ("determiner", "count", "size", "verb") or term.means("change", "stable")
        for term in phrase.opening
    ) or (any(term.means("join", "and") for term in phrase.lead) and phrase.has("place", "size"))


def _escapes(phrase: Phrase, listed: list[Phrase]) -> bool:
    """The cue is about something else: "no uptake in the nodule", "no fever, and a 5 mm nodule"."""
    if any(term.kind == "known" or term.means("determiner", "definite", "pointing") for term in phrase.modifiers):
        return True
    cue = max((n for n, t in enumerate(phrase.opening) if t.kind in ("negation", "supposition")), default=-1)
    rest = phrase.opening[cue + 1 :]
    sided = any(term.kind == "place" and len(term.value.sides) == 1 for term in phrase.terms)
    links = [t.value for p in listed for t in p.opening if t.value in ("or", "ahead")]
    if sided and ((cue < 0 and links[:1] != ["or"]) or any(term.value == "in" for term in phrase.lead[-1:])):
        return True  # "no effusion, right upper lobe mass again seen", "no calcium in left lung nodule"
    parted = any(term.means("join", "and", "comma") or term.kind == "with" for term in rest)
    particular = any(term.value == "indefinite" or term.kind == "count" or is_exact(term) for term in rest)
    particular = particular or (cue >= 0 and any(term.kind == "place" and term.value.lobes for term in rest))
    return (parted and particular) or (any(map(is_exact, phrase.modifiers)) and phrase.has("place"))


def _from_tail(phrase: Phrase) -> str | None:
    # In "CT shows a 5 mm nodule not seen on the radiograph", the lesion is there.
    referred_to = phrase.has("known", "time") or any(term.value == "definite" for term in phrase.modifiers)
    if not referred_to and (any(map(is_exact, phrase.terms)) or any(term.value == "shows" for term in phrase.lead)):
        return None
    after_colon = False
    for term in phrase.tail:
        if term.means("supposition", "behind"):
            return None if phrase.has("size") else "supposed"
        if term.means("negation", "behind") or (after_colon and term.value in ("ahead", 0.0)):
            return "denied"
        if term.kind in ("with", "join", "calcification", "cavitation", "margin", "uptake") and term.value != "comma":
            return None
        after_colon = term.kind == "colon"
    return None


def is_exact(term: Term) -> bool:
    return term.kind == "size" and term.value.bound is None


def is_general(phrase: Phrase, sentence: Sentence, *, after_guideline: bool) -> bool:
    """Guideline text speaks of kinds of nodule: thresholds and advice, but no place."""
    if any(term.kind == "image" or (term.kind == "place" and term.value.sides) for term in phrase.terms):
        return False
    sizes = [term for term in phrase.terms if term.kind == "size"]
    quoting = after_guideline or not sentence.kinds.isdisjoint(("guideline", "lung_rads"))
    if sizes and all(map(is_exact, sizes)):
        return "guideline" in sentence.kinds and phrase.head.kind == "noun" and phrase.head.value.plural
    return quoting or ("advice" in sentence.kinds and (bool(sizes) or has(phrase.lead, "advice")))
