"""The API as one blueprint, which the service's own app mounts just as a host's does."""

from collections.abc import Callable

import structlog
from flask import Blueprint, Flask, Response, abort, current_app, request
from werkzeug.exceptions import HTTPException, default_exceptions

from radrelay.core.codes import CodeBook
from radrelay.core.errors import MalformedInputError, trace
from radrelay.fhir.capabilities import definitions
from radrelay.fhir.search import own_tokens
from radrelay.fhir.terminology import terminology
from radrelay.intake.receiver import OversizedError, Receiver
from radrelay.settings import Settings
from radrelay.store import resources
from radrelay.store.database import Database
from radrelay.web.access import Access
from radrelay.web.events import events_blueprint
from radrelay.web.exports import exports_blueprint
from radrelay.web.extract import extract_blueprint
from radrelay.web.fhir_api import fhir_blueprint
from radrelay.web.monitoring import PROBES, monitoring_blueprint
from radrelay.web.responses import outcome_response

log = structlog.get_logger()

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def create_app(
    settings: Settings, database: Database, receiver: Receiver, token: str, worker_is_ready: Callable[[], bool]
) -> Flask:
    blueprint = api_blueprint(settings, database, receiver, token)
    blueprint.register_blueprint(monitoring_blueprint(database, worker_is_ready))
    app = Flask("radrelay", static_folder=None)
    app.register_blueprint(blueprint)
    app.register_error_handler(HTTPException, _explain)
    return app


def api_blueprint(settings: Settings, database: Database, receiver: Receiver, token: str) -> Blueprint:
    """Its login, errors and headers apply to its own routes alone. Saves the code systems that it serves."""
    access, codes = Access(settings, token), CodeBook(settings.mappings)
    with database.write() as connection:
        resources.save(connection, [(item, own_tokens(item)) for item in (*terminology(codes), *definitions())])
    blueprint = Blueprint("radrelay", __name__)
    blueprint.register_blueprint(events_blueprint(receiver, database, settings))
    blueprint.register_blueprint(fhir_blueprint(settings, database))
    blueprint.register_blueprint(exports_blueprint(settings, database, codes))
    blueprint.register_blueprint(extract_blueprint(settings))

    @blueprint.before_request
    def admit() -> Response | None:
        # In place of the host's limit. The routes refuse what is over ours in their own words.
        request.max_content_length = 4 * settings.max_message_bytes
        return None if str(request.endpoint).endswith(PROBES) else access.refusal()

    @blueprint.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response

    # Flask hands a request that matches no route to the app, whose answer would not be FHIR.
    @blueprint.route("/fhir", methods=_METHODS, strict_slashes=False)
    @blueprint.route("/fhir/<path:_rest>", methods=_METHODS)
    @blueprint.route("/events/fhir/<path:_rest>", methods=_METHODS)
    def unknown(_rest: str = "") -> Response:
        routes = current_app.create_url_adapter(request)
        if routes and (allowed := [m for m in _METHODS if routes.match(method=m)[0] != request.endpoint]):
            abort(405, allowed)
        abort(404, "radrelay serves nothing at that address. /fhir/metadata lists what it does.")

    # An app's handler of a status outranks a blueprint's handler of Exception.
    for status in default_exceptions:
        blueprint.register_error_handler(status, _explain)
    blueprint.register_error_handler(Exception, _explain)
    return blueprint


def _explain(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = outcome_response(error.code or 500, error.description or error.name)
        response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
        return response
    if isinstance(error, MalformedInputError):
        return outcome_response(413 if isinstance(error, OversizedError) else 400, str(error))
    # Not the exception itself: a host's logs would print its message, which may name a patient.
    log.error("request failed", endpoint=request.endpoint, error=type(error).__name__, trace=trace(error))
    response = outcome_response(503, "radrelay could not do that just now. Send it again.")
    response.headers["Retry-After"] = "5"
    return response
