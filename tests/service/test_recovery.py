import os
import re
import signal
import socket

import pytest

from radrelay.demo.receiver import mllp_receiver
from radrelay.demo.service import free_port
from tests.support.messages import imaging_study, oru
from tests.support.service import Service, await_orus, mllp_destination, orus, radiograph

PATIENTS = [f"K{number}" for number in range(40)]


def kill_worker(service):
    os.kill(int(re.findall(r'"worker ready" pid=(\d+)', service.log.read_text())[-1]), signal.SIGKILL)


def test_nothing_acknowledged_is_lost_to_a_kill_or_an_outage(tmp_path):
    port = free_port()
    service = Service(tmp_path, destinations=[mllp_destination("ehr", port)])
    with service:
        for patient in PATIENTS:
            assert "MSA|AA" in service.send_mllp(oru(patient=patient, accession=patient))
            if patient == "K20":
                kill_worker(service)
        service.process.kill()
        service.process.wait()
    assert service.sql("select 1 from inbox where state = 'waiting'")

    with service:
        service.wait_for(lambda: service.sql("select 1 from deliveries where failures"), "a failed delivery")
        kill_worker(service)
        with mllp_receiver(port) as ehr:
            service.settle("deliveries")
        assert [service.nodule_sizes(patient) for patient in PATIENTS] == [[4, 8]] * len(PATIENTS)
        assert [len(orus(ehr, patient)) for patient in PATIENTS] == [1] * len(PATIENTS)
    assert service.process.returncode == 0


def test_defaults_are_loopback_and_a_generated_token_and_an_ignored_event_can_be_replayed(tmp_path):
    image = radiograph("R1")
    with Service(tmp_path, api_token=None) as service:
        token = (tmp_path / "data" / "api-token").read_text().strip()
        service.http.headers["Authorization"] = f"Bearer {token}"
        service.send_fhir(imaging_study(image.StudyInstanceUID, "R1"))
        service.settle()
        assert token not in service.log.read_text()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", service.mllp_port), 5)
    assert b"Neither image_dir nor dicomweb_url" in service.command("jobs")

    (tmp_path / "images").mkdir()
    image.save_as(tmp_path / "images" / "1.dcm")
    with mllp_receiver() as ehr:
        settings = {"image_dir": tmp_path / "images", "destinations": [mllp_destination("ehr", ehr.port)]}
        with Service(tmp_path, **settings) as service:
            service.command("replay", "event/1")
            assert await_orus(service, ehr, "R1")[0]["OBR.F4.R1.C1"] == "cad-draft"
