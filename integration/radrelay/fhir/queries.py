"""A whole search. Anything not understood is an error: ignoring a filter would hand out other patients' results."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.filters import Criterion, Locale, Match, parse_criterion, split
from radrelay.fhir.parameters import PARAMETERS
from radrelay.fhir.vocabulary import TEST_DATA, WITHDRAWN

Arguments = Sequence[tuple[str, str]]
Position = tuple[float | str, ...]
"""A resource's sort values, then its row's number."""

DEFAULT_COUNT, MAX_COUNT = 100, 1000
MAX_VALUES, MAX_PARAMETERS = 100, 30

WITHDRAWALS = (Criterion("status", (Match(value=WITHDRAWN),)), Criterion("active", (Match(value="false"),)))
_TEST_RESULTS = Criterion("_security", (Match(value=TEST_DATA["code"]),))


class Order(NamedTuple):
    parameter: str
    descending: bool


class Include(NamedTuple):
    """The references from `source` to `targets`, followed forwards or in reverse."""

    source: str
    parameter: str
    targets: tuple[str, ...]
    reverse: bool


@dataclass(frozen=True, slots=True)
class Query:
    resource_type: str
    criteria: tuple[Criterion, ...] = ()
    order: tuple[Order, ...] = ()
    includes: tuple[Include, ...] = ()
    count: int = DEFAULT_COUNT
    after: Position | None = None
    """Where the previous page ended."""
    total: bool | None = None
    """Whether to count the matches. None counts them where that is cheap."""

    def narrowed(self, *criteria: Criterion) -> "Query":
        return replace(self, criteria=(*self.criteria, *criteria))

    def hidden(self, resource_type: str) -> list[Criterion]:
        """The criteria that keep withdrawn and test results of a type out, unless this search names them."""
        asked = {(c.parameter, match.value) for c in self.criteria if not c.negated for match in c.matches}
        return [
            replace(criterion, negated=True)
            for criterion in (*WITHDRAWALS, _TEST_RESULTS)
            if criterion.parameter in PARAMETERS[resource_type]
            and (criterion.parameter, criterion.matches[0].value) not in asked
        ]


def parse_filter(resource_type: str, arguments: Arguments, locale: Locale) -> Query:
    """A search that may not say how its results are paged, sorted or joined."""
    if len(arguments) > MAX_PARAMETERS or sum(len(split(text, ",")) for _, text in arguments) > MAX_VALUES:
        raise MalformedInputError(f"A search may give at most {MAX_PARAMETERS} parameters and {MAX_VALUES} values.")
    return Query(resource_type, tuple(parse_criterion(resource_type, *argument, locale) for argument in arguments))


def parse_query(resource_type: str, arguments: Arguments, locale: Locale) -> Query:
    options, rest = take(arguments, ("_count", "_after", "_sort", "_total", "_totalMethod", "_summary"))
    joins = dict.fromkeys(argument for argument in rest if argument[0] in ("_include", "_revinclude"))
    query = parse_filter(resource_type, [argument for argument in rest if argument not in joins], locale)
    order = _order(resource_type, options["_sort"]) if "_sort" in options else ()
    count = whole_number("_count", options.get("_count", str(DEFAULT_COUNT)))
    if _choice(options, "_summary", {"count": True, "false": False}):
        count = 0
    total = _choice(options, "_total", {"none": False, "estimate": None, "accurate": True})
    # fhirpy's `count()` asks in this way.
    total = _choice(options, "_totalMethod", {"count": True}) or total
    return replace(
        query,
        order=order,
        includes=tuple(_include(resource_type, *join) for join in joins),
        count=min(count, MAX_COUNT),
        after=_position(options["_after"], order) if "_after" in options else None,
        total=True if count == 0 else total,
    )


def take(arguments: Arguments, names: Iterable[str]) -> tuple[dict[str, str], Arguments]:
    """The named arguments, each of which may be given once, and the rest."""
    taken: dict[str, str] = {}
    for name in names:
        given = {text for key, text in arguments if key == name}
        if len(given) > 1:
            raise MalformedInputError(f"{name} may be given only once.")
        taken |= dict.fromkeys([name] * len(given), *given)
    return taken, [argument for argument in arguments if argument[0] not in taken]


def whole_number(name: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise MalformedInputError(f"{name} must be a whole number.")
    return int(text)


def cursor(position: Position) -> str:
    return "_".join(value if isinstance(value, str) else str(int(value)) for value in position)


def _position(text: str, order: Sequence[Order]) -> Position:
    forms = [*(r"[A-Za-z0-9.-]{1,64}" if key.parameter == "_id" else r"-?[0-9]{1,19}" for key in order), "[0-9]{1,18}"]
    if not re.fullmatch("_".join(forms), text):
        raise MalformedInputError("_after belongs to a `next` link, which must be followed as it was given.")
    *values, row = text.split("_")
    return *(v if key.parameter == "_id" else float(v) for key, v in zip(order, values, strict=True)), int(row)


def _choice(options: dict[str, str], name: str, meanings: dict[str, Any]) -> bool | None:
    if name in options and options[name] not in meanings:
        raise MalformedInputError(f"{name} must be {' or '.join(meanings)}.")
    return meanings.get(options.get(name, ""))


def _order(resource_type: str, text: str) -> tuple[Order, ...]:
    sortable = ["_id", *(name for name, parameter in PARAMETERS[resource_type].items() if parameter.kind == "date")]
    order = tuple(Order(key.removeprefix("-"), key.startswith("-")) for key in text.split(","))
    if len({key.parameter for key in order}.intersection(sortable)) < len(order):
        raise MalformedInputError(f"_sort takes {', '.join(sortable)}, each once, with - before it for descending.")
    return order


def includes_of(resource_type: str, *, reverse: bool) -> dict[str, Include]:
    """What `_include`, or in reverse `_revinclude`, can name in a search of this type."""
    return {
        f"{source}:{name}": Include(source, name, (resource_type,) if reverse else parameter.targets, reverse)
        for source, parameters in PARAMETERS.items()
        for name, parameter in parameters.items()
        if (resource_type in parameter.targets if reverse else source == resource_type and parameter.targets)
    }


def _include(resource_type: str, name: str, text: str) -> Include:
    known = includes_of(resource_type, reverse=name == "_revinclude")
    typed = {
        f"{key}:{target}": include._replace(targets=(target,))
        for key, include in known.items()
        for target in include.targets
    }
    if include := known.get(text) or typed.get(text):
        return include
    raise MalformedInputError(f"In a search of {resource_type}, {name} can name {' or '.join(known) or 'nothing'}.")
