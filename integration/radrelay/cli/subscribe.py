"""`radrelay subscribe`: the Subscriptions by which the server at `fhir_url` tells us of changes."""

from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.output import JsonOption, print_json, print_table, print_text
from radrelay.core.errors import ConfigurationError

if TYPE_CHECKING:
    from radrelay.fhir.client import FhirClient
    from radrelay.settings import Settings

_HOOK_PATH = "/events/fhir"


def subscribe(
    url: Annotated[
        str | None, typer.Argument(help="This service, as the FHIR server reaches it. Default: public_url.")
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="Show the Subscriptions, and how far polling is.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove those that point at URL.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Register a Subscription for each search in fhir_watch. Running it again changes only what differs."""
    from radrelay.fhir import subscriptions
    from radrelay.intake.hook_token import ensure_hook_token
    from radrelay.settings import load_settings

    if list_ and remove:
        raise typer.BadParameter("Give --list or --remove, not both.")
    settings = load_settings()
    client = settings.source_client()
    if client is None:
        raise ConfigurationError("Set fhir_url to the server that is to send us events.")
    if list_:
        return _list(settings, client, _endpoint(url) if url else None, as_json)
    if not (url or settings.public_url):
        raise typer.BadParameter("Give this service's URL, such as https://radrelay.example.org, or set public_url.")
    endpoint = _endpoint(url or str(settings.public_url))
    if remove:
        changes = subscriptions.remove(client, subscriptions.ours(client, endpoint))
    else:
        changes = subscriptions.register(client, endpoint, settings.watched, ensure_hook_token(settings))
    search = None
    for search, outcome in changes:
        if as_json:
            print_json({"search": search, "outcome": outcome})
        else:
            print_text(f"{search}: {outcome}")
    if search is None and not as_json:
        print_text(f"No Subscription of ours points at {endpoint}.")
    return None


def _endpoint(url: str) -> str:
    from pydantic import HttpUrl, ValidationError

    try:
        parsed = HttpUrl(url)
    except ValidationError as error:
        raise typer.BadParameter("The URL must start with https:// or http://.") from error
    if parsed.query or parsed.fragment:
        raise typer.BadParameter("The URL can have no query or fragment, since a server adds to its path.")
    return str(parsed).rstrip("/").removesuffix(_HOOK_PATH) + _HOOK_PATH


def _list(settings: "Settings", client: "FhirClient", endpoint: str | None, as_json: bool) -> None:
    """Polling is shown even where the server has no Subscriptions, or is down."""
    from radrelay.fhir import subscriptions

    rows = _polls(settings)
    try:
        rows += [
            {
                "by": f"Subscription/{item.get('id')}",
                "search": str(item.get("criteria", "")).removesuffix("?"),
                "status": item.get("status"),
                "detail": " ".join(filter(None, (subscriptions.endpoint_of(item), item.get("error")))),
            }
            for item in subscriptions.ours(client, endpoint)
        ]
    finally:
        if as_json:
            for row in rows:
                print_json(row)
        else:
            print_table(("By", "Search", "Status", "Detail"), (list(row.values()) for row in rows))


def _polls(settings: "Settings") -> list[dict[str, object]]:
    from contextlib import closing

    import sqlalchemy as sa

    from radrelay.store import polling
    from radrelay.store.database import Database

    with closing(Database(settings)) as database:
        if database.is_missing:
            return []
        with database.read() as connection:
            cursors = polling.all_cursors(connection) if sa.inspect(connection).has_table(polling.cursors.name) else []
    return [
        {
            "by": "polling",
            "search": cursor.criteria,
            "status": "error" if cursor.fault else "active" if cursor.position else "requested",
            "detail": cursor.fault or (cursor.position and f"from {cursor.position.isoformat(timespec='seconds')}"),
        }
        for cursor in cursors
    ]
