"""`Observation/$lastn`: the newest Observations of each code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.filters import Locale
from radrelay.fhir.queries import Arguments, Query, parse_filter, take, whole_number
from radrelay.fhir.search import PATIENT_IDENTIFIER, codes_of, index_spans

Observation = Mapping[str, Any]


def parse_lastn(arguments: Arguments, locale: Locale) -> tuple[Query, int]:
    """The Observations to choose from, and how many to keep of each code."""
    options, rest = take(arguments, ["max"])
    query, most = parse_filter("Observation", rest, locale), whole_number("max", options.get("max", "1"))
    given = {criterion.parameter for criterion in query.criteria if not criterion.negated}
    if not (given & {"patient", PATIENT_IDENTIFIER} and given & {"category", "code", "component-code-value-quantity"}):
        raise MalformedInputError("$lastn needs patient or patient.identifier, and category or code.")
    if not most:
        raise MalformedInputError("max must be 1 or more.")
    return query, most


def newest(observations: Iterable[Observation], most: int) -> list[Observation]:
    """Group by group, newest first. Ties are all kept, so the nodules of one study stay together."""
    kept = []
    for group in _groups(observations):
        dated = sorted(((_time(item), item) for item in group), key=lambda pair: pair[0], reverse=True)
        oldest, _ = dated[:most][-1]
        kept += [item for time, item in dated if time >= oldest]
    return kept


def _groups(observations: Iterable[Observation]) -> Sequence[list[Observation]]:
    """Observations of one subject that share a code, directly or through another's translations."""
    groups: list[tuple[set[object], list[Observation]]] = []
    for item in observations:
        subject = item.get("subject", {})
        who = str(subject.get("identifier") or subject.get("reference"))
        keys: set[object] = {(who, code) for code in codes_of(item["code"]) or [item["code"].get("text")]}
        joined = [group for group in groups if group[0] & keys]
        if not joined:
            groups.append((keys, [item]))
            continue
        codes, members = joined[0]
        for other in joined[1:]:
            groups.remove(other)
            codes.update(other[0])
            members.extend(other[1])
        codes.update(keys)
        members.append(item)
    return [members for _, members in groups]


def _time(observation: Observation) -> float:
    return next(span.low for span in index_spans(observation) if span.parameter == "date")
