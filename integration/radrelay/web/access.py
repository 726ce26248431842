"""Who may call the API."""

import hmac
from collections.abc import Callable
from typing import TypeVar

from flask import Response, current_app, request

from radrelay.intake.hook_token import hook_token
from radrelay.settings import Settings
from radrelay.web.responses import outcome_response

View = TypeVar("View", bound=Callable[..., Response])


def open_to_hooks(view: View) -> View:
    """Marks a view that a Subscription's own token may call."""
    vars(view)["open_to_hooks"] = True
    return view


def bounded_body(limit: int) -> bytes:
    """One byte past the limit is enough to refuse it. It is kept, since a signature is checked before the view runs."""
    if "radrelay.body" not in request.environ:
        request.environ["radrelay.body"] = request.stream.read(limit + 1)
    body: bytes = request.environ["radrelay.body"]
    return body


class Access:
    def __init__(self, settings: Settings, token: str) -> None:
        self._settings = settings
        self._token = token

    def refusal(self) -> Response | None:
        """None where the current request may go on."""
        if _bears(self._token) or self._is_hook():
            return None
        response = outcome_response(401, "Send the API token in the header `Authorization: Bearer ...`.")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _is_hook(self) -> bool:
        view = current_app.view_functions.get(request.endpoint or "")
        secret = hook_token(self._settings) if getattr(view, "open_to_hooks", False) else None
        return secret is not None and (_bears(secret) or self._is_signed(secret))

    def _is_signed(self, secret: str) -> bool:
        """Medplum's signature. It covers the body alone, so it must not vouch for a DELETE's URL."""
        if request.method != "POST" or "X-Signature" not in request.headers:
            return False
        expected = hmac.new(secret.encode(), bounded_body(self._settings.max_message_bytes), "sha256").hexdigest()
        return _same(request.headers["X-Signature"].lower(), expected)


def _bears(token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _same(given, token)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.strip().encode(), expected.encode())
