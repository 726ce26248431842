from dataclasses import replace
from math import inf, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.errors import MalformedInputError
from radrelay.reporting.prob2text import FLAGGED, Band, band_of, band_study
from tests.reporting.studies import image, score

BANDS = {
    "zero": (0, 0.5, Band.LOW),
    "under the paper's first cut": (0.199, 0.5, Band.LOW),
    "the paper's first cut": (0.2, 0.5, Band.INTERMEDIATE),
    "just under the operating point": (0.499, 0.5, Band.INTERMEDIATE),
    "the operating point": (0.5, 0.5, Band.POSSIBLE),
    "under the paper's last cut": (0.899, 0.5, Band.POSSIBLE),
    "the paper's last cut": (0.9, 0.5, Band.SUSPECTED),
    "one": (1, 0.5, Band.SUSPECTED),
    "rare finding, low": (0.007, 0.02, Band.LOW),
    "rare finding, intermediate": (0.01, 0.02, Band.INTERMEDIATE),
    "rare finding, flagged": (0.03, 0.02, Band.POSSIBLE),
    "rare finding, high": (0.81, 0.02, Band.SUSPECTED),
    "strict operating point": (0.92, 0.95, Band.INTERMEDIATE),
}


@pytest.mark.parametrize(("probability", "threshold", "band"), BANDS.values(), ids=BANDS)
def test_band(probability, threshold, band):
    assert band_of(score("mass", probability, threshold)) is band


@given(st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_bands_agree_with_the_flag(probability, threshold, assessed):
    mass = score("mass", probability, threshold, assessed)
    assert (band_of(mass) in FLAGGED) == mass.flagged


KNEE = image(replace(score("effusion", 0.3, 0.2, label="joint effusion"), concept="knee.effusion"))
STUDIES = {
    "the highest image counts": ([image(mass=0.1), image(mass=0.6)], {Band.POSSIBLE: ["mass"]}),
    "a weak output is never flagged": ([image(score("mass", 1, assessed=False))], {Band.NOT_ASSESSED: ["mass"]}),
    "two domains share an output's name": (
        [image(effusion=0.4), KNEE],
        {Band.POSSIBLE: ["joint effusion"], Band.INTERMEDIATE: ["pleural effusion"]},
    ),
}


@pytest.mark.parametrize(("readings", "expected"), STUDIES.values(), ids=STUDIES)
def test_study(readings, expected):
    for ordered in (readings, readings[::-1]):
        assert {band: [each.label for each in scores] for band, scores in band_study(ordered).items()} == expected


@pytest.mark.parametrize(("probability", "threshold"), [(nan, 0.5), (0.5, nan), (inf, 0.5), (-3, 0.5)])
def test_an_invalid_score_cannot_be_made(probability, threshold):
    with pytest.raises(MalformedInputError, match="no valid score"):
        score("mass", probability, threshold)
