"""Reads the files that users hand to the command line, telling their format by their content."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from radrelay.core.errors import MalformedInputError
from radrelay.core.events import Event
from radrelay.documents import decode_text, document_text, format_by_opening
from radrelay.hl7.batches import SEGMENT, Wrapper, byte_lines, split_batch
from radrelay.hl7.charsets import wide_codec
from radrelay.hl7.events import Hl7Translator
from radrelay.hl7.header import MESSAGE_START, Hl7Error, decode, over_the_limit
from radrelay.settings import Settings

if TYPE_CHECKING:
    from radrelay.fhir.events import FhirTranslator

MAX_DOCUMENT_BYTES = 1 << 30

_HEAD_BYTES = 1 << 16
_JSON_OBJECT = re.compile(r'\{\s*"[^"\n]{1,64}"\s*:')
_JSON_LINE = re.compile(r"(?<![^\r\n])\{[^\r\n]*\}[ \t]*(?![^\r\n])")
_OPENS_JSON_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")


@dataclass(frozen=True, slots=True)
class Document:
    """A report's text with no message around it."""

    id: str | int
    text: str


Item = list[Event] | Document | MalformedInputError
"""One message's events, a bare report, or the fault in a part that could not be read."""


def file_names(names: Iterable[str]) -> Iterator[str]:
    """The names, with each folder replaced by the files under it, in order of name and without the hidden ones."""
    for name in names:
        try:
            with os.scandir(name) as entries:
                # A link to a folder may lead in a circle.
                inside = sorted(e.path for e in entries if e.name[0] != "." and not (e.is_symlink() and e.is_dir()))
        except OSError:
            yield name  # a file, or else opening it will say what is wrong
        else:
            yield from file_names(inside)


class FileReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._hl7 = Hl7Translator(settings.mappings, settings.timezone)

    @cached_property
    def _fhir(self) -> "FhirTranslator":
        from radrelay.fhir.events import FhirTranslator

        return FhirTranslator(self._settings.mappings, self._settings.timezone)

    def items(self, name: str, progress: Callable[[int], object] = lambda _: None) -> Iterator[Item]:
        """HL7 and JSON Lines are read an item at a time, at any size. `progress` gets each count of bytes read."""
        try:
            with Path(name).open("rb") as file:
                yield from self._items(name, io.BufferedReader(_Counted(file, progress), _HEAD_BYTES))
        except OSError as error:
            yield MalformedInputError(f"The file cannot be read: {error.strerror}.")
        except MalformedInputError as error:
            yield error

    def content(self, name: str, raw: bytes) -> Iterator[Item]:
        """Raises MalformedInputError where the fault is in the whole, and not in one part."""
        return self._items(name, io.BufferedReader(io.BytesIO(raw), _HEAD_BYTES))

    def _items(self, name: str, stream: io.BufferedReader) -> Iterator[Item]:
        raw_head = stream.peek()
        head = raw_head.decode(wide_codec(raw_head) or "utf-8-sig", errors="replace")
        suffix = Path(name).suffix.lower()
        # Damaged JSON or HL7 counts too: read as prose, it would pass for one report.
        if format_by_opening(head):
            yield _document(name, _whole(stream), "")
        elif MESSAGE_START.search(head):
            yield from self._messages(stream)
        elif _OPENS_JSON_LINES.match(head) or (
            suffix in (".jsonl", ".ndjson") and re.match(r'\s*\{ ?"[^\r\n]*$', head)
        ):
            yield from self._lines(stream)
        elif suffix in (".json", ".jsonl", ".ndjson") or _JSON_OBJECT.search(head, 0, 200):
            yield from self._json(_whole(stream))
        elif suffix == ".hl7" or SEGMENT.search(head.encode()):
            yield from self._messages(stream)
        else:
            yield _document(name, _whole(stream), suffix if suffix in (".htm", ".html", ".xml") else "")

    def _messages(self, stream: io.BufferedReader) -> Iterator[Item]:
        limit, piece = self._settings.max_message_bytes, None
        for piece in split_batch(stream, limit):
            if isinstance(piece, Wrapper):
                continue
            try:
                if isinstance(piece, Hl7Error):
                    raise piece
                if len(piece) > limit:
                    raise over_the_limit(limit)
                yield self._hl7.events(decode(piece))
            except MalformedInputError as error:
                yield error
        if piece is None:
            raise MalformedInputError("No HL7 v2 message is in it: none of its lines begins with an MSH segment.")

    def _json(self, raw: bytes) -> Iterator[Item]:
        text = decode(raw)
        try:
            whole = from_json(text)
        except ValueError as error:
            if not _JSON_LINE.search(text):
                raise MalformedInputError(f"This is not valid JSON: {error}.") from error
            yield from self._lines(io.BufferedReader(io.BytesIO(raw)))
        else:
            yield from (
                self._record(n, item) for n, item in enumerate(whole if isinstance(whole, list) else [whole], 1)
            )

    def _lines(self, stream: io.BufferedReader) -> Iterator[Item]:
        for number, line in enumerate(byte_lines(stream, MAX_DOCUMENT_BYTES), 1):
            try:
                if line.strip() and (text := decode_text(line).strip()):
                    yield self._record(number, from_json(text))
            except (ValueError, MalformedInputError) as error:
                yield MalformedInputError(f"Line {number} is not valid JSON: {error}.")

    def _record(self, number: int, record: Any) -> Item:
        fields = {key.strip().lower(): value for key, value in record.items()} if isinstance(record, dict) else {}
        try:
            if fields and isinstance(record.get("resourceType"), str):
                return self._fhir.events(record, datetime.now(UTC))
        except MalformedInputError as error:
            return error
        if not isinstance(fields.get("text"), str):
            return MalformedInputError(f'Record {number} is neither a FHIR resource nor {{"id": ..., "text": "..."}}.')
        return Document(fields.get("id", number), fields["text"])


class _Counted(io.RawIOBase):
    """Counts what is read. It also fills each read, so that a pipe shows as much of its head as a file does."""

    def __init__(self, file: io.BufferedReader, progress: Callable[[int], object]) -> None:
        self._file, self._progress = file, progress

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._progress(count)
        return count


def _whole(stream: io.BufferedReader) -> bytes:
    whole = io.BytesIO()
    while whole.write(stream.read(_HEAD_BYTES)):
        if whole.tell() > MAX_DOCUMENT_BYTES:
            raise MalformedInputError("The file is over the limit of 1 GiB. Split it, or write it as JSON Lines.")
    return whole.getvalue()


def _document(name: str, raw: bytes, media_type: str) -> Document:
    try:
        return Document(name, document_text(raw, media_type))
    except MalformedInputError as error:
        raise MalformedInputError(f"The file cannot be read: {error}.") from error
