"""Keeps a patient's details out of rules, which are stored and reach the prompts for other patients."""

import re
import unicodedata

from radrelay.core.mappings import Mappings
from radrelay.lesions.grammar.terms import fold, read_terms
from radrelay.lesions.rules.grading import LONGEST_PATTERN, LONGEST_RULE, Wording
from radrelay.lesions.rules.knowledge import Knowledge
from radrelay.lesions.vocabulary import Vocabulary

_WORD = re.compile(r"[^\W_]+")
_THRESHOLD = re.compile(r"(?<![\w.,/-])(\d+(?:\.\d)?)[ -]?([mc]m)\b")
_CAPITALISED_MID_SENTENCE = re.compile(r"(?<=[\w,;] )[A-Z][a-z]+")
_TITLE_OR_DATE = re.compile(
    r"\b(?:mrs?|ms|miss|dr|prof|january|february|march|april|june|july|august|(?:septem|octo|novem|decem)ber"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:in|of|since|last|on) may)\b"
)
_COPIED_RUN = 6
_SHORTEST_SENTENCE = 3


class Screen:
    """Names cannot be listed, so this lists what is safe: a rule may share only general words with its report."""

    def __init__(self, mappings: Mappings, knowledge: Knowledge) -> None:
        self._vocabulary = Vocabulary(mappings)
        known = " ".join(knowledge.passages)
        self._general = {*self._vocabulary.meanings, *_words(known), *_words(mappings.text("lesions/plain_words.txt"))}
        self._proper_nouns = set(_CAPITALISED_MID_SENTENCE.findall(known))
        self._thresholds = set(_THRESHOLD.findall(known))

    def objection(self, wording: Wording, report: str = "") -> str | None:
        """Why the rule may not be stored, in words that quote nothing of it."""
        if not _words(wording.pattern) or len(_words(wording.rule)) < _SHORTEST_SENTENCE:
            return "says nothing"
        if len(wording.pattern) > LONGEST_PATTERN or len(wording.rule) > LONGEST_RULE:
            return "is too long"
        text = f"{wording.pattern}. {wording.rule}"
        terms = read_terms(fold(text), 0, len(text), self._vocabulary)
        if not text.isprintable() or re.search(r"[<\[]\W?[A-Za-z]|[{}@]", text):
            return "is not plain text"
        if any(term.means("instruction", "anywhere") for term in terms):
            return "gives the model orders"
        unmeasured = _THRESHOLD.sub(lambda size: "" if size.groups() in self._thresholds else size[0], text)
        if any(map(str.isnumeric, unmeasured)):
            return "holds a number that is no threshold of the knowledge base"
        if _TITLE_OR_DATE.search(text.lower()) or set(_CAPITALISED_MID_SENTENCE.findall(text)) - self._proper_nouns:
            return "may hold a name or a date"
        words = _words(text)
        if _copies(words, report):
            return "repeats a sentence of its report"
        if any({word, word.removesuffix("s")}.isdisjoint(self._general) for word in set(words) & set(_words(report))):
            return "shares a word with its report that is not a general one"
        return None


def _words(text: str) -> list[str]:
    """Without case or accents, which a model may change as it copies."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return _WORD.findall("".join(letter for letter in letters if not unicodedata.combining(letter)))


def _copies(words: list[str], report: str) -> bool:
    runs = {
        tuple(words[start : start + length])
        for length in range(_SHORTEST_SENTENCE, _COPIED_RUN + 1)
        for start in range(len(words) - length + 1)
    }
    whole = _words(report)
    long_runs = (tuple(whole[start : start + _COPIED_RUN]) for start in range(len(whole) - _COPIED_RUN + 1))
    whole_sentences = re.split(r"[.!?](?:\s|$)|[\r\n]", report)
    sentences = (tuple(_words(part)) for sentence in whole_sentences for part in (sentence, *sentence.split(":")))
    return not (runs.isdisjoint(long_runs) and runs.isdisjoint(sentences))
