"""Search parameters: the tokens that a resource is found by, and the query that a request makes of them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from radrelay.core.errors import MalformedInputError
from radrelay.core.identity import Authorities, Patient
from radrelay.fhir.references import relative
from radrelay.fhir.vocabulary import TEST_DATA, WITHDRAWN

DEFAULT_COUNT, MAX_COUNT = 100, 1000
MAX_VALUES = 100

_CLINICAL = ("_id", "_security", "category", "code", "identifier", "patient", "patient.identifier", "status")
PARAMETERS: Mapping[str, tuple[str, ...]] = {
    "Observation": _CLINICAL,
    "DiagnosticReport": _CLINICAL,
    "Device": ("_id", "identifier"),
    "Provenance": ("_id", "_security", "target"),
}
_SYNONYMS = {
    "subject": "patient",
    "subject:Patient": "patient",
    **dict.fromkeys(
        ("subject.identifier", "subject:Patient.identifier", "subject:identifier", "patient:identifier"),
        "patient.identifier",
    ),
}


class Token(NamedTuple):
    parameter: str
    system: str | None
    """In a query, None matches any system."""
    value: str | None
    """In a query, None matches any value."""


@dataclass(frozen=True, slots=True)
class Query:
    resource_type: str
    required: tuple[tuple[Token, ...], ...]
    """A resource must have one token of each group."""
    excluded: tuple[Token, ...]
    count: int
    after: int
    """Where the previous page ended."""


def index_tokens(resource: Mapping[str, Any], patient: Patient, authorities: Authorities) -> set[Token]:
    codings = {
        "_security": resource.get("meta", {}).get("security", []),
        "code": resource.get("code", {}).get("coding", []),
        "category": [coding for category in resource.get("category", []) for coding in category["coding"]],
    }
    tokens = {Token(name, coding["system"], coding["code"]) for name, found in codings.items() for coding in found}
    tokens |= {Token("identifier", item["system"], item["value"]) for item in resource.get("identifier", [])}
    tokens |= {Token("target", *target["reference"].split("/")) for target in resource.get("target", [])}
    tokens |= {Token("_id", "", resource["id"]), Token("status", "", resource.get("status"))}
    tokens.add(Token("patient", "Patient", patient.fhir_id))
    for id_ in patient.ids:
        systems = {authorities.fhir_system(id_.authority), authorities.canonical(id_.authority)} - {None}
        tokens |= {Token("patient.identifier", system, id_.value) for system in systems}
    return {token for token in tokens if token.value and token.parameter in PARAMETERS[resource["resourceType"]]}


def parse_query(resource_type: str, arguments: Iterable[tuple[str, str]]) -> Query:
    """Anything not understood is an error: ignoring a filter would hand out other patients' results."""
    required: list[tuple[Token, ...]] = []
    paging = {"_count": DEFAULT_COUNT, "_after": 0}
    for name, text in arguments:
        parameter = _SYNONYMS.get(name, name)
        if name in paging:
            if not re.fullmatch(r"[0-9]{1,18}", text):
                raise MalformedInputError(f"{name} must be a whole number.")
            paging[name] = int(text)
        elif parameter in PARAMETERS[resource_type]:
            required.append(tuple(_tokens(parameter, text)))
        elif not (name == "_format" and "json" in text):
            known = ", ".join(PARAMETERS[resource_type])
            raise MalformedInputError(f"{resource_type} cannot be searched by {name}. Use {known} or _count.")
    asked = [token for group in required for token in group]
    if len(asked) > MAX_VALUES:
        raise MalformedInputError(f"A search may give at most {MAX_VALUES} values.")
    unless_asked = (Token("status", None, WITHDRAWN), Token("_security", None, TEST_DATA["code"]))
    excluded = tuple(token for token in unless_asked if token not in [item._replace(system=None) for item in asked])
    return Query(resource_type, tuple(required), excluded, min(paging["_count"], MAX_COUNT), paging["_after"])


def escape_token(text: str) -> str:
    return re.sub(r"([\\,|$])", r"\\\1", text)


def _tokens(parameter: str, text: str) -> Iterator[Token]:
    for alternative in _split(text, ","):
        parts = [re.sub(r"\\(.)", r"\1", part) for part in _split(alternative, "|")]
        if not any(parts) or len(parts) > 2 or (not parts[-1] and parameter.startswith("patient")):
            raise MalformedInputError(f"{parameter} needs a value, as value or as system|value.")
        if parameter in ("patient", "target") and (reference := relative(parts[0])):
            parts = reference.split("/")
        system = parts[0] if len(parts) == 2 and parameter != "status" else None
        yield Token(parameter, system, parts[-1] or None)


def _split(text: str, separator: str) -> list[str]:
    """Splits at each separator that no backslash escapes."""
    parts = [""]
    for piece in re.findall(r"\\.|.", text, re.DOTALL):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return parts
