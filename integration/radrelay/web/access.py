"""Who may call the API."""

import hmac

from flask import Response, request

from radrelay.settings import Settings
from radrelay.web.responses import outcome_response


class Access:
    def __init__(self, settings: Settings, token: str) -> None:
        self._token = token

    def refusal(self) -> Response | None:
        """None where the current request may go on."""
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token.encode()):
            return None
        response = outcome_response(401, "Send the API token in the header `Authorization: Bearer ...`.")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
