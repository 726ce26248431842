"""Spells a result as FHIR R4: a DiagnosticReport, its Observations, their Devices and a Provenance."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from radrelay.core.codes import Concept
from radrelay.core.identity import Authorities, Patient, PatientId, is_uri
from radrelay.core.producers import Producer
from radrelay.core.results import Component, Observation, Quantity, Result, Revision, stable_id
from radrelay.core.times import iso
from radrelay.fhir import vocabulary as v
from radrelay.fhir.us_core import claim_profile
from radrelay.fhir.vocabulary import Json

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_MARKDOWN_SIGN = re.compile(r"[\\*_`~\[]|<(?=[A-Za-z/!?])|^[>#]")


def _relative_link(resource_type: str, resource_id: str) -> str:
    return f"{resource_type}/{resource_id}"


@dataclass(frozen=True, slots=True)
class Addressing:
    """How references read on the server that will hold the resources."""

    patient_id: str | None
    may_link: Callable[[str], bool] = lambda _: True
    """Whether a reference from the server that sent the event, such as `Encounter/12`, means the same there."""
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
        source_link = result.source if result.source and addressing.may_link(result.source) else None
        study = _study(result, source_link)
        source = _source(result, source_link, study)
        summarised = {"url": v.SUMMARY_OF, "valueReference": source}
        shared = {
            "meta": {"security": labels},
            "basedOn": [_reference("ServiceRequest", None, _accession(result))],
            "subject": self._subject(result.patient, addressing),
            "encounter": _encounter(result, addressing),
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
                    "derivedFrom": [source if source["type"] == "DocumentReference" else study],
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
            "imagingStudy": [study],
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
            "activity": {"coding": [_activity(revision)]},
            "reason": [{"coding": [v.AI_ASSERTED]}],
            "agent": [self._agent(link(devices[producer])) for producer in result.producers],
            "entity": [{"role": "source", "what": source}],
        }
        written = (*devices.values(), *current, *dropped, report, provenance)
        return [claim_profile(_pruned(resource)) for resource in written]

    def _identifier(self, id_: PatientId) -> Json:
        system = self._authorities.fhir_system(id_.authority)
        assigner = None if system else {"display": self._authorities.canonical(id_.authority)}
        return {"system": system, "value": id_.value, "assigner": assigner}

    def _subject(self, patient: Patient, addressing: Addressing) -> Json | None:
        identifier = self._identifier(self._authorities.ranked(patient)[0]) if patient.ids else None
        return _reference("Patient", addressing.patient_id and f"Patient/{addressing.patient_id}", identifier)

    def _agent(self, device: Json) -> Json:
        role = [{"coding": [v.AI_DEVICE]}]
        return {"type": {"coding": [v.AUTHOR]}, "role": role, "who": device, "onBehalfOf": self._organization}


def _identified(resource_type: str, resource_id: str) -> Json:
    identifier = {"system": v.RESULT_SYSTEM, "value": resource_id}
    return {"resourceType": resource_type, "id": resource_id, "identifier": [identifier]}


def _reference(resource_type: str, link: str | None, identifier: Json | None) -> Json | None:
    return {"reference": link, "type": resource_type, "identifier": identifier} if link or identifier else None


def _number(kind: Json, value: str | None, issuer: str) -> Json | None:
    """An authority's `fhir_system` is that of its patient ids, so it is never lent to another kind of number."""
    issued_by = {"system": issuer} if is_uri(issuer) else {"assigner": {"display": issuer}}
    return {"type": {"coding": [kind]}, "value": value, **issued_by} if value else None


def _accession(result: Result) -> Json | None:
    return _number(v.ACCESSION, result.exam.accession, result.exam.issuer)


def _encounter(result: Result, addressing: Addressing) -> Json | None:
    if not (visit := result.exam.visit):
        return None
    link = visit.fhir_id and f"Encounter/{visit.fhir_id}"
    number = _number(v.VISIT_NUMBER, visit.number, visit.authority)
    return _reference("Encounter", link if link and addressing.may_link(link) else None, number)


def _study(result: Result, source_link: str | None) -> Json | None:
    link = source_link if source_link and source_link.startswith("ImagingStudy/") else None
    uid = result.exam.study_uid
    return _reference("ImagingStudy", link, {"system": v.DICOM_UID_SYSTEM, "value": f"urn:oid:{uid}"} if uid else None)


def _source(result: Result, link: str | None, study: Json | None) -> Json:
    """What the result was made from. It has a `display`, or else an identifier, for where it cannot be linked."""
    if result.kind == "drafts":
        return study or {"type": "ImagingStudy", "identifier": _accession(result), "display": "Imaging study"}
    if result.note_id:
        identifier = None if result.source else {"value": result.note_id}
        return {"reference": link, "type": "DocumentReference", "identifier": identifier, "display": "Signed note"}
    return {
        "reference": link,
        "type": result.source.partition("/")[0] if result.source else "DiagnosticReport",
        "identifier": _accession(result),
        "display": f"Signed report: {result.exam.procedure}".removesuffix(": "),
    }


def _activity(revision: Revision) -> Json:
    if revision.withdrawn:
        return v.NULLIFIED
    return v.CREATED if revision.number == 1 else v.REVISED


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
        # A note is Markdown, in which "3*4*5 mm" would show as 345 mm.
        "note": [{"text": _MARKDOWN_SIGN.sub(r"\\\g<0>", observation.quote or "")}],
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
    """FHIR JSON has no nulls, no control characters, and no empty strings, arrays or objects."""
    if isinstance(node, str):
        return node if node.isprintable() else _CONTROL_CHARACTER.sub(" ", node)
    if isinstance(node, dict):
        return {key: value for key, child in node.items() if (value := _pruned(child)) not in (None, "", [], {})}
    if isinstance(node, list):
        return [value for child in node if (value := _pruned(child)) not in (None, "", [], {})]
    return node
