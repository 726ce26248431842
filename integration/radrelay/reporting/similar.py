"""The example reports whose findings are most like a text's."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from pydantic import RootModel

from radrelay.core.examples import Tally, Terms
from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller
from radrelay.reporting.search_terms import SearchTerms
from radrelay.reporting.term_index import TermIndex
from radrelay.vocabulary import Phrases, load


class Corpus(Protocol):
    """A site's own examples. Their texts stay there, so one that is withdrawn is never given again."""

    def tallies(self, after_version: int) -> Iterable[Tally]:
        """Those that have changed since, oldest first."""

    def texts(self, domain: str, terms: Terms, limit: int) -> Iterable[str]:
        """Distinct examples with exactly these terms, always in the same order."""


class SimilarReports:
    """Threads may share one."""

    def __init__(self, mappings: Mappings, corpus: Corpus | None = None) -> None:
        self._terms = SearchTerms(mappings, Labeller(mappings))
        self._corpus = corpus
        self._lock = threading.Lock()
        self._version = 0
        self._counted: dict[tuple[str, Terms], int] = {}
        self._indexes: defaultdict[str, TermIndex] = defaultdict(TermIndex)
        self._starting: dict[tuple[str, Terms], list[str]] = {}
        starting = load(mappings, "reporting/starting_reports.toml", RootModel[dict[str, Phrases]])
        for domain, texts in starting.root.items():
            for text in texts:
                terms = self._terms.of_example(text)
                self._starting.setdefault((domain, terms), []).append(text)
                self._indexes[domain].add(terms, 1)

    def nearest(self, text: str, domain: str, k: int = 3) -> list[str]:
        """Up to `k` distinct examples of that image domain, nearest first. At a tie the site's own come first."""
        wanted = self._terms.of_query(text)
        found: list[str] = []
        with self._lock:
            self._catch_up()
            for terms in self._indexes[domain].ranked(wanted):
                own = self._corpus.texts(domain, terms, k - len(found)) if self._corpus else ()
                found = list(dict.fromkeys([*found, *own, *self._starting.get((domain, terms), ())]))
                if len(found) >= k:
                    break
        return found[:k]

    def _catch_up(self) -> None:
        for tally in self._corpus.tallies(self._version) if self._corpus else ():
            key = tally.domain, tally.terms
            self._indexes[tally.domain].add(tally.terms, tally.reports - self._counted.get(key, 0))
            self._counted[key], self._version = tally.reports, tally.version
