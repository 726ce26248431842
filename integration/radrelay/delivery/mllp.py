"""A revision as an ORU over MLLP."""

import ssl
from collections.abc import Callable
from functools import partial

from radrelay.core.codes import CodeBook
from radrelay.core.errors import ConfigurationError
from radrelay.core.results import Revision
from radrelay.hl7.oru import Route, write_oru
from radrelay.hl7.sender import send
from radrelay.settings import Destination, Settings


class MllpTransport:
    def __init__(self, destination: Destination, settings: Settings) -> None:
        self._address = (str(destination.url.host).strip("[]"), destination.url.port or 0)
        self._tls = _tls(destination) if destination.url.scheme == "mllps" else None
        self._route = Route(settings.organization, destination.application, destination.facility, destination.status)
        self._authorities = settings.authority_map
        self._codes = CodeBook(settings.mappings)

    def prepare(self, revision: Revision) -> Callable[[], None]:
        message = write_oru(revision, self._route, self._authorities, self._codes)
        return partial(send, *self._address, message, self._tls)


def _tls(destination: Destination) -> ssl.SSLContext:
    """The receiver's certificate and name are always checked: against `ca` alone, or else the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=destination.ca)
        if destination.certificate:
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(destination.certificate, destination.key, password="")
    except OSError as error:
        raise ConfigurationError(
            f"Destination {destination.name}: ca, certificate and key must be PEM files, and the key must belong to "
            f"the certificate and have no password ({error})."
        ) from error
    return context
