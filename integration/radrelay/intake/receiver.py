"""Checks a message just enough to answer it, and stores it first whatever the answer."""

import json
from concurrent.futures import Future
from datetime import UTC, datetime

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.hl7.acks import Ack, acknowledge
from radrelay.hl7.header import Hl7Error, check, decode, find_header, peek_header
from radrelay.settings import Settings
from radrelay.store.inbox import InboxWriter

_KEPT_OF_AN_OVERSIZED_MESSAGE = 64 << 10


class OversizedError(MalformedInputError):
    pass


class Receiver:
    """Where storing fails, the error passes to the caller, which must then give no answer that ends the matter."""

    def __init__(self, inbox: InboxWriter, settings: Settings) -> None:
        self._inbox = inbox
        self._limit = settings.max_message_bytes
        self._too_large = f"The message is over the limit of {self._limit} bytes (max_message_bytes)."
        self._fhir = FhirTranslator(settings.mappings, settings.timezone)

    def receive_hl7(self, raw: bytes) -> Future[Ack]:
        header, fault = peek_header(raw), None
        try:
            if len(raw) > self._limit:
                raw = raw[:_KEPT_OF_AN_OVERSIZED_MESSAGE]
                raise Hl7Error(207, self._too_large)
            text = decode(raw)
            header = find_header(text)
            check(text)
        except Hl7Error as error:
            fault = error
        answer: Future[Ack] = Future()
        answer.set_running_or_notify_cancel()

        def release(stored: Future[None]) -> None:
            if failure := stored.exception():
                answer.set_exception(failure)
            else:
                answer.set_result(ack)

        ack = acknowledge(header, fault)
        self._inbox.append("hl7", raw, str(fault) if fault else None).add_done_callback(release)
        return answer

    def receive_fhir(self, raw: bytes, addressed_as: tuple[str, str] | None = None) -> None:
        """`addressed_as` is the type and id in a PUT's URL. Raises MalformedInputError once the message is kept."""
        try:
            if len(raw) > self._limit:
                raw = raw[:_KEPT_OF_AN_OVERSIZED_MESSAGE]
                raise OversizedError(self._too_large)
            resource = load_resource(raw)
            if addressed_as and addressed_as != (resource["resourceType"], resource.get("id")):
                raise MalformedInputError("The resourceType and id in the body must be those in the URL.")
            self._fhir.events(resource, datetime.now(UTC))
        except MalformedInputError as error:
            self._inbox.append("fhir", raw, str(error)).result()
            raise
        self._inbox.append("fhir", raw).result()

    def receive_deletion(self, reference: str) -> None:
        """A DELETE has no body, so it is kept as the history Bundle that says the same."""
        entry = {"request": {"method": "DELETE", "url": reference}}
        bundle = {"resourceType": "Bundle", "type": "history", "timestamp": datetime.now(UTC).isoformat()}
        self._inbox.append("fhir", json.dumps(bundle | {"entry": [entry]}).encode()).result()
