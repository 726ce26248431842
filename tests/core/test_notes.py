import hl7
import pytest

from radrelay.core.events import Ignored
from radrelay.core.results import Revision
from radrelay.hl7.oru import Route, write_oru
from tests.support.messages import mdm, oru
from tests.support.results import CODES, HOSPITAL, NOW, derived, event_of, fact_of

CT = fact_of(oru("FINDINGS: An 8 x 6 mm nodule in the right upper lobe."))  # done on 2026-01-05


def note(words, **changes):
    return fact_of(mdm(f"HPI: {words}", **changes))


def measurements(*facts):
    found = [
        sorted(
            (o.components[0].value.value, o.observed_at or "") for d in derived(order) for o in d.result.observations
        )
        for order in (facts, facts[::-1])
    ]
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize(
    "words",
    [
        "She has an 8 mm right upper lobe nodule.",
        "CT in January 2026 showed an 8 mm lung nodule.",
        "She has a 6 mm right lung nodule.",
        "She has a lung nodule.",
    ],
)
def test_a_note_that_quotes_a_known_study_adds_nothing(words):
    assert measurements(CT, note(words)) == [(8, "2026-01-05T10:00:00+00:00")]


@pytest.mark.parametrize(
    ("words", "quoted"),
    [
        ("An outside CT in March 2024 showed an 8 mm right upper lobe nodule.", (8, "2024-03")),
        ("She has an 8 mm left lower lobe nodule.", (8, "")),
        ("She has a 5 mm right upper lobe nodule.", (5, "")),
    ],
)
def test_any_other_measurement_has_its_own_studys_date_or_none(words, quoted):
    assert measurements(CT, note(words))[0] == quoted


def test_the_date_of_the_visit_is_never_the_studys():
    assert measurements(fact_of(mdm("Date of service: 2026-03-01\nIMPRESSION: A 5 mm lung nodule."))) == [(5, "")]


def test_a_measurement_copied_from_note_to_note_counts_once():
    words = "She has a 5 mm lung nodule."
    assert measurements(note(words), note(words, document="N2", sent="20260401")) == [(5, "")]


def test_a_replacement_note_replaces():
    second = note("She has a 7 mm lung nodule.", document="N2", parent="N1", trigger="T10", sent="20260401")
    assert measurements(note("She has a 5 mm lung nodule."), second) == [(7, "")]


def test_an_unsigned_note_is_ignored():
    assert type(event_of(mdm("IMPRESSION: A 5 mm lung nodule.", status="IP"))) is Ignored


def test_an_oru_never_dates_a_quoted_measurement_to_the_note():
    (only,) = derived([note("CT in 2024 showed a 9 mm lingular nodule. She also has a 5 mm right upper lobe nodule.")])
    message = hl7.parse(write_oru(Revision(only.result, 1, NOW), Route("HOSP"), HOSPITAL, CODES))
    text, *coded = message.segments("OBX")
    assert "5 mm (study date not stated)" in str(text)
    assert {(str(obx[4]), str(obx[14])) for obx in coded} == {("1", "2024")}
