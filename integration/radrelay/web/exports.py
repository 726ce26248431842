"""Bulk Data's `$export`, and the CSV of lesions."""

from uuid import UUID

from flask import Blueprint, Response, abort, jsonify, request

from radrelay.core.codes import CodeBook
from radrelay.fhir.bulk import NDJSON, parse_export
from radrelay.fhir.queries import Query, parse_filter
from radrelay.settings import Settings
from radrelay.store import exports
from radrelay.store.database import Database
from radrelay.web import asking
from radrelay.web.responses import outcome_response

_JOB = "/fhir/$export/<uuid:export_id>"


def exports_blueprint(settings: Settings, database: Database, codes: CodeBook) -> Blueprint:
    blueprint = Blueprint("exports", __name__)

    def kickoff_of(export_id: UUID) -> exports.Kickoff:
        with database.read() as connection:
            return exports.get(connection, export_id) or abort(404, "That export has expired or was deleted.")

    def job_url(export_id: UUID) -> str:
        return f"{asking.base_url(settings)}/$export/{export_id}"

    @blueprint.route("/fhir/$export", methods=["GET", "POST"])
    def kick_off() -> Response:
        arguments = asking.arguments()
        parse_export(arguments, asking.locale(settings))
        query = request.query_string.decode("latin-1")
        url = f"{asking.base_url(settings)}/$export{'?' if query else ''}{query}"
        with database.write() as connection:
            export_id = exports.start(connection, url, arguments)
        response = outcome_response(202, "The export is at the address in Content-Location.")
        response.content_location = job_url(export_id)
        return response

    @blueprint.get(_JOB)
    def manifest(export_id: UUID) -> Response:
        kickoff = kickoff_of(export_id)
        export = parse_export(kickoff.arguments, asking.locale(settings))

        def files(part: str, queries: dict[str, Query], holding: str | None = None) -> list[dict[str, str]]:
            return [
                {"type": holding or resource_type, "url": f"{job_url(export_id)}/{part}/{resource_type}.ndjson"}
                for resource_type, query in queries.items()
                if exports.has_matches(database, query)
            ]

        response = jsonify(
            transactionTime=kickoff.transaction_time,
            request=kickoff.url,
            requiresAccessToken=True,
            output=files("output", export.output),
            deleted=files("deleted", export.deleted, "Bundle"),
            error=[],
        )
        response.expires = kickoff.expires_at
        return response

    @blueprint.delete(_JOB)
    def delete(export_id: UUID) -> Response:
        kickoff_of(export_id)
        with database.write() as connection:
            exports.delete(connection, export_id)
        return outcome_response(202, "The export is deleted.")

    @blueprint.get(f"{_JOB}/<any(output, deleted):part>/<resource_type>.ndjson")
    def file(export_id: UUID, part: str, resource_type: str) -> Response:
        export = parse_export(kickoff_of(export_id).arguments, asking.locale(settings))
        queries, lines = (export.output, exports.ndjson) if part == "output" else (export.deleted, exports.deletions)
        query = queries.get(resource_type) or abort(404, "The export has no such file.")
        return Response(lines(database, query), content_type=NDJSON)

    @blueprint.get("/lesions.csv")
    def lesions() -> Response:
        query = parse_filter("Observation", asking.arguments(), asking.locale(settings))
        headers = {"Content-Disposition": 'attachment; filename="lesions.csv"'}
        return Response(exports.lesions_csv(database, query, codes), mimetype="text/csv", headers=headers)

    return blueprint
