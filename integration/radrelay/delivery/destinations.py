"""How a revision reaches each kind of destination."""

from collections.abc import Callable
from typing import Protocol

from radrelay.core.results import Revision
from radrelay.delivery.fhir import FhirTransport
from radrelay.delivery.mllp import MllpTransport
from radrelay.settings import Destination, Settings


class Transport(Protocol):
    def prepare(self, revision: Revision) -> Callable[[], None]:
        """Does all that can fail without the destination getting the result, and returns the sending itself."""


def transport_for(destination: Destination, settings: Settings) -> Transport:
    return (MllpTransport if destination.is_mllp else FhirTransport)(destination, settings)
