"""The keys that an event is about, and which of them it makes stand for another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import product

from radrelay.core.events import PatientEvent, ReportEvent, StudyEvent
from radrelay.core.identity import Authorities, Patient, is_uri

AboutPatient = ReportEvent | StudyEvent | PatientEvent

_CLOCKS_DIFFER_BY = timedelta(days=1)  # one sender gives no zone, or only the date


def keys_of(event: AboutPatient, authorities: Authorities) -> list[str]:
    """Its patient's own key first. Empty where it names nobody."""
    patient = event.patient
    keys = [authorities.key(patient)] if patient.ids else []
    keys += filter(None, [patient.reference])
    if isinstance(event, PatientEvent):
        keys += (key for pair in retirements(event, authorities) for key in pair)
    return list(dict.fromkeys(keys))


def retirements(merge: PatientEvent, authorities: Authorities) -> Iterator[tuple[str, str]]:
    """Each key that is retired, with its successor: the survivor's id from the same authority, if it has one."""
    survivor = authorities.key(merge.patient)
    successors = {authorities.canonical(id_.authority): id_ for id_ in reversed(authorities.ranked(merge.patient))}
    for retired in merge.replaces:
        if retired.reference:
            yield retired.reference, survivor
        for position, old in enumerate(authorities.ranked(retired)):
            new = successors.get(authorities.canonical(old.authority))
            # An account number may well equal someone else's record number.
            if new and old.is_like(new):
                yield authorities.id_key(old), authorities.id_key(new)
            elif position == 0 and (new is None or old.is_record_number):
                yield authorities.id_key(old), survivor


def twins(reports: Iterable[ReportEvent], authorities: Authorities) -> Iterator[tuple[ReportEvent, ReportEvent]]:
    """Pairs of one report as FHIR and as HL7 v2 gave it, whose patients the settings alone cannot tell to be one."""
    by_accession = defaultdict(list)
    for report in reports:
        if report.exam.accession:
            by_accession[report.origin.test, report.exam.accession].append(report)
    for alike in by_accession.values():
        by_fhir = [report for report in alike if _has_unmapped_name(report.patient, authorities)]
        for vague, named in product(by_fhir, alike):
            if named.patient.ids and may_be_same_time(vague, named) and _is_twin(vague, named, authorities):
                yield vague, named


def may_be_same_time(one: ReportEvent, other: ReportEvent) -> bool:
    first, second = one.exam.performed_at, other.exam.performed_at
    return not (first and second) or abs(first - second) <= _CLOCKS_DIFFER_BY


def words(text: str) -> str:
    """The text whatever its line breaks and spacing, which each transport treats in its own way."""
    return "".join(text.split())


def _has_unmapped_name(patient: Patient, authorities: Authorities) -> bool:
    if not patient.ids:
        return patient.reference is not None
    return all(is_uri(name := authorities.canonical(id_.authority)) or not name for id_ in patient.ids)


def _is_twin(vague: ReportEvent, named: ReportEvent, authorities: Authorities) -> bool:
    if not vague.patient.ids:
        return named.patient.fhir_id is None and words(vague.text) == words(named.text) != ""
    best = authorities.ranked(named.patient)[0]
    return (
        best.authority != ""
        and authorities.fhir_system(best.authority) is None
        and any(id_.value == best.value for id_ in vague.patient.ids)
        and len({vague.patient.birth_date, named.patient.birth_date} - {None}) < 2
    )
