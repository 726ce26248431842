"""An exam's numbers, visit and ordering provider, from a resource and the studies and orders that it links to."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from radrelay.core.events import Exam, Visit
from radrelay.fhir import incoming, people, vocabulary
from radrelay.fhir.references import References

_MOST_LINKS_FOLLOWED = 20
# From v3 ActEncounterCode to HL7 table 0004.
_PATIENT_CLASSES = {"IMP": "I", "ACUTE": "I", "NONAC": "I", "AMB": "O", "EMER": "E", "PRENC": "P"}


def exam_of(
    resource: incoming.AboutPatient,
    references: References,
    procedure: str,
    performed_at: datetime | None,
    studies: Iterable[incoming.Reference] = (),
) -> Exam:
    sources, identifiers = [resource], list(resource.identifier)
    for link in [*studies, *resource.based_on][:_MOST_LINKS_FOLLOWED]:
        linked = references.try_follow(link.reference, incoming.AboutPatient, resource.contained)
        if linked:
            if link.reference.startswith("#"):
                linked.contained = resource.contained  # contained resources refer to each other
            sources.append(linked)
        identifiers += filter(None, [link.identifier, *(linked.identifier if linked else ())])
    identifiers = [identifier for identifier in identifiers if identifier.value]
    named = (identifier for identifier in identifiers if "accession" in identifier.system.lower())
    accession = _typed(identifiers, "ACSN") or _typed(identifiers, "FILL") or next(named, None)
    placer = _typed(identifiers, "PLAC")
    uids = (identifier.value for identifier in identifiers if identifier.system == vocabulary.DICOM_UID_SYSTEM)

    # An order may have been placed at an earlier visit than the exam's.
    of_the_exam = (source for source in sources if source is resource or source.resource_type == "ImagingStudy")
    visits = (visit_of(source.encounter, source, references) for source in of_the_exam if source.encounter)
    orders_first = sorted(sources, key=lambda source: source.resource_type != "ServiceRequest")
    providers = (people.provider(source.requester, source, references) for source in orders_first if source.requester)
    return Exam(
        accession=accession.value if accession else None,
        issuer=accession.system if accession else "",
        study_uid=next((uid.removeprefix("urn:oid:") for uid in uids), None),
        procedure=procedure,
        performed_at=performed_at,
        placer_number=placer.value if placer else None,
        visit=next(visits, None),
        ordered_by=next(providers, None),
    )


def visit_of(reference: incoming.Reference, owner: incoming.Resource, references: References) -> Visit | None:
    encounter = references.try_follow(reference.reference, incoming.Encounter, owner.contained)
    identifiers = [item for item in (reference.identifier, *(encounter.identifier if encounter else ())) if item]
    number = _typed(identifiers, "VN") or next(iter(identifiers), incoming.Identifier())
    classes = (code for concept in (encounter.class_ if encounter else ()) for code in concept.codes)
    visit = Visit(
        number=number.value,
        authority=number.system,
        patient_class=next(filter(None, map(_PATIENT_CLASSES.get, classes)), ""),
        fhir_id=references.id_of("Encounter", reference.reference),
    )
    return None if visit == Visit() else visit


def _typed(identifiers: Sequence[incoming.Identifier], kind: str) -> incoming.Identifier | None:
    return next((identifier for identifier in identifiers if kind in identifier.kinds), None)
