"""Where messages come in over HTTP."""

from flask import Blueprint, Response, request

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.references import relative
from radrelay.intake.receiver import Receiver
from radrelay.web.responses import outcome_response


def events_blueprint(receiver: Receiver, max_message_bytes: int) -> Blueprint:
    blueprint = Blueprint("events", __name__)

    def body() -> bytes:
        """One byte past the limit is enough to refuse it."""
        return request.stream.read(max_message_bytes + 1)

    @blueprint.post("/hl7")
    def hl7() -> Response:
        # 200 even for an AR: a queueing Mirth resends for ever after any status of 400 or more.
        return Response(
            receiver.receive_hl7(body()).result().content, content_type="x-application/hl7-v2+er7; charset=utf-8"
        )

    @blueprint.post("/events/fhir", strict_slashes=False)
    def notify() -> Response:
        if deleted := request.headers.get("X-Medplum-Deleted-Resource"):
            return delete(*deleted.partition("/")[::2])
        receiver.receive_fhir(body())
        return outcome_response(200, "Stored.")

    @blueprint.put("/events/fhir/<resource_type>/<resource_id>")
    def update(resource_type: str, resource_id: str) -> Response:
        receiver.receive_fhir(body(), (resource_type, resource_id))
        return outcome_response(200, "Stored.")

    @blueprint.delete("/events/fhir/<resource_type>/<resource_id>")
    def delete(resource_type: str, resource_id: str) -> Response:
        reference = relative(f"{resource_type}/{resource_id}")
        if reference is None:
            raise MalformedInputError("A deleted resource is named as Type/id.")
        receiver.receive_deletion(reference)
        return outcome_response(200, "Stored.")

    return blueprint
