"""Decides whether what a phrase names is in the lung."""

from radrelay.lesions.grammar.mentions import VAGUE_TYPES, Mention
from radrelay.lesions.grammar.phrases import Phrase
from radrelay.lesions.grammar.sentences import Document, Sentence
from radrelay.lesions.grammar.terms import Term, has

_TOPIC_REACH = 3
"""For how many sentences a narrative stays with the last part of the body that it named."""


class Topic:
    """The part of the body under discussion, which places a lesion that has no place of its own."""

    def __init__(self, document: Document) -> None:
        self.current: str | None = None
        self._document = document
        self._set_in = 0

    def note(self, sentence: Sentence) -> None:
        if "site" in sentence.kinds or "place" in sentence.kinds:
            self.current = topic_of([term for term in sentence.terms if not term.means("site", "neighbour", "airway")])
            self._set_in = sentence.number
        elif (
            self.current != "other" and not self._document.is_report and sentence.number - self._set_in >= _TOPIC_REACH
        ):
            self.current = None

    def site_of(
        self, mention: Mention, phrase: Phrase, own: str | None, carried: str | None, recent: list[Mention]
    ) -> str:
        """In order: the phrase, the heading, the sentence so far, the lesion referred to, and the topic."""
        if own in ("lung", "other"):
            return own
        if mention.sentence.section.site:
            return mention.sentence.section.site
        site = own or carried
        if site in ("lung", "other"):
            return site
        if mention.reference != "plain" and site != "chest" and (earlier := self._referent(mention, recent, site)):
            return earlier.site or "unknown"
        if site == "zone":
            return "other" if self.current == "other" and not mention.get("laterality") else "lung"
        topic = site or self.current
        if topic == "other" or "specimen" in mention.sentence.kinds:
            return "other"
        return "lung" if self._is_lung_by_default(mention, phrase, site, topic) else "unknown"

    def _referent(self, mention: Mention, recent: list[Mention], site: str | None) -> Mention | None:
        stated = [earlier for earlier in reversed(recent) if earlier.assertion == "stated" and earlier.focal]
        lesion_type = mention.types[0].value
        if lesion_type not in VAGUE_TYPES and (alike := [m for m in stated if m.types[0].value == lesion_type]):
            return alike[0]
        moved_on = (
            self.current == "other"
            and stated
            and self._set_in == mention.sentence.number - 1 > stated[0].sentence.number
        )
        return stated[0] if stated and not site and not moved_on else None

    def _is_lung_by_default(self, mention: Mention, phrase: Phrase, site: str | None, topic: str | None) -> bool:
        """Nodules are in the lung unless something suggests otherwise; masses and cysts need a reason to be."""
        document, lesion_type = self._document, mention.types[0].value
        if site == "chest" or mention.get("solidity") in ("ground-glass", "part-solid"):
            return True
        if not document.is_report and _is_found_otherwise(phrase):
            return False
        if lesion_type in ("nodule", "granuloma", "opacity") or "cavitation" in mention.values:
            by_imaging = document.is_report or "procedure" in mention.sentence.kinds
            return bool(topic) or not document.names_organ or (document.about_chest and by_imaging)
        return topic == "lung" or (topic == "chest" and lesion_type == "mass")


def _is_found_otherwise(phrase: Phrase) -> bool:
    """Shown by something that is not imaging ("colonoscopy revealed"), or in a place that we do not know."""
    kinds = [term.kind for term in phrase.lead]
    if kinds[-2:] == ["word", "verb"] and phrase.lead[-1].value == "shows" and "procedure" not in kinds:
        return True
    tail = [term for term in phrase.tail if term.kind != "verb"][:4]
    return [term.kind for term in tail[:3]] == ["preposition", "determiner", "word"] and not phrase.has("procedure")


def stated_site(phrase: Phrase, *, about_chest: bool) -> str | None:
    """What the phrase itself says: `lung`, `other`, or the weaker `zone` and `chest`. The closest words decide."""
    if any(term.means("site", "airway") for term in phrase.modifiers[-3:]):
        return "other"
    tail = before_landmarks(phrase.tail)
    named = next((term for term in tail if term.kind in ("place", "site", "join")), None)
    in_lobe = named and named.kind == "place" and named.value.lobes  # "pleural nodule in the lingula"
    modifiers = [term for term in phrase.modifiers if not (in_lobe and term.means("site", "neighbour"))]
    # In "pulmonary involvement, mediastinal mass", an unknown noun closes an item of the list.
    item = max(
        (n for n in range(1, len(modifiers)) if modifiers[n].kind == "join" and modifiers[n - 1].kind == "word"),
        default=0,
    )
    for terms in (modifiers[item:], modifiers, tail):
        if site := _site(terms, first=terms is tail):
            return site
    if any(term.kind == "place" and term.value.anchor == "lung" for term in phrase.tail):
        is_nodule = phrase.head.kind == "noun" and phrase.head.value.types[0].value == "nodule"
        return "lung" if is_nodule and not phrase.has("site") else "zone"  # "nodule along the minor fissure"
    if any(term.means("site", "organ") for term in phrase.tail[len(tail) : len(tail) + 4]):
        return "other"
    if about_chest and any(term.kind == "place" and term.value.anchor for term in phrase.modifiers + phrase.tail):
        return "zone"
    if has(phrase.lead[-1:], "join") and any(term.means("site", "organ") for term in phrase.tail):
        return "other"
    return lead_topic(phrase)


def lead_topic(phrase: Phrase) -> str | None:
    """In "tortuous aorta, calcified granuloma", the aorta is only the item before."""
    listed = has(phrase.lead[-1:], "join") and not has(phrase.lead[:1], "preposition")
    return topic_of([term for term in phrase.lead if not (listed and term.means("site", "neighbour"))])


def topic_of(terms: list[Term]) -> str | None:
    """What a run of words is about: `lung`, `chest` or `other`. "The chest and abdomen" is the chest."""
    topic = None
    for position, term in enumerate(terms):
        listed = topic in ("lung", "chest") and has(terms[max(0, position - 2) : position], "join")
        if term.kind == "place" and term.value.anchor == "lung":
            topic = "lung"
        elif term.means("site", "chest"):
            topic = "chest"
        elif term.kind == "site" and not listed:
            topic = "other"
    return topic


def before_landmarks(tail: list[Term]) -> list[Term]:
    for position, term in enumerate(tail):
        if term.kind in ("relation", "with", "reading", "negation", "advice") or term.value in ("shows", "from"):
            return tail[:position]
    return tail


def _site(terms: list[Term], *, first: bool) -> str | None:
    site = None
    for position, term in enumerate(terms):
        if term.kind == "place" and term.value.anchor == "lung":
            listed = has(terms[max(0, position - 3) : position], "join")
            if site is None or listed or not first or (site == "neighbour" and term.value.lobes):
                return "lung"
        elif term.kind == "site" and term.value != "chest" and site != "organ":
            site = term.value
    return site and "other"
