"""The searches whose changes we follow, by Subscription and by polling."""

from typing import Annotated
from urllib.parse import parse_qsl

from pydantic import AfterValidator

EVENT_TYPES = ("DiagnosticReport", "DocumentReference", "ImagingStudy", "ServiceRequest")
WATCHABLE_TYPES = (*EVENT_TYPES, "Patient")
_SET_BY_POLLING = ("_lastUpdated", "_sort", "_count", "_elements", "_summary")


def split_criteria(criteria: str) -> tuple[str, list[tuple[str, str]]]:
    resource_type, _, query = criteria.partition("?")
    return resource_type, parse_qsl(query, strict_parsing=bool(query))


def _checked(criteria: str) -> str:
    resource_type, parameters = split_criteria(criteria := criteria.strip())
    if resource_type not in WATCHABLE_TYPES:
        raise ValueError(f"it must start with one of {', '.join(WATCHABLE_TYPES)}")
    if any(name in _SET_BY_POLLING for name, _ in parameters):
        raise ValueError(f"it must leave out {', '.join(_SET_BY_POLLING)}")
    return criteria if parameters else resource_type


Criteria = Annotated[str, AfterValidator(_checked)]
