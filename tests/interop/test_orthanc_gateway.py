"""A PACS that only has C-STORE, behind Orthanc with the shipped configuration."""

import json
import shutil
from pathlib import Path

import pytest
import requests
from pydicom.uid import ExplicitVRLittleEndian, generate_uid
from pynetdicom import AE

from radrelay.demo.receiver import mllp_receiver
from radrelay.demo.service import free_port
from tests.counterparts.orthanc import orthanc
from tests.imaging.samples import radiograph
from tests.support.messages import order, oru
from tests.support.packs import four_squares, write_pack
from tests.support.service import Service, await_orus, delivered_so_far, mllp_destination

pytestmark = pytest.mark.interop

SHIPPED = Path(__file__).parents[2] / "mappings" / "orthanc"
TOKEN = "a-token-for-the-gateway-test"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    shutil.copy(SHIPPED / "announce.lua", folder)
    write_pack(folder / "packs" / "toy")
    http_port, dicom_port = free_port(), free_port()
    configuration = json.loads((SHIPPED / "gateway.json").read_text()) | {"DicomPort": dicom_port, "StableAge": 1}
    configuration["Radrelay"] |= {"Url": f"http://127.0.0.1:{http_port}", "Token": TOKEN}
    with orthanc(folder, configuration) as url, mllp_receiver() as ehr:
        settings = {"packs": ["toy"], "packs_dir": folder / "packs", "http_port": http_port, "api_token": TOKEN}
        settings |= {"dicomweb_url": url, "study_quiet_seconds": 1}
        with Service(folder, destinations=[mllp_destination("ehr", ehr.port)], **settings) as service:
            service.dicom_port, service.orthanc, service.ehr = dicom_port, url.removesuffix("/dicom-web"), ehr
            yield service


def c_store(site, patient, accession, grey=0.9, calling="PACS", **header):
    """Whether Orthanc stored the image."""
    header = {"PatientID": patient, "AccessionNumber": accession, "StudyInstanceUID": generate_uid()} | header
    image = radiograph(four_squares(grey, 0, 1, 0.5), bits=8, SeriesInstanceUID=generate_uid(), **header)
    pacs = AE(calling)
    pacs.add_requested_context(image.SOPClassUID, ExplicitVRLittleEndian)
    association = pacs.associate("127.0.0.1", site.dicom_port, ae_title="RADRELAY")
    try:
        return association.is_established and association.send_c_store(image).get("Status") == 0
    finally:
        association.release()


@pytest.mark.parametrize(
    ("patient", "accession", "grey", "outcome"), [("00123", "0456", 0.9, "flagged"), ("G2", "", 0.1, "not-flagged")]
)
def test_orthanc_announces_a_stored_study_and_its_pixels_are_read(site, patient, accession, grey, outcome):
    assert c_store(site, patient, accession, grey)
    (draft,) = await_orus(site, site.ehr, patient)
    assert (draft["PID.F3.R1.C1"], draft["PID.F3.R1.C4"], str(draft.segment("OBR")[18])) == (patient, "HOSP", accession)
    assert f"|{outcome}^" in str(draft)


def test_the_draft_names_the_patient_as_the_header_does(site):
    header = {"PatientName": "Núñez^Zoë^M", "PatientBirthDate": "19600102", "PatientSex": "F"}
    assert c_store(site, "G6", "GA6", SpecificCharacterSet="ISO_IR 100", **header)
    assert str(await_orus(site, site.ehr, "G6")[0].segment("PID")).endswith("||Núñez^Zoë||19600102|F")


def test_a_study_that_the_ris_announces_too_gives_one_draft(site):
    site.send_mllp(order("G3", "GA3"))
    assert c_store(site, "G3", "GA3")
    read = "select count(*) from studies where event like '%GA3%' and detail like 'Read.%'"
    site.wait_for(lambda: site.sql(read) == [(2,)], "both announcements to be read")
    assert len({str(draft["OBR.F3"]) for draft in delivered_so_far(site, site.ehr, "G3")}) == 1
    assert len(site.of_patient("DiagnosticReport", "G3")) == 1


def test_no_draft_follows_a_persons_report(site):
    site.send_mllp(oru("The lungs are clear.", "G4", "GA4"))
    assert c_store(site, "G4", "GA4")
    site.await_results("Observation", "G4", code="cad-finding")
    assert delivered_so_far(site, site.ehr, "G4") == []


def test_only_the_listed_pacs_may_store(site):
    before = requests.get(f"{site.orthanc}/instances").json()
    assert not c_store(site, "G5", "GA5", calling="STRANGER")
    assert requests.get(f"{site.orthanc}/instances").json() == before
