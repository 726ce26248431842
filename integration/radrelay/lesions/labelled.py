"""Reads labelled reports: JSON Lines of `{"id", "text", "findings"}`."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

from radrelay.core import lesions
from radrelay.core.errors import MalformedInputError
from radrelay.json_lines import Line, fields_of, read_records
from radrelay.lesions.extraction import MAX_TEXT_CHARACTERS
from radrelay.lesions.labels import VALUE_FIELDS

_CHOICES: dict[str, tuple[str, ...]] = {
    "lesion_type": get_args(lesions.LesionType),
    "lobe": get_args(lesions.Lobe),
    "laterality": get_args(lesions.Laterality),
    "margin": get_args(lesions.Margin),
    "solidity": get_args(lesions.Solidity),
    "calcification": get_args(lesions.Calcification),
    "cavitation": get_args(lesions.Cavitation),
    "procedure": get_args(lesions.Procedure),
    "change": get_args(lesions.Change),
    "lung_rads": ("0", "1", "2", "3", "4", "4A", "4B", "4X"),
}
_NUMBERS = ("size_mm", "prior_size_mm", "suv")
_READ = ("quote", "count", *_NUMBERS, *_CHOICES)
_PASSED_OVER = {*VALUE_FIELDS, "sequence", "spans", "disputes", "comment"}
"""What else `radrelay extract` prints. Any other key may be a misspelt field, which would score as a miss."""


@dataclass(frozen=True, slots=True)
class LabelledReport:
    id: object
    text: str
    findings: list[dict[str, object]]


def read_labelled(names: Iterable[str]) -> list[LabelledReport]:
    return read_records(names, _report)


def _report(line: Line) -> LabelledReport:
    number, record = line.number, line.fields
    text, findings = record.get("text"), record.get("findings")
    if not isinstance(text, str) or not text.strip():
        raise MalformedInputError('"text" must hold the report')
    if len(text) > MAX_TEXT_CHARACTERS:
        raise MalformedInputError(f'"text" has more than {MAX_TEXT_CHARACTERS:,} characters')
    if not isinstance(findings, list):
        raise MalformedInputError('"findings" must be a list, which is [] for a report with no lesion')
    labels = []
    for position, finding in enumerate(findings, 1):
        try:
            labels.append(_label(finding))
        except MalformedInputError as error:
            raise MalformedInputError(f"finding {position}: {error}") from error
    return LabelledReport(record.get("id", number), text, [label for label in labels if label["change"] != "resolved"])


def _label(finding: Any) -> dict[str, object]:
    fields = fields_of(finding)
    if unknown := sorted(fields.keys() - _PASSED_OVER - set(_READ)):
        raise MalformedInputError(f"{_shown(unknown[0])} is not a field; the fields are {', '.join(_READ)}")
    return {name: _value(name, fields.get(name)) for name in _READ}


def _value(name: str, value: object) -> object:
    written = "" if value is None else str(value).strip()
    if not written or name == "quote":
        return written or None
    if name in _CHOICES:
        choice = next((choice for choice in _CHOICES[name] if _plain(choice) == _plain(written)), None)
        if choice is None:
            raise MalformedInputError(f"{name} is {_shown(value)}, not one of {', '.join(_CHOICES[name])} or null")
        return choice
    if name == "count":
        if whole := re.fullmatch(r"([1-9][0-9]{0,5})(?:\.0)?", written):
            return int(whole[1])
        if written.lower() != "multiple":
            raise MalformedInputError(f'count is {_shown(value)}, not a whole number from 1, "multiple" or null')
        return "multiple"
    if not re.fullmatch(r"[0-9]{1,6}|[0-9]{0,6}(?:\.[0-9]+|,[0-9]{1,2})", written):
        raise MalformedInputError(f"{name} is {_shown(value)}, not a plain number with no unit, or null")
    return float(written.replace(",", "."))


def _plain(choice: str) -> str:
    return re.sub(r"[\s_/-]", "", choice.lower())


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:60]
