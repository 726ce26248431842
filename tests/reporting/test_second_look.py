from dataclasses import replace

import pytest

from radrelay.core.facts import Dismissal, StudyCancellation, StudyFact
from radrelay.core.mappings import Mappings
from radrelay.core.readings import Draft
from radrelay.reporting.second_look import SecondLookFinder
from tests.reporting.studies import image, score
from tests.support.messages import order, oru
from tests.support.results import NOW, chart_of, event_of, fact_of

FINDER = SecondLookFinder(Mappings())
SILENT = "The lungs are clear."


def study(*scores, **header):
    return StudyFact(event_of(order(**header)), 1, (image(*scores),), Draft("", ()))


def listed(*facts):
    return [(entry.finding, entry.denied) for entry in FINDER.find(chart_of(facts))]


NODULE = study(score("nodule", 0.6, 0.15))


@pytest.mark.parametrize(
    ("probability", "threshold", "assessed", "confident"),
    [
        (0.6, 0.15, True, True),
        (0.6, 0.15, False, False),
        (0.6, 0.5, True, False),
        (0.2, 0.01, True, False),
        (0.9, 0.5, True, True),
    ],
)
def test_confident_is_likely_and_well_past_the_operating_point(probability, threshold, assessed, confident):
    assert FINDER.is_confident(score("nodule", probability, threshold, assessed)) is confident


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SILENT, [("nodule", False)]),
        ("No pulmonary nodules.", [("nodule", True)]),
        ("No lung mass.", [("nodule", False)]),
        (f"INDICATION: Nodule.\nFINDINGS: {SILENT}", [("nodule", False)]),
        ("A thyroid nodule.", [("nodule", False)]),
        ("A lung nodule cannot be excluded.", []),
        ("A left lung nodule. No other nodules.", []),
        ("A right lung mass.", []),
        ("A nodular opacity.", []),
    ],
)
def test_what_counts_as_a_mention(text, expected):
    assert listed(NODULE, fact_of(oru(text))) == expected


@pytest.mark.parametrize(
    ("label", "mention"),
    [
        ("cervical rib", "Bilateral cervical ribs."),
        ("joint effusion", "A small knee joint effusion."),
        ("lung opacity", "Patchy airspace disease."),
    ],
)
def test_a_site_models_label_names_its_finding(label, mention):
    own = study(score("own", 0.95, label=label))
    assert listed(own, fact_of(oru(SILENT))) == [("own", False)]
    assert listed(own, fact_of(oru(mention))) == []


def unreadable(fact):
    return replace(fact, event=replace(fact.event, unreadable="The PDF is damaged."))


NOT_COMPARED = {
    "no report": [NODULE],
    "unsigned": [NODULE, fact_of(oru(SILENT, status="P"))],
    "another exam": [NODULE, fact_of(oru(SILENT, accession="A2"))],
    "another patient": [NODULE, fact_of(oru(SILENT, patient="200"))],
    "partly unreadable": [NODULE, unreadable(fact_of(oru(SILENT)))],
    "test data": [study(score("nodule", 0.99), processing="T"), fact_of(oru(SILENT, processing="T"))],
    "study cancelled": [NODULE, fact_of(oru(SILENT)), StudyCancellation(event_of(order(control="CA", state="CA")))],
    "added later": [NODULE, fact_of(oru(SILENT)), fact_of(oru("Addendum: a nodule.", issued="2026010513"))],
}


@pytest.mark.parametrize("facts", NOT_COMPARED.values(), ids=NOT_COMPARED)
def test_nothing_is_listed(facts):
    assert listed(*facts) == []


def test_a_dismissal_holds_for_its_finding_through_a_new_reading():
    report = fact_of(oru(SILENT))
    (entry,) = FINDER.find(chart_of([NODULE, report]))
    dismissal = Dismissal(entry.id, entry.patient_key, "A nipple.", "reader", NOW)
    again = replace(study(score("nodule", 0.7, 0.15), score("edema", 0.9, 0.1)), instance_count=2)
    entries = FINDER.find(chart_of([NODULE, again, report, dismissal]))
    assert {entry.finding: entry.dismissal for entry in entries} == {"nodule": dismissal, "edema": None}
