import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.mappings import Mappings
from radrelay.core.readings import Reading
from radrelay.reporting.drafting import Drafter
from tests.reporting.studies import FINDINGS, image, score

DRAFTER = Drafter(Mappings())
LATERAL = Reading(None, not_analysed="no model covers a lateral chest")
CORRUPT = Reading(None, not_analysed="the pixel data is damaged", failed=True)


def impression(readings):
    return DRAFTER.draft(readings).text.split("IMPRESSION\n")[1]


def test_whole_draft():
    frontal = image(score("hernia", 0.9, assessed=False), mass=0.95, effusion=0.6, nodule=0.3, edema=0.1, fibrosis=0)
    draft = DRAFTER.draft([frontal, LATERAL, frontal])
    assert draft.text.splitlines() == [
        "PRELIMINARY, MACHINE-MADE DRAFT. Not reviewed by a radiologist.",
        "",
        "IMAGES",
        "Analysed: 2 images (chest xray) by starter 1.",
        "Not analysed: no model covers a lateral chest (1 image).",
        "",
        "FINDINGS",
        "Suspected (flagged, high score): mass.",
        "Possible (flagged): pleural effusion.",
        "Not flagged, intermediate score: nodule.",
        "Not flagged, low score: edema, fibrosis.",
        "Not assessed (the model is not reliable for these): hernia.",
        "",
        "IMPRESSION",
        "Suspected mass. Possible pleural effusion.",
        "A finding that is not flagged, not assessed or not listed may still be present.",
    ]
    assert [producer.kind for producer in draft.producers] == ["rules"]
    assert draft.fallback is None


WITHOUT_RESULT = {
    "no images": [],
    "outside every domain": [LATERAL],
    "unreadable": [CORRUPT],
    "only weak outputs": [image(score("mass", 0.1, assessed=False))],
}


@pytest.mark.parametrize("readings", WITHOUT_RESULT.values(), ids=WITHOUT_RESULT)
def test_study_without_a_result_does_not_look_negative(readings):
    assert impression(readings).startswith("NOT ASSESSED.")
    assert "flagged" not in DRAFTER.draft(readings).text


OPENINGS = {
    "nothing flagged": ([image(mass=0.1), LATERAL], "The model flagged none of the findings that it assessed."),
    "an image failed": ([image(mass=0.1), CORRUPT], "INCOMPLETE"),
    "a site's own finding": ([image(score("fx", 0.6, label="rib fracture"))], "Possible rib fracture."),
}


@pytest.mark.parametrize(("readings", "opening"), OPENINGS.values(), ids=OPENINGS)
def test_impression_opens_with(readings, opening):
    assert impression(readings).startswith(opening)


@given(st.lists(st.dictionaries(st.sampled_from(FINDINGS), st.floats(0, 1), min_size=1), max_size=3))
def test_every_finding_is_listed_and_none_is_denied_or_certain(images):
    readings = [image(**probabilities) for probabilities in images]
    text = DRAFTER.draft(readings).text
    assert text.isascii()
    assert all(each.label in text for reading in readings for each in reading.scores)
    assert not re.search(r"normal|clear|unremarkable|absen|no (sign|evidence)|definite|certain", text, re.IGNORECASE)
