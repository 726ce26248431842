"""The patient and the ordering provider that a resource names."""

from collections.abc import Iterable

from radrelay.core.events import Provider
from radrelay.core.identity import NATIONAL_ID_KINDS, Patient, PatientId
from radrelay.fhir import incoming
from radrelay.fhir.incoming import parse
from radrelay.fhir.references import References, relative
from radrelay.fhir.vocabulary import Json

_SEXES = {"male": "M", "female": "F", "other": "O", "unknown": "U"}
_SOCIAL_SECURITY_SYSTEM = "http://hl7.org/fhir/sid/us-ssn"
_MERGE_LINKS = ("replaces", "replaced-by")
_PRACTITIONERS = ("Practitioner", "PractitionerRole")


def subject(resource: incoming.AboutPatient, references: References) -> Patient | None:
    return _named(resource.subject or incoming.Reference(), resource, references)


def has_merge_link(patient: Json) -> bool:
    links = patient.get("link")
    return isinstance(links, list) and any(
        isinstance(link, dict) and link.get("type") in _MERGE_LINKS for link in links
    )


def merge(record: incoming.Patient, references: References) -> tuple[Patient, tuple[Patient, ...]]:
    """The surviving patient, and those that it replaces. `refer` and `seealso` links merge nothing."""

    def linked(kind: str) -> list[Patient]:
        others = (link.other for link in record.link if link.type == kind)
        return list(filter(None, (_named(other, record, references, retired=kind == "replaces") for other in others)))

    replaced = linked("replaces")
    if survivors := linked("replaced-by"):
        return survivors[0], (_patient(record, record.identifier, record.id, retired=True), *replaced)
    patient = _patient(record, record.identifier, record.id)
    known = {id_ for other in (patient, *replaced) for id_ in other.ids}
    systems = {id_.authority for id_ in patient.ids if id_.authority}
    renumbered = (id_ for id_ in _ids(record.identifier, retired=True) if id_.authority in systems and id_ not in known)
    return patient, (*replaced, *(Patient(ids=(id_,)) for id_ in renumbered))


def provider(requester: incoming.Reference, owner: incoming.Resource, references: References) -> Provider | None:
    """None for an organisation, a device or the patient, which may order too."""
    named_type = (relative(requester.reference) or "Practitioner").partition("/")[0]
    if named_type not in _PRACTITIONERS:
        return None
    person = references.try_follow(requester.reference, incoming.Requester, owner.contained)
    if person and person.resource_type not in _PRACTITIONERS:
        return None
    if person and person.practitioner:
        requester = person.practitioner
        person = references.try_follow(requester.reference, incoming.Requester, owner.contained)
    ids = _ids(filter(None, [requester.identifier, *(person.identifier if person else ())]))
    id_ = ids[0] if ids else PatientId("", "")
    family_name, given_name = _name(person) if person else ("", "")
    found = Provider(id_.value, id_.authority, family_name or requester.display, given_name)
    return found if found.id or found.family_name else None


def _named(
    reference: incoming.Reference, owner: incoming.Resource, references: References, *, retired: bool = False
) -> Patient | None:
    found = references.find(reference.reference, owner.contained)
    if found and found.get("resourceType") != "Patient":
        return None
    details = parse(incoming.Patient, found or {"resourceType": "Patient"})
    identifiers = filter(None, [reference.identifier, *details.identifier])
    patient = _patient(details, identifiers, references.id_of("Patient", reference.reference), retired=retired)
    return patient if patient.ids or patient.fhir_id else None


def _patient(
    details: incoming.Patient, identifiers: Iterable[incoming.Identifier], fhir_id: str | None, *, retired: bool = False
) -> Patient:
    family_name, given_name = _name(details)
    return Patient(
        ids=_ids(identifiers, retired=retired),
        fhir_id=fhir_id or None,
        family_name=family_name,
        given_name=given_name,
        birth_date=details.birth_date.date() if details.birth_date else None,
        sex=_SEXES.get(details.gender, ""),
    )


def _ids(identifiers: Iterable[incoming.Identifier], *, retired: bool = False) -> tuple[PatientId, ...]:
    """A record that was merged away is known by its old identifiers too."""
    ids = {
        (identifier.system, identifier.value): PatientId(identifier.value, identifier.system, kind)
        for identifier in identifiers
        if identifier.value and (retired or identifier.use != "old") and identifier.system != _SOCIAL_SECURITY_SYSTEM
        if (kind := next(iter(identifier.kinds), "")) not in NATIONAL_ID_KINDS
    }
    return tuple(ids.values())


def _name(person: incoming.Person) -> tuple[str, str]:
    name = min(person.name, key=lambda name: name.use != "official", default=incoming.HumanName())
    return name.family, next(filter(None, name.given), "")
