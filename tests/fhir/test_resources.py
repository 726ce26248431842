from dataclasses import replace

import pytest

from radrelay.core.events import Visit
from radrelay.core.identity import Patient
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.transaction import transaction
from tests.support.messages import oru
from tests.support.results import HOSPITAL, NOW, revision_of
from tests.support.revisions import EVERY_KIND, LESIONS, changed

WRITER = ResourceWriter(HOSPITAL, "General Hospital")
UNDATED = changed(LESIONS, exam=replace(LESIONS.result.exam, performed_at=None))


def written(revision, patient_id="1", linked=True):
    """The last resource of each type."""
    resources = WRITER.resources(revision, Addressing(patient_id, lambda _: linked))
    return {resource["resourceType"]: resource for resource in resources}


@pytest.mark.parametrize(
    ("revision", "claimed"),
    [
        (LESIONS, {"DiagnosticReport", "Observation", "Provenance"}),
        (UNDATED, {"Observation", "Provenance"}),
        (UNDATED.withdraw(NOW), {"DiagnosticReport", "Observation", "Provenance"}),
        (EVERY_KIND["note"], {"DiagnosticReport", "Provenance"}),  # it gives only the study's year
        (changed(LESIONS, patient=Patient()), {"Provenance"}),
    ],
)
def test_us_core_is_claimed_only_where_it_is_met(revision, claimed):
    resources = written(revision, patient_id=None)
    assert {kind for kind, resource in resources.items() if "profile" in resource.get("meta", {})} == claimed


def test_a_result_says_that_a_machine_made_it_and_for_whom():
    resources = written(EVERY_KIND["graded draft"])
    for kind in ("DiagnosticReport", "Observation", "Provenance"):
        assert [label["code"] for label in resources[kind]["meta"]["security"]] == ["AIAST"]
    (agent,) = resources["Provenance"]["agent"]
    assert agent["who"] == resources["Observation"]["device"] == {"reference": f"Device/{resources['Device']['id']}"}
    assert agent["role"] == [resources["Device"]["type"]]
    assert [agent["onBehalfOf"]] == resources["DiagnosticReport"]["performer"] == [{"display": "General Hospital"}]
    assert resources["Provenance"]["reason"][0]["coding"][0]["code"] == "AIAST"


@pytest.mark.parametrize(("linked", "link"), [(True, "Encounter/7"), (False, None)])
def test_the_visit_is_linked_only_where_its_id_holds_and_is_always_named(linked, link):
    revision = changed(LESIONS, exam=replace(LESIONS.result.exam, visit=Visit("V77", "HOSP", fhir_id="7")))
    for kind in ("DiagnosticReport", "Observation"):
        encounter = written(revision, linked=linked)[kind]["encounter"]
        assert encounter.get("reference") == link
        assert (encounter["identifier"]["value"], encounter["identifier"]["assigner"]) == ("V77", {"display": "HOSP"})
        assert "system" not in encounter["identifier"]  # HOSP's is that of its patient ids


@pytest.mark.parametrize(
    ("quote", "markdown"),
    [
        ("A 3*4*5 mm nodule", r"A 3\*4\*5 mm nodule"),
        (">6 mm nodule, was <4 mm", r"\>6 mm nodule, was <4 mm"),
        ("nodule ![x](y) <img src=y>", r"nodule !\[x](y) \<img src=y>"),
    ],
)
def test_the_reports_words_stay_text_in_a_note(quote, markdown):
    revision = changed(LESIONS, observations=(replace(LESIONS.result.observations[0], quote=quote),))
    assert written(revision)["Observation"]["note"] == [{"text": markdown}]


def test_control_characters_which_fhir_forbids_are_left_out():
    resources = written(revision_of(oru("An 8 mm \x07 nodule\x00 in the lingula. Recommend CT \x1b in 3 months.")))
    assert "Recommend CT" in resources["DiagnosticReport"]["conclusion"]
    assert r"\x" not in repr(resources)


def test_no_two_entries_of_a_transaction_have_one_condition():
    twins = revision_of(oru("A 5 mm nodule in the left upper lobe. Another 5 mm nodule in the left upper lobe."))
    urls = [entry["request"]["url"] for entry in transaction(twins, WRITER, "1", lambda _: False)["entry"]]
    assert len({url for url in urls if url.startswith("Observation?identifier=")}) == 2
    assert len(set(urls)) == len(urls)
