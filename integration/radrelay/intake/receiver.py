"""Checks a message just enough to answer it, and stores it first whatever the answer."""

import io
import json
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.hl7.acks import Ack, BatchAnswer, acknowledge
from radrelay.hl7.batches import Piece, Wrapper, split_batch
from radrelay.hl7.header import Header, Hl7Error, check, decode, find_header, over_the_limit, peek_header
from radrelay.hl7.profiles import Profiles
from radrelay.settings import Settings
from radrelay.store.inbox import InboxWriter

MAX_BATCH_MESSAGES = 10_000

_KEPT_OF_AN_OVERSIZED_MESSAGE = 64 << 10


class OversizedError(MalformedInputError):
    pass


class Receiver:
    """Where storing fails, the error passes to the caller, which must then give no answer that ends the matter."""

    def __init__(self, inbox: InboxWriter, settings: Settings) -> None:
        self._inbox = inbox
        self._limit = settings.max_message_bytes
        self._profiles = Profiles(settings.mappings)
        self._batches = ThreadPoolExecutor(2, "batch")
        self._fhir = FhirTranslator(settings.mappings, settings.timezone)

    def receive_hl7(self, raw: bytes) -> Future[Ack]:
        """A message or a batch."""
        header, fault = self._checked(raw)
        if fault and len(raw) <= self._limit:
            # No batch passes as one message. Splitting it must not hold up other connections.
            return self._batches.submit(self._receive_batch, raw, header, fault)
        answer: Future[Ack] = Future()
        answer.set_running_or_notify_cancel()

        def release(stored: Future[None]) -> None:
            if failure := stored.exception():
                answer.set_exception(failure)
            else:
                answer.set_result(ack)

        ack = acknowledge(header, fault, self._profiles.awaits_both_acks)
        self._store(raw, fault).add_done_callback(release)
        return answer

    def _checked(self, raw: bytes) -> tuple[Header | None, Hl7Error | None]:
        header = None
        try:
            if len(raw) > self._limit:
                raise over_the_limit(self._limit)
            text = decode(raw)
            header = find_header(text)
            check(text, self._profiles.has_id_elsewhere)
        except Hl7Error as error:
            return header or peek_header(raw), error
        return header, None

    def _store(self, raw: bytes, fault: Hl7Error | None) -> Future[None]:
        kept = raw if len(raw) <= self._limit else raw[:_KEPT_OF_AN_OVERSIZED_MESSAGE]
        return self._inbox.append("hl7", kept, str(fault) if fault else None)

    def _receive_batch(self, raw: bytes, header: Header | None, fault_as_one: Hl7Error) -> Ack:
        """Each message is stored and answered as if it had come alone."""
        try:
            pieces = self._pieces(raw)
            if len(pieces) < 2 and not any(isinstance(piece, Wrapper) and piece.opens for piece in pieces):
                raise fault_as_one
        except Hl7Error as fault:
            self._store(raw, fault).result()
            return acknowledge(header, fault)
        answer, stored, faults = BatchAnswer(), [], []
        for piece in pieces:
            if isinstance(piece, Wrapper):
                answer.mirror(piece.name, piece.header)
            elif isinstance(piece, Hl7Error):
                answer.add_fault(piece)
                faults.append(piece)
            else:
                verdict = self._checked(piece)
                answer.add(acknowledge(*verdict))
                stored.append(self._store(piece, verdict[1]))
        for write in (*stored, *(self._store(raw, fault) for fault in faults[:1])):
            write.result()
        return answer.finish()

    def _pieces(self, raw: bytes) -> list[Piece]:
        most = 3 * MAX_BATCH_MESSAGES + 2  # with a batch of its own for each, in one file
        pieces = list(islice(split_batch(io.BufferedReader(io.BytesIO(raw)), self._limit), most + 1))
        if len(pieces) > most or sum(isinstance(piece, bytes) for piece in pieces) > MAX_BATCH_MESSAGES:
            raise Hl7Error(207, f"The batch is over the limit of {MAX_BATCH_MESSAGES} messages. Split it.")
        return pieces

    def receive_fhir(self, raw: bytes, addressed_as: tuple[str, str] | None = None) -> None:
        """`addressed_as` is the type and id in a PUT's URL. Raises MalformedInputError once the message is kept."""
        try:
            if len(raw) > self._limit:
                raw = raw[:_KEPT_OF_AN_OVERSIZED_MESSAGE]
                raise OversizedError(str(over_the_limit(self._limit)))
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
