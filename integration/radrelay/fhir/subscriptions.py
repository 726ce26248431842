"""Our rest-hook Subscriptions on the source server."""

from collections.abc import Iterator, Sequence
from typing import Any

from radrelay.core.errors import RefusedError
from radrelay.fhir.client import FhirClient
from radrelay.fhir.vocabulary import FHIR_JSON, Json

_REASON = "radrelay reads imaging reports and studies"
"""Also how ours are told from other systems'."""
_HAPI_DELETES = "http://hapifhir.io/fhir/StructureDefinition/subscription-send-delete-messages"
_MEDPLUM_SECRETS = tuple(
    f"https://{www}medplum.com/fhir/StructureDefinition/subscription-secret" for www in ("", "www.")
)


def ours(client: FhirClient, endpoint: str | None = None) -> list[Json]:
    """Those of this radrelay, given its endpoint; else those of any."""
    found = client.search("Subscription", {"type": "rest-hook", "_count": "100"})
    return [item for item in found if item.get("reason") == _REASON and endpoint in (None, endpoint_of(item))]


def endpoint_of(subscription: Json) -> str:
    return str(subscription.get("channel", {}).get("endpoint", ""))


def register(client: FhirClient, endpoint: str, searches: Sequence[str], token: str) -> Iterator[tuple[str, str]]:
    """Leaves one Subscription for each search and no others of ours, and says what it did for each."""
    spare, on_medplum = ours(client, endpoint), _is_medplum(client)
    for search in searches:
        wanted = _subscription(search, endpoint, token, on_medplum)
        held = next((item for item in spare if item.get("criteria") == wanted["criteria"]), None)
        if held is None:
            client.save(wanted)
            yield search, "created"
            continue
        spare.remove(held)
        if held.get("status") in ("active", wanted["status"]) and _settings_of(held) == _settings_of(wanted):
            yield search, "unchanged"
        else:
            client.save(wanted | {"id": held["id"]})
            yield search, "updated"
    yield from remove(client, spare)


def remove(client: FhirClient, subscriptions: Sequence[Json]) -> Iterator[tuple[str, str]]:
    for subscription in subscriptions:
        client.delete(f"Subscription/{subscription['id']}")
        yield str(subscription.get("criteria", "")).removesuffix("?"), "removed"


def _subscription(search: str, endpoint: str, token: str, on_medplum: bool) -> Json:
    channel: Json = {
        "type": "rest-hook",
        "endpoint": endpoint,
        "payload": FHIR_JSON,
        "header": [f"Authorization: Bearer {token}"],
    }
    # HAPI refuses criteria with no question mark.
    criteria = search if "?" in search else f"{search}?"
    subscription = {"resourceType": "Subscription", "reason": _REASON, "criteria": criteria}
    if on_medplum:  # it activates nothing itself
        secrets = [{"url": url, "valueString": token} for url in _MEDPLUM_SECRETS]
        return subscription | {"status": "active", "channel": channel, "extension": secrets}
    deletes = [{"url": _HAPI_DELETES, "valueBoolean": True}]
    return subscription | {"status": "requested", "channel": channel | {"extension": deletes}}


def _settings_of(subscription: Json) -> tuple[Any, ...]:
    channel = subscription.get("channel", {})
    return subscription.get("extension"), *(channel.get(key) for key in ("payload", "header", "extension"))


def _is_medplum(client: FhirClient) -> bool:
    """Its base URL always ends the same way. Others are not asked, as HAPI can take minutes over a first `metadata`."""
    if not client.url.endswith("/fhir/R4"):
        return False
    try:
        statement = client.read("metadata") or {}
    except RefusedError:
        return False
    return str(statement.get("software", {}).get("name")).lower() == "medplum"
