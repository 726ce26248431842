"""Splits a report into sentences, and tells those that state findings from its history, title and advice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from radrelay.core.lines import read_blocks
from radrelay.reporting.lexicon import Lexicon, Word

_PREAMBLE = ("indication", "note", "exam", "comparison")
_LONGEST_LABEL = 5
_DASHES = ("-", "–", "—")


@dataclass(slots=True)
class Sentence:
    words: list[Word]
    """Without the heading, and with the closing mark."""
    opens_line: bool = False
    opens_paragraph: bool = False
    section: str = "findings"
    """A key of `[heading]` in `mappings/lesions/headings.toml`."""

    @property
    def states_findings(self) -> bool:
        return self.section not in (*_PREAMBLE, "recommendation")


def read_sentences(text: str, words: Sequence[Word], lexicon: Lexicon) -> list[Sentence]:
    sections: list[tuple[str, list[Sentence]]] = [("findings", [])]
    for sentence in _split(text, words, lexicon):
        start = 0
        for at, word in enumerate(sentence.words):
            if heading := word.sense.heading and _heading(text, sentence, start, at, sections[-1][0]):
                if at - start > _LONGEST_LABEL or any(word.sense.finding for word in sentence.words[start:at]):
                    sections[-1][1].append(Sentence(sentence.words[start:at]))
                sections.append((heading, []))
                start = at + 2
        sentence.words = sentence.words[start:]
        if sections[-1][0] in _PREAMBLE and not start and _has_anatomical_label(sentence):
            sections.append(("findings", []))
        if sentence.words:
            sections[-1][1].append(sentence)
    following = [name for name, _ in sections[1:]] + [None]
    for (name, sentences), next_name in zip(sections, following, strict=True):
        runs_into_findings = name in _PREAMBLE and next_name not in (*_PREAMBLE, "findings")
        for sentence in sentences[: _preamble_length(name, sentences, next_name) if runs_into_findings else None]:
            sentence.section = name
    return [sentence for _, sentences in sections for sentence in sentences]


def _split(text: str, words: Sequence[Word], lexicon: Lexicon) -> Iterator[Sentence]:
    blocks = read_blocks(text, lexicon.kinds)
    number = 0

    def block_of(word: Word) -> int | None:
        nonlocal number
        while number + 1 < len(blocks) and word.start >= blocks[number + 1].start:
            number += 1
        return number if blocks and blocks[number].start <= word.start < blocks[number].end else None

    sentence = Sentence([])
    for block, line in groupby(words, block_of):
        if block is None:  # a bullet or a rule
            continue
        # The value of a form's field may stand on the next line.
        if not (len(sentence.words) > 1 and sentence.words[-1].has("colon") and sentence.words[-2].sense.finding):
            yield sentence
            sentence = Sentence([], True, blocks[block].opens_paragraph)
        for word in line:
            sentence.words.append(word)
            asks_next_word = text[word.start] == "?" and text[word.end : word.end + 1].isalpha()
            if word.has("sentence_end") and not asks_next_word:
                yield sentence
                sentence = Sentence([])
    yield sentence


def _heading(text: str, sentence: Sentence, start: int, at: int, current: str) -> str | None:
    """The section that the word opens, where it is used as a title."""
    words = sentence.words
    name, is_last = words[at].sense.heading, at + 1 == len(words)
    is_first = at - start < _LONGEST_LABEL and not any(text[word.start].isalpha() for word in words[start:at])
    if is_last or not words[at + 1].has("colon"):
        set_apart = is_last or text[words[at + 1].start : words[at + 1].end + 1].strip() in _DASHES
        return name if set_apart and is_first and sentence.opens_line else None
    # Elsewhere it may end a phrase, as in "compared with the earlier study: a new effusion".
    qualified = name in ("indication", "recommendation") and at - start <= 2
    return name if is_first or qualified or current in _PREAMBLE or name in ("findings", "impression") else None


def _has_anatomical_label(sentence: Sentence) -> bool:
    opening = sentence.words[:_LONGEST_LABEL]
    colon = next((at for at, word in enumerate(opening) if word.has("colon")), 0)
    return any(word.has("anatomy") for word in opening[:colon])


def _preamble_length(name: str, sentences: Sequence[Sentence], next_name: str | None) -> int:
    """Where no heading opens the findings, they start at the next paragraph, or else line, or else sentence."""
    later = list(enumerate(sentences))[1:]
    starts = [at for at, sentence in later if sentence.opens_paragraph]
    starts += [at for at, sentence in later if sentence.opens_line]
    return starts[0] if starts else len(sentences) if name == "indication" and next_name else 1
