"""Talks to one configured FHIR server, and to nothing that it names."""

from collections.abc import Mapping
from typing import Any

import requests

from radrelay.connections import direct_session
from radrelay.core.errors import RefusedError, TemporaryError

_FHIR_JSON = "application/fhir+json"
_TIMEOUT_SECONDS = (10, 120)
# A refused token is mended at the server or in the settings, after which the queue should simply move on.
_TEMPORARY_STATUSES = (401, 408, 409, 423, 429)


class FhirClient:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        self._session = direct_session(token)
        self._session.headers.update({"Accept": _FHIR_JSON, "Content-Type": _FHIR_JSON})

    def read(self, reference: str) -> dict[str, Any] | None:
        """The resource at `Type/id`; None where it is gone."""
        response = self._request("GET", f"/{reference}")
        return None if response.status_code in (404, 410) else _body(response)

    def search(self, resource_type: str, parameters: Mapping[str, str]) -> list[dict[str, Any]]:
        """The matches on the first page."""
        bundle = _body(self._request("GET", f"/{resource_type}", params=parameters))
        resources = (entry.get("resource", {}) for entry in bundle.get("entry", []))
        return [resource for resource in resources if resource.get("resourceType") == resource_type]

    def transact(self, bundle: Mapping[str, Any]) -> None:
        reply = _body(self._request("POST", "", json=bundle))
        responses = [entry.get("response", {}) for entry in reply.get("entry", [])]
        if len(responses) != len(bundle["entry"]):
            raise TemporaryError("The FHIR server did not answer the transaction with a response for each entry.")
        for response in responses:
            if not str(response.get("status")).startswith("2"):
                raise RefusedError(f"The FHIR server refused an entry: {_diagnosis(response.get('outcome', response))}")

    def _request(self, method: str, path: str, **arguments: Any) -> requests.Response:
        try:
            return self._session.request(
                method, self.url + path, timeout=_TIMEOUT_SECONDS, allow_redirects=False, **arguments
            )
        except requests.RequestException as error:
            raise TemporaryError(f"The FHIR server did not answer ({type(error).__name__}).") from error


def _body(response: requests.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        body = None
    status = response.status_code
    if status >= 300:
        failure = TemporaryError if status >= 500 or status in _TEMPORARY_STATUSES else RefusedError
        raise failure(f"The FHIR server answered HTTP {status}: {_diagnosis(body)}")
    if not isinstance(body, dict) or "resourceType" not in body:
        raise TemporaryError("The FHIR server answered with something that is not a FHIR resource in JSON.")
    return body


def _diagnosis(outcome: Any) -> str:
    try:
        issues = [issue.get("diagnostics") or issue["details"]["text"] for issue in outcome["issue"]]
        return "; ".join(issues)[:1000]
    except (LookupError, TypeError, AttributeError):
        return "it gave no reason."
