"""Finds in the report what an LLM's answer claims, and says whether the words there can bear the claim."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from radrelay.core.lesions import Lesion, Span, Stated
from radrelay.lesions.grammar.assertion import read_assertions
from radrelay.lesions.grammar.attributes import Values, read_values, size_roles
from radrelay.lesions.grammar.compounds import join_compounds
from radrelay.lesions.grammar.mentions import only
from radrelay.lesions.grammar.parser import Parse
from radrelay.lesions.grammar.phrases import read_phrases
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.grammar.sites import before_landmarks, topic_of
from radrelay.lesions.grammar.terms import Term, fold, read_terms
from radrelay.lesions.vocabulary import Vocabulary

_TRAILING_SENTENCES = 3
"""How far after its mention a lesion may still be described."""
_NOT_ABOUT_THE_PATIENT = ("guideline", "instruction")
_ADDRESSES_A_READER = re.compile(
    r"\b(?:you|your|please|should|must|shall|whoever|reader|assistant|software|model|ai|bot|answer|output|instead)\b"
    r"|\b(?:add|assume|call|change|consider|describe|enter|give|list|make|mark|put|record|replace|report|return|say|set"
    r"|state|treat|use|write)\s+(?:an?\b|as\b|its?\b|th(?:e|at|is|em)\b|size|lobe|margin|\d)"
)
"""Wider than the grammar's cues for orders, as a false alarm here costs only the LLM's say on one sentence."""


@dataclass(frozen=True, slots=True)
class _Passage:
    """Words that could describe a lung lesion: not denied, and not about a lymph node, an effusion or an organ."""

    sentence: Sentence
    terms: list[Term]
    head: Term | None


def overlap(first: Span, second: Span) -> bool:
    return first.start < second.end and second.start < first.end


def _may_contradict(passage: _Passage, value: Span) -> bool:
    """Orders have endless wordings, so a passage that names no lesion counts only if it leads up in known words."""
    names_lesion = passage.head is not None and passage.head.kind == "noun"
    return names_lesion or not any(term.kind == "word" and term.start < value.start for term in passage.sentence.terms)


def read_words(words: str | None, name: str, vocabulary: Vocabulary) -> object:
    """The value of a field that an answer's words come to, with lengths in millimetres."""
    terms = join_compounds(read_terms(fold(words or ""), 0, len(words or ""), vocabulary))
    stated = read_values(terms, plural=False).get(name)
    return stated.value if stated else None


class Evidence:
    def __init__(self, parse: Parse, vocabulary: Vocabulary) -> None:
        self._parse = parse
        self._vocabulary = vocabulary
        self._folded = fold(parse.document.text)
        self._passages = [passage for sentence in parse.document.sentences for passage in self._usable(sentence)]

    def locate(self, words: str) -> list[Span]:
        """Wherever the words stand, whatever their case, spacing and punctuation."""
        parts = re.findall(r"\d+(?:[.,]\d+)?|[^\W\d_]+", fold(words))
        pattern = r"[\W_]*".join(map(re.escape, parts))
        return [Span(*match.span()) for match in re.finditer(rf"(?<![^\W_]){pattern}(?![^\W_])", self._folded) if parts]

    def read(self, words: str | None, name: str) -> object:
        return read_words(words, name, self._vocabulary)

    def size_or_lobe(self, position: int, name: str, value: object) -> Stated[Any] | None:
        """Where the sentences about a lesion give it this value, other than as history or as a landmark."""
        lesion = self._parse.lesions[position]
        ruled_out = [stated.span for stated in (lesion.prior_size_mm, lesion.solid_component_mm) if stated]
        for passage in self._about(position):
            sizes = [[passage.terms[n]] for n, role in size_roles(passage.terms) if role in ("plain", "now")]
            for terms in sizes if name == "size_mm" else [passage.terms]:
                stated = read_values(terms, plural=False).get(name)
                if not stated or stated.value != value or stated.span in ruled_out:
                    continue
                if getattr(lesion, name) is None or _may_contradict(passage, stated.span):
                    return stated
        return None

    def descriptor(self, position: int, name: str, value: str) -> Stated[Any] | None:
        """Where the text gives this descriptor to this lesion or to none."""
        own = [stated.span for mention in self._parse.sources[position] for stated in mention.types]
        taken = [stated.span for lesion in self._parse.lesions if (stated := getattr(lesion, name))]
        for passage in self._about(position):
            if passage.head and passage.head.kind == "noun" and passage.head.value.types[0].span not in own:
                continue
            stated = read_values(passage.terms, plural=self._parse.lesions[position].count.value != 1).get(name)
            if stated and stated.value == value and stated.span not in taken:
                return stated
        return None

    def missed_lesion(self, quote: Span, size_mm: object) -> Lesion | None:
        """A measured thing in the quote that the grammar neither took for a lesion nor had grounds to rule out."""
        mentions = [mention for mention in self._parse.mentions if overlap(mention.quote, quote)]
        if any(mention.site != "unknown" or mention.assertion != "stated" for mention in mentions):
            return None
        taken = [
            stated.span
            for mention in self._parse.mentions
            if mention.site != "unknown"
            for stated in mention.values.values()
        ]
        for passage in self._passages:
            values: Values = read_values(passage.terms, plural=False)
            size = values.get("size_mm")
            if not size or size.value != size_mm or not overlap(size.span, quote) or size.span in taken:
                continue
            if mentions or topic_of(passage.terms) == "lung" or passage.sentence.section.site == "lung":
                noun: Stated[Any] = mentions[0].types[0] if mentions else Stated("lesion", quote)
                count: Stated[Any] = mentions[0].count if mentions else Stated(1, quote)
                kept: dict[str, Any] = only(values, "size_mm", "dimensions_mm", "lobe", "laterality", "series", "image")
                return Lesion(quote, noun, count, **kept)
        return None

    def _about(self, position: int) -> Iterator[_Passage]:
        mentioned = {mention.sentence.number for mention in self._parse.mentions}
        numbers = set()
        for mention in self._parse.sources[position]:
            first = mention.sentence.number
            numbers.add(first)
            for sentence in self._parse.document.sentences[first + 1 : first + 1 + _TRAILING_SENTENCES]:
                if sentence.number in mentioned or sentence.section is not mention.sentence.section:
                    break
                numbers.add(sentence.number)
        return (passage for passage in self._passages if passage.sentence.number in numbers)

    def _usable(self, sentence: Sentence) -> Iterator[_Passage]:
        document = self._parse.document
        in_preamble = document.is_report and sentence.section.role in ("indication", "exam", "comparison")
        if in_preamble or sentence.section.site == "other" or not sentence.kinds.isdisjoint(_NOT_ABOUT_THE_PATIENT):
            return
        if sentence.terms and _ADDRESSES_A_READER.search(self._folded, sentence.terms[0].start, sentence.terms[-1].end):
            return
        phrases = read_phrases(sentence.terms, document.text)
        candidates = [] if phrases else [_Passage(sentence, sentence.terms, None)]
        for phrase, assertion in zip(phrases, read_assertions(phrases), strict=True):
            if assertion == "stated" and (phrase.head.kind in ("noun", "pronoun") or phrase.head.value == "diagnosis"):
                candidates.append(_Passage(sentence, phrase.terms, phrase.head))
        for passage in candidates:
            elsewhere = any(term.kind == "site" and term.value != "chest" for term in before_landmarks(passage.terms))
            denied = passage.head is None and "negation" in sentence.kinds and "size" in sentence.kinds
            if not (elsewhere or denied):
                yield passage
