"""A revision as a transaction on a FHIR server."""

from collections.abc import Callable
from functools import partial

from radrelay.core.errors import RefusedError
from radrelay.core.identity import Patient
from radrelay.core.results import Revision
from radrelay.fhir.client import FhirClient
from radrelay.fhir.resources import ResourceWriter
from radrelay.fhir.search import escape_token
from radrelay.fhir.transaction import transaction
from radrelay.settings import Destination, Settings, reveal


class FhirTransport:
    def __init__(self, destination: Destination, settings: Settings) -> None:
        self._client = FhirClient(str(destination.url), reveal(destination.token))
        self._is_source = self._client.url == str(settings.fhir_url).rstrip("/")
        self._authorities = settings.authority_map
        self._writer = ResourceWriter(self._authorities, settings.organization)

    def prepare(self, revision: Revision) -> Callable[[], None]:
        patient_id = self._patient_id(revision.result.patient)
        bundle = transaction(revision, self._writer, patient_id, knows_source=self._is_source)
        return partial(self._client.transact, bundle)

    def _patient_id(self, patient: Patient) -> str:
        """The one existing Patient. An id without its system is never searched for: another authority may use it."""
        if self._is_source and patient.fhir_id and self._client.read(f"Patient/{patient.fhir_id}"):
            return patient.fhir_id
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
        matches = {found["id"] for identifier in identifiers for found in self._patients_with(*identifier)}
        if len(matches) != 1:
            raise RefusedError(f"{len(matches)} Patients there have this patient's identifiers, and exactly one must.")
        return str(matches.pop())

    def _patients_with(self, system: str, value: str) -> list[dict[str, str]]:
        found = self._client.search("Patient", {"identifier": f"{escape_token(system)}|{escape_token(value)}"})
        # A server may ignore a parameter that it does not support, and answer with anybody.
        return [
            patient
            for patient in found
            if any((item.get("system"), item.get("value")) == (system, value) for item in patient.get("identifier", []))
        ]
