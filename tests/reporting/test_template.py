import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.mappings import Mappings
from radrelay.core.readings import Reading
from radrelay.reporting.drafting import Drafter
from radrelay.reporting.template import claims
from tests.reporting.studies import FINDINGS, dental, image, knee, output, score

DRAFTERS = [Drafter(Mappings(), style=style) for style in ("P1", "P2", "P3")]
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
    "a grade": ([knee()], "Suspected osteoarthritis (model's estimate: Kellgren-Lawrence grade 3)."),
    "regions": (
        [dental(output("periodontitis", 0.6, regions=["tooth 36", "tooth 46"]))],
        "Possible periodontitis (model's estimate: tooth 36, tooth 46).",
    ),
    "a site's own finding": ([image(score("fx", 0.6, label="rib fracture"))], "Possible rib fracture."),
}


@pytest.mark.parametrize(("readings", "opening"), OPENINGS.values(), ids=OPENINGS)
def test_impression_opens_with(readings, opening):
    assert impression(readings).startswith(opening)


@given(
    st.lists(st.dictionaries(st.sampled_from(FINDINGS), st.floats(0, 1), min_size=1), max_size=3),
    st.sampled_from(DRAFTERS),
)
def test_every_finding_is_listed_and_none_is_denied_or_certain(images, drafter):
    readings = [image(**probabilities) for probabilities in images]
    text = drafter.draft(readings).text
    assert text.isascii()
    assert all(each.label in text for reading in readings for each in reading.scores)
    assert not re.search(
        r"normal|clear|unremarkable|absen|no (sign|evidence|finding)|definite|certain", text, re.IGNORECASE
    )


def test_a_models_own_text_is_the_impression_if_it_passes_the_check():
    draft = DRAFTER.draft([replace(image(mass=0.6, edema=0.1), text="There may be\r\na mass.")])
    assert (claims(draft.text), draft.fallback) == ("There may be a mass.", None)
    assert draft.text.endswith("The impression is the image model's own text, which was checked against the scores.")


UNUSED_TEXTS = {
    "unsupported": (
        [replace(image(mass=0.6), text="Possible mass. The heart is normal.")],
        "Possible mass.",
        "normality",
    ),
    "nothing flagged": ([replace(image(mass=0.1), text="The heart is normal.")], "", "failed the check"),
    "silent on another domain": (
        [replace(image(mass=0.6), text="There may be a mass."), dental(output("caries", 0.6))],
        "Possible caries. Possible mass.",
        "left out a flagged finding",
    ),
}


@pytest.mark.parametrize(("readings", "claimed", "reason"), UNUSED_TEXTS.values(), ids=UNUSED_TEXTS)
def test_a_models_own_text_is_replaced_visibly(readings, claimed, reason):
    draft = DRAFTER.draft(readings)
    assert claims(draft.text) == claimed
    assert reason in draft.fallback
    assert draft.text.endswith(f"NOTE\nThe impression is from the template, because {draft.fallback}.")
    assert "is normal" not in draft.text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " "])
def test_claims_leave_out_the_fixed_text_and_what_was_not_flagged(line_end):
    text = DRAFTER.draft([image(mass=0.6, edema=0.1), CORRUPT]).text
    assert claims(text.replace("\n", line_end)) == "Possible mass."


@pytest.mark.parametrize("drafter", DRAFTERS)
def test_claims_of_the_findings_section_alone(drafter):
    text = drafter.draft([image(score("hernia", 0.9, assessed=False), mass=0.6, edema=0.1, nodule=0.4)]).text
    claimed = claims(text.split("\n\n")[2])
    assert [finding for finding in FINDINGS if finding in claimed] == ["mass"]
