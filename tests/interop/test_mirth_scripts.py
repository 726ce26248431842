"""The channels' JavaScript, run in Mirth's engine on real replies. Mirth itself is not run."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from radrelay.hl7.framing import Deframer, frame
from tests.counterparts.hapi_hl7.peer import hapi_hl7_peer
from tests.counterparts.maven import JAVA, classpath
from tests.support.messages import msh, oru, unique
from tests.support.mirth import CHANNELS
from tests.support.revisions import LESIONS, SYMBOLS, written
from tests.support.service import Service

pytestmark = pytest.mark.interop

INBOUND, OUTBOUND = CHANNELS.values()
RHINO = Path(__file__).parents[1] / "counterparts" / "rhino"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    shell = ["-cp", classpath(RHINO, tmp_path_factory.mktemp("rhino")), "org.mozilla.javascript.tools.shell.Main"]
    command = [*JAVA, "-Dfile.encoding=UTF-8", *shell, "-version", "200", RHINO / "scope.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as java:

        def run(script, message, reply=None):
            print(json.dumps({"script": script, "message": message, "reply": reply}), file=java.stdin, flush=True)
            return json.loads(java.stdout.readline())

        yield run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("site"), max_message_bytes=4096) as service:
        yield service


def through(run, channel, port, raw):
    """Takes the channel's steps in their order, in its character sets, and gives the script's verdict."""
    read_as, sent_as = (found.text for found in channel.iter("charsetEncoding"))
    message = run(channel.findtext("preprocessingScript"), raw.decode(read_as))["returned"]
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(frame(message.encode(sent_as)))
        deframer, replies = Deframer(1 << 20), []
        while not replies and (data := connection.recv(1 << 16)):
            replies = list(deframer.feed(data))
    return run(channel.findtext(".//script"), message, replies[0].decode(sent_as) if replies else None)


@pytest.mark.parametrize(
    ("message", "status", "reason"),
    [
        (oru(), "SENT", ""),
        (oru(extra="|||NE|NE"), "SENT", ""),
        (oru(extra="|||AL|AL"), "SENT", ""),
        (oru().replace("|", "#"), "SENT", ""),
        (oru(patient=""), "ERROR", "PID-3"),
        (oru(patient="", version="2.3"), "ERROR", "PID-3"),
        (oru(control=""), "ERROR", "MSH-10"),
        (oru("long " * 1000), "ERROR", "max_message_bytes"),
        ("not HL7", "ERROR", "MSH"),
    ],
    ids=["sound", "no ack", "enhanced", "delimiters", "no patient", "no patient in 2.3", "no id", "too big", "noise"],
)
def test_what_the_service_stores_is_sent_and_what_it_refuses_is_parked(run, site, message, status, reason):
    verdict = through(run, INBOUND, site.mllp_port, message.encode())
    assert verdict["status"] == status
    assert reason in (verdict["error"] or "")


def test_what_the_service_cannot_store_is_queued_and_gets_through_later(run, site):
    raw = oru(control=unique("Q")).encode()
    site.sql("create trigger full before insert on inbox begin select raise(abort, 'disk full'); end")
    try:
        assert through(run, INBOUND, site.mllp_port, raw)["status"] == "QUEUED"
    finally:
        site.sql("drop trigger full")
    assert through(run, INBOUND, site.mllp_port, raw)["status"] == "SENT"


@pytest.mark.parametrize(("declared", "codec"), [("UNICODE UTF-8", "utf-8"), ("8859/1", "latin-1"), ("", "cp1252")])
def test_any_character_set_reaches_the_service_unchanged(run, site, declared, codec):
    patient = unique("C")
    raw = oru(f"An {SYMBOLS}.", patient, patient, extra=f"||||||{declared}").encode(codec)
    assert through(run, INBOUND, site.mllp_port, raw)["status"] == "SENT"
    assert SYMBOLS in json.dumps(site.await_results("Observation", patient), ensure_ascii=False)


def test_a_real_receivers_acceptance_and_refusal(run, tmp_path):
    with hapi_hl7_peer(tmp_path) as ehr:
        sound = through(run, OUTBOUND, ehr.port, written(LESIONS).encode())
        broken = through(run, OUTBOUND, ehr.port, written(LESIONS).replace("|8|mm", "|eight|mm").encode())
    assert (sound["status"], broken["status"]) == ("SENT", "ERROR")
    assert "eight" in broken["error"]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("MSA|CA|C1", "SENT"),
        ("MSA|AA|stale", "QUEUED"),
        ("MSA|AE|stale", "QUEUED"),
        ("MSA|AA", "QUEUED"),
        ("garbage", "QUEUED"),
        ("MSA|CE|C1", "QUEUED"),
        ("MSA|AR|C1\rERR|||207^Internal^HL70357|E", "QUEUED"),
        ("MSA|AR|C1\nERR|^^^206&Locked&HL70357", "QUEUED"),
        ("MSA|AR|C1\rERR|||204^Unknown key^HL70357|E", "ERROR"),
        ("MSA|AR|C1", "ERROR"),
        ("MSA|CR|C1", "ERROR"),
    ],
)
def test_an_ehrs_passing_fault_is_queued_and_its_refusal_is_parked(run, answer, status):
    assert run(OUTBOUND.findtext(".//script"), oru(control="C1"), f"{msh('ACK')}\r{answer}\r")["status"] == status
