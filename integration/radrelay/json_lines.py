"""Reads sets of reports that people prepare as JSON Lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import from_json

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_text

MAX_FILE_BYTES = 256 << 20
_FAULTS_SHOWN = 10

Record = TypeVar("Record")


@dataclass(frozen=True, slots=True)
class Line:
    path: Path
    number: int
    fields: dict[str, Any]


def read_records(names: Iterable[str], parse: Callable[[Line], Record]) -> list[Record]:
    """Any fault refuses the whole, since figures from part of a set would pass for those of all of it."""
    records, faults = [], []
    for name in names:
        try:
            for number, text in _lines(Path(name)):
                try:
                    records.append(parse(Line(Path(name), number, fields_of(_json(text)))))
                except MalformedInputError as error:
                    faults.append(f"{name}: line {number}: {error}.")
        except MalformedInputError as error:
            faults.append(f"{name}: {error}.")
    if len(faults) > _FAULTS_SHOWN:
        faults[_FAULTS_SHOWN:] = [f"There are {len(faults) - _FAULTS_SHOWN} more faults."]
    if faults:
        raise MalformedInputError("\n".join(faults))
    return records


def fields_of(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise MalformedInputError("it must be a JSON object")
    return {key.strip().lower(): each for key, each in value.items()}


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise MalformedInputError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        content = decode_text(path.read_bytes())
    except (OSError, MalformedInputError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise MalformedInputError(f"the file cannot be read: {reason}") from error
    if not content.strip():
        raise MalformedInputError("the file holds no reports")
    if re.match(r"\s*(?:\[|\{\s*[\r\n])", content):
        raise MalformedInputError(
            "line 1: this is one JSON document; write JSON Lines, with each report's object on a line of its own"
        )
    for number, line in enumerate(re.split(r"\r\n?|\n", content), 1):
        if line := line.lstrip("\ufeff").strip():
            yield number, line


def _json(text: str) -> object:
    try:
        return from_json(text)
    except ValueError as error:
        raise MalformedInputError(f"it is not valid JSON ({str(error).replace('line 1 ', '')})") from error
