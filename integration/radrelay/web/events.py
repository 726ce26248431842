"""Where messages come in over HTTP."""

from flask import Blueprint, Response, request

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.references import relative
from radrelay.intake.polling import HookNotes
from radrelay.intake.receiver import Receiver
from radrelay.settings import Settings
from radrelay.store.database import Database
from radrelay.web.access import bounded_body, open_to_hooks
from radrelay.web.responses import outcome_response


def events_blueprint(receiver: Receiver, database: Database, settings: Settings) -> Blueprint:
    blueprint, notes = Blueprint("events", __name__), HookNotes(database, settings)

    def body() -> bytes:
        return bounded_body(settings.max_message_bytes)

    def store(addressed_as: tuple[str, str] | None = None) -> Response:
        receiver.receive_fhir(body(), addressed_as)
        notes.stored(body())
        return outcome_response(200, "Stored.")

    @blueprint.post("/hl7")
    def hl7() -> Response:
        # 200 even for an AR: a queueing Mirth resends for ever after any status of 400 or more.
        return Response(
            receiver.receive_hl7(body()).result().content, content_type="x-application/hl7-v2+er7; charset=utf-8"
        )

    @blueprint.post("/events/fhir", strict_slashes=False)
    @open_to_hooks
    def notify() -> Response:
        deleted, content = request.headers.get("X-Medplum-Deleted-Resource"), body().strip()
        # The header is not signed, so the signature of a resource must not pass for that of a deletion.
        if deleted and content in (b"", b"{}"):
            return delete(*deleted.partition("/")[::2])
        if content:
            return store()
        notes.something_changed()
        return outcome_response(200, "The server will be searched for what changed.")

    @blueprint.put("/events/fhir/<resource_type>/<resource_id>")
    @open_to_hooks
    def update(resource_type: str, resource_id: str) -> Response:
        return store((resource_type, resource_id))

    @blueprint.delete("/events/fhir/<resource_type>/<resource_id>")
    @open_to_hooks
    def delete(resource_type: str, resource_id: str) -> Response:
        reference = relative(f"{resource_type}/{resource_id}")
        if reference is None:
            raise MalformedInputError("A deleted resource is named as Type/id.")
        receiver.receive_deletion(reference)
        return outcome_response(200, "Stored.")

    return blueprint
