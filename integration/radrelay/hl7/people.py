"""The patient, the visit and the ordering provider that a message names, and what an ADT says of a patient."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC

from radrelay.core.events import Event, Origin, PatientEvent, Provider, Unusable, Visit
from radrelay.core.identity import NATIONAL_ID_KINDS, Patient, PatientId
from radrelay.hl7.message import Group, Segment
from radrelay.hl7.profiles import Place, Profile

# HL7 table 0003. A18, A30, A34 and A36 are older names for A40. The others with an MRG move an account or a visit.
_MERGES = ("A18", "A30", "A34", "A36", "A40", "A47")
PATIENT_TRIGGERS = ("A08", "A31", *_MERGES)
_MRG_FIELD_OF = {Place("PID", 3): 1, Place("PID", 4): 2, Place("PID", 2): 4}


def patient_of(group: Group, profile: Profile, facility: str) -> Patient | None:
    place = _place_of_ids(group, profile)
    if place is None:
        return None
    pid = group["PID"]
    ids, born = tuple(_ids(group[place.segment], place.field, facility)), pid.time(7, UTC)
    return Patient(ids, None, pid.value(5), pid.value(5, 2), born.date() if born else None, pid.value(8).upper())


def visit_of(group: Group) -> Visit | None:
    pv1 = group["PV1"]
    visit = Visit(pv1.value(19), _authority(pv1, 19, 4), pv1.value(2).upper())
    return visit if visit.number or visit.patient_class else None


def ordering_provider(group: Group) -> Provider | None:
    for segment, field in ((group["OBR"], 16), (group["ORC"], 12)):
        id_, family, given = (segment.value(field, component) for component in (1, 2, 3))
        if id_ or family:
            return Provider(id_, _authority(segment, field, 9), family, given)
    return None


def patient_events(group: Group, trigger: str, profile: Profile, facility: str, origin: Origin) -> list[Event]:
    """The update or merge of one PID, and beside it the reason for a merge that cannot be made."""
    patient, place = patient_of(group, profile, facility), _place_of_ids(group, profile)
    if patient is None or place is None:
        return [Unusable("No patient id is where the sender's profile expects one.")]
    field, surviving = _MRG_FIELD_OF.get(place, 1), {(id_.authority, id_.value) for id_ in patient.ids}
    replaces, faults = [], []
    for mrg in (list(group.all("MRG")) or [Segment("MRG")]) if trigger in _MERGES else []:
        listed = [_with_authority(id_, patient) for id_ in _ids(mrg, field, facility)]
        moves_account_or_visit = mrg.value(3) or mrg.value(5)
        if None in listed:
            faults.append(f"MRG-{field} must name its assigning authority, as the PID has several.")
        elif not listed and not moves_account_or_visit:
            faults.append(f"The {trigger} gives no prior patient id in MRG-{field}.")
        elif retired := tuple(id_ for id_ in listed if id_ and (id_.authority, id_.value) not in surviving):
            replaces.append(Patient(retired, None, mrg.value(7), mrg.value(7, 2)))
    return [PatientEvent(patient, origin, tuple(replaces)), *(Unusable(fault, patient) for fault in faults)]


def _with_authority(prior: PatientId, survivor: Patient) -> PatientId | None:
    """A bare prior id is of the same series as the id that replaces it. None where that could be one of several."""
    if not prior.authority_assumed:
        return prior
    peers = [id_ for id_ in survivor.ids if prior.kind and id_.kind == prior.kind] or survivor.ids
    if len({id_.authority for id_ in peers}) > 1:
        return None
    return replace(prior, authority=peers[0].authority, authority_assumed=peers[0].authority_assumed)


def _place_of_ids(group: Group, profile: Profile) -> Place | None:
    return next((place for place in profile.patient_id if any(_ids(group[place.segment], place.field, ""))), None)


def _ids(segment: Segment, field: int, facility: str) -> Iterator[PatientId]:
    for repeat in segment.repeats(field):
        value, kind = segment.value(field, repeat=repeat), segment.value(field, 5, repeat=repeat).upper()
        authority = _authority(segment, field, 4, repeat)
        if value and kind not in NATIONAL_ID_KINDS:
            yield PatientId(value, authority or facility, kind, authority_assumed=not authority)


def _authority(segment: Segment, field: int, component: int, repeat: int = 1) -> str:
    namespace, oid = (segment.value(field, component, part, repeat=repeat) for part in (1, 2))
    return namespace or (oid and f"urn:oid:{oid}")
