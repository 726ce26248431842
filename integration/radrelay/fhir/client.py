"""Talks to one configured FHIR server, and to nothing that it names."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode, urljoin

import requests
from pydantic_core import from_json
from werkzeug.http import parse_date

from radrelay.connections import direct_session
from radrelay.core.errors import RefusedError, TemporaryError
from radrelay.fhir.credentials import Basic, Credentials
from radrelay.fhir.pacing import Pacer, asks_to_wait
from radrelay.fhir.urls import is_within
from radrelay.fhir.vocabulary import FHIR_JSON, Json

_TIMEOUT_SECONDS = (10, 120)
# A refused token is mended at the server or in the settings, after which the queue should simply move on.
_TEMPORARY_STATUSES = (401, 408, 409, 423, 429)
_GONE = (404, 410)
_MOST_PAGES_HELD = 100
_PAUSES_IN_A_CONFLICT = (0, 1, 2, 4)

Query = Mapping[str, str] | Sequence[tuple[str, str]]


class TooLargeError(RefusedError):
    pass


@dataclass(frozen=True, slots=True)
class Page:
    matches: list[Json]
    server_time: datetime


@dataclass(frozen=True, slots=True)
class _Answer:
    status: int
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> Any:
        try:
            return from_json(self.content.removeprefix(b"\xef\xbb\xbf"))
        except ValueError:
            return None

    def check(self) -> None:
        if self.status >= 300:
            failure = TemporaryError if self.status >= 500 or self.status in _TEMPORARY_STATUSES else RefusedError
            raise failure(f"The FHIR server answered HTTP {self.status}: {_diagnosis(self.json())}")

    def resource(self) -> Json:
        self.check()
        body = self.json()
        if not isinstance(body, dict) or "resourceType" not in body:
            raise TemporaryError("The FHIR server answered with something that is not a FHIR resource in JSON.")
        return body


class FhirClient:
    def __init__(
        self, url: str, token: str | None = None, credentials: Credentials | None = None, max_bytes: int = 32 << 20
    ) -> None:
        self.url = url.rstrip("/")
        self._max_bytes = max_bytes
        self._pacer = Pacer("The FHIR server")
        self._session = direct_session(token)
        # HAPI would otherwise answer a repeated search from its cache, for a minute.
        self._session.headers.update({"Accept": FHIR_JSON, "Content-Type": FHIR_JSON, "Cache-Control": "no-cache"})
        self._tokens = None
        if isinstance(credentials, Basic):
            self._session.auth = (credentials.username.encode(), credentials.password.get_secret_value().encode())  # type: ignore[assignment]
        elif credentials:
            from radrelay.fhir.oauth import AccessTokens

            self._tokens = AccessTokens(self.url, credentials)

    def read(self, reference: str) -> Json | None:
        """The resource at `Type/id`, or `metadata`; None where it is gone."""
        answer = self._request("GET", f"{self.url}/{reference}")
        return None if answer.status in _GONE else answer.resource()

    def was_deleted(self, reference: str) -> bool:
        """A 404 does not say so: it is also the answer for what we may not see."""
        return self._request("GET", f"{self.url}/{reference}").status == 410

    def download(self, reference: str) -> tuple[bytes, str] | None:
        """A Binary as the server chooses to send it, and the type of that."""
        answer = self._request("GET", f"{self.url}/{reference}", accept="*/*")
        if answer.status in _GONE:
            return None
        answer.check()
        return answer.content, answer.headers.get("Content-Type", "")

    def search(self, resource_type: str, parameters: Query) -> list[Json]:
        """The matches on all pages, of a search that should have few."""
        matches = []
        for number, page in enumerate(self.pages(resource_type, parameters), 1):
            if number > _MOST_PAGES_HELD:
                raise RefusedError(f"A search for {resource_type} gave over {_MOST_PAGES_HELD} pages.")
            matches += page.matches
        return matches

    def pages(self, resource_type: str, parameters: Query) -> Iterator[Page]:
        url, followed = f"{self.url}/{resource_type}?{urlencode(parameters)}", set()
        while url not in followed:
            followed.add(url)
            answer = self._request("GET", url)
            matches, next_link = _searchset(answer.resource(), resource_type)
            yield Page(matches, parse_date(answer.headers.get("Date")) or datetime.now(UTC))
            if not next_link:
                return
            url = urljoin(url if next_link.startswith("?") else f"{self.url}/", next_link)
            if not is_within(url, self.url):
                raise RefusedError(
                    f"The FHIR server's next page is not under {self.url}, so it was not asked for. "
                    "Give the server the base URL that its clients use."
                )
        raise RefusedError("The FHIR server's pages lead in a circle.")

    def save(self, resource: Json) -> None:
        """Updates a resource that has an id, and creates one that has none."""
        method, path = ("PUT", f"/{resource['id']}") if "id" in resource else ("POST", "")
        self._write(method, f"{resource['resourceType']}{path}", resource).check()

    def delete(self, reference: str) -> None:
        answer = self._write("DELETE", reference)
        if answer.status not in _GONE:
            answer.check()

    def transact(self, bundle: Mapping[str, Any]) -> None:
        reply = self._request("POST", self.url, bundle).resource()
        responses = [entry.get("response", {}) for entry in reply.get("entry", [])]
        if len(responses) != len(bundle["entry"]):
            raise TemporaryError("The FHIR server did not answer the transaction with a response for each entry.")
        for response in responses:
            if not str(response.get("status")).startswith("2"):
                raise RefusedError(f"The FHIR server refused an entry: {_diagnosis(response.get('outcome', response))}")

    def _write(self, method: str, path: str, body: object = None) -> _Answer:
        """Waits out a conflict: a server activates a new Subscription by a write of its own."""
        for seconds in _PAUSES_IN_A_CONFLICT:
            time.sleep(seconds)
            answer = self._request(method, f"{self.url}/{path}", body)
            if answer.status != 409:
                break
        return answer

    def _request(self, method: str, url: str, body: object = None, accept: str = FHIR_JSON) -> _Answer:
        """Asks once more with a new token after a 401, and once more after a short `Retry-After`."""
        may_renew = may_wait = True
        while True:
            self._pacer.wait()
            token = self._tokens.current() if self._tokens else ""
            headers = {"Accept": accept} | ({"Authorization": f"Bearer {token}"} if token else {})
            try:
                with self._session.request(
                    method,
                    url,
                    json=body,
                    headers=headers,
                    timeout=_TIMEOUT_SECONDS,
                    allow_redirects=False,
                    stream=True,
                ) as response:
                    self._pacer.note(response)
                    answer = _Answer(response.status_code, response.headers, self._content(response))
            except requests.RequestException as error:
                raise TemporaryError(f"The FHIR server did not answer ({type(error).__name__}).") from error
            if answer.status == 401 and self._tokens and may_renew:
                self._tokens.discard(token)
                may_renew = False
            elif asks_to_wait(response) and may_wait:
                may_wait = False
            else:
                return answer

    def _content(self, response: requests.Response) -> bytes:
        content = bytearray()
        for chunk in response.iter_content(1 << 16):
            content += chunk
            if len(content) > self._max_bytes:
                raise TooLargeError(
                    f"The FHIR server's answer is over the limit of {self._max_bytes} bytes (max_message_bytes)."
                )
        return bytes(content)


def _searchset(bundle: Json, resource_type: str) -> tuple[list[Json], str]:
    """The matches, and the link to the next page."""
    try:
        if bundle["resourceType"] == "Bundle":
            resources = (entry.get("resource") or {} for entry in bundle.get("entry") or ())
            links = (str(link["url"]) for link in bundle.get("link") or () if link.get("relation") == "next")
            return [found for found in resources if found.get("resourceType") == resource_type], next(links, "")
    except (LookupError, TypeError, AttributeError):
        pass
    raise TemporaryError(f"The FHIR server did not answer a search with a sound Bundle: {_diagnosis(bundle)}")


def _diagnosis(outcome: Any) -> str:
    try:
        issues = [issue.get("diagnostics") or issue["details"]["text"] for issue in outcome["issue"]]
        return "; ".join(issues)[:1000]
    except (LookupError, TypeError, AttributeError):
        return "it gave no reason."
