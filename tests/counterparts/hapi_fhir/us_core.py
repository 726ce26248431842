"""What three US Core profiles require, restated for the validator, as Maven Central and npm lack the real package.

Bindings to US Core's value sets, and what it asks of a reference's target, are not restated.
"""


def _has_code(path, system, code):
    return f"{path}.coding.where(system = '{system}' and code = '{code}').exists()"


_REQUIRED = {
    ("DiagnosticReport", "us-core-diagnosticreport-note"): [
        "subject.exists()",
        _has_code("category", "http://loinc.org", "LP29684-5"),
        "effective.exists() or status = 'registered' or status = 'cancelled' or status = 'entered-in-error'",
    ],
    ("Observation", "us-core-observation-clinical-result"): [
        "subject.exists()",
        _has_code("category", "http://terminology.hl7.org/CodeSystem/observation-category", "imaging"),
        "effective.ofType(dateTime).all(toString().length() >= 10)",
        "value.exists() or dataAbsentReason.exists() or component.exists() or hasMember.exists()",
        "value.ofType(Quantity).system.all($this = 'http://unitsofmeasure.org')",
    ],
    ("Provenance", "us-core-provenance"): ["agent.all(onBehalfOf.exists())"],
}


def _profile(resource_type, name, rules):
    constraints = [
        {"key": f"rule-{number}", "severity": "error", "human": rule, "expression": rule}
        for number, rule in enumerate(rules)
    ]
    return {
        "resourceType": "StructureDefinition",
        "url": f"http://hl7.org/fhir/us/core/StructureDefinition/{name}",
        "name": f"Restated{resource_type}",
        "status": "active",
        "kind": "resource",
        "abstract": False,
        "type": resource_type,
        "baseDefinition": f"http://hl7.org/fhir/StructureDefinition/{resource_type}",
        "derivation": "constraint",
        "differential": {"element": [{"id": resource_type, "path": resource_type, "constraint": constraints}]},
    }


US_CORE = [_profile(*named, rules) for named, rules in _REQUIRED.items()]
