import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.lesions.labels import as_label
from tests.lesions.cases import CASES, summary

TEXTS = [text for text, _ in CASES.values()]
PIECES = sorted({piece for text in TEXTS for piece in re.findall(r"\S+|\n", text)})
LOBES = {"RUL": "right upper lobe", "RML": "right middle lobe", "LLL": "left lower lobe", "lingula": "lingula"}
FRAMES = [
    "There is a {size} {look} nodule in the {lobe}.",
    "A {look} {lobe} nodule measures {size} (series 3, image 14).",
    "In the {lobe}, a {look} nodule of {size} is seen.",
]
ASIDES = [
    "No pleural effusion.",
    "The aorta measures 3.9 cm.",
    "A 12 mm right hilar lymph node is calcified.",
    "Left upper lobe scarring.",
]

planted = st.tuples(
    st.sampled_from(FRAMES),
    st.integers(2, 29),
    st.sampled_from(["mm", "cm", "comma"]),
    st.sampled_from(sorted(LOBES)),
    st.sampled_from(["solid", "part-solid", "ground-glass"]),
    st.sampled_from(ASIDES),
)


def found(extractor, text):
    return [summary(lesion) for lesion in extractor.extract(text).lesions]


@given(st.lists(planted, min_size=1, max_size=5), st.integers(40, 100), st.sampled_from([str, str.upper, str.lower]))
def test_planted_lesions_come_back_with_the_words_that_state_them(extractor, lesions, width, case):
    sentences, written = ["FINDINGS:"], []
    for frame, mm, style, lobe, look, aside in lesions:
        size = f"{mm} mm" if style == "mm" else f"{mm / 10} cm".replace(".", "," if style == "comma" else ".")
        sentences += [frame.format(size=size, look=look, lobe=LOBES[lobe]), aside]
        written.append([(mm, size), (lobe, LOBES[lobe]), (look, look)])
    text = case(textwrap.fill(" ".join(sentences), width, break_on_hyphens=False))
    assert written == [
        [(s.value, " ".join(s.span.of(text).lower().split())) for s in (lesion.size_mm, lesion.lobe, lesion.solidity)]
        for lesion in extractor.extract(text).lesions
    ]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map(" ".join))
def test_spans_lie_in_any_text(extractor, text):
    for lesion in extractor.extract(text).lesions:
        assert all(0 <= start < end <= len(text) for start, end in as_label(lesion, text)["spans"].values())


@pytest.mark.parametrize(
    "rewrite",
    [
        pytest.param(str.upper, id="capitals"),
        pytest.param(str.lower, id="lower case"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(lambda text: text.replace("\n", "\r"), id="CR"),
        pytest.param(lambda text: "\ufeff\n\n" + text + "\n\n", id="BOM and blank lines"),
        pytest.param(lambda text: text.replace(" ", "\xa0"), id="no-break spaces"),
        pytest.param(lambda text: text.replace(" ", "  "), id="double spaces"),
        *(
            pytest.param(
                lambda text, width=width: "\n".join(textwrap.fill(line, width) for line in text.split("\n")),
                id=f"wrapped at {width}",
            )
            for width in (40, 55, 72)
        ),
    ],
)
def test_layout_changes_nothing(extractor, rewrite):
    assert [text for text in TEXTS if found(extractor, rewrite(text)) != found(extractor, text)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CT SHOWED A MASS IN THE LEFT UPPER\nLOBE (SIZE: 4 CM).", ["mass 40 LUL"]),
        ("HE HAD BEEN WELL, WITH NO CHEST OR OTHER RELEVANT\nSYMPTOMS.\nA 5 MM RUL NODULE.", ["nodule 5 RUL"]),
        ("A 3 MM LUL NODULE (2:14) WAS PRESENT\nNEW 2 MM RUL NODULE", ["nodule 3 LUL", "nodule 2 RUL new"]),
    ],
    ids=["like a label", "like a heading", "like a predicate"],
)
def test_lines_in_capitals_that_mislead(extractor, text, expected):
    assert found(extractor, text) == expected


def test_spans_survive_letters_that_grow_in_lower_case(extractor):
    text = "Dr İnce: 7 mm nodule, lingula."
    (lesion,) = extractor.extract(text).lesions
    assert (lesion.size_mm.span.of(text), lesion.lobe.span.of(text)) == ("7 mm", "lingula")
