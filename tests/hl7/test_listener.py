"""The listener over real sockets, with a real inbox and no worker behind it."""

import asyncio
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network

import pytest
import sqlalchemy as sa
import trustme
from cryptography.hazmat.primitives import serialization
from structlog.testing import capture_logs

from radrelay.core.errors import ConfigurationError
from radrelay.hl7.framing import Deframer, frame
from radrelay.hl7.listener import MllpListener
from radrelay.hl7.tls import listener_context
from radrelay.intake.receiver import Receiver
from radrelay.settings import Settings
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.store.tables import inbox
from tests.support.messages import oru, unique
from tests.support.service import Service

HOSPITAL, STRANGER = trustme.CA(), trustme.CA()
SERVER, ENGINE = HOSPITAL.issue_cert("127.0.0.1"), HOSPITAL.issue_cert("engine.example")
EXPIRED = HOSPITAL.issue_cert("engine.example", not_after=datetime(2020, 1, 1, tzinfo=UTC))


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pem")
    key = serialization.load_pem_private_key(SERVER.private_key_pem.bytes(), None)
    locked = serialization.BestAvailableEncryption(b"passphrase")
    files = {
        "certificate": SERVER.cert_chain_pems[0].bytes(),
        "key": SERVER.private_key_pem.bytes(),
        "both": SERVER.private_key_and_cert_chain_pem.bytes(),
        "ca": HOSPITAL.cert_pem.bytes(),
        "other-key": ENGINE.private_key_pem.bytes(),
        "locked-key": key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked),
        "junk": b"not PEM",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def intake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intake")
    (folder / "senders.toml").write_text('[[sender]]\napplication = "PATIENT"\nawaits_both_acks = true')
    settings = Settings(data_dir=folder, mappings_dir=folder)
    database = Database(settings)
    database.migrate()
    writer = InboxWriter(database)

    def holds(word):
        with database.read() as connection:
            return any(word.encode() in body for body in connection.scalars(sa.select(inbox.c.body)))

    yield Receiver(writer, settings), holds
    writer.close()
    database.close()


@contextmanager
def listening(receiver, tls=None):
    server, loop, stop = socket.create_server(("127.0.0.1", 0)), asyncio.new_event_loop(), asyncio.Event()
    listener = MllpListener(receiver.receive_hl7, 4 << 20, (), tls)

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(listener.serve(server, stop))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield server.getsockname()
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def connect(address, certificate=None, *, tls=True):
    connection = socket.create_connection(address, 30)
    if not tls:
        return connection
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    HOSPITAL.configure_trust(context)
    if certificate:
        certificate.configure_cert(context)
    return context.wrap_socket(connection, server_hostname=address[0])


def answers(connection, messages, frames=1):
    """The MSA segments of each frame that comes back, until there are enough or the connection ends."""
    deframer, received = Deframer(1 << 20), []
    with suppress(ConnectionError, ssl.SSLError):
        connection.sendall(b"".join(frame(message.encode()) for message in messages))
        while len(received) < frames and (data := connection.recv(4096)):
            received += deframer.feed(data)
    return [[line for line in reply.decode().split("\r") if line.startswith("MSA")] for reply in received]


def test_a_peer_with_a_good_certificate_is_heard_on_one_connection(intake, pem):
    receiver, holds = intake
    large = oru("x" * 2_000_000, control="LARGE")
    with listening(receiver, listener_context(pem / "certificate", pem / "key", pem / "ca")) as address:
        connection = connect(address, ENGINE)
        assert answers(connection, [oru(control="T1"), large], 2) == [["MSA|AA|T1"], ["MSA|AA|LARGE"]]
        assert answers(connection, [oru(control="T2")]) == [["MSA|AA|T2"]]
    with connection:
        assert connection.recv(1) == b""  # stopping closed it in good order
    assert holds("|LARGE|")


REFUSED = {
    "absent": ({}, "PEER_DID_NOT_RETURN_A_CERTIFICATE"),
    "foreign": ({"certificate": STRANGER.issue_cert("engine.example")}, "unable to get local issuer"),
    "expired": ({"certificate": EXPIRED}, "certificate has expired"),
    "plain text": ({"tls": False}, "SSL"),
}


