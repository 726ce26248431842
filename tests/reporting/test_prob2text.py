from dataclasses import replace
from math import inf, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.errors import MalformedInputError
from radrelay.reporting.prob2text import Band, band_of, describe, study_findings
from tests.reporting.studies import dental, image, knee, output, score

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
    assert study_findings([image(mass)])[0].flagged == mass.flagged


KNEE = image(replace(score("effusion", 0.3, 0.2, label="joint effusion"), concept="knee.effusion"))
STUDIES = {
    "the highest image counts": ([image(mass=0.1), image(mass=0.6)], {Band.POSSIBLE: ["mass"]}),
    "a flag outranks another model's higher number": (
        [image(score("mass", 0.3, 0.1)), image(mass=0.4), image(score("mass", 0.9, assessed=False))],
        {Band.POSSIBLE: ["mass"]},
    ),
    "two models share a label": (
        [image(mass=0.1), dental(output("Mass", 0.6))],
        {Band.POSSIBLE: ["Mass (dental panoramic) by starter 1"], Band.LOW: ["mass (chest xray) by starter 1"]},
    ),
    "a weak output is never flagged": ([image(score("mass", 1, assessed=False))], {Band.NOT_ASSESSED: ["mass"]}),
    "two domains share an output's name": (
        [image(effusion=0.4), KNEE],
        {Band.POSSIBLE: ["joint effusion"], Band.INTERMEDIATE: ["pleural effusion"]},
    ),
}


@pytest.mark.parametrize(("readings", "expected"), STUDIES.values(), ids=STUDIES)
def test_study(readings, expected):
    for ordered in (readings, readings[::-1]):
        assert [(each.band, [each.label]) for each in study_findings(ordered)] == list(expected.items())


@pytest.mark.parametrize(("probability", "threshold"), [(nan, 0.5), (0.5, nan), (inf, 0.5), (-3, 0.5)])
def test_an_invalid_score_cannot_be_made(probability, threshold):
    with pytest.raises(MalformedInputError, match="no valid score"):
        score("mass", probability, threshold)


def test_no_flagged_images_grade_or_region_is_lost():
    teeth = [
        dental(output("caries", chance, regions=[tooth])) for chance, tooth in ((0.7, "tooth 46"), (0.6, "tooth 36"))
    ]
    findings = study_findings([knee(0.99, 4), knee(0.6, 2), knee(0.1, 3), *teeth])
    assert [finding.details for finding in findings] == [
        ("Kellgren-Lawrence grade 2", "Kellgren-Lawrence grade 4"),
        ("tooth 36", "tooth 46"),
    ]


WEAK = "Not assessed (the model is not reliable for these): hernia."
STYLES = {
    "P1": [
        "Possible (flagged): mass score: 0.999, edema score: 0.120.",
        "Not flagged: nodule score: 0.400, fibrosis score: 0.001.",
        WEAK,
    ],
    "P2": ["Possible (flagged): mass, edema.", "Not flagged: nodule, fibrosis.", WEAK],
    "P3": [
        "Suspected (flagged, high score): mass.",
        "Possible (flagged): edema.",
        "Not flagged, intermediate score: nodule.",
        "Not flagged, low score: fibrosis.",
        WEAK,
    ],
}


@pytest.mark.parametrize(("style", "lines"), STYLES.items(), ids=STYLES)
def test_style(style, lines):
    chest = image(score("edema", 0.12, 0.1), score("hernia", 0.9, assessed=False), mass=1, nodule=0.4, fibrosis=0)
    assert describe(study_findings([chest]), style).splitlines() == lines
