"""`$extract`: a report in, a Bundle out, and nothing kept."""

import threading
from functools import cache

from flask import Blueprint, Response, abort, request
from werkzeug.exceptions import TooManyRequests

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.intake.extraction import Extractor
from radrelay.settings import Settings
from radrelay.web import asking
from radrelay.web.access import bounded_body
from radrelay.web.responses import resource_response

# Half of the service's threads, so that a slow LLM cannot keep events from being acknowledged.
MAX_AT_ONCE = 4


def extract_blueprint(settings: Settings) -> Blueprint:
    blueprint = Blueprint("extract", __name__)
    places = threading.BoundedSemaphore(MAX_AT_ONCE)

    @cache
    def extractor() -> Extractor:
        return Extractor(settings)

    @blueprint.post("/fhir/$extract")
    def extract() -> Response:
        if unknown := set(request.args) - {"_format", "_pretty"}:
            raise MalformedInputError(f"$extract does not take {min(unknown)}. Send the report as the body.")
        if request.mimetype.startswith("multipart/"):
            abort(415, "Send the report itself as the body, not a form that holds it.")
        body = bounded_body(settings.max_message_bytes)
        if len(body) > settings.max_message_bytes:
            abort(413, f"The report is over the limit of {settings.max_message_bytes} bytes (max_message_bytes).")
        if not places.acquire(blocking=False):
            raise TooManyRequests(f"{MAX_AT_ONCE} reports are being read already. Send it again.", retry_after=1)
        try:
            return resource_response(extractor().bundle(body, request.content_type or "", asking.base_url(settings)))
        except RefusedError as error:
            abort(422, str(error))
        finally:
            places.release()

    return blueprint
