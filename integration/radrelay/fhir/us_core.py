"""Claims a US Core profile for a resource that meets it, since a server that validates refuses a false claim."""

from radrelay.fhir.vocabulary import WITHDRAWN, Json

PROFILES = {
    "DiagnosticReport": "http://hl7.org/fhir/us/core/StructureDefinition/us-core-diagnosticreport-note",
    "Observation": "http://hl7.org/fhir/us/core/StructureDefinition/us-core-observation-clinical-result",
    "Provenance": "http://hl7.org/fhir/us/core/StructureDefinition/us-core-provenance",
}


def claim_profile(resource: Json) -> Json:
    if _conforms(resource):
        resource["meta"]["profile"] = [PROFILES[resource["resourceType"]]]
    return resource


def _conforms(resource: Json) -> bool:
    """Checks only what a source may leave out. The writer always gives the rest."""
    effective = resource.get("effectiveDateTime")
    match resource["resourceType"]:
        case "DiagnosticReport":  # us-core-10
            return "subject" in resource and (effective is not None or resource["status"] == WITHDRAWN)
        case "Observation":  # us-core-1: a note may date a study by its month or year alone
            return "subject" in resource and (effective is None or len(effective) >= len("YYYY-MM-DD"))
        case resource_type:
            return resource_type in PROFILES
