"""Acknowledgements (HL7 v2.5.1, section 2.9), formatted directly: hl7apy would take 4 ms over each."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from radrelay.hl7.escapes import STANDARD_DELIMITERS, escape
from radrelay.hl7.header import Header, Hl7Error

APPLICATION = "RADRELAY"

_ERROR_NAMES = {
    100: "Segment sequence error",
    101: "Required field missing",
    102: "Data type error",
    203: "Unsupported version id",
    207: "Application internal error",
}
_UNREADABLE = Header("|", "^~\\&", ())


@dataclass(frozen=True, slots=True)
class Ack:
    content: bytes
    wanted: bool
    """False where MSH-15 and MSH-16 both ask for silence."""


def acknowledge(header: Header | None, error: Hl7Error | None = None) -> Ack:
    header = header or _UNREADABLE
    asks = ("AL", "ER" if error else "SU")
    commit, application = header[15].upper(), header[16].upper()
    code = ("C" if commit in asks else "A") + ("R" if error else "A")
    wanted = commit in asks or application in asks or commit not in ("NE", "ER", "SU")

    def echoed(number: int) -> str:
        if header.separator + header.encoding_characters == STANDARD_DELIMITERS:
            return header[number]
        return "^".join(escape(part) for part in header[number].split(header.encoding_characters[0]))

    version = header.component(12) if header.component(12).startswith("2.") else "2.5.1"
    message_type = f"ACK^{escape(header.component(9, 2))}" + ("^ACK" if version >= "2.3.1" else "")
    msh = [
        *("MSH", "^~\\&", echoed(5) or APPLICATION, echoed(6), echoed(3), echoed(4)),
        *(f"{datetime.now(UTC):%Y%m%d%H%M%S%z}", "", message_type, secrets.token_hex(10)),
        *(echoed(11) or "P", escape(version)),
    ]
    if not "".join(header.fields).isascii():
        msh += [""] * 5 + ["UNICODE UTF-8"]
    segments = ["|".join(msh), f"MSA|{code}|{echoed(10)}"]
    if error:
        segments[1] += f"|{escape(str(error)[:80])}"
        segments.append(_err_segment(error, version))
    return Ack("\r".join([*segments, ""]).encode(), wanted)


def _err_segment(error: Hl7Error, version: str) -> str:
    place = f"{error.segment}^1^{error.field or ''}" if error.segment else "^^"
    cause = escape(str(error))
    if version < "2.5":  # these have only ERR-1
        return f"ERR|{place}^{error.code}&{cause}&HL70357"
    return f"ERR||{place.rstrip('^')}|{error.code}^{_ERROR_NAMES[error.code]}^HL70357|E||||{cause}"
