"""What a request to the FHIR API says: its arguments, and the address that it came to."""

from typing import Any, Literal

from flask import abort, request, url_for
from pydantic import BaseModel

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.filters import Locale
from radrelay.fhir.queries import Arguments, take
from radrelay.settings import Settings

MAX_FORM_BYTES = 64 << 10


class _Parameters(BaseModel, extra="forbid"):
    """Strict, as a filter in a body that we passed over would widen the result."""

    resourceType: Literal["Parameters"]
    id: str = ""
    parameter: list[dict[str, Any]] = []


def base_url(settings: Settings) -> str:
    """The FHIR base as the client reaches it, with the prefix and the name that a host mounted us under."""
    if settings.public_url:
        return f"{str(settings.public_url).rstrip('/')}/fhir"
    mounted_as = request.blueprints[1]
    return url_for(f"{mounted_as}.fhir.metadata", _external=True).removesuffix("/metadata")


def locale(settings: Settings) -> Locale:
    servers = base_url(settings), *([str(settings.fhir_url)] if settings.fhir_url else [])
    return Locale(settings.timezone, servers, settings.authority_map)


def arguments() -> Arguments:
    """Those in the URL, then those in a POST's form or Parameters resource."""
    given = list(request.args.items(multi=True))
    request.max_content_length = MAX_FORM_BYTES
    if request.method == "POST" and request.mimetype == "application/x-www-form-urlencoded":
        given += request.form.items(multi=True)
    elif request.method == "POST" and request.get_data():
        given += _parameters(request.get_data())
    options, rest = take(given, ("_format", "_pretty"))
    if "json" not in options.get("_format", "json"):
        abort(406, "_format must be json.")
    return rest


def _parameters(body: bytes) -> Arguments:
    try:
        items = _Parameters.model_validate_json(body).parameter
        pairs = [(str(item.pop("name")), *item.values()) for item in items]
        return [(name, str(value)) for name, value in pairs]
    except (KeyError, ValueError) as error:
        raise MalformedInputError("The body must be a form, or a Parameters resource of names and values.") from error
