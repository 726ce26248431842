"""Walks through a document's sentences, keeping track of what is being talked about, and collects mentions."""

from typing import Any

from radrelay.core.lesions import Span, Stated
from radrelay.lesions.grammar import addenda, asides, followers, naming
from radrelay.lesions.grammar.assertion import is_general, read_assertions
from radrelay.lesions.grammar.attributes import SIZE_FIELDS, place_values, read_values
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.lists import item_values, split_items
from radrelay.lesions.grammar.mentions import Mention, only
from radrelay.lesions.grammar.phrases import Phrase, read_phrases
from radrelay.lesions.grammar.sentences import Document, Sentence
from radrelay.lesions.grammar.sites import Topic, before_landmarks, lead_topic, stated_site, topic_of
from radrelay.lesions.grammar.studies import named_procedure
from radrelay.lesions.grammar.tables import Row
from radrelay.lesions.grammar.terms import Term

_SUBORDINATE = ("with", "preposition", "relation", "reading", "verb")
_STUDY_REACH = 6
"""For how many sentences a named study is still the one being described."""
_RECENT = 20
_LIST_REACH = 3


class MentionReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._mentions: list[Mention] = []
        self._subject: Mention | None = None
        """What "it" would mean here."""
        self._group: Mention | None = None
        """The lesion whose noun a bare "4 mm in the lingula" would borrow."""
        self._topic = Topic(document)
        self._study: tuple[int, Stated[Any]] | None = None
        self._in_guideline = False
        self._first_noun = next(
            (term for s in document.sentences for term in s.terms if term.kind == "noun" and not s.row), None
        )

    def read(self) -> list[Mention]:
        previous = None
        for sentence in self._document.sentences:
            if previous and sentence.section is not previous.section:
                self._subject = self._topic.current = None
                self._in_guideline = False
                if sentence.section.site != "lung" or sentence.section.role != previous.section.role:
                    self._group = None
            self._read_sentence(sentence)
            previous = sentence
        return self._mentions

    def _read_sentence(self, sentence: Sentence) -> None:
        if procedure := named_procedure(sentence, is_report=self._document.is_report):
            self._study = (sentence.number, procedure)
        if "instruction" in sentence.kinds:
            if sentence.terms[-1].value:  # an "it" after this would be the lesion that the order names
                self._subject = None
            return
        if sentence.row:
            self._read_row(sentence.row, sentence)
            return
        if self._subject and followers.is_field(sentence):
            self._describe(self._subject, sentence.terms, sentence)
            return
        if self._mentions or "noun" in sentence.kinds or sentence.addendum:
            phrases = read_phrases(sentence.terms, self._document.text)
            if phrases and (item := asides.before_aside(phrases[0])):
                self._read_headless(item, sentence)
                phrases = [phrase for phrase in phrases[1:] if phrase.link == "join"]
                self._read_phrases(phrases, sentence)
            elif phrases:
                if "noun" not in sentence.kinds:
                    self._read_uptake(sentence)
                self._read_phrases(phrases, sentence)
            elif sentence.terms:
                self._read_headless(sentence.terms, sentence)
        self._in_guideline = "guideline" in sentence.kinds or (self._in_guideline and "place" not in sentence.kinds)
        self._topic.note(sentence)

    def _read_row(self, row: Row, sentence: Sentence) -> None:
        noun = row.noun or self._first_noun
        if not (noun and row.terms):
            return
        types = self._group.types if self._group and not row.noun else noun.value.types
        quote = Span(row.terms[0].start, row.terms[-1].end)
        mention = Mention(sentence, quote, list(types), Stated(1, quote), row.values, reference="member")
        named = topic_of(row.terms)
        if named != "lung" and any(term.means("finding", "other") for term in row.terms):
            named = "other"
        by_noun = "lung" if types[0].value == "nodule" and self._topic.current != "other" else "unknown"
        mention.site = named if named in ("lung", "other") else sentence.section.site or by_noun
        mention.label, self._subject = row.label, None
        mention.level = naming.lone_level(row.terms)
        self._add(mention)

    def _read_phrases(self, phrases: list[Phrase], sentence: Sentence) -> None:
        owner: Mention | None = None  # the lesion that a subordinate phrase would hang on
        carried = aside_link = None
        for position, (phrase, assertion) in enumerate(zip(phrases, read_assertions(phrases), strict=True)):
            link = phrase.link if position else "join"
            before = phrases[position - 1] if position else None
            if link == "join" and aside_link and phrase.head.value == "lung" and before and not before.tail:
                link = aside_link  # "with pleural tags and air bronchograms"
            aside_link = None
            carried = lead_topic(phrase) or carried
            if phrase.head.kind == "component":
                if self._subject and assertion == "stated":
                    asides.add_component(self._subject, phrase)
            elif owner and link in _SUBORDINATE and asides.is_aside(phrase, link, owner):
                aside_link = link
                if not asides.add_aside(owner, phrase, link, assertion):
                    owner = None
            elif phrase.head.kind == "finding":
                if assertion == "stated" and not (owner and before and not before.tail and not phrase.modifiers):
                    self._subject = None
                    self._group = self._group if sentence.bullet else None
                owner = None
            elif phrase.head.kind == "pronoun":
                owner = self._read_pronoun(phrase, sentence)
            else:
                if is_general(phrase, sentence, after_guideline=self._in_guideline):
                    assertion = "general"
                elif link == "reading" and phrases[0].head.kind == "noun" and phrases[1].head.value == "artefact":
                    assertion = self._mentions[-1].assertion  # "likely a nipple, though it may be a nodule"
                owner = self._read_noun(phrase, before if link != "join" else None, sentence, assertion, carried)
                if owner and not phrase.tail:
                    asides.share_place(owner, phrases[position + 1 : position + 1 + _LIST_REACH])
                if before and before.head.kind == "noun" and len(self._mentions) > 1:
                    first, second = self._mentions[-2:]
                    if link == "join":
                        asides.share_predicate(first, before, second, phrase)
                    if sentence.addendum:
                        addenda.pair_correction(first, second, phrase)

    def _read_noun(
        self, phrase: Phrase, host: Phrase | None, sentence: Sentence, assertion: str, carried: str | None
    ) -> Mention | None:
        mentions = naming.mentions_of(phrase, sentence, self._document)
        first = mentions[0]
        site = stated_site(phrase, about_chest=self._document.about_chest)
        if host and (host.head.kind == "finding" or (self._subject and not self._subject.focal)):
            asides.inherit(first, host, phrase.link)
            if site is None and (phrase.link == "reading" or host.head.value == "lung"):
                site = "other" if host.head.value == "other" else stated_site(host, about_chest=True)
        settled = self._topic.site_of(first, phrase, site, carried, self._mentions[-_RECENT:])
        for mention in mentions:
            mention.site, mention.site_is_stated = settled, site in ("lung", "zone", "other")
            if assertion != "stated":
                mention.assertion = assertion
            self._add(mention)
        if assertion in ("denied", "general"):
            return None
        in_list = sentence.bullet and self._group and self._group.opens_list and not first.plural
        self._subject, self._group = mentions[-1], self._group if in_list else first
        return self._subject

    def _add(self, mention: Mention) -> None:
        sentence = mention.sentence
        if sentence.section.place:
            mention.fill(place_values([(sentence.section.place, "in")], plural=mention.plural))
        self._note_study(mention, sentence)
        self._mentions.append(mention)

    def _note_study(self, mention: Mention, sentence: Sentence) -> None:
        if self._study and sentence.number - self._study[0] <= _STUDY_REACH and "specimen" not in sentence.kinds:
            mention.note_study(self._study[1])

    def _read_pronoun(self, phrase: Phrase, sentence: Sentence) -> Mention | None:
        subject, kind = self._subject, phrase.head.value
        quoted = self._in_guideline and "place" not in sentence.kinds
        if subject is None or quoted or (stated_site(phrase, about_chest=True) == "other" and kind != "same"):
            return None
        measured = phrase.has("size")
        if kind == "same":
            if not subject.site_is_stated and (site := stated_site(phrase, about_chest=False)) in ("lung", "other"):
                subject.site = site
            self._describe(subject, naming.own_terms(phrase), sentence)
            unseen = any(term.means("negation", "behind") for term in phrase.tail[:2]) and not phrase.has("procedure")
            if unseen and (subject.reference == "definite" or "time" in subject.sentence.kinds | sentence.kinds):
                subject.assertion = "denied"
        elif kind == "largest" or (measured and kind != "part") or (kind == "another" and phrase.has("place")):
            group = self._group or subject
            reference = "largest" if kind == "largest" else "member" if group.plural else "additional"
            self._add_items(group, [*phrase.modifiers, phrase.head, *phrase.tail], sentence, reference)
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

    def _read_headless(self, terms: list[Term], sentence: Sentence) -> None:
        subject, group = self._subject, self._group
        if any(term.kind == "site" and term.value != "chest" for term in before_landmarks(terms)):
            self._read_uptake(sentence)
            self._subject = None
        elif sentence.addendum and not subject and sentence.kinds & {"size", "place"}:
            self._add(addenda.correction_of(sentence))
        elif self._in_guideline and "place" not in sentence.kinds:
            self._subject = None
        elif group and followers.starts_item(terms, sentence, group, subject):
            self._add_items(group, terms, sentence, "member" if group.plural else "additional")
        elif subject and followers.continues(terms, sentence, subject):
            self._describe(subject, terms, sentence)
        elif subject and "example" in sentence.kinds:
            subject.opens_list = True
        elif not self._read_uptake(sentence) and "colon" not in sentence.kinds:
            self._subject = None

    def _read_uptake(self, sentence: Sentence) -> bool:
        if "suv_value" not in sentence.kinds and not {"uptake", "procedure"} <= sentence.kinds:
            return False
        elsewhere = self._topic.current == "other" and self._subject is None
        if mention := followers.add_uptake(sentence, self._mentions[-_RECENT:], elsewhere=elsewhere):
            self._note_study(mention, sentence)
        return True

    def _describe(self, mention: Mention, terms: list[Term], sentence: Sentence) -> None:
        followers.describe(mention, terms, sentence)
        if "procedure" in sentence.kinds and not (self._document.is_report or any(t.value == "prior" for t in terms)):
            mention.remeasure(read_values(terms, plural=mention.plural))
