import base64
import json

import pytest
from fhir.resources.R4B.bundle import Bundle

from tests.support.messages import MRN_SYSTEM, NODULE, TWO_NODULES, diagnostic_report, document_reference, oru, unique
from tests.support.service import await_orus, delivered_so_far


@pytest.fixture
def who():
    patient = unique("P")
    return {"patient": patient, "accession": f"A{patient}"}


def test_a_signed_report_gives_coded_observations_and_an_oru(site, who):
    assert "MSA|AA|C1" in site.send_mllp(oru(control="C1", **who))
    (report,) = site.await_results("DiagnosticReport", who["patient"])
    observations = site.of_patient("Observation", f"{MRN_SYSTEM}|{who['patient']}", code=NODULE)
    assert site.nodule_sizes(who["patient"]) == [4, 8]
    assert {o["bodySite"]["coding"][0]["code"] for o in observations} == {"42400003"}
    assert [link["reference"] for link in report["result"]] == [f"Observation/{o['id']}" for o in observations]
    assert report["extension"][0]["valueReference"]["identifier"]["value"] == who["accession"]
    assert "8 mm" in base64.b64decode(report["presentedForm"][0]["data"]).decode()
    for resource in (report, *observations):
        assert (resource["status"], resource["meta"]["security"][0]["code"]) == ("preliminary", "AIAST")
    (provenance,) = site.search("Provenance", {"target": f"DiagnosticReport/{report['id']}"})
    assert provenance["agent"][0]["who"] == observations[0]["device"]
    assert site.http.get(f"{site.url}/fhir/{observations[0]['device']['reference']}").json()["deviceName"]
    assert await_orus(site, site.ehr, who["patient"])[0]["OBR.F18"] == who["accession"]


def test_repeats_on_any_transport_change_nothing(site, who):
    site.send_mllp(oru(**who))
    before = site.await_results("Observation", who["patient"])
    site.send_mllp(oru(**who))
    assert "MSA|AA|2" in site.http.post(f"{site.url}/hl7", data=oru(control="2", sent="20260107", **who)).text
    site.send_fhir(diagnostic_report(**who))
    assert len(delivered_so_far(site, site.ehr, who["patient"])) == 1
    assert site.of_patient("Observation", who["patient"]) == before


def test_a_correction_replaces_and_a_cancellation_withdraws(site, who):
    patient = who["patient"]
    site.send_mllp(oru(**who))
    await_orus(site, site.ehr, patient)
    site.send_mllp(oru("A 9 mm nodule in the right upper lobe.", status="C", issued="2026010512", **who))
    await_orus(site, site.ehr, patient, 2)
    assert (site.nodule_sizes(patient), site.nodule_sizes(patient, status="entered-in-error")) == ([9], [4])
    site.send_mllp(oru("", status="X", issued="2026010513", **who))
    assert [message["OBR.F25"] for message in await_orus(site, site.ehr, patient, 3)] == ["P", "P", "X"]
    assert site.of_patient("Observation", patient) == site.of_patient("DiagnosticReport", patient) == []


def test_a_report_filed_under_the_wrong_patient_moves(site, who):
    site.send_mllp(oru(**who))
    await_orus(site, site.ehr, who["patient"])
    right = unique("P")
    site.send_mllp(oru(patient=right, accession=who["accession"], status="C", issued="2026010512"))
    assert await_orus(site, site.ehr, who["patient"], 2)[1]["OBR.F25"] == "X"
    assert (site.nodule_sizes(who["patient"]), site.nodule_sizes(right)) == ([], [4, 8])


def test_a_put_and_a_delete_as_hapi_sends_them(site, who):
    report = diagnostic_report(subject={"reference": f"Patient/{who['patient']}"}, **who)
    url, query = f"{site.url}/events/fhir/DiagnosticReport/{report['id']}", {"patient": who["patient"]}
    assert site.http.put(url, json=report).json()["resourceType"] == "OperationOutcome"
    site.settle()
    (ours,) = site.search("DiagnosticReport", query)
    assert ours["extension"][0]["valueReference"]["reference"] == f"DiagnosticReport/{report['id']}"
    assert site.http.delete(url).ok
    site.settle()
    assert site.search("Observation", query) == []


def test_an_unsigned_report_gives_nothing(site, who):
    site.send_mllp(oru(status="P", **who))
    assert delivered_so_far(site, site.ehr, who["patient"]) == []
    assert site.of_patient("Observation", who["patient"]) == []


def test_a_test_message_reaches_no_production_destination_or_search(site, who):
    site.send_mllp(oru(processing="T", **who))
    assert await_orus(site, site.trial, who["patient"])[0]["MSH.F11"] == "T"
    assert delivered_so_far(site, site.ehr, who["patient"]) == []
    assert (site.nodule_sizes(who["patient"]), site.nodule_sizes(who["patient"], _security="HTEST")) == ([], [4, 8])


def test_search_pages_and_filters(site, who):
    site.send_mllp(oru(**who))
    site.settle()
    first = site.http.get(f"{site.url}/fhir/Observation?patient.identifier={who['patient']}&_count=1").json()
    second = site.http.get(first["link"][1]["url"]).json()
    Bundle.model_validate(first)
    assert (first["total"], len(first["entry"]), len(second["entry"]), len(second["link"])) == (2, 1, 1, 1)
    assert first["entry"] != second["entry"]
    assert site.of_patient("Observation", who["patient"], code="309529002") == []
    assert site.of_patient("Observation", f"http://elsewhere.example.org|{who['patient']}") == []
    assert site.http.get(f"{site.url}/fhir/Observation?pateint=1").status_code == 400


def test_a_note_gives_way_to_the_report_that_it_quotes(site, who):
    patient = who["patient"]
    site.send_fhir(document_reference("HPI: CT in January 2026 showed an 8 mm right upper lobe nodule.", patient))
    (quoted,) = site.await_results("Observation", patient)
    assert quoted["effectiveDateTime"] == "2026-01"
    assert quoted["derivedFrom"][0]["reference"] == f"DocumentReference/note-{patient}"
    site.send_mllp(oru(**who))
    site.settle()
    assert site.nodule_sizes(patient) == [4, 8]
    assert site.of_patient("Observation", patient, status="entered-in-error")[0]["id"] == quoted["id"]


def test_a_disputed_lesion_waits_for_a_person(site, who):
    patient = who["patient"]
    text = f"{TWO_NODULES}\nA 5 mm nodule in the lingula.\nADDENDUM: The right upper lobe nodule measures 11 mm."
    site.send_mllp(oru(text, **who))
    assert "withheld for review" in str(await_orus(site, site.ehr, patient)[0])
    assert site.nodule_sizes(patient) == [5]
    assert "radrelay_lesions_awaiting_review 2.0" in site.http.get(f"{site.url}/metrics").text
    first, second = map(json.loads, site.command("review", "--json").splitlines())
    assert (first["accession"], first["reading"]) == (who["accession"], "Nodule, RUL, 8 mm")

    site.command("review", "--reject", first["id"], "--accept", second["id"])
    site.settle()
    assert site.nodule_sizes(patient) == [4, 5]
    assert b"No lesion is waiting" in site.command("review")


def test_a_text_with_too_many_lesions_is_parked(site, who):
    site.send_mllp(oru("\n".join(f"A 4 mm nodule in the lingula (3:{image})." for image in range(1, 250)), **who))
    site.settle()
    newest = "select state, detail like '%more than 200 lesions%' from inbox order by id desc limit 1"
    assert site.sql(newest) == [("parked", 1)]
