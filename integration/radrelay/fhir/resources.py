"""Spells a result as FHIR R4: a DiagnosticReport, its Observations, their Devices and a Provenance."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from radrelay.core.codes import Concept
from radrelay.core.identity import Authorities, Patient, PatientId, is_uri
from radrelay.core.producers import Producer
from radrelay.core.results import Component, Observation, Quantity, Revision, stable_id
from radrelay.core.times import iso
from radrelay.fhir import vocabulary as v
from radrelay.fhir.vocabulary import Json


def _relative_link(resource_type: str, resource_id: str) -> str:
    return f"{resource_type}/{resource_id}"


@dataclass(frozen=True, slots=True)
class Addressing:
    """How references read on the server that will hold the resources."""

    patient_id: str | None
    knows_source: bool = True
    """Whether the ids of the server that sent the event mean anything there."""
    link: Callable[[str, str], str] = _relative_link


class ResourceWriter:
    def __init__(self, authorities: Authorities, organization: str) -> None:
        self._authorities = authorities
        self._organization = {"display": organization}

    def resources(self, revision: Revision, addressing: Addressing) -> list[Json]:
        """Each comes after those that it refers to."""
        result = revision.result
        status = v.WITHDRAWN if revision.withdrawn else "preliminary"
        labels = [v.AI_ASSERTED, v.TEST_DATA] if result.test else [v.AI_ASSERTED]
        source = _source(revision, addressing)
        studies = [_study(revision, addressing)]
        summarised = {"url": v.SUMMARY_OF, "valueReference": source}
        shared = {
            "meta": {"security": labels},
            "basedOn": [
                {"type": "ServiceRequest", "identifier": _accession(revision)} if result.exam.accession else None
            ],
            "subject": self._subject(result.patient, addressing),
            "issued": revision.issued_at.isoformat(),
            "performer": [self._organization],
        }

        def link(resource: Json) -> Json:
            return {"reference": addressing.link(resource["resourceType"], resource["id"])}

        producers = (*result.producers, *(observation.producer for observation in revision.dropped))
        devices = {producer: _device(producer) for producer in producers}

        def observation(item: Observation, item_status: str) -> Json:
            own = _identified("Observation", stable_id(result.id, item.key)) | _observation(item)
            return (
                own
                | shared
                | {
                    "status": item_status,
                    "device": link(devices[item.producer]),
                    "derivedFrom": [source] if result.note_id else studies,
                }
            )

        current = [observation(item, status) for item in result.observations]
        dropped = [observation(item, v.WITHDRAWN) for item in revision.dropped]
        report = _identified("DiagnosticReport", result.id) | shared
        report |= {
            "extension": [summarised if source["type"] == "DiagnosticReport" else None],
            "status": status,
            "effectiveDateTime": iso(result.exam.performed_at),
            "category": [{"coding": [coding]} for coding in v.RADIOLOGY],
            "code": _concept(result.code),
            "result": [link(item) for item in current],
            "imagingStudy": studies,
            "conclusion": result.text,
            "presentedForm": [
                {"contentType": "text/plain; charset=utf-8", "data": base64.b64encode(result.text.encode()).decode()}
            ],
        }
        provenance_id = stable_id(result.id, "provenance", revision.number)
        provenance = {
            "resourceType": "Provenance",
            "id": provenance_id,
            # An R4 Provenance has no identifier, so a tag is what a resend finds it by.
            "meta": {"security": labels, "tag": [{"system": v.RESULT_SYSTEM, "code": provenance_id}]},
            "target": [link(item) for item in (report, *current, *dropped)],
            "recorded": revision.issued_at.isoformat(),
            "reason": [{"coding": [v.AI_ASSERTED]}],
            "agent": [self._agent(link(devices[producer])) for producer in result.producers],
            "entity": [{"role": "source", "what": source}],
        }
        return [_pruned(resource) for resource in (*devices.values(), *current, *dropped, report, provenance)]

    def _identifier(self, id_: PatientId) -> Json:
        system = self._authorities.fhir_system(id_.authority)
        assigner = None if system else {"display": self._authorities.canonical(id_.authority)}
        return {"system": system, "value": id_.value, "assigner": assigner}

    def _subject(self, patient: Patient, addressing: Addressing) -> Json:
        return {
            "reference": addressing.patient_id and f"Patient/{addressing.patient_id}",
            "type": "Patient",
            "identifier": self._identifier(self._authorities.ranked(patient)[0]) if patient.ids else None,
        }

    def _agent(self, device: Json) -> Json:
        role = [{"coding": [v.AI_DEVICE]}]
        return {"type": {"coding": [v.AUTHOR]}, "role": role, "who": device, "onBehalfOf": self._organization}


def _identified(resource_type: str, resource_id: str) -> Json:
    identifier = {"system": v.RESULT_SYSTEM, "value": resource_id}
    return {"resourceType": resource_type, "id": resource_id, "identifier": [identifier]}


def _accession(revision: Revision) -> Json:
    exam = revision.result.exam
    system = exam.issuer if is_uri(exam.issuer) else None
    return {"type": {"coding": [v.ACCESSION]}, "system": system, "value": exam.accession}


def _study(revision: Revision, addressing: Addressing) -> Json | None:
    result = revision.result
    announced = addressing.knows_source and result.source and result.source.startswith("ImagingStudy/")
    if not (result.exam.study_uid or announced):
        return None
    uid = result.exam.study_uid and {"system": v.DICOM_UID_SYSTEM, "value": f"urn:oid:{result.exam.study_uid}"}
    return {"reference": result.source if announced else None, "type": "ImagingStudy", "identifier": uid}


def _source(revision: Revision, addressing: Addressing) -> Json:
    result = revision.result
    if result.kind == "drafts" and (study := _study(revision, addressing)):
        return study
    if result.note_id:
        reference = result.source if addressing.knows_source else None
        identifier = None if result.source else {"value": result.note_id}
        return {"reference": reference, "type": "DocumentReference", "identifier": identifier, "display": "Signed note"}
    return {
        "reference": result.source if addressing.knows_source else None,
        "type": "DiagnosticReport",
        "identifier": _accession(revision) if result.exam.accession else None,
        "display": f"Signed report: {result.exam.procedure}".removesuffix(": "),
    }


def _device(producer: Producer) -> Json:
    return _identified("Device", stable_id("device", producer.kind, producer.name, producer.version)) | {
        "status": "active",
        "deviceName": [{"name": producer.name, "type": "model-name"}],
        "type": {"coding": [v.AI_DEVICE]},
        "version": [{"value": producer.version}],
    }


def _observation(observation: Observation) -> Json:
    return {
        "category": [{"coding": [v.IMAGING]}],
        "code": _concept(observation.code),
        "effectiveDateTime": observation.observed_at,
        "valueCodeableConcept": _concept(observation.value),
        "note": [{"text": observation.quote}],
        "bodySite": observation.body_site and _concept(observation.body_site),
        "component": [_component(component) for component in observation.components],
    }


def _component(component: Component) -> Json:
    code, value = {"code": _concept(component.code)}, component.value
    if isinstance(value, Quantity):
        return code | {
            "valueQuantity": {"value": value.value, "unit": value.unit, "system": v.UCUM, "code": value.unit}
        }
    if isinstance(value, Concept):
        return code | {"valueCodeableConcept": _concept(value)}
    return code | {"valueInteger" if isinstance(value, int) else "valueString": value}


def _concept(concept: Concept) -> Json:
    codings = [{"system": code.system, "code": code.code, "display": code.display} for code in concept.codes]
    return {"coding": codings, "text": concept.text}


def _pruned(node: Any) -> Any:
    """FHIR JSON has no nulls, and no empty strings, arrays or objects."""
    if isinstance(node, dict):
        return {key: value for key, child in node.items() if (value := _pruned(child)) not in (None, "", [], {})}
    if isinstance(node, list):
        return [value for child in node if (value := _pruned(child)) not in (None, "", [], {})]
    return node
