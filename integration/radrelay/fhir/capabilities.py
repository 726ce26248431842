"""The CapabilityStatement, and the definitions of what R4 does not define."""

from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version

from radrelay.fhir.parameters import PARAMETERS, Parameter
from radrelay.fhir.queries import includes_of
from radrelay.fhir.terminology import definition
from radrelay.fhir.us_core import PROFILES
from radrelay.fhir.vocabulary import FHIR_JSON, Json

_EXTRACT = "urn:radrelay:operation:extract"
_BULK_DATA = "http://hl7.org/fhir/uv/bulkdata"


def capability_statement(base_url: str) -> Json:
    operations = [
        {"name": "export", "definition": f"{_BULK_DATA}/OperationDefinition/export"},
        {"name": "extract", "definition": _EXTRACT},
    ]
    rest = {
        "mode": "server",
        "security": {"description": "Every request carries the API token, as a bearer token."},
        "resource": [_served(resource_type) for resource_type in PARAMETERS],
        "operation": operations,
    }
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": datetime.now(UTC).date().isoformat(),
        "kind": "instance",
        "software": {"name": "radrelay", "version": version("radrelay")},
        "implementation": {"description": "Results that radrelay produced", "url": base_url},
        "fhirVersion": "4.0.1",
        "format": ["json", FHIR_JSON],
        "rest": [rest],
    }


def definitions() -> Iterator[Json]:
    """A SearchParameter for each parameter of our own, and the OperationDefinition of `$extract`."""
    for resource_type, parameters in PARAMETERS.items():
        for name, parameter in parameters.items():
            if parameter.meaning:
                url = _definition_url(resource_type, parameter)
                yield definition("SearchParameter", f"{resource_type}-{name}", url, parameter.meaning) | {
                    "code": name,
                    "base": [resource_type],
                    "type": parameter.kind,
                    "expression": f"{resource_type}.{parameter.paths}",
                }
    arguments = (
        ("report", "in", 0, "Resource", "A DiagnosticReport, a DocumentReference, or a Bundle that holds one"),
        ("text", "in", 0, "string", "Instead, a report's text or an HL7 v2 message"),
        ("return", "out", 1, "Bundle", "A collection of the results"),
    )
    yield definition("OperationDefinition", "extract", _EXTRACT, "The lung lesions in a report. Nothing is stored.") | {
        "kind": "operation",
        "affectsState": False,
        "code": "extract",
        "system": True,
        "type": False,
        "instance": False,
        "parameter": [
            {"name": name, "use": use, "min": least, "max": "1", "type": kind, "documentation": meaning}
            for name, use, least, kind, meaning in arguments
        ],
    }


def _served(resource_type: str) -> Json:
    lastn = {"name": "lastn", "definition": "http://hl7.org/fhir/OperationDefinition/Observation-lastn"}
    served = {
        "type": resource_type,
        "supportedProfile": [PROFILES[resource_type]] if resource_type in PROFILES else [],
        "interaction": [{"code": "read"}, {"code": "search-type"}],
        "versioning": "no-version",
        "searchInclude": list(includes_of(resource_type, reverse=False)),
        "searchRevInclude": list(includes_of(resource_type, reverse=True)),
        "searchParam": [
            {"name": name, "definition": _definition_url(resource_type, parameter), "type": parameter.kind}
            for name, parameter in PARAMETERS[resource_type].items()
        ],
        "operation": [lastn] if resource_type == "Observation" else [],
    }
    return {key: value for key, value in served.items() if value}


def _definition_url(resource_type: str, parameter: Parameter) -> str:
    name = f"{parameter.defined_by or resource_type}-{parameter.name.removeprefix('_')}"
    return f"urn:radrelay:search:{name}" if parameter.meaning else f"http://hl7.org/fhir/SearchParameter/{name}"
