import pytest

from radrelay.demo.receiver import mllp_receiver
from tests.support.messages import imaging_study, oru
from tests.support.service import Service, await_orus, mllp_destination, radiograph

pytestmark = pytest.mark.interop


def test_both_jobs_on_postgresql(tmp_path, postgresql):
    image = radiograph("S1")
    (tmp_path / "images").mkdir()
    image.save_as(tmp_path / "images" / "1.dcm")
    with mllp_receiver() as ehr:
        settings = {"image_dir": tmp_path / "images", "destinations": [mllp_destination("ehr", ehr.port)]}
        with Service(tmp_path, database_url=postgresql, **settings) as service:
            service.send_fhir(imaging_study(image.StudyInstanceUID, "S1"))
            for number in range(12):  # at once, so that they contend for the patient's lock
                service.send_mllp(oru(accession=f"A{number}"))
            await_orus(service, ehr, "100", 12)
            assert service.nodule_sizes("100") == [4] * 12 + [8] * 12
            service.send_mllp(oru("", accession="A0", status="X", issued="2026010513"))
            assert await_orus(service, ehr, "100", 13)[12]["OBR.F25"] == "X"
            assert await_orus(service, ehr, "S1")[0]["OBR.F4.R1.C1"] == "cad-draft"
            assert b"delivery/1" in service.command("jobs")
    assert not list((tmp_path / "data").glob("*.sqlite"))
