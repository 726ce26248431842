"""Reads the files that users hand to the command line, telling their format by their content."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from radrelay.core.errors import MalformedInputError
from radrelay.core.events import Event
from radrelay.documents import document_text
from radrelay.hl7.events import Hl7Translator
from radrelay.hl7.header import decode
from radrelay.hl7.message import split_messages
from radrelay.settings import Settings

if TYPE_CHECKING:
    from radrelay.fhir.events import FhirTranslator

MAX_FILE_BYTES = 1 << 30

_BEFORE_A_MESSAGE = re.compile(rb"(?<=[\r\n])(?=\x0b?(?:\xef\xbb\xbf)?MSH\W)")
_HL7_SEGMENT = re.compile(r"(?<![^\r\n\x0b])(?:MSH|FHS|BHS|PID|OBR|OBX)\|")
_JSON_OBJECT = re.compile(r'\{\s*"[^"\n]{1,64}"\s*:')


@dataclass(frozen=True, slots=True)
class Document:
    """A report's text with no message around it."""

    id: str | int
    text: str


Item = list[Event] | Document | MalformedInputError
"""One message's events, a bare report, or the fault in a part that could not be read."""


class FileReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._hl7 = Hl7Translator(settings.mappings, settings.timezone)

    @cached_property
    def _fhir(self) -> "FhirTranslator":
        from radrelay.fhir.events import FhirTranslator

        return FhirTranslator(self._settings.mappings, self._settings.timezone)

    def items(self, name: str) -> Iterator[Item]:
        path = Path(name)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise MalformedInputError("The file is over the limit of 1 GiB. Split it.")
            yield from self._content(name, path.read_bytes())
        except OSError as error:
            yield MalformedInputError(f"The file cannot be read: {error.strerror}.")
        except MalformedInputError as error:
            yield error

    def _content(self, name: str, raw: bytes) -> Iterator[Item]:
        # Each message declares its own character set, so a batch is split before it is decoded.
        chunks = _BEFORE_A_MESSAGE.split(raw)
        if raw.startswith((b"%PDF-", b"{\\rtf")):
            yield Document(name, _document(raw, ""))
        elif len(chunks) > 1:
            for index, chunk in enumerate(chunks):
                yield from self._messages(chunk, may_be_preamble=index == 0)
        elif _is_json(name, text := decode(raw)):
            yield from self._json(text)
        elif _HL7_SEGMENT.search(text) or name.lower().endswith(".hl7"):
            yield from self._messages(raw, may_be_preamble=False)
        else:
            yield Document(name, _document(raw, "html" if name.lower().endswith((".htm", ".html")) else ""))

    def _messages(self, raw: bytes, *, may_be_preamble: bool) -> Iterator[Item]:
        try:
            text = decode(raw)
            for message in list(split_messages(text)) or ([] if may_be_preamble else [text]):
                yield self._hl7.events(message)
        except MalformedInputError as error:
            yield error

    def _json(self, text: str) -> Iterator[Item]:
        try:
            whole = from_json(text)
        except ValueError as error:
            lines = re.split(r"\r\n?|\n", text)
            if not any(line.startswith("{") and line.rstrip().endswith("}") for line in lines):
                raise MalformedInputError(f"This is not valid JSON: {error}.") from error
            yield from (self._line(number, line) for number, line in enumerate(lines, 1) if line.strip())
        else:
            yield from (
                self._record(n, item) for n, item in enumerate(whole if isinstance(whole, list) else [whole], 1)
            )

    def _line(self, number: int, line: str) -> Item:
        try:
            return self._record(number, from_json(line))
        except ValueError as error:
            return MalformedInputError(f"Line {number} is not valid JSON: {error}.")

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


def _is_json(name: str, text: str) -> bool:
    """Damaged JSON counts too: read as prose, it would pass for one report."""
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or bool(_JSON_OBJECT.search(text, 0, 200))


def _document(raw: bytes, media_type: str) -> str:
    try:
        return document_text(raw, media_type)
    except MalformedInputError as error:
        raise MalformedInputError(f"The file cannot be read: {error}.") from error
