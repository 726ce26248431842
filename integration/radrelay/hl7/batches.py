"""Splits a batch (HL7 v2.5.1, section 2.10.3), or messages that are only joined, holding one message at a time.

Each message declares its own character set, so the splitting is done on bytes.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from radrelay.hl7.charsets import wide_codec
from radrelay.hl7.header import Header, Hl7Error

_LEAD = rb"[\x0b\x1c \t]*((?:\xef\xbb\xbf)?"
_OPENER = re.compile(_LEAD + rb"(MSH|FHS|BHS)([^\w\s])[^\w\s]{3,6}?(?:\3|\s*$))")
_TRAILER = re.compile(_LEAD + rb"(BTS|FTS)(?:([^\w\s])|[\s\x1a\x1c]*$))")
_STANDARD_START = b"MSH|^~\\&|"
_BEFORE_A_JOINED_MESSAGE = re.compile(rb"(?:(?<!\xef\xbb\xbf)|(?=\xef\xbb\xbf))(?=(?:\xef\xbb\xbf)?MSH\|\^~\\&\|)")
SEGMENT = re.compile(rb"(?<![^\r\n\x0b])(?:MSH|FHS|BHS|PID|OBR|OBX)\|")
_BLANK = b"\x0b\x1a\x1c \t\r\n"


@dataclass(frozen=True, slots=True)
class Wrapper:
    """An FHS, BHS, BTS or FTS."""

    name: str
    header: Header

    @property
    def opens(self) -> bool:
        return self.name in ("FHS", "BHS")


Piece = bytes | Wrapper | Hl7Error
"""A message, which may be malformed; a wrapper; or a fault in the batch itself."""


def split_batch(stream: io.BufferedReader, limit: int) -> Iterator[Piece]:
    """A message longer than `limit` comes out cut short but still over the limit, so that it can be refused by name."""
    mark = codecs.BOM_UTF8 if wide_codec(stream.peek()) else b""  # which outranks what MSH-18 says of the original
    count: int | None = None
    for name, content in _sections(byte_lines(stream, limit), limit):
        if name == "MSH":
            count = None if count is None else count + 1
            yield mark + content
        elif name:
            line = content.decode("utf-8-sig", errors="replace").splitlines()[0].rstrip("\x1a")
            fields = tuple(line.split(line[3])) if line[3:] else (line,)
            encoding_characters = fields[1] if name in ("FHS", "BHS") else ""
            stated = fields[1].strip() if name == "BTS" and fields[1:] else ""
            if count is not None and stated.isdecimal() and stated.lstrip("0") != str(count).lstrip("0"):
                yield Hl7Error(100, f"BTS-1 counts {stated[:10]} messages, but the batch holds {count}.", "BTS", 1)
            count = 0 if name in ("FHS", "BHS") else None
            yield Wrapper(name, Header(line[3:4], encoding_characters, fields))
        if name != "MSH" and (lost := SEGMENT.search(content, 4 if name else 0)):
            yield content[lost.start() :]  # a message that has lost its MSH, where anything else is a title or a log


def byte_lines(stream: io.BufferedReader, limit: int) -> Iterator[bytes]:
    """Lines with their ends, whichever they are; UTF-16 and UTF-32 become UTF-8. One over `limit` comes in parts."""
    wide = wide_codec(stream.peek())
    with io.TextIOWrapper(stream, wide or "latin-1", newline="") as text:
        try:
            for line in iter(partial(text.readline, limit + 1), ""):
                yield line.encode("utf-8" if wide else "latin-1")
        except UnicodeError as error:
            raise Hl7Error(102, f"It begins in {str(wide).upper()}, but is cut short or damaged.") from error


def _sections(lines: Iterable[bytes], limit: int) -> Iterator[tuple[str, bytes]]:
    """Each header or trailer by name, with all that follows it up to the next."""
    name, content, separator, wrapped = "", bytearray(), b"", False
    for line in _unjoined(lines):
        start = _OPENER.match(line)
        if start:
            separator, wrapped = start[3], wrapped or start[2] != b"MSH"
        elif (trailer := _TRAILER.match(line)) and (trailer[3] == separator if trailer[3] else wrapped):
            start = trailer  # and not a line of the report, as BTS is also the British Thoracic Society
        if start:
            yield name, _trimmed(content, limit)
            name, content = start[2].decode(), bytearray(line[start.start(1) :])
        elif len(content) <= limit:
            content += line
    yield name, _trimmed(content, limit)


def _unjoined(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Files that are joined without a last line end leave an MSH in the middle of a line."""
    for line in lines:
        yield from _BEFORE_A_JOINED_MESSAGE.split(line) if line.find(_STANDARD_START, 1) > 0 else (line,)


def _trimmed(content: bytearray, limit: int) -> bytes:
    return bytes(content if len(content) > limit else content.rstrip(_BLANK) + b"\r")
