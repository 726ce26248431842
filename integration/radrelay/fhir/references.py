"""Follows references: within the resource, within its Bundle, then on the one server that the operator named."""

import re
from collections.abc import Sequence
from copy import copy
from typing import Self, TypeVar

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.fhir.client import FhirClient
from radrelay.fhir.incoming import Element, Entry, parse
from radrelay.fhir.vocabulary import Json

E = TypeVar("E", bound=Element)

# FHIR allows an id 64 characters, but some servers make longer ones.
_LITERAL = re.compile(r"(.*/)?([A-Z][A-Za-z]+/(?!\.+(?:/|$))[A-Za-z0-9.-]{1,255})(?:/_history/[^/]+)?")


def relative(reference: str) -> str | None:
    """`Type/id`, from a relative, absolute or versioned reference."""
    match = _LITERAL.fullmatch(reference)
    return match[2] if match else None


class References:
    def __init__(self, entries: Sequence[Entry], server: FhirClient | None) -> None:
        self.server = server
        self._bundled: dict[str, Json] = {}
        for entry in entries:
            if resource := entry.resource:
                self._bundled.setdefault(entry.full_url, resource)
                self._bundled.setdefault(f"{resource.get('resourceType')}/{resource.get('id')}", resource)

    def offline(self) -> Self:
        """The same, but asking the server nothing."""
        references = copy(self)
        references.server = None
        return references

    def local(self, reference: str) -> str | None:
        """`Type/id`, unless the reference names a server other than the configured one."""
        match = _LITERAL.fullmatch(reference)
        elsewhere = match and match[1] and self.server and match[1] != self.server.url + "/"
        return match[2] if match and not elsewhere else None

    def bundled(self, reference: str) -> Json | None:
        return (self._bundled.get(reference) or self._bundled.get(relative(reference) or "?")) if reference else None

    def enclosed(self, reference: str, contained: Sequence[Json]) -> Json | None:
        if reference.startswith("#"):
            return next((resource for resource in contained if resource.get("id") == reference[1:]), None)
        return self.bundled(reference)

    def find(self, reference: str, contained: Sequence[Json] = ()) -> Json | None:
        if found := self.enclosed(reference, contained):
            return found
        local = self.local(reference)
        return self.server.read(local) if self.server and local else None

    def follow(self, reference: str, model: type[E], contained: Sequence[Json] = ()) -> E | None:
        found = self.find(reference, contained)
        return parse(model, found) if found else None

    def try_follow(self, reference: str, model: type[E], contained: Sequence[Json] = ()) -> E | None:
        """For what a report can do without: a token need not reach orders, visits and staff."""
        try:
            return self.follow(reference, model, contained)
        except (RefusedError, MalformedInputError):
            return None

    def id_of(self, resource_type: str, reference: str) -> str | None:
        named_type, _, resource_id = (self.local(reference) or "").partition("/")
        return resource_id if named_type == resource_type else None
