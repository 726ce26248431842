import pytest

from tests.lesions.cases import CASES, SCREENING, summary


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_lesions(extractor, text, expected):
    assert "; ".join(map(summary, extractor.extract(text).lesions)) == expected


@pytest.mark.parametrize(
    ("reference", "series", "image"),
    [
        ("(series 4, image 57)", 4, 57),
        ("(4:57)", 4, 57),
        ("(4/57)", 4, 57),
        ("(Se 4, Im 57)", 4, 57),
        ("on image #57 of series 4", 4, 57),
        ("on images 57 and 58", None, 57),
        ("(4:57), previously on image 60", 4, 57),
        ("since 12/2021", None, None),
    ],
)
def test_series_and_image(extractor, reference, series, image):
    (lesion,) = extractor.extract(f"A 5 mm nodule in the lingula {reference}.").lesions
    assert (lesion.series and lesion.series.value, lesion.image and lesion.image.value) == (series, image)
    assert lesion.size_mm.value == 5


def test_dimensions_keep_their_order(extractor):
    (lesion,) = extractor.extract("RUL mass, 2.1 x 4 x 3,5 cm.").lesions
    assert lesion.dimensions_mm.value == (21, 40, 35)


@pytest.mark.parametrize(
    ("text", "procedure"),
    [
        ("EXAM: CT chest\nFINDINGS: A RUL nodule. PET/CT is recommended.", "CT"),
        ("CHEST X-RAY\nFINDINGS: A RUL nodule, as on the prior CT.", "X-ray"),
        ("COMPARISON: CT chest\nFINDINGS: A RUL nodule.", None),
        ("A radiograph showed a RUL nodule. On PET/CT the nodule was avid.", "PET/CT"),
        ("MRI revealed a mass in the right upper lobe.", "MRI"),
    ],
)
def test_procedure(extractor, text, procedure):
    (lesion,) = extractor.extract(text).lesions
    assert (lesion.procedure and lesion.procedure.value) == procedure


@pytest.mark.parametrize(
    ("impression", "category"),
    [
        ("Lung-RADS 3.", "3"),
        ("LungRADS v1.1 category 4a", "4A"),
        ("Lung-RADS® 2022 assessment: 2S", "2"),
        ("Lung-RADS 4X, previously Lung-RADS 3.", "4X"),
        ("Lung-RADS 2, down from Lung-RADS 3.", "2"),
        ("Reported with Lung-RADS version 1.1.", None),
        ("Lung-RADS 3.\nADDENDUM: The category is Lung-RADS 2.", "2"),
    ],
)
def test_lung_rads(extractor, impression, category):
    (lesion,) = extractor.extract(f"FINDINGS: A 7 mm RUL nodule.\nIMPRESSION: {impression}").lesions
    assert (lesion.lung_rads and lesion.lung_rads.value) == category


def test_a_legend_and_an_earlier_category_are_not_the_patients(extractor):
    assert [lesion.lung_rads.value for lesion in extractor.extract(SCREENING).lesions] == ["4B", "4B"]


def test_thousands_of_lesions_each_keep_their_own_values(extractor):
    stated = [(2 + number % 27, ("RUL", "RML", "LLL")[number % 3], number + 1) for number in range(3000)]
    text = "FINDINGS: " + ", ".join(f"a {size} mm {lobe} nodule (image {image})" for size, lobe, image in stated)
    found = extractor.extract(text).lesions
    assert [(lesion.size_mm.value, lesion.lobe.value, lesion.image.value) for lesion in found] == stated
