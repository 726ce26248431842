"""A revision as a transaction on a FHIR server."""

from collections.abc import Callable
from functools import partial

from radrelay.core.results import Revision
from radrelay.delivery.fhir_chart import ChartFinder
from radrelay.fhir.resources import ResourceWriter
from radrelay.fhir.transaction import transaction
from radrelay.settings import Destination, Settings


class FhirTransport:
    def __init__(self, destination: Destination, settings: Settings) -> None:
        self._client = settings.destination_client(destination)
        self._charts = ChartFinder(self._client, settings.authority_map, is_source=settings.is_source(destination))
        self._writer = ResourceWriter(settings.authority_map, settings.organization)

    def prepare(self, revision: Revision) -> Callable[[], None]:
        result = revision.result
        # A wrong result must be taken back where it lies, even if its patient can no longer be told from another.
        held_by = self._charts.filed_under(result.id) if revision.withdrawn else None
        patient_id = held_by or self._charts.patient_id(result.patient)
        bundle = transaction(revision, self._writer, patient_id, partial(self._charts.may_link, patient_id))
        return partial(self._client.transact, bundle)
