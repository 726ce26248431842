from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radrelay.core.events import Origin
from radrelay.core.facts import Decision, StudyCancellation, StudyFact
from radrelay.core.producers import Producer
from radrelay.core.readings import Draft, Reading, Score
from tests.support.messages import mdm, order, oru, segment
from tests.support.results import NOW, derived, event_of, fact_of


def version(size, status, hour, **changes):
    return fact_of(
        oru(f"A {size} mm nodule in the left upper lobe.", status=status, issued=f"20260105{hour}", **changes)
    )


def sizes(facts, patient="100"):
    return [o.components[0].value.value for item in derived(facts, patient) for o in item.result.observations]


FINAL = version(6, "F", 11)
ADDENDUM = fact_of(oru(issued="2026010513", obx=[segment("OBX", f2="TX", f3="&ADT", f5="Called.", f11="F")]))


def of_resource(fact, updated=None, **exam):
    origin = Origin(updated and NOW.replace(day=updated), "DiagnosticReport/1")
    return replace(fact, event=replace(fact.event, origin=origin, exam=replace(fact.event.exam, **exam)))


def later(text, status="C", **changes):
    return fact_of(oru(text, status=status, issued="2026010513", **changes))


def in_room(message):
    return fact_of(message.replace("|" * 15 + "2026", "|" * 11 + "CT1||||2026"))


def document(size, number, parent="", trigger="T02"):
    text = f"A {size} mm lung nodule."
    return fact_of(
        mdm(text, document=number, parent=parent, trigger=trigger, sent=f"2026030{size}").replace("|CN|", "|DI|")
    )


def sectionless(text, status, hour):
    message = oru(text, status=status, issued=f"20260105{hour}")
    return fact_of(message.replace("|CT|", "||").replace("CTC^CT chest", "IMG200"))


NOW_FINAL = later("", "F", obx=[segment("OBX", f1=1, f2="TX", f11="U")])
HISTORIES = {
    "unsigned": ([version(5, "P", 10)], []),
    "signed after a wet read": ([version(5, "P", 10), FINAL], [6]),
    "corrected": ([FINAL, version(7, "C", 12)], [7]),
    "corrected at the same time": ([FINAL, version(7, "C", 11)], [7]),
    "resent later under the same time and status": ([FINAL, version(7, "F", 11, sent="20260106")], [7]),
    "corrected to no lesion": ([FINAL, fact_of(oru("No lung nodules.", status="C", issued="2026010512"))], []),
    "an unsigned revision replaces nothing": ([FINAL, version(9, "P", 12)], [6]),
    "a lone addendum replaces nothing": ([FINAL, ADDENDUM], [6]),
    "an unmarked one too": ([FINAL, fact_of(oru("** ADDENDUM **\nCalled.", issued="2026010513"))], [6]),
    "a test message replaces nothing": ([FINAL, version(9, "X", 12, processing="T")], [6]),
    "cancelled": ([FINAL, version(6, "X", 12)], []),
    "signed again after a cancellation": ([FINAL, version(6, "X", 12), version(8, "F", 13)], [8]),
    "moved to another patient": ([FINAL, version(6, "C", 12, patient="200")], []),
    "an addendum with a heading": ([FINAL, later("ADDENDUM:\nIMPRESSION: Results were discussed.")], [6]),
    "an addendum under a banner": ([FINAL, later("*** FINAL ADDENDUM ***\nThe lung findings\nwere phoned in.")], [6]),
    "a scrap of text": ([FINAL, later("https://pacs.example.org/view")], [6]),
    "an addendum that corrects": ([FINAL, later("ADDENDUM: The left upper lobe nodule measures 9 mm, not 6 mm.")], [9]),
    "an addendum that adds": ([FINAL, later("ADDENDUM: There is also a 4 mm right lower lobe nodule.")], [6, 4]),
    "an addendum with the old text": ([FINAL, later(f"{FINAL.event.text}\nADDENDUM: Called.", "Addendum")], [6]),
    "signed without the text": ([version(5, "P", 10), NOW_FINAL], [5]),
    "an empty final signs nothing": ([version(5, "P", 10), later("", "F")], []),
    "known to be imaging only by its text": (
        [sectionless("A 6 mm lung nodule.", "F", 11), sectionless("", "X", 12)],
        [],
    ),
    "another patient in the same room": (
        [in_room(oru("A 6 mm lung nodule.")), in_room(oru("A 9 mm lung nodule.", "200", "A2", issued="2026010512"))],
        [6],
    ),
    "a chain of replacement documents": (
        [document(1, "D1"), document(2, "D2", "D1", "T10"), document(3, "D3", "D2", "T10")],
        [3],
    ),
    "a resource gains an accession": ([of_resource(FINAL, accession=None), of_resource(version(7, "C", 12))], [7]),
    "a resource changes its accession": (
        [of_resource(FINAL, 1), of_resource(version(7, "C", 11), 2, accession="B2")],
        [7],
    ),
    "a resource is restored": ([of_resource(version(6, "X", 11), 1), of_resource(FINAL, 2)], [6]),
    "an undated retraction": ([of_resource(FINAL), of_resource(fact_of(oru("", status="X", issued="")))], []),
}


