"""Scores in words: the P3 style of ChatCAD+ (Table I), without its "no sign of" and "definitely"."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from radrelay.core.readings import Reading, Score, highest_scores

# P3 cuts at 0.2, 0.5 and 0.9. With 0.5 moved to the operating point, the other two keep their places on each side.
_LOW_SHARE = 0.2 / 0.5
_HIGH_SHARE = (0.9 - 0.5) / 0.5


class Band(Enum):
    """The four bands, highest first, then having none. A value is the band's words in a draft."""

    SUSPECTED = "Suspected (flagged, high score)"
    POSSIBLE = "Possible (flagged)"
    INTERMEDIATE = "Not flagged, intermediate score"
    LOW = "Not flagged, low score"
    NOT_ASSESSED = "Not assessed (the model is not reliable for these)"


FLAGGED = (Band.SUSPECTED, Band.POSSIBLE)
NOT_FLAGGED = (Band.INTERMEDIATE, Band.LOW)

Banded = Mapping[Band, Sequence[Score]]
"""The bands that hold a finding, in the order of `Band`."""


def band_of(score: Score) -> Band:
    if not score.assessed:
        return Band.NOT_ASSESSED
    if score.flagged:
        high = score.threshold + _HIGH_SHARE * (1 - score.threshold)
        return Band.SUSPECTED if score.probability >= high else Band.POSSIBLE
    return Band.INTERMEDIATE if score.probability >= _LOW_SHARE * score.threshold else Band.LOW


def band_study(readings: Iterable[Reading]) -> Banded:
    """Each finding under the band of its highest score."""
    banded: defaultdict[Band, list[Score]] = defaultdict(list)
    for score in highest_scores(readings):
        banded[band_of(score)].append(score)
    return {band: sorted(banded[band], key=lambda score: score.label) for band in Band if band in banded}


def only_flagged(banded: Banded) -> Banded:
    return {band: scores for band, scores in banded.items() if band in FLAGGED}


def describe(banded: Banded) -> str:
    return "\n".join(f"{band.value}: {', '.join(score.label for score in scores)}." for band, scores in banded.items())
