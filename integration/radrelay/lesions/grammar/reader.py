"""Walks through a document's sentences, keeping track of what is being talked about, and collects mentions."""

from typing import Any

from radrelay.core.lesions import Stated
from radrelay.lesions.grammar import naming
from radrelay.lesions.grammar.assertion import is_general, read_assertions
from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, place_values, read_values, size_roles
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.lists import item_values, split_items
from radrelay.lesions.grammar.mentions import VAGUE_TYPES, Mention, only, without
from radrelay.lesions.grammar.phrases import Phrase, read_phrases
from radrelay.lesions.grammar.sentences import Document, Sentence
from radrelay.lesions.grammar.sites import before_landmarks, stated_site, topic_of
from radrelay.lesions.grammar.studies import best_procedure, named_procedure
from radrelay.lesions.grammar.terms import Term

_SUBORDINATE = ("with", "preposition", "relation", "reading", "verb")
_CONTINUES = DESCRIPTORS | {"attribute", "measure", "size", "time", "change", "series", "image", "bracket", "suv"}
_STUDY_REACH = 2
"""For how many sentences a named study is still the one being described."""
_RECENT = 20


class MentionReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._mentions: list[Mention] = []
        self._subject: Mention | None = None
        """What "it" would mean here."""
        self._group: Mention | None = None
        """The lesion whose noun a bare "4 mm in the lingula" would borrow."""
        self._topic: str | None = None
        self._study: tuple[int, Stated[Any]] | None = None
        self._in_guideline = False

    def read(self) -> list[Mention]:
        previous = None
        for sentence in self._document.sentences:
            if previous and sentence.section is not previous.section:
                self._subject = self._topic = None
                self._in_guideline = False
                if sentence.section.place is None:
                    self._group = None
            self._read_sentence(sentence)
            previous = sentence
        return self._mentions

    def _read_sentence(self, sentence: Sentence) -> None:
        if procedure := named_procedure(sentence, is_report=self._document.is_report):
            self._study = (sentence.number, procedure)
        if self._subject and self._is_field(sentence):
            self._describe(self._subject, sentence.terms, sentence)
            return
        if self._mentions or "noun" in sentence.kinds or sentence.addendum:
            phrases = read_phrases(sentence.terms, self._document.text)
            if phrases:
                self._read_phrases(phrases, sentence)
            elif sentence.terms:
                self._read_headless(sentence)
        self._in_guideline = "guideline" in sentence.kinds or (self._in_guideline and "place" not in sentence.kinds)
        if "site" in sentence.kinds or "place" in sentence.kinds:
            lasting = [t for t in sentence.terms if t.kind != "site" or t.value != "neighbour"]
            self._topic = topic_of(lasting)

    def _is_field(self, sentence: Sentence) -> bool:
        """A template line such as "Nodule type: solid" or "Solid component: 4 mm"."""
        colon = next((n for n, term in enumerate(sentence.terms[:4]) if term.value == "colon"), 0)
        key = sentence.terms[colon - 1] if colon else None
        return key is not None and (key.kind == "attribute" or (colon == 1 and key.kind in DESCRIPTORS))

    def _read_phrases(self, phrases: list[Phrase], sentence: Sentence) -> None:
        owner: Mention | None = None  # the lesion that a subordinate phrase would hang on
        carried = None
        for position, (phrase, assertion) in enumerate(zip(phrases, read_assertions(phrases), strict=True)):
            link = phrase.link if position else "join"
            before = phrases[position - 1] if position else None
            carried = topic_of(phrase.lead) or carried
            if phrase.head.kind == "component":
                if self._subject and assertion == "stated":
                    naming.add_component(self._subject, phrase)
            elif owner and link in _SUBORDINATE and naming.is_aside(phrase, link, owner):
                if not naming.add_aside(owner, phrase, link, assertion):
                    owner = None
            elif phrase.head.kind == "finding":
                if owner and before and not before.tail and not phrase.modifiers and phrase.head.value == "lung":
                    owner.fill(only(read_values(phrase.tail, plural=owner.plural), *PLACE_FIELDS))
                elif assertion == "stated":
                    self._subject = None
                    self._group = self._group if sentence.bullet else None
                owner = None
            elif phrase.head.kind == "pronoun":
                owner = self._read_pronoun(phrase, sentence)
            else:
                if is_general(phrase, sentence, after_guideline=self._in_guideline):
                    assertion = "general"
                owner = self._read_noun(phrase, before if link != "join" else None, sentence, assertion, carried)
                if owner and before and before.head.kind == "noun" and not before.tail and link == "join":
                    self._share_place(phrase, owner)

    def _read_noun(
        self, phrase: Phrase, host: Phrase | None, sentence: Sentence, assertion: str, carried: str | None
    ) -> Mention | None:
        mentions = naming.mentions_of(phrase, sentence, self._document)
        first = mentions[0]
        site = stated_site(phrase, about_chest=self._document.about_chest)
        if host and (host.head.kind == "finding" or (self._subject and not self._subject.focal)):
            naming.inherit(first, host, phrase.link)
            if site is None and (phrase.link == "reading" or host.head.value == "lung"):
                site = "other" if host.head.value == "other" else stated_site(host, about_chest=True)
        site = self._settle_site(first, site or carried, own=site is not None)
        for mention in mentions:
            mention.site = site
            if assertion != "stated":
                mention.assertion = assertion
            self._add(mention)
        if assertion in ("denied", "general"):
            return None
        self._subject, self._group = mentions[-1], first
        return self._subject

    def _share_place(self, phrase: Phrase, mention: Mention) -> None:
        """In "nodules and ground-glass opacities in both lungs", the place is that of both."""
        earlier = self._mentions[-2] if len(self._mentions) > 1 else None
        if earlier and earlier.plural and earlier.sentence is mention.sentence and not phrase.has("size"):
            if "laterality" not in earlier.values and not any(term.kind == "determiner" for term in phrase.modifiers):
                earlier.fill(only(read_values(phrase.tail, plural=True), *PLACE_FIELDS))

    def _settle_site(self, mention: Mention, site: str | None, *, own: bool) -> str:
        section_site = mention.sentence.section.site
        lesion_type = mention.types[0].value
        if site == "zone":
            return (
                "other"
                if self._topic == "other" and section_site != "lung" and not mention.get("laterality")
                else "lung"
            )
        if site in ("lung", "other") and (own or section_site is None):
            return site
        if section_site:
            return section_site
        if mention.reference in ("definite", "largest", "additional", "member") and site is None:
            recent = [m for m in reversed(self._mentions[-_RECENT:]) if m.assertion == "stated" and m.focal]
            alike = [m for m in recent if m.types[0].value == lesion_type and lesion_type not in VAGUE_TYPES]
            if earlier := next(iter(alike or recent), None):
                return earlier.site or "other"
        topic = site or self._topic
        if topic == "other" or "specimen" in mention.sentence.kinds:
            return "other"
        if lesion_type in ("nodule", "granuloma", "opacity"):
            is_typical = (
                "solidity" in mention.values or "lung_rads" in mention.sentence.kinds or lesion_type != "opacity"
            )
            return "lung" if self._document.about_chest or is_typical else "other"
        if site == "chest" or topic == "lung" or (topic == "chest" and lesion_type == "mass"):
            return "lung"
        return "lung" if "cavitation" in mention.values and self._document.about_chest else "other"

    def _add(self, mention: Mention) -> None:
        sentence = mention.sentence
        if sentence.section.place:
            mention.fill(place_values([(sentence.section.place, "in")], plural=mention.plural))
        self._note_study(mention, sentence)
        self._mentions.append(mention)

    def _note_study(self, mention: Mention, sentence: Sentence) -> None:
        if self._study and sentence.number - self._study[0] <= _STUDY_REACH and "specimen" not in sentence.kinds:
            if procedure := best_procedure([mention.values.get("procedure"), self._study[1]]):
                mention.values["procedure"] = procedure

    def _read_pronoun(self, phrase: Phrase, sentence: Sentence) -> Mention | None:
        subject, kind = self._subject, phrase.head.value
        if subject is None or (stated_site(phrase, about_chest=True) == "other" and kind != "same"):
            if "suv_value" in sentence.kinds and kind == "same":
                self._read_uptake(sentence)
            return None
        measured = phrase.has("size")
        if kind == "same":
            self._describe(subject, naming.own_terms(phrase), sentence)
            if any(term.means("negation", "behind") for term in phrase.tail[:2]) and not phrase.has("procedure"):
                subject.assertion = "denied"
        elif kind == "largest" or (measured and kind != "part") or (kind == "another" and phrase.has("place")):
            group = self._group or subject
            reference = "largest" if kind == "largest" else "member" if group.plural else "additional"
            self._add_items(group, [phrase.head, *phrase.tail], sentence, reference)
        elif subject.plural:
            values = read_values(phrase.tail, plural=True)
            subject.fill(only(values, *DESCRIPTORS, *SIZE_FIELDS))
        return self._subject

    def _add_items(self, group: Mention, terms: list[Term], sentence: Sentence, reference: str) -> None:
        items = split_items(terms)
        for item, values in zip(items, item_values(items), strict=True):
            self._subject = naming.item_of(group, item, values, sentence, reference)
            if any(term.kind == "place" and term.value.anchor == "lung" for term in item):
                self._subject.site = "lung"
            self._add(self._subject)

    def _read_headless(self, sentence: Sentence) -> None:
        terms, subject, group = sentence.terms, self._subject, self._group
        elsewhere = any(term.kind == "site" and term.value != "chest" for term in before_landmarks(terms))
        opening = next((term for term in terms if term.kind not in ("determiner", "preposition", "example")), terms[0])
        values = read_values(terms, plural=False)
        is_item = "size_mm" in values and ("laterality" in values or "image" in values or sentence.bullet)
        if sentence.addendum and not subject and not elsewhere and sentence.kinds & {"size", "place"}:
            self._add(naming.correction_of(sentence))
        elif elsewhere:
            self._subject = None
        elif group and is_item and not self._in_guideline and self._starts_item(opening, subject, group, sentence):
            self._add_items(group, terms, sentence, "member" if group.plural else "additional")
        elif subject and (opening.kind in _CONTINUES or self._is_fragment(sentence, subject, opening)):
            if not self._in_guideline:
                self._describe(subject, terms, sentence)
        elif "suv_value" in sentence.kinds or ("uptake" in sentence.kinds and "procedure" in sentence.kinds):
            self._read_uptake(sentence)
        elif subject and "example" in sentence.kinds:
            subject.opens_list = True
        elif "colon" not in sentence.kinds:
            self._subject = None

    def _starts_item(self, opening: Term, subject: Mention | None, group: Mention, sentence: Sentence) -> bool:
        if opening.kind in ("measure", "attribute", "time") or (opening.kind == "word" and "verb" in sentence.kinds):
            return False
        return group.plural or (subject is not None and "size_mm" in subject.values)

    def _is_fragment(self, sentence: Sentence, subject: Mention, opening: Term) -> bool:
        """A line with no subject of its own: "Located in the lingula", "Right upper lobe", "No calcification"."""
        if subject.label and "verb" not in sentence.kinds:
            return True
        if opening.kind == "negation" or opening.means("verb", "shows"):
            return not sentence.kinds.isdisjoint(DESCRIPTORS) and sentence.kinds.isdisjoint(("place", "size"))
        if opening.kind == "word":
            return (
                any(term.kind in ("attribute", "measure") for term in sentence.terms[1:3]) and "size" in sentence.kinds
            )
        return opening.kind == "verb" or (opening.kind == "place" and sentence.kinds.isdisjoint(("verb", "word")))

    def _read_uptake(self, sentence: Sentence) -> None:
        """PET findings often follow sentences later, naming at most the lobe."""
        if self._topic == "other" and "place" not in sentence.kinds and self._subject is None:
            return
        values = read_values(sentence.terms, plural=False)
        for mention in reversed(self._mentions[-_RECENT:]):
            if mention.assertion != "stated" or not mention.focal:
                continue
            placed = only(values, *PLACE_FIELDS)
            if not placed or (
                mention.site == "lung" and all(mention.get(n) in (None, placed[n].value) for n in placed)
            ):
                mention.fill(only(values, "suv"))
                self._note_study(mention, sentence)
                return

    def _describe(self, mention: Mention, terms: list[Term], sentence: Sentence) -> None:
        values = read_values(terms, plural=mention.plural)
        if sentence.addendum:
            values, superseded = naming.corrected_values(terms, plural=mention.plural)
            mention.superseded |= superseded
        if "size_mm" in values and (
            any(role == "now" for _, role in size_roles(terms)) or ("dimensions_mm" in values and mention.label)
        ):
            if mention.sentence is not sentence and "size_mm" in mention.values and not mention.label:
                values.setdefault("prior_size_mm", mention.values["size_mm"])
            mention.remeasure(values)
        if any(term.kind == "place" and term.value.anchor == "lung" for term in terms) and mention.label:
            mention.site = "lung"
        if mention.site != "lung" or any(term.kind == "relation" for term in terms[:3]):
            values = without(values, *PLACE_FIELDS)
        mention.fill(values)
        mention.opens_list = mention.opens_list or any(term.kind == "example" for term in terms)
        if "uptake" in sentence.kinds or "suv" in sentence.kinds or not self._document.is_report:
            self._note_study(mention, sentence)
