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


@dataclass(frozen=True, slots=True)
class Authority:
    name: str
    """The HL7 namespace, which is also what we write in PID-3.4."""
    fhir_system: str | None = None
    aliases: tuple[str, ...] = ()


class Authorities:
    """The site's authorities, most preferred first."""

    def __init__(self, authorities: Sequence[Authority] = ()) -> None:
        self._preference = [authority.name for authority in authorities]
        self._by_spelling = {
            spelling.casefold(): authority
            for authority in authorities
            for spelling in (authority.name, authority.fhir_system, *authority.aliases)
            if spelling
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
        if not patient.ids:
            return f"Patient/{patient.fhir_id}"
        best = self.ranked(patient)[0]
        return f"{self.canonical(best.authority)}|{best.value}"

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
