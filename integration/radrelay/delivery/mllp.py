"""A revision as an ORU over MLLP."""

from collections.abc import Callable
from functools import partial

from radrelay.core.codes import CodeBook
from radrelay.core.results import Revision
from radrelay.hl7.oru import Route, write_oru
from radrelay.hl7.sender import send
from radrelay.settings import Destination, Settings


class MllpTransport:
    def __init__(self, destination: Destination, settings: Settings) -> None:
        self._address = (str(destination.url.host).strip("[]"), destination.url.port or 0)
        self._route = Route(settings.organization, destination.application, destination.facility, destination.status)
        self._authorities = settings.authority_map
        self._codes = CodeBook(settings.mappings)

    def prepare(self, revision: Revision) -> Callable[[], None]:
        return partial(send, *self._address, write_oru(revision, self._route, self._authorities, self._codes))
