"""FHIR R4 read and search of what we produced."""

from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, request

from radrelay.fhir.search import PARAMETERS, parse_query
from radrelay.store import resources
from radrelay.store.database import Database
from radrelay.web.responses import FHIR_JSON, resource_response

_SERVED_TYPE = f"<any({', '.join(PARAMETERS)}):resource_type>"


def fhir_blueprint(database: Database) -> Blueprint:
    blueprint = Blueprint("fhir", __name__, url_prefix="/fhir")
    capabilities = _capability_statement()

    @blueprint.get("/metadata")
    def metadata() -> Response:
        return resource_response(capabilities)

    @blueprint.get(f"/{_SERVED_TYPE}/<resource_id>")
    def read(resource_type: str, resource_id: str) -> Response:
        with database.read() as connection:
            body = resources.read(connection, resource_type, resource_id)
        return Response(body, mimetype=FHIR_JSON) if body else abort(404, f"There is no such {resource_type}.")

    @blueprint.get(f"/{_SERVED_TYPE}")
    def search(resource_type: str) -> Response:
        arguments = list(request.args.items(multi=True))
        with database.read() as connection:
            page = resources.search(connection, parse_query(resource_type, arguments))
        links = [{"relation": "self", "url": request.url}]
        if page.next_after:
            following = [*(pair for pair in arguments if pair[0] != "_after"), ("_after", str(page.next_after))]
            links.append({"relation": "next", "url": f"{request.base_url}?{urlencode(following)}"})
        entries = [
            {"fullUrl": f"{request.base_url}/{resource['id']}", "resource": resource, "search": {"mode": "match"}}
            for resource in page.resources
        ]
        bundle = {"resourceType": "Bundle", "type": "searchset", "total": page.total, "link": links}
        return resource_response(bundle | {"entry": entries} if entries else bundle)

    return blueprint


def _capability_statement() -> dict[str, Any]:
    def described(resource_type: str, parameters: tuple[str, ...]) -> dict[str, Any]:
        return {
            "type": resource_type,
            "interaction": [{"code": "read"}, {"code": "search-type"}],
            "searchParam": [
                {"name": name, "type": "reference" if name in ("patient", "target") else "token"}
                for name in parameters
                if "." not in name
            ],
        }

    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": datetime.now(UTC).date().isoformat(),
        "kind": "instance",
        "software": {"name": "radrelay", "version": version("radrelay")},
        "implementation": {"description": "Results that radrelay produced"},
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "rest": [{"mode": "server", "resource": [described(*served) for served in PARAMETERS.items()]}],
    }