@pytest.mark.parametrize(("facts", "expected"), HISTORIES.values(), ids=HISTORIES)
@settings(max_examples=12)
@given(data=st.data())
def test_any_order_of_arrival_with_repeats_gives_the_same_result(facts, expected, data):
    arrived = data.draw(st.permutations(facts + facts[:1]))
    assert sizes(arrived) == expected
    assert derived(arrived) == derived(facts)


def test_a_report_moved_to_another_patient_is_filed_there():
    assert sizes(HISTORIES["moved to another patient"][0], "200") == [6]


def test_a_disputed_lesion_is_withheld_and_the_result_says_so():
    fact = fact_of(oru())
    agreed, other = fact.extraction.lesions
    extraction = replace(fact.extraction, lesions=(agreed, replace(other, disputes=("size",))))
    facts = [replace(fact, extraction=extraction)]
    assert sizes(facts) == [8]
    assert "withheld for review" in derived(facts)[0].result.text

    (withheld,) = derived(facts)[0].result.withheld
    accept, reject = (Decision(withheld.id, "HOSP|100", day == 1, "reviewer", NOW.replace(day=day)) for day in (1, 2))
    assert sizes([*facts, accept]) == [8, 4]
    assert sizes([*facts, reject, accept]) == [8]
    assert derived([*facts, reject])[0].result.withheld == ()


def test_a_resolved_lesion_gives_no_observation():
    assert derived([fact_of(oru("The 6 mm nodule in the left upper lobe has resolved."))]) == []


def study(*readings):
    event = event_of(order())
    return StudyFact(replace(event, exam=replace(event.exam, study_uid="1.2")), 1, readings, Draft("Draft", ()))


def scored(probability):
    scores = (Score("nodule", "nodule", "cxr.nodule", probability, 0.5, True), Score("x", "x", "cxr.x", 1, 0.5, False))
    return Reading("chest_xray", scores, Producer("model", "1", "image-model"))


def test_a_score_is_not_a_lesion_and_a_weak_output_is_left_out():
    (observation,) = derived([study(scored(0.2), scored(0.9))])[0].result.observations
    assert [code.code for code in observation.code.codes] == ["cad-finding"]
    assert observation.value.codes[0].code == "786838002"
    assert observation.components[1].value.value == 0.9


@pytest.mark.parametrize(
    ("facts", "deliverable"),
    [
        ([study(scored(0.9))], [True]),
        ([study(Reading(None, not_analysed="corrupt", failed=True))], [True]),
        ([study(Reading(None, not_analysed="no model"))], [False]),
        ([study(scored(0.9)), fact_of(oru("Clear.", status="P"))], [False]),
        ([study(scored(0.9)), fact_of(oru("Clear.", accession="A2"))], [True]),
        ([study(scored(0.9)), StudyCancellation(event_of(order(control="CA")))], []),
        ([study(scored(0.9)), StudyCancellation(event_of(order("200", control="CA")))], [True]),
    ],
)
def test_which_drafts_go_out(facts, deliverable):
    assert [item.deliverable for item in derived(facts)] == deliverable
