import pytest

from radrelay.core.mappings import Mappings
from radrelay.lesions.extraction import LesionExtractor
from radrelay.lesions.particulars.dates import find_dates

FINDINGS = "FINDINGS: An 8 mm nodule in the right upper lobe.\n"


def value(stated):
    return stated and stated.value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((spelling, ["2021-03-14"]) for spelling in ("2021-03-14", "3/14/2021", "14.03.2021", "03/14/21")),
        *(
            (spelling, ["2021-03-14"])
            for spelling in ("March 14th, 2021", "14 MAR 2021", "14-Mar-2021", "Mar. 14 2021")
        ),
        ("March of 2021, 4/2021 and in 2022", ["2021-03", "2021-04", "2022"]),
        ("03/04/2021", [None]),
        ("03/04/2021 and 25/12/2020", ["2021-04-03", "2020-12-25"]),
        ("02/30/2021", [None]),
        ("Fleischner 2017, image 4/57, 1.2.840.10008, 10-12-14 mm", []),
    ],
)
def test_dates(text, expected):
    assert [date.value for date in find_dates(text, "unknown")] == expected


def test_a_site_says_which_way_round_its_dates_are(extractor, tmp_path):
    (tmp_path / "lesions").mkdir()
    (tmp_path / "lesions" / "particulars.toml").write_text('date_order = "day-first"')
    text = "Exam date: 03/04/2021\n" + FINDINGS
    assert extractor.extract(text).particulars.procedure_date is None
    assert value(LesionExtractor(Mappings(tmp_path)).extract(text).particulars.procedure_date) == "2021-04-03"


@pytest.mark.parametrize(
    ("ending", "signer", "day"),
    [
        ("Electronically signed by: A. Reader, M.D. on 3/14/2021 10:02", "A. Reader, M.D.", "2021-03-14"),
        ("Dictated by: A. Trainee\nSIGNED BY B. READER MD\non Mar 14 2021 07:47AM", "B. READER MD", "2021-03-14"),
        ("Signed by A. Reader March 14, 2021", "A. Reader", "2021-03-14"),
        ("Signed by A. First 2021-03-14\nADDENDUM: Called.\nSigned by B. Last 2021-03-15", "B. Last", "2021-03-15"),
        ("Radiologist: A. Reader\nReport date: 14 March 2021", "A. Reader", "2021-03-14"),
        ("The size was verified by the author.", None, None),
    ],
)
def test_signature(extractor, ending, signer, day):
    text = FINDINGS + ending
    particulars = extractor.extract(text).particulars
    assert (value(particulars.signed_by), value(particulars.signed_on)) == (signer, day)
    assert signer is None or particulars.signed_by.span.of(text) == signer


STUDY_DATES = {
    "labelled": ("DOB: 1950-01-02\nDate of exam: 2021-03-14\nCOMPARISON: 2020-01-15\n" + FINDINGS, "2021-03-14"),
    "in the title": ("EXAM: CT chest, 14 March 2021\n" + FINDINGS, "2021-03-14"),
    "only a comparison's": ("EXAM: CT chest\nCOMPARISON: CT of 2020-01-15\n" + FINDINGS, None),
    "quoted in a note": (
        "Date of service: 2022-05-16\nHPI: A CT on 2021-03-14 showed an 8 mm lung nodule.",
        "2021-03-14",
    ),
    "a note's own date is not the study's": ("Date of service: 2022-05-16\nHPI: She has an 8 mm lung nodule.", None),
    "in the sentence before": ("HPI: Chest CT was done in March 2021. It showed an 8 mm lung nodule.", "2021-03"),
    "of the prior size": ("HPI: She has an 8 mm lung nodule, which was 5 mm in 2019.", None),
    "the later of two": ("HPI: A lung nodule was 5 mm in 2019 and is now 8 mm in 2021.", "2021"),
    "since": ("HPI: An 8 mm lung nodule is stable since March 2019.", None),
}


@pytest.mark.parametrize(("text", "day"), STUDY_DATES.values(), ids=STUDY_DATES)
def test_the_date_of_a_lesions_study(extractor, text, day):
    (lesion,) = extractor.extract(text).lesions
    assert value(lesion.procedure_date) == day


def test_lesions_are_numbered_by_date_where_all_have_one(extractor):
    text = (
        "HPI: CT in 2021 showed a 9 mm nodule in the left lower lobe. CT in 2018 showed a 4 mm nodule in the lingula."
    )
    assert [lesion.sequence for lesion in extractor.extract(text).lesions] == [2, 1]
    assert [lesion.sequence for lesion in extractor.extract(text.replace(" in 2018", "")).lesions] == [1, 2]


def test_the_description_is_the_sentence_on_one_line(extractor):
    (lesion,) = extractor.extract("LUNGS: No effusion. An 8 mm nodule in the right\nupper lobe abuts a vessel.").lesions
    assert lesion.description.value == "An 8 mm nodule in the right upper lobe abuts a vessel"


TWO = "FINDINGS: An 8 mm nodule in the right upper lobe. A 3 mm nodule in the left lower lobe. Old rib fracture.\n"
CT = "Follow-up CT in 6 months is recommended"
ADVICE = {
    "after one lesion": (f"{TWO}IMPRESSION: 8 mm right upper lobe nodule. {CT}.", [CT, None]),
    "under its own heading": (f"{TWO}RECOMMENDATION: CT in 6 months.", ["CT in 6 months"] * 2),
    "for another organ": (f"{TWO}IMPRESSION: 2 cm renal mass. {CT}.", [None, None]),
    "for another organ, under the heading": (f"{TWO}RECOMMENDATION: MRI of the liver.", [None, None]),
    "for pneumonia": (f"{TWO}IMPRESSION: Left lower lobe pneumonia. {CT}.", [None, None]),
    "a quoted guideline": (f"{TWO}RECOMMENDATIONS: Fleischner: nodules < 6 mm need no follow-up.", [None, None]),
    "in the indication": (f"INDICATION: Chest CT was recommended.\n{TWO}", [None, None]),
    "corrected by an addendum": (
        f"{FINDINGS}{CT}.\nADDENDUM: For the 8 mm right upper lobe nodule, PET is advised instead.",
        ["For the 8 mm right upper lobe nodule, PET is advised instead"],
    ),
    "a screening category's": (
        f"{TWO}IMPRESSION:\nLung-RADS 4A. Recommend LDCT in 3 months.",
        ["Recommend LDCT in 3 months"] * 2,
    ),
}


@pytest.mark.parametrize(("text", "expected"), ADVICE.values(), ids=ADVICE)
def test_recommendation(extractor, text, expected):
    assert [value(lesion.recommendation) for lesion in extractor.extract(text).lesions] == expected


def test_a_screening_report_without_lesions_still_has_its_category_and_advice(extractor):
    text = "EXAM: Low-dose CT\nFINDINGS: No nodules.\nIMPRESSION: Lung-RADS 1. Continue annual screening in 12 months."
    particulars = extractor.extract(text).particulars
    assert (value(particulars.procedure), value(particulars.lung_rads)) == ("CT", "1")
    assert [stated.value for stated in particulars.recommendations] == ["Continue annual screening in 12 months"]
