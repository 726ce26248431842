"""Every answer is a FHIR resource, errors included: HAPI parses a webhook's reply as one."""

import json
from collections.abc import Mapping
from typing import Any

from flask import Response

from radrelay.fhir.vocabulary import FHIR_JSON

_ISSUE_CODES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    406: "not-supported",
    413: "too-long",
    415: "not-supported",
    429: "throttled",
    503: "transient",
}


def resource_response(resource: Mapping[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(resource), status, mimetype=FHIR_JSON)


def outcome_response(status: int, diagnostics: str) -> Response:
    severity, code = (
        ("information", "informational") if status < 400 else ("error", _ISSUE_CODES.get(status, "processing"))
    )
    issue = {"severity": severity, "code": code, "diagnostics": diagnostics}
    return resource_response({"resourceType": "OperationOutcome", "issue": [issue]}, status)
