"""The terms that a report is filed and searched by."""

from pydantic import BaseModel

from radrelay.core.examples import Terms
from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, Status, affirmed
from radrelay.vocabulary import Phrases, load

_INCIDENTAL = "(other)"
_FULL, _PART = 1.0, 0.5


class _Terms(BaseModel, extra="forbid"):
    terms: Phrases
    suggests: dict[str, str]


class SearchTerms:
    def __init__(self, mappings: Mappings, labeller: Labeller) -> None:
        self._known = load(mappings, "reporting/search_terms.toml", _Terms)
        self._labeller = labeller

    def of_example(self, text: str) -> Terms:
        """A term counts once, as the impression repeats the findings, and half where it is only possible."""
        weights: dict[str, float] = {}
        for mention in self._labeller.label(text):
            if mention.status is not Status.ABSENT:
                term = mention.finding if mention.finding in self._known.terms else _INCIDENTAL
                weight = _PART if term == _INCIDENTAL or mention.status is Status.POSSIBLE else _FULL
                weights[term] = max(weight, weights.get(term, 0))
        return tuple(sorted(weights.items()))

    def of_query(self, text: str) -> Terms:
        """Doubt does not count: a draft hedges every finding, and wants examples that have it."""
        wanted = {self._known.suggests.get(finding, finding) for finding in affirmed(self._labeller.label(text))}
        return tuple(sorted({(term, _FULL) if term in self._known.terms else (_INCIDENTAL, _PART) for term in wanted}))
