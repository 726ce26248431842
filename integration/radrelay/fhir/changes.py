"""Which resources changed on a server, by `_lastUpdated`. Only their names are listed; a workflow reads each."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.times import zoned
from radrelay.fhir import incoming
from radrelay.fhir.client import FhirClient, Page, TooLargeError
from radrelay.fhir.events import is_ours
from radrelay.fhir.incoming import parse
from radrelay.fhir.vocabulary import Json
from radrelay.fhir.watched import EVENT_TYPES, split_criteria

_PAGE_SIZE = 100
_MORE_THAN_ANY_ZONE = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Change:
    reference: str
    version_id: str
    updated_at: datetime

    @property
    def version(self) -> str:
        return f"{self.reference}|{self.version_id}|{self.updated_at.isoformat(timespec='milliseconds')}"

    def as_notification(self) -> bytes:
        """The id-only notification that says the same."""
        focus = f"{self.reference}/_history/{self.version_id}" if self.version_id else self.reference
        event = {"timestamp": self.updated_at.isoformat(), "focus": {"reference": focus}}
        status = {"resourceType": "SubscriptionStatus", "type": "query-event", "notificationEvent": [event]}
        return json.dumps({"resourceType": "Bundle", "type": "history", "entry": [{"resource": status}]}).encode()


def changes_carried(resource: Json) -> list[Change]:
    """The versions that a hook holds in full."""
    carried = [resource]
    if resource["resourceType"] == "Bundle":
        entries = (entry.resource for entry in parse(incoming.Bundle, resource).entry)
        carried = [entry for entry in entries if entry and entry.get("resourceType") in EVENT_TYPES]
    changes: list[Change] = []
    for item in carried:
        with suppress(MalformedInputError):
            changes += filter(None, [_change(parse(incoming.Resource, item))])
    return changes


def server_time(client: FhirClient, criteria: str) -> datetime:
    return next(_pages(client, criteria, datetime.now(UTC))).server_time


def changes_since(client: FhirClient, criteria: str, since: datetime) -> Iterator[tuple[list[Change], datetime]]:
    """Each page's changes, other than our own write-backs, and the server's time when it gave that page."""
    since = since.replace(microsecond=0)
    for page in _pages(client, criteria, since):
        changes = []
        for match in page.matches:
            resource = parse(incoming.Identified, match)
            change = _change(resource)
            if change is None:
                raise RefusedError("The FHIR server gives no id or meta.lastUpdated, so it cannot be polled.")
            if change.updated_at < since - _MORE_THAN_ANY_ZONE:
                raise RefusedError("The FHIR server ignores _lastUpdated, so it cannot be polled.")
            if change.updated_at >= since and not is_ours(resource):
                changes.append(change)
        yield changes, page.server_time


def _pages(client: FhirClient, criteria: str, since: datetime) -> Iterator[Page]:
    resource_type, parameters = split_criteria(criteria)
    parameters += [
        ("_lastUpdated", f"ge{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"),
        ("_sort", "_lastUpdated"),
        ("_elements", "id,meta,identifier"),
    ]
    try:
        yield from client.pages(resource_type, [*parameters, ("_count", str(_PAGE_SIZE))])
    except TooLargeError:  # it ignores _elements, and its reports hold their attachments
        yield from client.pages(resource_type, [*parameters, ("_count", "1")])


def _change(resource: incoming.Resource) -> Change | None:
    meta = resource.meta or incoming.Meta()
    updated_at = zoned(meta.last_updated, UTC)
    if not (resource.id and updated_at):
        return None
    return Change(f"{resource.resource_type}/{resource.id}", meta.version_id, updated_at.astimezone(UTC))
