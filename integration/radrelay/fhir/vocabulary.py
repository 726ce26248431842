"""FHIR's structural codes and URLs. Clinical codes are in `mappings/codes.toml`."""

from typing import Any

Json = dict[str, Any]

FHIR_JSON = "application/fhir+json"
RESULT_SYSTEM = "urn:radrelay:result"
DICOM_UID_SYSTEM = "urn:dicom:uid"
IDENTIFIER_TYPES = "http://terminology.hl7.org/CodeSystem/v2-0203"
SUMMARY_OF = "http://hl7.org/fhir/StructureDefinition/diagnosticReport-summaryOf"
UCUM = "http://unitsofmeasure.org"
WITHDRAWN = "entered-in-error"

_AI_DEVICE_TYPES = "http://hl7.org/fhir/uv/aitransparency/CodeSystem/AIdeviceTypeCS"


def _coding(system: str, code: str, display: str) -> dict[str, str]:
    return {"system": system, "code": code, "display": display}


ACCESSION = _coding(IDENTIFIER_TYPES, "ACSN", "Accession ID")
AI_ASSERTED = _coding(
    "http://terminology.hl7.org/CodeSystem/v3-ObservationValue", "AIAST", "Artificial Intelligence asserted"
)
AI_DEVICE = _coding(_AI_DEVICE_TYPES, "Artificial-Intelligence", "All kinds of Artificial Intelligence")
AUTHOR = _coding("http://terminology.hl7.org/CodeSystem/provenance-participant-type", "author", "Author")
CREATED, REVISED, NULLIFIED = (
    _coding("http://terminology.hl7.org/CodeSystem/v3-DataOperation", code, display)
    for code, display in (("CREATE", "create"), ("UPDATE", "revise"), ("NULLIFY", "nullify"))
)
IMAGING = _coding("http://terminology.hl7.org/CodeSystem/observation-category", "imaging", "Imaging")
RADIOLOGY = (
    _coding("http://loinc.org", "LP29684-5", "Radiology"),
    _coding("http://terminology.hl7.org/CodeSystem/v2-0074", "RAD", "Radiology"),
)
TEST_DATA = _coding("http://terminology.hl7.org/CodeSystem/v3-ActReason", "HTEST", "test health data")
VISIT_NUMBER = _coding(IDENTIFIER_TYPES, "VN", "Visit number")
