"""The Flask app: who may call it, and the one exit for its errors."""

from collections.abc import Callable

import structlog
from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from radrelay.core.errors import MalformedInputError
from radrelay.intake.receiver import OversizedError, Receiver
from radrelay.settings import Settings
from radrelay.store.database import Database
from radrelay.web.access import Access
from radrelay.web.events import events_blueprint
from radrelay.web.fhir_api import fhir_blueprint
from radrelay.web.monitoring import PROBES, monitoring_blueprint
from radrelay.web.responses import outcome_response

log = structlog.get_logger()


def create_app(
    settings: Settings, database: Database, receiver: Receiver, token: str, worker_is_ready: Callable[[], bool]
) -> Flask:
    access = Access(settings, token)
    app = Flask("radrelay", static_folder=None)
    app.register_blueprint(events_blueprint(receiver, settings.max_message_bytes))
    app.register_blueprint(fhir_blueprint(database))
    app.register_blueprint(monitoring_blueprint(database, worker_is_ready))

    @app.before_request
    def require_token() -> Response | None:
        return None if request.endpoint in PROBES else access.refusal()

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return outcome_response(error.code or 500, error.description or error.name)
        if isinstance(error, MalformedInputError):
            return outcome_response(413 if isinstance(error, OversizedError) else 400, str(error))
        log.exception("request failed", endpoint=request.endpoint)
        response = outcome_response(503, "radrelay could not do that just now. Send it again.")
        response.headers["Retry-After"] = "5"
        return response

    return app
