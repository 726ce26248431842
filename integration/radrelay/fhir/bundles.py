"""Bundles as JSON text. Stored resources go in as they are, without being parsed again."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def entry(base_url: str, resource_type: str, resource_id: str, body: str, mode: str) -> str:
    url = json.dumps(f"{base_url}/{resource_type}/{resource_id}")
    return f'{{"fullUrl": {url}, "resource": {body}, "search": {{"mode": "{mode}"}}}}'


def searchset(entries: Sequence[str], links: Mapping[str, str], total: int | None) -> str:
    bundle: dict[str, Any] = {"resourceType": "Bundle", "type": "searchset"}
    if total is not None:
        bundle["total"] = total
    bundle["link"] = [{"relation": relation, "url": url} for relation, url in links.items()]
    text = json.dumps(bundle)
    return f'{text[:-1]}, "entry": [{", ".join(entries)}]}}' if entries else text


def deletion(resource_type: str, resource_id: str) -> str:
    """How a bulk export says that a resource is gone."""
    request = {"method": "DELETE", "url": f"{resource_type}/{resource_id}"}
    return json.dumps({"resourceType": "Bundle", "type": "transaction", "entry": [{"request": request}]})
