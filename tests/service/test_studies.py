import json

import pytest

from tests.support.messages import NODULE, imaging_study, order, oru, unique
from tests.support.packs import output, write_pack
from tests.support.service import Service, await_orus, delivered_so_far, radiograph


@pytest.fixture
def patient():
    return unique("P")


def archived(site, patient, **header):
    image = radiograph(patient, f"A{patient}", **header)
    image.save_as(site.images / image.SOPInstanceUID)
    return image


def test_an_imaging_study_gives_a_draft_with_an_observation_for_each_finding(site, patient):
    image = archived(site, patient)
    site.send_fhir(imaging_study(image.StudyInstanceUID, patient))
    (report,) = site.await_results("DiagnosticReport", patient, seconds=300)
    observations = site.of_patient("Observation", patient, code="cad-finding")
    assert report["status"] == "preliminary"
    assert len(observations) == len(report["result"]) >= 3
    from_the_command_line = json.loads(site.command("read", site.images / image.SOPInstanceUID, "--json"))
    assert report["conclusion"] == from_the_command_line["report"]
    scores = {observation["component"][1]["valueQuantity"]["value"] for observation in observations}
    assert scores <= {round(score, 4) for score in from_the_command_line["scores"].values()}
    assert site.of_patient("Observation", patient, code=NODULE) == []
    assert await_orus(site, site.ehr, patient)[0]["OBR.F4.R1.C1"] == "cad-draft"
    assert delivered_so_far(site, site.trial, patient) == []


def test_a_complete_order_waits_for_its_images_and_late_ones_make_a_new_version(site, patient):
    site.send_mllp(order(patient, f"A{patient}"))
    site.wait_for(lambda: site.sql("select 1 from studies where detail like 'No images%'"), "the first check")
    image = archived(site, patient)
    assert "1 image" in str(await_orus(site, site.ehr, patient)[0])
    archived(site, patient, study_uid=image.StudyInstanceUID)
    assert "2 images" in str(await_orus(site, site.ehr, patient, 2)[1])
    assert len(site.of_patient("DiagnosticReport", patient)) == 1


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The lungs are clear.", "F"),
        ("The lungs are clear.", ""),
        ("\n".join(f"A 4 mm nodule in the lingula (3:{image})." for image in range(1, 250)), "F"),
        ("x" * 2_000_001, "F"),
    ],
    ids=["signed", "no status", "too many lesions", "too long"],
)
def test_no_draft_is_sent_once_a_persons_report_exists(site, patient, text, status):
    site.send_mllp(oru(text, patient, f"A{patient}", status))
    site.settle()
    site.send_fhir(imaging_study(archived(site, patient).StudyInstanceUID, patient))
    site.await_results("DiagnosticReport", patient)
    assert delivered_so_far(site, site.ehr, patient) == []


def test_a_draft_waits_for_a_report_that_is_acknowledged_but_unread(site, patient):
    stall = "update inbox set due_at = '2999-01-01 00:00:00.000000' where id = new.id"
    site.sql(f"create trigger stall after insert on inbox when new.format = 'hl7' begin {stall}; end")
    site.send_mllp(oru("The lungs are clear.", patient, f"A{patient}"))
    site.sql("drop trigger stall")
    site.send_fhir(imaging_study(archived(site, patient).StudyInstanceUID, patient))
    held = "select 1 from deliveries where destination = 'ehr' and detail like '%still unread%'"
    site.wait_for(lambda: site.sql(held), "the draft to be held")
    site.sql("update inbox set due_at = created_at where state = 'waiting'")
    assert delivered_so_far(site, site.ehr, patient) == []


def test_images_of_another_patient_are_held_for_a_person(site, patient):
    site.send_fhir(imaging_study(archived(site, "someone-else").StudyInstanceUID, patient))
    site.wait_for(lambda: site.sql("select 1 from studies where state = 'parked'"), "the study to be held")
    assert b"a DICOM header names someone-else" in site.command("jobs", "--state", "parked", "--json")
    assert site.of_patient("DiagnosticReport", patient) == []


def test_a_corrupt_image_never_looks_negative(site, patient):
    image = radiograph(patient)
    image.PixelData = image.PixelData[:1000]
    image.save_as(site.images / patient)
    site.send_fhir(imaging_study(image.StudyInstanceUID, patient))
    (report,) = site.await_results("DiagnosticReport", patient)
    assert "not a negative result" in report["conclusion"]
    assert "result" not in report


def test_a_file_that_was_read_half_written_is_read_again(site, patient):
    image = archived(site, patient)
    path = site.images / image.SOPInstanceUID
    whole = path.read_bytes()
    path.write_bytes(whole[:100_000])
    site.send_fhir(imaging_study(image.StudyInstanceUID, patient))
    site.await_results("DiagnosticReport", patient)
    path.write_bytes(whole)
    assert site.await_results("Observation", patient, code="cad-finding")


def test_a_radiologist_gets_the_heat_maps_of_a_study_that_was_read(tmp_path, patient):
    (tmp_path / "images").mkdir()
    grades = output("osteoarthritis", grades=["grade 0", "grade 1"], concept="knee.osteoarthritis")
    teeth = output("periodontitis", 2, regions=["tooth 36", "tooth 46"], concept="dental.periodontitis", threshold=1e-5)
    write_pack(tmp_path / "packs" / "own", None, [grades | {"threshold": 1e-9}, teeth], heat_tensor="heat")
    with Service(tmp_path, image_dir=tmp_path / "images", packs=["own"], packs_dir=tmp_path / "packs") as site:
        site.images = tmp_path / "images"
        site.send_fhir(imaging_study(archived(site, patient).StudyInstanceUID, patient))
        observations = site.await_results("Observation", patient, code="cad-finding")
        shown = json.loads(site.command("study", f"A{patient}", "--heat-maps", "maps", "--json"))
    parts = {
        observation["valueCodeableConcept"]["coding"][0]["code"]: [
            part["valueString"] for part in observation["component"] if "valueString" in part
        ]
        for observation in observations
    }
    assert parts == {"239873007": ["grade 1"], "41565005": ["tooth 36", "tooth 46"]}
    assert "tooth 36" in shown["report"]
    assert shown["heat_maps"] == [f"maps/A{patient}.{name}.png" for name in ("osteoarthritis", "periodontitis")]
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in shown["heat_maps"])
