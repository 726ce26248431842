"""What a Bulk Data `$export` asks for (Bulk Data Access 2.0.0, the system-level export)."""

import re
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.filters import Locale, parse_criterion
from radrelay.fhir.parameters import PARAMETERS
from radrelay.fhir.queries import WITHDRAWALS, Arguments, Query, parse_filter, take
from radrelay.fhir.ranges import times

NDJSON = "application/fhir+ndjson"

# An unescaped + arrives as a space.
_FORMATS = (NDJSON, "application/fhir ndjson", "application/ndjson", "ndjson")


@dataclass(frozen=True, slots=True)
class Export:
    output: dict[str, Query]
    deleted: dict[str, Query]
    """What was withdrawn after `_since`, of which the client may hold a copy."""


def parse_export(arguments: Arguments, locale: Locale) -> Export:
    options, rest = take(arguments, ("_outputFormat", "_since"))
    if unknown := [name for name, _ in rest if name not in ("_type", "_typeFilter")]:
        raise MalformedInputError(f"$export does not take {unknown[0]}. Use _type, _since or _typeFilter.")
    if options.get("_outputFormat", NDJSON) not in _FORMATS:
        raise MalformedInputError(f"_outputFormat must be {NDJSON}.")
    types = [item.strip() for name, text in rest if name == "_type" for item in text.split(",")] or list(PARAMETERS)
    if not set(types) <= set(PARAMETERS):
        raise MalformedInputError(f"_type can name {', '.join(PARAMETERS)}.")
    filters = _filters([text for name, text in rest if name == "_typeFilter"], types)
    export = Export({}, {})
    for resource_type in types:
        query = parse_filter(resource_type, filters.get(resource_type, ()), locale)
        if "_since" in options:
            since = parse_criterion(resource_type, "_lastUpdated", _after(options["_since"]), locale)
            query = query.narrowed(since)
            for withdrawn in WITHDRAWALS:
                if replace(withdrawn, negated=True) in query.hidden(resource_type):
                    # Withdrawing changes the status, so a filter on the status would hide it.
                    others = (item for item in query.criteria if item.parameter != withdrawn.parameter)
                    export.deleted[resource_type] = Query(resource_type, (*others, withdrawn))
        export.output[resource_type] = query
    return export


def _after(since: str) -> str:
    try:
        times(since)
    except ValueError as error:
        raise MalformedInputError("_since must be a time such as 2026-01-05T10:00:00Z.") from error
    # Only a time to the microsecond is a point. Of any other, the whole second or day counts as later.
    return f"gt{since}" if re.search(r"\.\d{6}", since) else f"ge{since}"


def _filters(texts: list[str], types: list[str]) -> dict[str, Arguments]:
    filters: dict[str, Arguments] = {}
    for search in (part for text in texts for part in re.split(r",(?=[A-Z][A-Za-z]+\?)", text)):
        resource_type, _, query = search.partition("?")
        if resource_type not in types or resource_type in filters or not query:
            raise MalformedInputError("_typeFilter takes one search of each exported type, as in Observation?code=1.")
        filters[resource_type] = parse_qsl(query, keep_blank_values=True)
    return filters
