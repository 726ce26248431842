"""Write-back to Medplum's router, a second server beside HAPI's, with Orthanc as the PACS."""

import pytest
from dicomweb_client import DICOMwebClient

from tests.counterparts.orthanc import orthanc
from tests.support.fhir_server import OUR_TYPES, FhirServer
from tests.support.messages import b64, diagnostic_report, imaging_study, oru, unique
from tests.support.service import Service, radiograph, size_mm

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def ehr(medplum):
    return FhirServer(medplum)


@pytest.fixture(scope="module")
def site(tmp_path_factory, medplum):
    folder = tmp_path_factory.mktemp("site")
    destination = {"name": "ehr", "url": medplum, "results": ["drafts", "lesions"]}
    with (
        orthanc(folder / "pacs") as pacs,
        Service(
            folder, fhir_url=medplum, fhir_poll_seconds=0, dicomweb_url=pacs, destinations=[destination]
        ) as service,
    ):
        service.pacs = pacs
        yield service


def test_write_back_never_duplicates_and_follows_corrections(site, ehr):
    mrn = unique("P")
    patient = ehr.register(mrn)
    site.send_mllp(oru(patient=mrn, accession=mrn))
    site.settle("deliveries")
    observations = ehr.held("Observation", patient=patient)
    (report,) = ehr.held("DiagnosticReport", patient=patient)
    assert sorted(map(size_mm, observations)) == [4, 8]
    assert {link["reference"] for link in report["result"]} == {f"Observation/{o['id']}" for o in observations}

    before = [sorted(resource["id"] for resource in ehr.held(kind)) for kind in OUR_TYPES]
    site.sql("update deliveries set state = 'waiting' where state = 'done'")  # as after a crash just after the send
    site.settle("deliveries")
    assert [sorted(resource["id"] for resource in ehr.held(kind)) for kind in OUR_TYPES] == before
    assert all(before)

    site.send_mllp(oru("A 9 mm nodule in the right upper lobe.", mrn, mrn, "C", "2026010512"))
    site.settle("deliveries")
    corrected = {(size_mm(o), o["status"]) for o in ehr.held("Observation", patient=patient)}
    assert corrected == {(9, "preliminary"), (4, "entered-in-error")}


def test_it_writes_only_to_exactly_one_existing_patient(site, ehr):
    absent, doubled = unique("P"), unique("P")
    others = [ehr.register(absent, "http://other.example.org"), *(ehr.register(doubled) for _ in range(2))]
    for mrn in (absent, doubled):
        site.send_mllp(oru(patient=mrn, accession=mrn))
    site.settle("deliveries")
    parked = site.sql("select detail from deliveries where state = 'parked' order by detail")
    assert [detail[:10] for (detail,) in parked] == ["0 Patients", "2 Patients"]
    assert [ehr.held("Observation", patient=other) for other in others] == [[]] * 3

    patient = ehr.register(absent)
    site.command("replay")
    site.settle("deliveries")
    assert len(ehr.held("Observation", patient=patient)) == 2


def test_a_notification_that_only_names_a_report_is_followed(site, ehr):
    mrn = unique("P")
    patient = ehr.register(mrn)
    binary = ehr.create({"resourceType": "Binary", "contentType": "text/plain", "data": b64("A 7 mm lingular nodule.")})
    source = ehr.create(
        diagnostic_report(accession=mrn, subject={"reference": patient}, presentedForm=[{"url": binary}])
    )
    status = {
        "resourceType": "SubscriptionStatus",
        "notificationEvent": [{"focus": {"reference": f"{ehr.url}/{source}"}}],
    }
    site.send_fhir({"resourceType": "Bundle", "type": "history", "entry": [{"resource": status}]})
    site.settle("deliveries")
    assert site.nodule_sizes(mrn) == [7]
    (ours,) = ehr.held("DiagnosticReport", patient=patient, code="lung-lesions")
    assert ours["extension"][0]["valueReference"]["reference"] == source


def test_a_study_in_the_pacs_becomes_a_draft_in_the_ehr(site, ehr):
    mrn = unique("P")
    patient, image = ehr.register(mrn), radiograph(mrn)
    DICOMwebClient(site.pacs).store_instances([image])
    study = ehr.create(imaging_study(image.StudyInstanceUID, mrn, subject={"reference": patient}))
    site.send_fhir(ehr.read(study))
    (draft,) = site.wait_for(lambda: ehr.held("DiagnosticReport", patient=patient), "the draft", 300)
    site.settle("deliveries")
    assert (draft["status"], draft["imagingStudy"][0]["reference"]) == ("preliminary", study)
    assert len(ehr.held("Observation", patient=patient, code="cad-finding")) == len(draft["result"]) >= 3
