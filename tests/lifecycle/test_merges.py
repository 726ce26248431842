from dataclasses import replace
from datetime import date

import pytest

from radrelay.core.errors import RefusedError
from radrelay.core.facts import Decision, Dismissal, StudyFact
from radrelay.core.identity import Authorities, Patient, PatientId
from radrelay.core.merges import retirements
from radrelay.core.readings import Draft
from radrelay.store import facts, jobs, second_looks
from radrelay.workflows.reconcile import Reconciler
from radrelay.workflows.studies import StudyReader
from tests.reporting.studies import image, score
from tests.support.messages import MRN_SYSTEM, TWO_NODULES, adt, chest_oru, diagnostic_report, order, oru
from tests.support.results import NOW, event_of
from tests.support.service import radiograph


def fhir_patient(fhir_id, mrn=None, **changes):
    identifiers = {"identifier": [{"system": MRN_SYSTEM, "value": mrn}]} if mrn else {}
    return {"resourceType": "Patient", "id": fhir_id} | identifiers | changes


def link(kind, fhir_id):
    return [{"type": kind, "other": {"reference": f"Patient/{fhir_id}"}}]


def read_study(relay, patient, accession):
    """As if the models had flagged a nodule."""
    event = event_of(order(patient, accession))
    event = replace(event, exam=replace(event.exam, study_uid=f"1.2.{accession}"))
    fact = StudyFact(event, 1, (image(score("nodule", 0.9, 0.15)),), Draft("Draft", ()))
    job = relay.store(order(patient, accession))
    with relay.database.write() as connection:
        fact_ids = facts.add(connection, {accession: fact}, job.id, relay.settings.authority_map)
    with Reconciler(relay.settings).after(relay.database, fact_ids):
        pass


def test_a_merge_sends_the_same_result_once_more_under_the_survivor(relay, ids):
    old, new, _, accession = ids
    relay.receive(oru(patient=old, accession=accession))
    relay.deliver()
    relay.receive(adt("A40", new, old, name="RIGHT^NAME"), adt("A40", new, old, name="RIGHT^NAME", control="2"))
    relay.deliver()
    ((first, second),) = relay.ehr.about(old)
    assert (first.number, second.number, second.withdrawn) == (1, 2, False)
    assert (second.result.patient.ids[0].value, second.result.patient.family_name) == (new, "RIGHT")
    assert (relay.revisions(old), relay.sizes(new)) == ([], [4, 8])


def test_a_test_merge_moves_only_test_data(relay, ids):
    old, new, _, accession = ids
    relay.receive(*(oru(patient=old, accession=accession, processing=mode) for mode in "PT"))
    relay.receive(adt("A40", new, old, processing="T"))
    assert [[result.test for result in relay.results(patient)] for patient in (old, new)] == [[False], [True]]


def test_a_record_merged_again_leaves_the_first_survivor_alone(relay, ids):
    old, wrong, right, accession = ids
    relay.receive(oru(patient=old, accession=accession), oru("A 6 mm lung nodule.", wrong, f"{accession}2"))
    relay.receive(adt("A40", wrong, old))
    relay.deliver()
    relay.receive(adt("A40", right, old, sent="20260106"))
    relay.deliver()
    assert (relay.sizes(wrong), relay.sizes(right)) == ([6], [4, 8])
    assert [len(relay.ehr.live(patient)) for patient in (wrong, right)] == [1, 1]


@pytest.mark.parametrize("merge_first", [False, True])
def test_a_fhir_link_that_names_only_ids(relay, ids, merge_first):
    old, new, _, accession = ids
    subject = {"reference": f"Patient/{old}-id", "identifier": {"system": MRN_SYSTEM, "value": old}}
    messages = [
        diagnostic_report(accession=accession, subject=subject),
        fhir_patient(f"{old}-id", active=False, link=link("replaced-by", f"{new}-id")),
    ]
    relay.receive(*(reversed(messages) if merge_first else messages), fhir_patient(f"{new}-id", new))
    (result,) = relay.results(f"HOSP|{new}")
    assert ([id_.value for id_ in result.patient.ids], result.patient.fhir_id) == ([new], f"{new}-id")
    assert relay.results(old) == []


def test_an_account_number_that_changes_merges_nobody():
    def person(*ids):
        return Patient(tuple(PatientId(value, "HOSP", kind) for value, kind in ids))

    change = replace(
        event_of(adt("A47", "1", "2")), patient=person(("1", "MR"), ("8", "AN")), replaces=(person(("7", "AN")),)
    )
    assert list(retirements(change, Authorities())) == []


def test_a_decision_survives_a_merge(relay, ids):
    old, new, _, accession = ids
    relay.receive(oru(f"{TWO_NODULES}\nADDENDUM: The right upper lobe nodule measures 11 mm.", old, accession))
    rejected, accepted = relay.results(old)[0].withheld
    relay.receive(("decision", Decision(rejected.id, f"HOSP|{old}", False, "reviewer", NOW)), adt("A40", new, old))
    assert len(relay.results(new)[0].withheld) == 1
    # This one was listed before the merge, and is stored after it.
    relay.receive(("decision", Decision(accepted.id, f"HOSP|{old}", True, "reviewer", NOW)))
    assert (relay.sizes(new), relay.results(new)[0].withheld) == ([4], ())


