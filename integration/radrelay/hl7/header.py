"""What can be learned from a message without parsing it: enough to acknowledge or refuse it at once."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_text
from radrelay.hl7.charsets import codec_named, wide_codec

REPORT_TYPES = ("ORU", "MDM")
ORDER_TYPES = ("ORM", "OMI", "OMG")

_MSH = re.compile(r"MSH([^\w\s])([^\w\s]{3,6}?)\1[^\r\n]*")
MESSAGE_START = re.compile(r"(?<![^\r\n\x0b\ufeff])MSH([^\w\s])[^\w\s]{3,6}?\1")
_HEAD_BYTES = 4096


class Hl7Error(MalformedInputError):
    """A fault in a message, with its code in HL7 table 0357 and its place."""

    def __init__(self, code: int, cause: str, segment: str = "", field: int | None = None) -> None:
        super().__init__(cause)
        self.code, self.segment, self.field = code, segment, field


def over_the_limit(limit: int) -> Hl7Error:
    return Hl7Error(207, f"The message is over the limit of {limit} bytes (max_message_bytes).")


@dataclass(frozen=True, slots=True)
class Header:
    """The MSH segment, still escaped."""

    separator: str
    encoding_characters: str
    fields: tuple[str, ...]

    def __getitem__(self, number: int) -> str:
        return self.fields[number - 1].strip() if number <= len(self.fields) else ""

    def component(self, number: int, position: int = 1) -> str:
        components = self[number].split(self.encoding_characters[0])
        return components[position - 1].strip() if position <= len(components) else ""

    @property
    def codec(self) -> str | None:
        """Of MSH-18's repeats, the first may be plain ASCII and the next what the text switches to."""
        return next(filter(None, map(codec_named, self[18].split(self.encoding_characters[1]))), None)


def find_header(text: str) -> Header | None:
    match = _MSH.search(text, 0, _HEAD_BYTES)
    return Header(match[1], match[2], tuple(match[0].split(match[1]))) if match else None


def peek_header(raw: bytes) -> Header | None:
    """The header of a message that may not decode."""
    return find_header(raw[:_HEAD_BYTES].decode("utf-8", errors="replace"))


def decode(raw: bytes) -> str:
    """The message in the character set of its byte-order mark, else of MSH-18, else the one that fits."""
    wide = wide_codec(raw)
    if raw.isascii() and not wide and b"\x1b" not in raw:  # ISO 2022 switches sets with that byte
        return raw.decode("ascii")
    header = None if wide or raw.startswith(codecs.BOM_UTF8) else peek_header(raw)
    codec = header.codec if header else wide
    try:
        return raw.decode(codec) if codec else decode_text(raw)
    except UnicodeDecodeError as error:
        declared = f"MSH-18 declares {header[18][:40]}" if header else f"The message begins in {str(wide).upper()}"
        raise Hl7Error(102, f"{declared}, but byte {error.start} is not valid in it.", "MSH", 18) from error
    except MalformedInputError as error:
        raise Hl7Error(102, f"The message cannot be read: {error}.") from error


def check(text: str, has_id_elsewhere: Callable[[Header], bool] = lambda _: False) -> None:
    """Raises Hl7Error unless the text is one message with the segments that its type needs.

    `has_id_elsewhere` says whether the sender's profile looks for the patient id beyond its usual places.
    """
    text = text.lstrip("\ufeff\x0b \t\r\n")
    header = find_header(text)
    if header is None or not MESSAGE_START.match(text):
        raise Hl7Error(100, "The message does not begin with an MSH segment and its encoding characters.", "MSH")
    if _starts_again(text, header):
        raise Hl7Error(100, "There is more than one MSH segment.", "MSH")
    for number, name in ((9, "message type"), (10, "message control id"), (12, "version")):
        if not header.component(number):
            raise Hl7Error(101, f"MSH-{number} ({name}) is empty.", "MSH", number)
    if not header.component(12).startswith("2."):
        raise Hl7Error(203, "MSH-12 must give an HL7 version 2.x.", "MSH", 12)
    message_type = header.component(9).upper()
    if message_type in REPORT_TYPES + ORDER_TYPES:
        pid = _required_segment(text, header, "PID")
        component, repeat = header.encoding_characters[0], header.encoding_characters[1]
        listed = repeat.join(pid.split(header.separator)[2:5]).split(repeat)  # PID-2 and PID-4 are the older places
        if not any(id_.partition(component)[0].strip('" ') for id_ in listed) and not has_id_elsewhere(header):
            raise Hl7Error(101, "PID-3 (patient identifier) is empty.", "PID", 3)
        _required_segment(text, header, *{"ORU": ["OBR"], "MDM": ["TXA"]}.get(message_type, ["ORC", "OBR"]))
        if re.search(r"OBX(?<=[^\r\n \t]OBX)(\W)\d*\1[A-Z]{2}\1", text):
            raise Hl7Error(100, "An OBX segment does not start its line, so its text would be lost.", "OBX")


def _starts_again(text: str, header: Header) -> bool:
    """Searching for the three letters first is many times faster than trying the pattern at each position."""
    start = f"MSH{header.separator}{header.encoding_characters}{header.separator}"
    later = (found.start() for found in re.finditer("MSH", text) if found.start())
    return any(text.startswith(start, position) or MESSAGE_START.match(text, position) for position in later)


def _required_segment(text: str, header: Header, *names: str) -> str:
    match = re.search(rf"[\r\n][ \t]*(?:{'|'.join(names)}){re.escape(header.separator)}[^\r\n]*", text)
    if match is None:
        raise Hl7Error(100, f"The {header.component(9)} has no {names[0]} segment.", names[0])
    return match[0]
