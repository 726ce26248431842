"""Sets of findings as TF-IDF vectors on the unit sphere, in a KD-tree (ChatCAD+, section III-A.2).

Reports with the same findings share one point, so the index grows with the distinct sets and not with the reports.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from radrelay.core.examples import Terms

# Every report has this much of one more axis, so an unremarkable one is no zero vector.
_COMMON_WEIGHT = 0.5
# Rounded weights seldom change as reports arrive, yet depend on the corpus alone and not on when the tree was built.
_WEIGHT_STEP = 0.25
_MOST_OUTSIDE_THE_TREE = 256
_FIRST_BATCH = 4
_DECIMALS = 9


class TermIndex:
    def __init__(self) -> None:
        self._reports: Counter[Terms] = Counter()
        self._reports_with: Counter[str] = Counter()
        self._total = 0
        self._outside_points: NDArray[np.float64]
        self._rebuild({})

    def add(self, terms: Terms, reports: int) -> None:
        """Counts more reports with these terms, or fewer."""
        if terms not in self._reports:
            self._outside.append(terms)
        self._reports[terms] += reports
        self._total += reports
        for term, _ in terms:
            self._reports_with[term] += reports

    def ranked(self, terms: Terms) -> Iterator[Terms]:
        """Each set that some report has, nearest first. Nothing may be added until the caller has done."""
        weights = self._current_weights()
        if weights != self._weights or len(self._outside) > _MOST_OUTSIDE_THE_TREE:
            self._rebuild(weights)
        if len(self._outside_points) < len(self._outside):
            added = self._points(self._outside[len(self._outside_points) :])
            self._outside_points = np.vstack([self._outside_points, added])
        (query,) = self._points([terms])
        given, wanted = 0, _FIRST_BATCH
        while given < len(self._reports):
            batch = self._nearest(query, wanted)
            yield from (found for found in batch[given:] if self._reports[found] > 0)
            given, wanted = len(batch), 4 * len(batch)

    def _current_weights(self) -> dict[str, float]:
        """The paper's IDF plus one, so that a finding in every report still counts."""
        return {
            term: 1 + _WEIGHT_STEP * round(math.log(self._total / reports) / _WEIGHT_STEP)
            for term, reports in sorted(self._reports_with.items())
            if reports > 0
        }

    def _rebuild(self, weights: dict[str, float]) -> None:
        self._weights = weights
        self._inside = list(self._reports)
        self._tree = KDTree(self._points(self._inside))
        self._outside: list[Terms] = []
        self._outside_points = self._points([])

    def _points(self, sets: Sequence[Terms]) -> NDArray[np.float64]:
        """The paper divides by the report's length too, which the projection cancels."""
        axes = {term: axis for axis, term in enumerate(self._weights)}
        points = np.zeros((len(sets), len(axes) + 1))
        for row, terms in enumerate(sets):
            for term, weight in terms:
                if term in axes:
                    points[row, axes[term]] = weight
        points[:, -1] = 1
        points *= [*self._weights.values(), _COMMON_WEIGHT]
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        return points

    def _nearest(self, query: NDArray[np.float64], wanted: int) -> list[Terms]:
        """At least `wanted` sets, where there are so many, and all that tie with the last."""
        asked = 2 * wanted
        while True:
            distances, rows = map(np.asarray, self._tree.query(query, k=asked))
            distances = distances.round(_DECIMALS)
            reach = distances[wanted - 1]  # infinite where the tree holds fewer
            if distances[-1] > reach or asked >= len(self._inside):
                break
            asked *= 4
        outside = np.linalg.norm(self._outside_points - query, axis=1).round(_DECIMALS)
        found = [(far, self._inside[row]) for far, row in zip(distances, rows, strict=True) if row < len(self._inside)]
        found += [(outside[row], self._outside[row]) for row in np.flatnonzero(outside <= reach)]
        return [terms for far, terms in sorted(found) if far <= reach]
