"""The search parameters. Indexing, parsing and the CapabilityStatement all follow this one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["token", "uri", "reference", "date", "composite"]


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    kind: Kind
    paths: str
    """Where its values are in the JSON: dotted paths, with spaces between them."""
    defined_by: str | None = None
    """What the id of R4's SearchParameter begins with, where that is not the resource's type."""
    system: str = ""
    """The system that a bare code implies."""
    targets: tuple[str, ...] = ()
    """The types that it refers to and that we serve, which `_include` can therefore fetch."""
    meaning: str | None = None
    """Only for a parameter of our own, which R4 does not define."""
    codes: tuple[str, ...] = ()
    """All that it can be, where R4 fixes that."""

    def values(self, resource: Mapping[str, Any]) -> list[Any]:
        found: list[Any] = []
        for path in self.paths.split():
            found += _at(resource, path)
        return found


def _at(node: Mapping[str, Any], path: str) -> list[Any]:
    step, _, rest = path.partition(".")
    child = node.get(step, [])
    children = child if isinstance(child, list) else [child]
    return [value for item in children for value in _at(item, rest)] if rest else children


def _table(*parameters: Parameter) -> dict[str, Parameter]:
    common = (
        Parameter("_id", "token", "id", "Resource"),
        Parameter("_lastUpdated", "date", "meta.lastUpdated", "Resource"),
        Parameter("_security", "token", "meta.security", "Resource"),
    )
    return {parameter.name: parameter for parameter in (*common, *parameters)}


def _status(system: str, codes: str) -> Parameter:
    return Parameter("status", "token", "status", system=f"http://hl7.org/fhir/{system}", codes=tuple(codes.split()))


_RESULT_STATUSES = "registered preliminary final amended corrected cancelled entered-in-error unknown"
_TASK_STATUSES = (
    "draft requested received accepted rejected ready cancelled in-progress on-hold failed completed entered-in-error"
)
_IDENTIFIER = Parameter("identifier", "token", "identifier")
_CLINICAL = (
    Parameter("patient", "reference", "subject", "clinical"),
    Parameter("subject", "reference", "subject"),
    Parameter("identifier", "token", "identifier", "clinical"),
    Parameter("code", "token", "code", "clinical"),
    Parameter("category", "token", "category"),
    Parameter("date", "date", "effectiveDateTime effectivePeriod", "clinical"),
    Parameter("based-on", "reference", "basedOn"),
)
_CANONICAL = _table(Parameter("url", "uri", "url", "conformance"))

PARAMETERS: Mapping[str, Mapping[str, Parameter]] = {
    "Observation": _table(
        *_CLINICAL,
        _status("observation-status", _RESULT_STATUSES),
        Parameter("focus", "reference", "focus", targets=("BodyStructure",)),
        Parameter("device", "reference", "device", targets=("Device",)),
        Parameter("value-concept", "token", "valueCodeableConcept"),
        Parameter("component-value-concept", "token", "component.valueCodeableConcept"),
        Parameter("component-code-value-quantity", "composite", "component"),
        Parameter("body-site", "token", "bodySite", meaning="The lobe, else the side, else the lung"),
    ),
    "DiagnosticReport": _table(
        *_CLINICAL,
        _status("diagnostic-report-status", f"{_RESULT_STATUSES} partial appended"),
        Parameter("issued", "date", "issued"),
        Parameter("result", "reference", "result", targets=("Observation",)),
    ),
    "BodyStructure": _table(
        Parameter("patient", "reference", "patient"),
        _IDENTIFIER,
        Parameter("location", "token", "location"),
        Parameter("morphology", "token", "morphology"),
        Parameter("active", "token", "active", meaning="Whether it stands: false finds the withdrawn ones"),
    ),
    "Task": _table(
        Parameter("patient", "reference", "for"),
        Parameter("subject", "reference", "for"),
        _IDENTIFIER,
        Parameter("code", "token", "code"),
        _status("task-status", _TASK_STATUSES),
        Parameter("focus", "reference", "focus", targets=("BodyStructure", "DiagnosticReport", "Observation")),
        Parameter("owner", "reference", "owner"),
        Parameter("authored-on", "date", "authoredOn"),
        Parameter("period", "date", "executionPeriod"),
    ),
    "Device": _table(_IDENTIFIER, _status("device-status", "active inactive entered-in-error unknown")),
    "Provenance": _table(
        Parameter("target", "reference", "target", targets=("DiagnosticReport", "Observation")),
        Parameter("agent", "reference", "agent.who", targets=("Device",)),
        Parameter("recorded", "date", "recorded"),
    ),
    **dict.fromkeys(("CodeSystem", "ConceptMap", "OperationDefinition", "SearchParameter"), _CANONICAL),
}

# Every subject of ours is a patient, so one set of index rows serves both names.
SYNONYMS = {"subject": "patient"}
