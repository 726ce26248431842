"""Who a patient is: an assigning authority and an id, under whatever names the transports give that authority."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

NATIONAL_ID_KINDS = ("SS", "DL", "PPN")  # never ours to repeat or to search by
_MEDICAL_RECORD_KINDS = ("MR", "MRN")  # HL7 table 0203, and Epic's spelling


@dataclass(frozen=True, slots=True)
class PatientId:
    value: str
    authority: str
    """An HL7 namespace, a FHIR system or a DICOM issuer, as it came."""
    kind: str = ""
    authority_assumed: bool = False
    """True where the message named no authority and its sending facility stands in."""

    @property
    def is_record_number(self) -> bool:
        return self.kind in ("", *_MEDICAL_RECORD_KINDS)

    def is_like(self, other: "PatientId") -> bool:
        return (
            self.kind == other.kind or "" in (self.kind, other.kind) or self.is_record_number & other.is_record_number
        )


@dataclass(frozen=True, slots=True)
class Patient:
    ids: tuple[PatientId, ...] = ()
    fhir_id: str | None = None
    """The Patient's id on the FHIR server that sent the event. It means nothing on any other."""
    family_name: str = ""
    given_name: str = ""
    birth_date: date | None = None
    sex: str = ""
    """A value of HL7 table 0001."""

    @property
    def reference(self) -> str | None:
        return f"Patient/{self.fhir_id}" if self.fhir_id else None


@dataclass(frozen=True, slots=True)
class Authority:
    name: str
    """The HL7 namespace, which is also what we write in PID-3.4."""
    fhir_system: str | None = None
    aliases: tuple[str, ...] = ()

    @property
    def spellings(self) -> list[str]:
        return [spelling for spelling in (self.name, self.fhir_system, *self.aliases) if spelling]


class Authorities:
    """The site's authorities, most preferred first."""

    def __init__(self, authorities: Sequence[Authority] = ()) -> None:
        self._preference = [authority.name for authority in authorities]
        self._by_spelling = {
            spelling.casefold(): authority for authority in authorities for spelling in authority.spellings
        }

    def canonical(self, spelling: str) -> str:
        authority = self._by_spelling.get(spelling.casefold())
        return authority.name if authority else spelling

    def fhir_system(self, spelling: str) -> str | None:
        authority = self._by_spelling.get(spelling.casefold())
        if authority and authority.fhir_system:
            return authority.fhir_system
        return spelling if is_uri(spelling) else None

    def ranked(self, patient: Patient) -> list[PatientId]:
        """The patient's ids, best first, whatever order the message listed them in."""

        def rank(id_: PatientId) -> tuple[int, int, str, str]:
            name = self.canonical(id_.authority)
            return _position(name, self._preference), _position(id_.kind, _MEDICAL_RECORD_KINDS), name, id_.value

        return sorted(patient.ids, key=rank)

    def key(self, patient: Patient) -> str:
        """What a patient's facts and results are filed under."""
        return self.id_key(self.ranked(patient)[0]) if patient.ids else patient.reference or ""

    def id_key(self, id_: PatientId) -> str:
        return f"{self.canonical(id_.authority)}|{id_.value}"

    def respell(self, key: str) -> str:
        """A stored key as it would be made under today's settings."""
        authority, bar, value = key.partition("|")
        return self.canonical(authority) + bar + value

    def spellings(self, key: str) -> set[str]:
        """The key, and what it may have been stored as before its authority got its present name."""
        name, bar, value = key.partition("|")
        authority = self._by_spelling.get(name.casefold())
        return {key, *(spelling + bar + value for spelling in (authority.spellings if authority else ()))}

    def agrees(self, patient: Patient, value: str, issuer: str) -> bool:
        """Whether a DICOM header names this patient. A missing issuer is no disagreement."""
        return any(
            id_.value == value
            and (
                not (issuer and id_.authority)
                or id_.authority_assumed
                or self.canonical(issuer).casefold() == self.canonical(id_.authority).casefold()
            )
            for id_ in patient.ids
        )


def is_uri(name: str) -> bool:
    return name.startswith(("http://", "https://", "urn:")) and " " not in name


def _position(item: str, preferred: Sequence[str]) -> int:
    return preferred.index(item) if item in preferred else len(preferred)
