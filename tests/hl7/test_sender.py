import socket
import threading
from contextlib import contextmanager

import pytest

from radrelay.core.errors import RefusedError, TemporaryError
from radrelay.demo.service import free_port
from radrelay.hl7.framing import frame
from radrelay.hl7.sender import send
from tests.support.messages import msh, oru


@contextmanager
def answering(*replies):
    def answer():
        with server.accept()[0] as connection:
            connection.recv(1 << 16)
            connection.sendall(b"".join(frame(reply.encode()) for reply in replies))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        yield server.getsockname()


def ack(code, control="C1"):
    return f"{msh('ACK')}\rMSA|{code}|{control}|Unknown patient\r"


@pytest.mark.parametrize(
    ("replies", "failure", "words"),
    [
        ([ack("AA", "another")], TemporaryError, "MSA-2"),
        ([], TemporaryError, "no ACK"),
        (["garbage"], TemporaryError, "not an ACK"),
        ([ack("CE")], TemporaryError, "CE"),
        ([ack("AA", "stale"), ack("AR")], RefusedError, "AR: Unknown patient"),
    ],
)
def test_only_an_acceptance_of_this_message_counts(replies, failure, words):
    with answering(*replies) as address, pytest.raises(failure, match=words):
        send(*address, oru(control="C1").encode())


def test_a_receiver_that_is_down_is_a_temporary_fault():
    with pytest.raises(TemporaryError):
        send("127.0.0.1", free_port(), oru().encode())
