"""Keeps of a report only what is safe in another patient's prompt.

Nothing here recognises a name, a date or an instruction. A sentence is kept only if every word of it is known.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, takewhile

from pydantic import BaseModel

from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller
from radrelay.reporting.phrases import PhraseBook, tokens
from radrelay.vocabulary import Phrases, load

MAX_CHARACTERS = 1000
_NUMBER, _UNIT = r"\d{0,3}[.,]?\d{1,2}", r"(?:[mc]m|(?:milli|centi)met(?:er|re)s?)"
# One that its sentence cannot do without, as in "grown from 5 mm", is not matched, so the sentence is left out.
_MEASUREMENT = re.compile(
    r"(?:\b(?P<article>an?) |,? measuring )?(?<!from )(?<!to )(?<!of )(?<!than )(?<!is )"
    rf"(?:(?:approximately|about|up to) )?(?<![\w.,]){_NUMBER}(?:(?: ?{_UNIT})? ?[x×-] ?{_NUMBER}){{0,2}}[ -]?{_UNIT}\b"
    r"(?: in (?:diameter|size|thickness))?(?! of )(?= ?(?P<next>.?))",
    re.IGNORECASE,
)


class _Words(BaseModel, extra="forbid"):
    topics: Phrases
    others: Phrases


class Scrubber:
    def __init__(self, mappings: Mappings, labeller: Labeller) -> None:
        words = load(mappings, "reporting/example_words.toml", _Words)
        self._labeller = labeller
        known = dict.fromkeys([*words.others, *labeller.lexicon.states], False)
        self._is_topic = PhraseBook(known | dict.fromkeys([*words.topics, *labeller.lexicon.subjects], True))

    def scrub(self, text: str, names: Iterable[str] = ()) -> str:
        """Whole sentences of the findings and impression. `names` are the patient's, which may be known words."""
        barred = {word for name in names for word in tokens(name) if word.isalpha() and len(word) > 1}
        kept = {sentence.lower(): sentence for sentence in self.sentences(text) if barred.isdisjoint(tokens(sentence))}
        growing = accumulate(kept.values(), "{} {}".format)
        return max(takewhile(lambda joined: len(joined) <= MAX_CHARACTERS, growing), key=len, default="")

    def sentences(self, text: str) -> Iterator[str]:
        for sentence in self._labeller.sentences(text):
            if sentence.states_findings:
                written = " ".join(text[sentence.words[0].start : sentence.words[-1].end].split())
                plain = _MEASUREMENT.sub(_in_place_of_measurement, written)
                plain = " ".join(plain.split()).replace(" ,", ",").strip(" .,;:")
                if self._is_safe(plain):
                    yield f"{plain[0].upper()}{plain[1:]}."

    def _is_safe(self, sentence: str) -> bool:
        meanings = [piece.meaning for piece in self._is_topic.split(sentence)]
        if None in meanings or True not in meanings:
            return False
        # A name that is also a word, such as Lung, gives itself away by a capital or by standing alone.
        if len(meanings) == 1:
            return bool(self._labeller.label(sentence))
        label, _, rest = sentence.partition(":")
        return not any(word.istitle() for part in (label, rest) for word in re.findall(r"\w+", part)[1:])


def _in_place_of_measurement(match: re.Match[str]) -> str:
    if not match["article"]:
        return ""
    article = "an" if match["next"].lower() in tuple("aeiou") else "a"
    return article.upper() if match.string.isupper() else article
