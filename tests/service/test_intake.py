import json
import socket
import stat

import pytest
import requests

from radrelay.hl7.framing import Deframer, frame
from tests.support.messages import diagnostic_report, oru, unique


def exchange(site, data, replies):
    with socket.create_connection(("127.0.0.1", site.mllp_port), 30) as connection:
        connection.sendall(data)
        deframer, acks = Deframer(10_000), []
        while len(acks) < replies:
            acks += deframer.feed(connection.recv(4096) or pytest.fail("the connection was closed"))
    return [ack.decode().split("\r")[1:] for ack in acks]


@pytest.mark.parametrize(
    ("method", "path"), [("POST", "/hl7"), ("POST", "/events/fhir"), ("GET", "/fhir/Observation"), ("GET", "/metrics")]
)
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}])
def test_everything_but_the_probes_needs_the_token(site, method, path, headers):
    assert requests.request(method, site.url + path, headers=headers).status_code == 401


def test_probes_and_metrics(site):
    assert [requests.get(f"{site.url}/{probe}").status_code for probe in ("health", "ready")] == [200, 200]
    assert 'radrelay_jobs{queue="event",state="parked"}' in site.http.get(f"{site.url}/metrics").text


def test_a_malformed_message_is_refused_and_kept_and_the_connection_goes_on(site):
    bad = oru(patient="", control="BAD").encode()
    refused, garbage, accepted = exchange(
        site, frame(bad) + frame(b"\xff\x00\x81") + frame(oru(control="OK").encode()), 3
    )
    assert refused[0].startswith("MSA|AR|BAD") and "PID-3" in refused[1]
    assert garbage[0].startswith("MSA|AR|")
    assert accepted[0] == "MSA|AA|OK"
    listed = map(json.loads, site.command("jobs", "--state", "rejected", "--json").splitlines())
    (job,) = (job["job"] for job in listed if "PID-3" in job["detail"])
    assert site.command("message", job) == bad


def test_an_ar_over_http_is_still_a_200(site):
    response = site.http.post(f"{site.url}/hl7", data="hello")
    assert response.status_code == 200
    assert "MSA|AR|" in response.text


def test_a_batch_over_http_is_answered_with_a_batch_and_read_once(site):
    patients = [unique("P"), unique("P")]
    batch = "BHS|^~\\&\r" + "".join(oru(patient=each, accession=each, control=each) for each in patients) + "BTS|2\r"
    for _ in range(2):
        answer = site.http.post(f"{site.url}/hl7", data=batch).text.split("\r")
        assert [line for line in answer if line[:3] in ("MSA", "BTS")] == [*(f"MSA|AA|{p}" for p in patients), "BTS|2"]
    site.settle()
    assert [site.nodule_sizes(patient) for patient in patients] == [[4, 8]] * 2


def test_malformed_fhir_is_refused_and_kept(site):
    response = site.http.post(f"{site.url}/events/fhir", json=diagnostic_report(status="banana"))
    assert response.status_code == 400
    assert "DiagnosticReport.status" in response.json()["issue"][0]["diagnostics"]
    assert site.sql("select state from inbox where instr(body, cast('banana' as blob))") == [("rejected",)]


def test_a_large_message_is_read_and_one_over_the_limit_is_refused(site):
    patient = unique("P")
    large = oru("The heart is normal. " * 60_000 + "A 7 mm nodule in the lingula.", patient, patient)
    oversized = oru("x" * 5_000_000, control="BIG").encode()
    refused, accepted = exchange(site, frame(oversized) + frame(large.encode()), 2)
    assert refused[0].startswith("MSA|AR|BIG") and "max_message_bytes" in refused[1]
    assert accepted[0] == "MSA|AA|1"
    assert "MSA|AR|BIG" in site.http.post(f"{site.url}/hl7", data=oversized).text
    assert site.http.post(f"{site.url}/events/fhir", data=oversized).status_code == 413
    site.settle()
    assert site.nodule_sizes(patient) == [7]


def test_a_temporary_fault_is_never_answered_with_a_negative_ack(site):
    patient = unique("P")
    message = oru(patient=patient, accession=patient)
    site.sql("create trigger full before insert on inbox begin select raise(fail, 'disk full'); end")
    try:
        assert site.send_mllp(message) == ""
        assert site.http.post(f"{site.url}/hl7", data=message).status_code == 503
        assert site.http.post(f"{site.url}/events/fhir", json=diagnostic_report()).status_code == 503
    finally:
        site.sql("drop trigger full")
    assert "MSA|AA" in site.send_mllp(message)
    site.await_results("Observation", patient)


def test_the_log_holds_no_patient_data_and_the_files_are_private(site):
    patient = unique("SECRET")
    site.send_mllp(oru(patient=patient, accession=patient))
    site.await_results("Observation", patient)
    log = site.log.read_text()
    assert "job done" in log
    assert not [word for word in ("SECRET", "TESTNAME", "nodule", "P000", "someone-else") if word in log]
    data = site.folder / "data"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (data, *data.iterdir())} == {0}
