"""Each destination's queue, through the real service."""

import json
import socketserver
import threading
from contextlib import contextmanager

import pytest

from radrelay.demo.receiver import mllp_receiver
from radrelay.demo.service import free_port
from radrelay.hl7.framing import Deframer, frame
from tests.support.messages import adt, oru
from tests.support.service import Service, await_orus, mllp_destination, orus


@contextmanager
def faulty_receiver():
    """It answers with its `code`, or holds the connection open in silence while that is None."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            deframer = Deframer(1 << 20)
            while data := self.request.recv(1 << 16):
                for message in deframer.feed(data):
                    if server.code:
                        control_id = message.decode().split("|")[9]
                        answer = f"MSH|^~\\&|||||||ACK|1|P|2.5.1\rMSA|{server.code}|{control_id}|No visit"
                        self.request.sendall(frame(answer.encode()))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.code, server.port = True, None, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with faulty_receiver() as silent, faulty_receiver() as picky, mllp_receiver() as ehr:
        picky.code = "AR"
        ports = {"silent": silent.port, "dead": free_port(), "picky": picky.port, "ehr": ehr.port}
        destinations = [mllp_destination(name, port) for name, port in ports.items()]
        with Service(tmp_path_factory.mktemp("queues"), destinations=destinations) as service:
            service.picky, service.ehr = picky, ehr
            yield service
            service.process.kill()  # a drain would wait for the silent one


def states(service, destination):
    return [state for (state,) in service.sql("select state from deliveries where destination = ?", destination)]


def test_a_refusal_is_parked_with_its_reason_and_replayed_while_other_destinations_hang(service):
    for patient in "123":
        service.send_mllp(oru(patient=f"Q{patient}", accession=f"Q{patient}"))
    service.wait_for(lambda: states(service, "picky") == ["parked"] * 3, "the refusals")
    service.wait_for(lambda: states(service, "ehr") == ["done"] * 3, "the deliveries")
    assert states(service, "silent") == states(service, "dead") == ["waiting"] * 3
    parked = [json.loads(line) for line in service.command("jobs", "--state", "parked", "--json").splitlines()]
    assert [(job["about"], "No visit" in job["detail"]) for job in parked] == [("picky", True)] * 3

    service.picky.code = "AA"
    service.command("replay")
    service.wait_for(lambda: states(service, "picky") == ["done"] * 3, "the replay")
    assert len(service.ehr.messages) == 3


def test_a_merge_updates_the_ehrs_copy_and_our_own_oru_coming_back_does_nothing(service):
    service.send_mllp(oru(patient="OLD", accession="M1"))
    (first,) = await_orus(service, service.ehr, "OLD")
    service.send_mllp(adt("A40", "NEW", "OLD"))
    (second,) = await_orus(service, service.ehr, "NEW")
    assert (second["OBR.F3.R1.C1"], second["OBR.F25"]) == (first["OBR.F3.R1.C1"], "P")
    assert (service.nodule_sizes("OLD"), service.nodule_sizes("NEW")) == ([], [4, 8])

    facts = service.sql("select count(*) from facts")
    service.send_mllp(str(second))
    for report in service.of_patient("DiagnosticReport", "NEW"):
        service.send_fhir(report | {"status": "final"})
    service.settle()
    assert service.sql("select state from inbox order by id desc limit 2") == [("ignored",)] * 2
    assert (service.sql("select count(*) from facts"), len(orus(service.ehr, "OLD"))) == (facts, 1)


def test_an_import_beside_the_service_is_searchable_and_not_sent(service):
    (service.folder / "old.hl7").write_text(oru(patient="ARCHIVED", accession="I1"), newline="")
    before = service.sql("select count(*) from deliveries")
    assert b"Reports imported: 1" in service.command("import", "old.hl7")
    assert (service.nodule_sizes("ARCHIVED"), service.sql("select count(*) from deliveries")) == ([4, 8], before)
