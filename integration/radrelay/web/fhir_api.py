"""FHIR R4 read and search of what we produced."""

import json
from urllib.parse import urlencode

from flask import Blueprint, Response, abort

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.bundles import entry, searchset
from radrelay.fhir.capabilities import capability_statement
from radrelay.fhir.lastn import newest, parse_lastn
from radrelay.fhir.parameters import PARAMETERS
from radrelay.fhir.queries import Arguments, cursor, parse_query
from radrelay.fhir.references import relative
from radrelay.fhir.vocabulary import FHIR_JSON, Json
from radrelay.settings import Settings
from radrelay.store import resources
from radrelay.store.database import Database
from radrelay.store.search import batches, search
from radrelay.web import asking
from radrelay.web.responses import resource_response

MAX_LASTN_CANDIDATES = 10_000

_SERVED_TYPE = f"<any({', '.join(PARAMETERS)}):resource_type>"


def fhir_blueprint(settings: Settings, database: Database) -> Blueprint:
    blueprint = Blueprint("fhir", __name__, url_prefix="/fhir")

    @blueprint.get("/metadata")
    def metadata() -> Response:
        return resource_response(capability_statement(asking.base_url(settings)))

    @blueprint.get(f"/{_SERVED_TYPE}/<resource_id>")
    def read(resource_type: str, resource_id: str) -> Response:
        with database.read() as connection:
            body = relative(f"{resource_type}/{resource_id}") and resources.read(connection, resource_type, resource_id)
        return Response(body, mimetype=FHIR_JSON) if body else abort(404, f"There is no such {resource_type}.")

    @blueprint.get(f"/{_SERVED_TYPE}", strict_slashes=False)
    @blueprint.post(f"/{_SERVED_TYPE}/_search")
    def search_type(resource_type: str) -> Response:
        arguments, base = asking.arguments(), asking.base_url(settings)
        query = parse_query(resource_type, arguments, asking.locale(settings))
        with database.read() as connection:
            page = search(connection, query)
        links = {"self": _link(f"{base}/{resource_type}", arguments)}
        if page.next_after:
            following = [*(pair for pair in arguments if pair[0] != "_after"), ("_after", cursor(page.next_after))]
            links["next"] = _link(f"{base}/{resource_type}", following)
        entries = [
            entry(base, found.resource_type, found.fhir_id, found.body, mode)
            for mode, group in (("match", page.matches), ("include", page.included))
            for found in group
        ]
        return Response(searchset(entries, links, page.total), mimetype=FHIR_JSON)

    @blueprint.route("/Observation/$lastn", methods=["GET", "POST"])
    def lastn() -> Response:
        arguments, base = asking.arguments(), asking.base_url(settings)
        query, most = parse_lastn(arguments, asking.locale(settings))
        candidates: list[Json] = []
        for batch in batches(database, query):
            candidates += (json.loads(found.body) for found in batch)
            if len(candidates) > MAX_LASTN_CANDIDATES:
                raise MalformedInputError(f"$lastn chooses among at most {MAX_LASTN_CANDIDATES:,}. Add a date.")
        entries = [
            entry(base, "Observation", item["id"], json.dumps(item), "match") for item in newest(candidates, most)
        ]
        links = {"self": _link(f"{base}/Observation/$lastn", arguments)}
        return Response(searchset(entries, links, len(entries)), mimetype=FHIR_JSON)

    return blueprint


def _link(url: str, arguments: Arguments) -> str:
    return f"{url}?{urlencode(arguments)}" if arguments else url