def test_examples_and_second_looks_move_and_a_dismissal_survives(relay, ids):
    old, new, _, accession = ids

    def listed(dismissed):
        with relay.database.read() as connection:
            return second_looks.listed(connection, dismissed=dismissed, limit=10)

    read_study(relay, old, accession)
    relay.receive(chest_oru("FINDINGS: The lungs are clear. The heart is enlarged.", old, accession))
    (entry,) = listed(False)
    relay.receive(("dismissal", Dismissal(entry.id, entry.patient_key, "a rib", "reviewer", NOW)), adt("A40", new, old))
    assert (listed(False), [entry.patient_key for entry in listed(True)]) == ([], [f"HOSP|{new}"])
    assert relay.rows("select patient_key from examples") == [(f"HOSP|{new}",)]
    assert relay.rows("select sum(reports) from example_tallies") == [(1,)]
    assert [result.kind for result in relay.results(new)] == ["drafts"]


def test_a_header_with_the_old_id_is_the_survivors_once_they_are_merged(relay, ids, tmp_path):
    old, new, stranger, accession = ids
    relay.configure(image_dir=tmp_path)
    for patient in (old, stranger):
        radiograph(patient, accession + patient).save_as(tmp_path / f"{patient}.dcm")
        relay.receive(order(new, accession + patient))
    reader = StudyReader(relay.database, relay.settings)

    def states_after_a_check():
        with relay.database.read() as connection:
            due = [(job, jobs.load(connection, job)) for job in jobs.due(connection, "study", 10)]
        for job, row in due:
            try:
                assert "still be arriving" in reader.gather(job, row)["detail"]
            except RefusedError as error:
                jobs.fail(relay.database, job, error)
        return [state for (state,) in relay.rows("select state from studies order by id")]

    assert states_after_a_check() == ["parked", "parked"]
    relay.receive(adt("A40", new, old))
    assert states_after_a_check() == ["waiting", "parked"]


def test_an_update_changes_what_is_sent_next_and_sends_nothing_itself(relay, ids):
    patient, _, _, accession = ids
    relay.receive(oru(patient=patient, accession=accession))
    relay.deliver()
    for day in (8, 6, 9):
        relay.receive(adt("A08", patient, name="NEWER^NAME", born="19610203", sent=f"2026010{day}"))
    relay.receive(adt("A08", patient, name="OLDER^NAME", sent="20260107"))
    relay.deliver()
    relay.receive(oru("A 9 mm lung nodule.", patient, accession, "C", "2026011012", sent="20260110"))
    relay.deliver()
    ((_, corrected),) = relay.ehr.about(patient)
    assert (corrected.result.patient.family_name, corrected.result.patient.birth_date) == ("NEWER", date(1961, 2, 3))
    assert relay.rows(f"select count(*) from facts where kind = 'patient' and patient_key = 'HOSP|{patient}'") == [(2,)]


def test_nothing_is_kept_of_an_update_for_a_stranger(relay, ids):
    job = relay.store(adt("A08", ids[0]))
    assert relay.work(job) == "ignored"
    assert relay.rows(f"select body from inbox where id = {job.id}") == [(b"",)]
    assert relay.rows(f"select 1 from patients where key like '%{ids[0]}'") == []
    assert relay.rows(f"select 1 from facts where inbox_id = {job.id}") == []


def test_an_update_waits_for_the_report_that_came_before_it(relay, ids):
    patient, _, _, accession = ids
    relay.store(oru(patient=patient, accession=accession))
    assert relay.work(relay.store(adt("A08", patient, name="NEWER^NAME"))) == "waiting"
    relay.work_off()
    assert relay.results(patient)[0].patient.family_name == "NEWER"


def test_a_report_that_names_no_patient_still_holds_back_the_draft(relay, ids):
    patient, _, _, accession = ids
    only_a_national_id = chest_oru("FINDINGS: Clear lungs.", patient, accession).replace("^HOSP^MR", "^USSSA^SS")
    assert relay.work(relay.store(only_a_national_id)) == "parked"
    read_study(relay, patient, accession)
    relay.deliver()
    assert (len(relay.results(patient)), relay.ehr.about(patient)) == (1, [])


def test_an_authority_that_gets_a_name_later_keeps_its_results(own_relay, ids):
    patient, _, _, accession = ids
    own_relay.receive(diagnostic_report(patient=patient, accession=accession))
    own_relay.deliver()
    own_relay.configure(authorities=[{"name": "NORTH", "fhir_system": MRN_SYSTEM, "aliases": ["HOSP"]}])
    own_relay.receive(oru("A 6 mm lung nodule.", patient, f"{accession}2"))
    own_relay.deliver()
    assert own_relay.sizes(f"NORTH|{patient}") == [4, 6, 8]
    assert [len(revisions) for revisions in own_relay.ehr.about(patient)] == [1, 1]