@pytest.mark.parametrize(("client", "cause"), REFUSED.values(), ids=REFUSED)
def test_any_other_peer_is_dropped_unheard_and_logged(intake, pem, client, cause):
    (receiver, holds), control = intake, unique("UNHEARD")
    with capture_logs() as logs, listening(receiver, listener_context(pem / "both", None, pem / "ca")) as address:
        with connect(address, **client) as connection:
            assert answers(connection, [oru(control=control)]) == []
        with connect(address, ENGINE) as connection:
            assert answers(connection, [oru()]) == [["MSA|AA|1"]]
    assert not holds(control)
    assert [(entry["event"], cause in entry["cause"]) for entry in logs] == [("mllp tls handshake failed", True)]


def test_without_a_client_ca_no_certificate_is_asked_for_and_a_silent_peer_blocks_nobody(intake, pem):
    tls = listener_context(pem / "both", None, None)
    with listening(intake[0], tls) as address, connect(address, tls=False), connect(address) as connection:
        assert answers(connection, [oru()]) == [["MSA|AA|1"]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (("certificate", "junk", "ca"), "mllp_key .*junk must hold the certificate's private key"),
        (("certificate", "other-key", "ca"), "mllp_key .*MISMATCH"),
        (("certificate", "locked-key", "ca"), "mllp_key .*passphrase"),
        (("certificate", "missing", "ca"), "mllp_key .*No such file"),
        (("certificate", None, "ca"), "mllp_certificate .*private key"),
        (("junk", "key", "ca"), "mllp_certificate .*must hold a certificate"),
        (("certificate", "key", "junk"), "mllp_client_ca .*must hold a certificate"),
    ],
)
def test_a_bad_file_is_named_with_its_setting(pem, files, cause):
    with pytest.raises(ConfigurationError, match=cause):
        listener_context(*(name and pem / name for name in files))


def test_the_service_stops_at_a_bad_key_and_listens_with_a_good_one(tmp_path, pem):
    files = {"mllp_certificate": pem / "certificate", "mllp_client_ca": pem / "ca"}
    with pytest.raises(subprocess.CalledProcessError) as stopped:
        Service(tmp_path, **files, mllp_key=pem / "junk").command("serve")
    assert b"mllp_key" in stopped.value.stderr
    assert b"Traceback" not in stopped.value.stderr
    with Service(tmp_path, **files, mllp_key=pem / "key") as service:
        for certificate, answered in ((ENGINE, [["MSA|AA|1"]]), (None, [])):
            with connect(("127.0.0.1", service.mllp_port), certificate) as connection:
                assert answers(connection, [oru()]) == answered


@pytest.mark.parametrize(
    ("allowed", "client_ca", "admitted"),
    [([], None, False), ([], "ca", True), (["192.0.2.0/24"], None, True), (["198.51.100.0/24"], "ca", False)],
)
def test_only_a_client_certificate_can_stand_in_for_mllp_allow(pem, allowed, client_ca, admitted):
    tls = listener_context(pem / "both", None, client_ca and pem / client_ca)
    assert MllpListener(None, 1, list(map(ip_network, allowed)), tls).admits(ip_address("192.0.2.7")) is admitted


def test_each_frame_gets_the_answers_that_it_asks_for_in_order(intake):
    messages = [
        oru(control="SILENT", extra="|||NE|NE"),
        oru(control="COMMIT", extra="|||AL|AL"),
        "BHS|^~\\&\r" + oru(control="B1") + oru(control="B2") + "BTS|2\r",
        oru(control="BOTH", extra="|||AL|AL").replace("|RIS|", "|PATIENT|"),
        oru(control="LAST"),
    ]
    with listening(intake[0]) as address, connect(address, tls=False) as connection:
        assert answers(connection, messages, 5) == [
            *(["MSA|CA|COMMIT"], ["MSA|AA|B1", "MSA|AA|B2"]),
            *(["MSA|CA|BOTH"], ["MSA|AA|BOTH"], ["MSA|AA|LAST"]),
        ]
    assert all(map(intake[1], ("|SILENT|", "|B1|", "|B2|")))
