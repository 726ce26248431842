"""Who is who after every merge, and what each patient is now called. Nothing here depends on the order of arrival."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from radrelay.core.events import PatientEvent, ReportEvent, StudyEvent
from radrelay.core.facts import UNDATED, Fact, event_of, may_be_one_patient
from radrelay.core.identity import Authorities, Patient, PatientId
from radrelay.core.merges import AboutPatient, keys_of, retirements, twins

_AN_ORDER_WAITS = timedelta(days=90)

_Name = tuple[bool, str]
"""Whether it is test data, which merges apart from the real; and a key."""


class Register:
    def __init__(self, facts: Iterable[Fact], authorities: Authorities) -> None:
        self.authorities = authorities
        events = sorted(filter(None, map(event_of, facts)), key=_rank)
        self._links = [set(keys_of(event, authorities)) for event in events]
        self._synonyms: dict[_Name, str] = {
            (event.origin.test, event.patient.reference): authorities.key(event.patient)
            for event in events
            if event.patient.reference and event.patient.ids
        }
        self._for_one_report: dict[tuple[bool, str | None, str], str] = {}
        self._pair_twins([event for event in events if isinstance(event, ReportEvent)])

        self._successors: dict[_Name, tuple[datetime, str]] = {}
        merges = [event for event in events if isinstance(event, PatientEvent)]
        for merge in merges:
            test = merge.origin.test
            for pair in retirements(merge, authorities):
                old, new = (self._usual(test, key) for key in pair)
                if old != new:
                    self._successors[test, old] = merge.origin.sent_at or UNDATED, new

        self._records: defaultdict[_Name, list[AboutPatient]] = defaultdict(list)
        for event in events:
            self._records[event.origin.test, self.key(event)].append(event)
        self._patients: dict[_Name, Patient] = {}
        self._merges = merges

    def key(self, event: AboutPatient) -> str:
        """What the event is filed under now."""
        accession = None if isinstance(event, PatientEvent) else event.exam.accession
        return self.resolve(self.authorities.key(event.patient), event.origin.test, accession)

    def resolve(self, key: str, test: bool, accession: str | None = None) -> str:
        """Follows each key's newest merge. Where merges undo each other, the newest names the survivor."""
        path = [self._start(key, test, accession)]
        while step := self._successors.get((test, path[-1])):
            if step[1] in path:
                return max(self._successors[test, key] for key in path[path.index(step[1]) :])[1]
            path.append(step[1])
        return path[-1]

    def is_retired(self, key: str, test: bool, accession: str | None = None) -> bool:
        """Whether it was merged away, rather than being another spelling of a key in use."""
        return self._start(key, test, accession) != self.resolve(key, test, accession)

    def is_current(self, event: ReportEvent | StudyEvent) -> bool:
        return not self.is_retired(self.authorities.key(event.patient), event.origin.test, event.exam.accession)

    def may_be_one(self, one: AboutPatient, other: AboutPatient) -> bool:
        return may_be_one_patient(one.patient, other.patient) or self.key(one) == self.key(other)

    def related(self, keys: Iterable[str]) -> set[str]:
        """These keys, and all that some fact puts next to one of them. It only ever grows as facts are added."""
        given = set(keys)
        return given.union(*(link for link in self._links if link & given))

    def known_as(self, event: AboutPatient) -> list[Patient]:
        """The event's patient under every name, retired ones too."""
        records = [event, *self._records.get((event.origin.test, self.key(event)), ())]
        retired = [old for record in records if isinstance(record, PatientEvent) for old in record.replaces]
        # A record that was since merged into someone else is no longer this patient's.
        still_theirs = [old for old in retired if self.key(PatientEvent(old, event.origin)) == self.key(event)]
        return [*(record.patient for record in records), *still_theirs]

    def patient(self, key: str, test: bool) -> Patient | None:
        """The survivor, as we now address them. None where no fact names them."""
        if (test, key) not in self._patients and (records := self._records_of(key, test)):
            self._patients[test, key] = self._combined(key, test, records)
        return self._patients.get((test, key))

    def addressee(self, event: ReportEvent | StudyEvent) -> Patient:
        patient = self.patient(self.key(event), event.origin.test) or event.patient
        return replace(patient, fhir_id=patient.fhir_id or (event.patient.fhir_id if self.is_current(event) else None))

    def _pair_twins(self, reports: Sequence[ReportEvent]) -> None:
        key = self.authorities.key
        named: defaultdict[tuple[bool, str | None, str], set[str]] = defaultdict(set)
        fhir_ids = defaultdict(set)
        for report in reports:
            fhir_ids[report.origin.test, report.exam.accession].add(report.patient.fhir_id)
        for vague, twin in twins(reports, self.authorities):
            self._links.append({key(vague.patient), key(twin.patient)})
            # With only the words to go by, one of the two may be the wrong patient: no other report may follow.
            scope = None if vague.patient.ids else vague.exam.accession
            named[vague.origin.test, scope, key(vague.patient)].add(key(twin.patient))
        for (test, scope, vague_key), (only, *others) in named.items():
            if others or (test, vague_key) in self._synonyms:
                continue
            if scope is None:
                self._synonyms[test, vague_key] = only
            elif len(fhir_ids[test, scope] - {None}) == 1:
                self._for_one_report[test, scope, vague_key] = only

    def _start(self, key: str, test: bool, accession: str | None) -> str:
        key = self.authorities.respell(key)
        return self._usual(test, self._for_one_report.get((test, accession, key), key))

    def _usual(self, test: bool, key: str) -> str:
        """A FHIR id gives way to an identifier, and that to its HL7 spelling."""
        key = self._synonyms.get((test, key), key)
        return self._synonyms.get((test, key), key)

    def _records_of(self, key: str, test: bool) -> list[AboutPatient]:
        """Oldest first. A merge may name the survivor by an id that is not the best that it has."""
        return self._records.get((test, key)) or [
            merge
            for merge in self._merges
            if merge.origin.test == test and key in map(self.authorities.id_key, merge.patient.ids)
        ]

    def _combined(self, key: str, test: bool, records: Sequence[AboutPatient]) -> Patient:
        """Ids come from the survivor's own records alone. A retired record can only fill a gap in the rest."""

        def is_own(event: AboutPatient) -> bool:
            if isinstance(event, PatientEvent) and key in map(self.authorities.id_key, event.patient.ids):
                return True
            return self._usual(test, self.authorities.key(event.patient)) == key

        own = [event.patient for event in reversed(records) if is_own(event)]
        best_first = [*own, *(event.patient for event in reversed(records))]
        named = next((patient for patient in best_first if patient.family_name or patient.given_name), Patient())
        return Patient(
            ids=self._current_ids(key, test, own),
            fhir_id=next(filter(None, (patient.fhir_id for patient in own)), None),
            family_name=named.family_name,
            given_name=named.given_name,
            birth_date=next(filter(None, (patient.birth_date for patient in best_first)), None),
            sex=next(filter(None, (patient.sex for patient in best_first)), ""),
        )

    def _current_ids(self, key: str, test: bool, best_first: Sequence[Patient]) -> tuple[PatientId, ...]:
        """Each authority's ids as the best record with any gives them, in the spelling that says their kind."""
        id_key = self.authorities.id_key
        every = [id_ for patient in best_first for id_ in patient.ids]
        fullest = {id_key(id_): id_ for id_ in reversed([*(id_ for id_ in every if id_.kind), *every])}
        by_authority: dict[str, set[str]] = {}
        for patient in best_first:
            stated = defaultdict(set)
            for id_ in patient.ids:
                usual = self._usual(test, id_key(id_))
                if usual == key or (test, usual) not in self._successors:
                    stated[self.authorities.canonical(id_.authority)].add(id_key(id_))
            by_authority = stated | by_authority
        return tuple(fullest[name] for name in sorted(set().union(*by_authority.values())))


def _rank(event: AboutPatient) -> tuple[timedelta, str]:
    """For a while registration outranks later reports, as a RIS may repeat the name that was on the order."""
    age = (event.origin.sent_at or UNDATED) - UNDATED
    return age + _AN_ORDER_WAITS if isinstance(event, PatientEvent) else age, repr(event.patient)
