import socket
import ssl
import threading
import time
from contextlib import contextmanager, nullcontext, suppress

import pytest
import trustme

from radrelay.core.errors import ConfigurationError, RefusedError, TemporaryError
from radrelay.delivery.mllp import MllpTransport
from radrelay.demo.service import free_port
from radrelay.hl7 import sender
from radrelay.hl7.framing import Deframer, frame
from radrelay.hl7.header import peek_header
from radrelay.settings import Destination, Settings
from tests.support.messages import msh, oru
from tests.support.revisions import LESIONS


@contextmanager
def answering(*replies, tls=None, hangs_up=True):
    """Yields the port and what came. In a reply, OURS stands for the message's control id."""
    heard = []

    def answer():
        with (
            suppress(OSError),
            server.accept()[0] as plain,
            tls.wrap_socket(plain, server_side=True) if tls else plain as connection,
        ):
            deframer = Deframer(1 << 20)
            while not heard and (data := connection.recv(1 << 16)):
                heard.extend(deframer.feed(data))
            for reply in replies if heard else ():
                framed = frame(reply.replace("OURS", peek_header(heard[0])[10]).encode())
                for piece in (framed[:-1], framed[-1:]):
                    connection.sendall(piece)
                    time.sleep(0.01)
            if not hangs_up:
                connection.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        yield server.getsockname()[1], heard


def ack(code, control="OURS", err=""):
    return f"{msh('ACK')}\rMSA|{code}|{control}|Unknown patient\r{err}"


def send(port, **options):
    sender.send("127.0.0.1", port, oru(control="C1").encode(), **options)


@pytest.mark.parametrize(
    ("replies", "failure", "words"),
    [
        ([ack("AA")], None, ""),
        ([ack("aa").replace("\r", "\n")], None, ""),
        ([ack("AE", "stale"), ack("AA")], None, ""),
        ([ack("CA"), ack("AA")], None, ""),
        ([ack("CA")], None, ""),
        ([ack("CA"), "garbage"], None, ""),
        ([ack("CA"), ack("AE")], RefusedError, "AE: Unknown patient"),
        ([ack("AA", "stale")], TemporaryError, "MSA-2"),
        ([ack("CA", "stale")], TemporaryError, "MSA-2"),
        ([ack("AA", "")], TemporaryError, "MSA-2"),
        ([ack("OK")], TemporaryError, "MSA-1"),
        ([], TemporaryError, "no ACK"),
        (["garbage"], TemporaryError, "not an ACK"),
        ([ack("CE")], TemporaryError, "CE"),
        ([ack("CR")], RefusedError, "CR"),
        ([ack("AR", "")], RefusedError, "AR"),
        ([ack("AA", "stale"), ack("AR")], RefusedError, "AR: Unknown patient"),
        ([ack("AR", err="ERR|||203^Version^HL70357|E")], RefusedError, "AR"),
        ([ack("AR", err="ERR|||207^Internal^HL70357|E||||Database down")], TemporaryError, "AR: Database down"),
        ([ack("AR", err="ERR|^^^206&Locked&HL70357")], TemporaryError, "AR"),
        ([ack("AE", err="ERR|||207^Internal^HL70357|E")], RefusedError, "AE"),
    ],
)
def test_only_an_acceptance_of_this_message_counts(replies, failure, words):
    with answering(*replies) as (port, heard), pytest.raises(failure, match=words) if failure else nullcontext():
        send(port)
    assert heard == [oru(control="C1").encode()]


def test_a_commit_counts_when_no_application_ack_follows(monkeypatch):
    monkeypatch.setattr(sender, "_SECONDS_AFTER_A_COMMIT", 0.05)
    with answering(ack("CA"), hangs_up=False) as (port, heard):
        send(port, timeout_seconds=3600)
    assert heard


def test_silence_is_a_temporary_fault():
    with answering(hangs_up=False) as (port, _), pytest.raises(TemporaryError, match="no ACK"):
        send(port, timeout_seconds=0.3)


def test_a_receiver_that_is_down_is_a_temporary_fault():
    with pytest.raises(TemporaryError):
        send(free_port())


HOSPITAL_CA, STRANGER_CA = trustme.CA(), trustme.CA()


@pytest.fixture
def files(tmp_path):
    ours = HOSPITAL_CA.issue_cert("radrelay.example.org")
    pems = {"ca": HOSPITAL_CA.cert_pem, "certificate": ours.cert_chain_pems[0], "key": ours.private_key_pem}
    for name, pem in pems.items():
        pem.write_to_path(tmp_path / name)
    return {name: tmp_path / name for name in pems}


def demanding_a_certificate(issuer=HOSPITAL_CA, name="127.0.0.1"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert(name).configure_cert(context)
    HOSPITAL_CA.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def deliver(port, files):
    destination = Destination(name="ehr", url=f"mllps://127.0.0.1:{port}", results=["lesions"], **files)
    MllpTransport(destination, Settings()).prepare(LESIONS)()


def test_tls_with_a_client_certificate(files):
    with answering(ack("AA"), tls=demanding_a_certificate()) as (port, heard):
        deliver(port, files)
    assert "Núñez".encode() in heard[0]


@pytest.mark.parametrize(
    ("server", "given", "words"),
    [
        (demanding_a_certificate(STRANGER_CA), ("ca", "certificate", "key"), "certificate verify failed"),
        (demanding_a_certificate(name="other.example.org"), ("ca", "certificate", "key"), "mismatch"),
        (demanding_a_certificate(), ("certificate", "key"), "certificate verify failed"),
        (demanding_a_certificate(), ("ca",), "127.0.0.1"),  # an alert, or a reset if that comes first
    ],
    ids=["another authority", "another name", "the system's authorities", "no client certificate"],
)
def test_nothing_is_sent_unless_each_side_trusts_the_other(files, server, given, words):
    with answering(ack("AA"), tls=server) as (port, heard), pytest.raises(TemporaryError, match=words):
        deliver(port, {name: files[name] for name in given})
    assert heard == []


def test_a_key_of_another_certificate_is_named_before_anything_is_sent(files):
    STRANGER_CA.private_key_pem.write_to_path(files["key"])
    with pytest.raises(ConfigurationError, match=r"Destination ehr: .* key must belong"):
        deliver(free_port(), files)
