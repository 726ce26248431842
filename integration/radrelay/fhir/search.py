"""What a resource is found by: its tokens, and its spans of time and of size."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from radrelay.core.identity import Authorities, Patient
from radrelay.fhir.parameters import PARAMETERS, SYNONYMS, Parameter
from radrelay.fhir.ranges import FOREVER, times
from radrelay.fhir.references import relative

PATIENT_IDENTIFIER = "patient.identifier"
UTC_CLOCK, WALL_CLOCK, NO_CLOCK = "utc", "wall", ""


class Token(NamedTuple):
    parameter: str
    system: str
    """Empty where there is none. Of a reference, the type that it refers to."""
    value: str


class Span(NamedTuple):
    parameter: str
    system: str
    value: str
    """A component's code. For a date, the resource's type, so that each type's dates lie together in order."""
    unit: str
    """A UCUM code, or a date's clock. A missing date has NO_CLOCK: it matches nothing, and sorts as the oldest."""
    low: float
    high: float


def index_tokens(resource: Mapping[str, Any], patient: Patient, authorities: Authorities) -> set[Token]:
    """Its own tokens, and every identifier of its patient, of which it names only the best."""
    tokens = own_tokens(resource)
    if "patient" in PARAMETERS[resource["resourceType"]]:
        for id_ in patient.ids:
            systems = {authorities.fhir_system(id_.authority), authorities.canonical(id_.authority)}
            tokens |= {Token(PATIENT_IDENTIFIER, system, id_.value) for system in systems if system is not None}
    return tokens


def own_tokens(resource: Mapping[str, Any]) -> set[Token]:
    return {
        token
        for parameter in PARAMETERS[resource["resourceType"]].values()
        if parameter.kind in ("token", "uri", "reference") and parameter.name not in ("_id", *SYNONYMS)
        for value in parameter.values(resource)
        for token in _tokens(parameter, value)
    }


def index_spans(resource: Mapping[str, Any]) -> set[Span]:
    resource_type, spans = resource["resourceType"], set()
    for parameter in PARAMETERS[resource_type].values():
        if parameter.kind == "date":
            spans.add(Span(parameter.name, "", resource_type, *_dated(*parameter.values(resource)[:1])))
        elif parameter.kind == "composite":
            spans |= {
                Span(parameter.name, system, code, quantity.get("code", ""), quantity["value"], quantity["value"])
                for component in parameter.values(resource)
                if "value" in (quantity := component.get("valueQuantity", {}))
                for system, code in codes_of(component["code"])
            }
    return spans


def codes_of(value: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each system and code of a CodeableConcept, a Coding or an Identifier."""
    items = value.get("coding", [value])
    return [(item.get("system", ""), code) for item in items if (code := item.get("code") or item.get("value"))]


def escape_token(text: str) -> str:
    return re.sub(r"([\\,|$])", r"\\\1", text)


def _tokens(parameter: Parameter, value: Any) -> Iterator[Token]:
    name = parameter.name
    if isinstance(value, str | bool):
        yield Token(name, parameter.system, value if isinstance(value, str) else str(value).lower())
    elif parameter.kind == "token":
        yield from (Token(name, *code) for code in codes_of(value))
    else:
        if reference := relative(value.get("reference", "")):
            yield Token(name, *reference.split("/"))
        for system, code in codes_of(value.get("identifier", {})):
            yield Token(f"{name}.identifier", system, code)


def _dated(value: str | Mapping[str, str] = "") -> tuple[str, int, int]:
    """The clock and the two ends of a dateTime or a Period."""
    ends = (value, value) if isinstance(value, str) else (value.get("start"), value.get("end"))
    first, last = (times(end) if end else None for end in ends)
    known = first or last
    if known is None:
        return NO_CLOCK, -FOREVER, -FOREVER
    return (
        WALL_CLOCK if known.floating else UTC_CLOCK,
        first.start if first else -FOREVER,
        last.end if last else FOREVER,
    )
