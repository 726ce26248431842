"""Finds known phrases in text, whatever their case or the spacing between their words."""

import re
from collections.abc import Iterator, Mapping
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
        self._entries = entries
        self._meanings = {tokens(phrase): meaning for phrase, meaning in entries.items()}
        self._longest = max(map(len, self._meanings), default=0)

    def extended(self, entries: Mapping[str, Meaning]) -> "PhraseBook[Meaning]":
        return PhraseBook({**self._entries, **entries})

    def split(self, text: str) -> Iterator[Piece[Meaning]]:
        """All of the text from left to right, taking the longest phrase at each step."""
        spans = [match.span() for match in _TOKEN.finditer(text)]
        words = tokens(text)
        at = 0
        while at < len(words):
            lengths = range(min(self._longest, len(words) - at), 1, -1)
            length = next((length for length in lengths if words[at : at + length] in self._meanings), 1)
            yield Piece(spans[at][0], spans[at + length - 1][1], self._meanings.get(words[at : at + length]))
            at += length
