"""Sends one message over MLLP and waits for its acknowledgement."""

import socket
import time

from radrelay.core.errors import MalformedInputError, RefusedError, TemporaryError
from radrelay.hl7.framing import Deframer, frame
from radrelay.hl7.header import decode, peek_header
from radrelay.hl7.message import Message

_MAX_ACK_BYTES = 1 << 20


def send(host: str, port: int, message: bytes, timeout_seconds: float = 30) -> None:
    """Returns once the receiver has accepted this very message."""
    header = peek_header(message)
    control_id = header[10] if header else ""
    deadline = time.monotonic() + timeout_seconds
    try:
        with socket.create_connection((host, port), timeout_seconds) as connection:
            connection.sendall(frame(message))
            deframer = Deframer(_MAX_ACK_BYTES)
            while time.monotonic() < deadline and (data := connection.recv(1 << 16)):
                if any(_accepts(Message(decode(reply)), control_id) for reply in deframer.feed(data)):
                    return
    except OSError as error:
        raise TemporaryError(f"{host}:{port} did not answer: {error}") from error
    except MalformedInputError as error:
        raise TemporaryError(f"{host}:{port} answered with something that is not an ACK: {error}") from error
    raise TemporaryError(f"{host}:{port} sent no ACK whose MSA-2 matches our message.")


def _accepts(ack: Message, control_id: str) -> bool:
    msa, err = ack.first("MSA"), ack.first("ERR")
    if msa.value(2) != control_id:
        return False
    code = msa.value(1).upper()
    if code in ("AA", "CA"):
        return True
    cause = err.text(8) or msa.text(3) or err.text(3) or err.text(1) or "no reason was given"
    # CE is a failure to store, which may pass (HL7 v2.5.1, section 2.9.3.2).
    raise (TemporaryError if code == "CE" else RefusedError)(f"The receiver answered {code}: {cause[:500]}")
