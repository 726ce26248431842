"""The sentences that a draft may hold, compiled from the patterns in `mappings/reporting/draft_check.toml`.

A sentence is given as a sequence of lower-case tokens, in which what the models produced stands as a `Slot`.
"""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import accumulate, combinations, product

from pydantic import BaseModel

from radrelay.core.errors import ConfigurationError
from radrelay.reporting.phrases import tokens
from radrelay.vocabulary import Phrases


class Slot(StrEnum):
    """In capitals, so that no token of the prose can pass for one."""

    POSSIBLE = "POSSIBLE"
    SUSPECTED = "SUSPECTED"
    GRADE = "GRADE"
    REGION = "REGION"
    NUMBER = "NUMBER"
    """A region by its number alone, as in "teeth 36 and 46"."""
    STATEMENT = "STATEMENT"
    """A finding with its hedge inside, as in "heart may be enlarged"."""
    EXAM = "EXAM"


class Patterns(BaseModel, extra="forbid"):
    parts: dict[str, str]
    joiners: dict[str, str]
    possible: Phrases
    suspected: Phrases
    estimates: Phrases
    unhedged: Phrases


_SYNTAX = {"{": "(?:", "}": ")", "[": "(?:", "]": ")?", "]*": ")*", "|": "|"}
_PIECE = re.compile(r"(\$\w+|\]\*|[][{}|])")


class Wording:
    def __init__(self, patterns: Patterns) -> None:
        self.words: set[str] = set(Slot)
        self._parts = {f"${slot.lower()}": f"{slot} " for slot in Slot}
        self._parts["$finding"] = f"(?:{Slot.POSSIBLE} |{Slot.SUSPECTED} )"
        for name, pattern in patterns.parts.items():
            self._parts[f"${name}"] = self._expression([pattern])
        self._joiners = [
            (re.compile(self._expression([joiner])), re.compile(self._expression([then])))
            for joiner, then in patterns.joiners.items()
        ]
        # Left for `re` to compile and cache at first use: most drafts need no check.
        self._hedged = self._expression(patterns.possible + patterns.estimates)
        self._suspected = self._expression(patterns.suspected)
        self._unhedged = self._expression(patterns.unhedged)

    def allows(self, sentence: Sequence[str], *, overstated: bool = False, unhedged: bool = False) -> bool:
        """Whether it is statements with joiners between them. The options let a fault through, so as to name it."""
        text = "".join(f"{word} " for word in sentence)
        gaps = [0, *accumulate(len(word) + 1 for word in sentence)]
        starts = {0}
        for start, end in combinations(gaps, 2):
            if start in starts and self._is_statement(text[start:end], overstated, unhedged):
                if end == len(text):
                    return True
                for (joiner, beginning), at in product(self._joiners, gaps):
                    if at > end and joiner.fullmatch(text, end, at) and beginning.match(text, at):
                        starts.add(at)
        return False

    def _is_statement(self, text: str, overstated: bool, unhedged: bool) -> bool:
        return bool(
            re.fullmatch(self._hedged, text)
            or ((overstated or Slot.POSSIBLE not in text) and re.fullmatch(self._suspected, text))
            or (unhedged and re.fullmatch(self._unhedged, text))
        )

    def _expression(self, patterns: Iterable[str]) -> str:
        choices = []
        for pattern in patterns:
            if not _brackets_pair(pattern):
                raise ConfigurationError(f'draft_check.toml: the brackets of "{pattern}" do not pair.')
            choices.append("".join(self._translate(piece) for piece in _PIECE.split(pattern)))
        return f"(?:{'|'.join(choices)})"

    def _translate(self, piece: str) -> str:
        if piece.startswith("$"):
            if piece not in self._parts:
                raise ConfigurationError(f"draft_check.toml: {piece} is not among the parts above its use.")
            return self._parts[piece]
        if piece in _SYNTAX:
            return _SYNTAX[piece]
        self.words.update(tokens(piece))
        return "".join(f"{re.escape(word)} " for word in tokens(piece))


def _brackets_pair(pattern: str) -> bool:
    brackets = re.sub(r"[^][{}]", "", pattern)
    while (shorter := brackets.replace("[]", "").replace("{}", "")) != brackets:
        brackets = shorter
    return not brackets
