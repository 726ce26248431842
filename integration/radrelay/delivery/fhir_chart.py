"""Finds whose chart a result goes in on a FHIR server, and what it may link to there."""

from radrelay.core.errors import RefusedError
from radrelay.core.identity import Authorities, Patient
from radrelay.fhir.client import FhirClient
from radrelay.fhir.references import References
from radrelay.fhir.search import escape_token
from radrelay.fhir.vocabulary import RESULT_SYSTEM, Json

_LONGEST_CHAIN_OF_MERGES = 20


class ChartFinder:
    def __init__(self, client: FhirClient, authorities: Authorities, *, is_source: bool) -> None:
        """`is_source` says that events come from this server, so that the ids in them hold here."""
        self._client = client
        self._authorities = authorities
        self._is_source = is_source
        self._references = References((), client)

    def patient_id(self, patient: Patient) -> str:
        """The one Patient in use. A merged record counts as the one that replaced it."""
        named = self._client.read(f"Patient/{patient.fhir_id}") if self._is_source and patient.fhir_id else None
        records = {record["id"]: record for record in ([named] if named else self._identified(patient))}
        survivors = [self._survivor(record) for record in records.values()]
        in_use = {str(record["id"]) for record in survivors if record.get("active") is not False}
        if survivors and not in_use:
            raise RefusedError("This patient's record there is inactive, and names none in use that replaced it.")
        if len(in_use) != 1:
            raise RefusedError(f"{len(in_use)} Patients there have this patient's identifiers, and exactly one must.")
        return in_use.pop()

    def filed_under(self, result_id: str) -> str | None:
        """The Patient whose chart holds a result that was sent before."""
        try:
            reports = self._with_identifier("DiagnosticReport", RESULT_SYSTEM, result_id)
        except RefusedError:  # we may be allowed to write results, but not to search them
            return None
        return self._patient_of(reports[0].get("subject")) if reports else None

    def may_link(self, patient_id: str, reference: str) -> bool:
        """HAPI refuses a whole transaction for one link to what is gone, and no link may lead to another's chart."""
        if not self._is_source:
            return False
        try:
            target = self._client.read(reference)
        except RefusedError:  # nor need we be allowed to read an Encounter
            return False
        return target is not None and self._patient_of(target.get("subject")) in (None, patient_id)

    def _identified(self, patient: Patient) -> list[Json]:
        """An id without its system is never searched for: another authority may use it."""
        identifiers = [
            (system, id_.value)
            for id_ in self._authorities.ranked(patient)
            if (system := self._authorities.fhir_system(id_.authority))
        ]
        if not identifiers:
            named = ", ".join(id_.authority or "an unnamed authority" for id_ in patient.ids)
            raise RefusedError(
                f"No FHIR system is known for {named}. Give it a fhir_system under authorities."
                if named
                else "The event names its patient by a FHIR id alone. Set fhir_url to the server that it came from."
            )
        return [record for identifier in identifiers for record in self._with_identifier("Patient", *identifier)]

    def _survivor(self, record: Json) -> Json:
        for _ in range(_LONGEST_CHAIN_OF_MERGES):
            links = [link for link in record.get("link", ()) if link.get("type") == "replaced-by"]
            if not links:
                return record
            successor_id, *others = {self._patient_of(link.get("other")) for link in links}
            successor = self._client.read(f"Patient/{successor_id}") if successor_id and not others else None
            if not successor:
                raise RefusedError(f"Patient/{record['id']} was replaced, but not by exactly one Patient there.")
            record = successor
        raise RefusedError(f"The links from Patient/{record['id']} to the record that replaced it have no end.")

    def _patient_of(self, reference: Json | None) -> str | None:
        local = self._references.local((reference or {}).get("reference", "")) or ""
        return local.removeprefix("Patient/") if local.startswith("Patient/") else None

    def _with_identifier(self, resource_type: str, system: str, value: str) -> list[Json]:
        found = self._client.search(resource_type, {"identifier": f"{escape_token(system)}|{escape_token(value)}"})
        # A server may ignore a parameter that it does not support, and answer with anybody.
        return [
            match
            for match in found
            if any((item.get("system"), item.get("value")) == (system, value) for item in match.get("identifier", ()))
        ]
