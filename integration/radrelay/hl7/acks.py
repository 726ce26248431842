"""Acknowledgements (HL7 v2.5.1, section 2.9), formatted directly: hl7apy would take 4 ms over each."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from radrelay.hl7.escapes import STANDARD_DELIMITERS, escape, unescape
from radrelay.hl7.header import Header, Hl7Error

APPLICATION = "RADRELAY"

_ERROR_NAMES = {
    100: "Segment sequence error",
    101: "Required field missing",
    102: "Data type error",
    203: "Unsupported version id",
    207: "Application internal error",
}
_TRAILER_OF = {"FHS": "FTS", "BHS": "BTS"}
_UNREADABLE = Header("|", "^~\\&", ())


@dataclass(frozen=True, slots=True)
class Ack:
    content: bytes
    wanted: bool
    """False where MSH-15 and MSH-16 both ask for silence."""
    second: bytes | None = None
    """The application ACK that follows a commit ACK, for a sender that waits for both."""


def acknowledge(
    header: Header | None, error: Hl7Error | None = None, awaits_both: Callable[[Header], bool] = lambda _: False
) -> Ack:
    header = header or _UNREADABLE
    asks = ("AL", "ER" if error else "SU")
    commit, application = header[15].upper(), header[16].upper()
    wanted = commit in asks or application in asks or commit not in ("NE", "ER", "SU")
    code = ("C" if commit in asks else "A") + ("R" if error else "A")
    both = code == "CA" and application in asks and awaits_both(header)
    return Ack(_ack(header, code, error), wanted, _ack(header, "AA", None) if both else None)


class BatchAnswer:
    """The response batch (HL7 v2.5.1, section 2.10.3.3): the ACKs, in wrappers that answer the sender's own."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._unwanted: list[bytes] = []
        self._open: list[str] = []
        self._counts = {"FHS": 0, "BHS": 0}
        self._last_opened = _UNREADABLE

    def add(self, ack: Ack) -> None:
        (self._parts if ack.wanted else self._unwanted).append(ack.content)
        self._counts["BHS"] += ack.wanted

    def add_fault(self, error: Hl7Error) -> None:
        """A fault in the batch itself is answered under the batch's control id."""
        batch = self._last_opened
        self.add(acknowledge(replace(batch, fields=(*(batch[n] for n in range(1, 7)), "", "", "", batch[11])), error))

    def mirror(self, name: str, theirs: Header) -> None:
        self._close("BHS" if name.startswith("B") else "FHS")
        if name in _TRAILER_OF:
            fields = [name, *_opening_fields(theirs), "", "", "", secrets.token_hex(10), _echoed(theirs, 11)]
            self._parts.append(f"{'|'.join(fields)}\r".encode())
            self._counts["FHS"] += 1
            self._counts[name] = 0
            self._open.append(name)
            self._last_opened = theirs

    def finish(self) -> Ack:
        self._close("FHS")
        self._close("BHS")
        return Ack(b"".join(self._parts or self._unwanted), bool(self._parts))

    def _close(self, name: str) -> None:
        while name in self._open:
            innermost = self._open.pop()
            self._parts.append(f"{_TRAILER_OF[innermost]}|{self._counts[innermost]}\r".encode())


def _ack(header: Header, code: str, error: Hl7Error | None) -> bytes:
    version = header.component(12) if header.component(12).startswith("2.") else "2.5.1"
    message_type = f"ACK^{escape(header.component(9, 2))}" + ("^ACK" if version >= "2.3.1" else "")
    msh = ["MSH", *_opening_fields(header), "", message_type, secrets.token_hex(10)]
    msh += [_echoed(header, 11) or "P", escape(version)]
    # In enhanced mode an application ACK is a message like any other, so it says that it wants no answer.
    asks = "NE" if code[0] == "A" and (header[15] or header[16]) else ""
    msh += ["", "", asks, asks, "", "" if "".join(header.fields).isascii() else "UNICODE UTF-8"]
    segments = ["|".join(msh).rstrip("|"), f"MSA|{code}|{_echoed(header, 10)}"]
    if error:
        if version < "2.7":  # which withdrew MSA-3
            segments[1] += f"|{escape(str(error)[:80])}"
        segments.append(_err_segment(error, version))
    return "\r".join([*segments, ""]).encode()


def _opening_fields(theirs: Header) -> list[str]:
    """Fields 2 to 7, which MSH, BHS and FHS have in common."""
    parties = [_echoed(theirs, 5) or APPLICATION, _echoed(theirs, 6), _echoed(theirs, 3), _echoed(theirs, 4)]
    return [STANDARD_DELIMITERS[1:], *parties, f"{datetime.now(UTC):%Y%m%d%H%M%S%z}"]


def _echoed(header: Header, number: int) -> str:
    if (header.separator + header.encoding_characters).startswith(STANDARD_DELIMITERS):
        return header[number]
    delimiters = header.separator + header.encoding_characters
    return "^".join(escape(unescape(part, delimiters.ljust(5, "&"))) for part in header[number].split(delimiters[1]))


def _err_segment(error: Hl7Error, version: str) -> str:
    place = f"{error.segment}^1^{error.field or ''}" if error.segment else "^^"
    cause = escape(str(error))
    if version < "2.5":  # these have only ERR-1
        return f"ERR|{place}^{error.code}&{cause}&HL70357"
    return f"ERR||{place.rstrip('^')}|{error.code}^{_ERROR_NAMES[error.code]}^HL70357|E||||{cause}"
