"""Sends one message over MLLP and waits for its acknowledgement."""

import contextlib
import socket
import ssl
import time
from collections.abc import Iterator

from radrelay.core.errors import MalformedInputError, RefusedError, TemporaryError
from radrelay.hl7.framing import Deframer, frame
from radrelay.hl7.header import decode, peek_header
from radrelay.hl7.message import Message

_MAX_ACK_BYTES = 1 << 20
_SECONDS_AFTER_A_COMMIT = 2
_PASSING_FAULTS = ("206", "207")  # a locked record and an internal error, in HL7 table 0357


class _Replies:
    """What comes back, until the receiver closes the connection or the deadline passes."""

    def __init__(self, connection: socket.socket, seconds: float) -> None:
        self._connection = connection
        self.wait_only(seconds)

    def wait_only(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def __iter__(self) -> Iterator[Message]:
        deframer = Deframer(_MAX_ACK_BYTES)
        with contextlib.suppress(TimeoutError):
            while (left := self._deadline - time.monotonic()) > 0:
                self._connection.settimeout(left)
                if not (data := self._connection.recv(1 << 16)):
                    return
                yield from (Message(decode(reply)) for reply in deframer.feed(data))


def send(host: str, port: int, message: bytes, tls: ssl.SSLContext | None = None, timeout_seconds: float = 30) -> None:
    """Returns once the receiver has accepted this very message."""
    header = peek_header(message)
    control_id = header[10] if header else ""
    committed, silence = False, "no ACK"
    try:
        with (
            socket.create_connection((host, port), timeout_seconds) as plain,
            tls.wrap_socket(plain, server_hostname=host) if tls else plain as connection,
        ):
            connection.sendall(frame(message))
            replies = _Replies(connection, timeout_seconds)
            for ack in replies:
                code, answered = ack.first("MSA").value(1).upper(), ack.first("MSA").value(2)
                # A receiver that could not read our MSH cannot echo it, and this connection carried nothing else.
                if code in ("AE", "AR", "CE", "CR") and answered in (control_id, ""):
                    raise _refusal(code, ack)
                if answered != control_id or code not in ("AA", "CA"):
                    silence = "no ACK with a known code in MSA-1 and our control id in MSA-2"
                elif code == "AA":
                    return
                elif not committed:
                    # The application's verdict may follow a commit (HL7 v2.5.1, section 2.9.3), or never come.
                    committed = True
                    replies.wait_only(_SECONDS_AFTER_A_COMMIT)
    except ssl.SSLError as error:
        fault = f"TLS with {host}:{port} failed: {error}. Check the destination's ca, certificate and key."
    except OSError as error:
        fault = f"{host}:{port} did not answer: {error}"
    except MalformedInputError as error:
        fault = f"{host}:{port} answered with something that is not an ACK: {error}"
    else:
        fault = f"{host}:{port} sent {silence}."
    if not committed:
        raise TemporaryError(fault)


def _refusal(code: str, ack: Message) -> TemporaryError | RefusedError:
    """AE faults the content. AR may fault the header or the receiver itself (section 2.9.2.2), and CE its storage."""
    err = ack.first("ERR")
    passing = code == "CE" or (code == "AR" and (err.value(3) or err.value(1, 4)) in _PASSING_FAULTS)
    said = (err.text(8), err.text(7), ack.first("MSA").text(3), err.text(3), err.text(1))
    cause = next(filter(None, said), "no reason was given")
    return (TemporaryError if passing else RefusedError)(f"The receiver answered {code}: {cause[:500]}")
