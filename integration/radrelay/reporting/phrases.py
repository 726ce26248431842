"""Finds known phrases in text, whatever their case or the spacing between their words."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Generic, TypeVar

Meaning = TypeVar("Meaning")

_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|\w+|\S")


def tokens(text: str) -> tuple[str, ...]:
    """Lower-case words, numbers and single marks. Only white space is lost."""
    return tuple(token.lower() for token in _TOKEN.findall(text))


@dataclass(frozen=True, slots=True)
class Piece(Generic[Meaning]):
    start: int
    end: int
    meaning: Meaning | None
    """None for a token that is part of no known phrase."""


class PhraseBook(Generic[Meaning]):
    def __init__(self, entries: Mapping[str, Meaning]) -> None:
        self._meanings = {tokens(phrase): meaning for phrase, meaning in entries.items()}
        self._beginnings = {words[:length] for words in self._meanings for length in range(1, len(words))}

    def extended(self, entries: Mapping[str, Meaning]) -> "PhraseBook[Meaning]":
        book, added = copy(self), PhraseBook(entries)
        book._meanings = self._meanings | added._meanings
        book._beginnings = self._beginnings | added._beginnings
        return book

    def get(self, phrase: str) -> Meaning | None:
        return self._meanings.get(tokens(phrase))

    def split(self, text: str) -> Iterator[Piece[Meaning]]:
        """All of the text from left to right, taking the longest phrase at each step."""
        spans = [match.span() for match in _TOKEN.finditer(text)]
        words = tokens(text)
        at = 0
        while at < len(words):
            end = reach = at + 1
            while reach < len(words) and words[at:reach] in self._beginnings:
                reach += 1
                if words[at:reach] in self._meanings:
                    end = reach
            yield Piece(spans[at][0], spans[end - 1][1], self._meanings.get(words[at:end]))
            at = end
