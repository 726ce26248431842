"""Sender profiles: where each sending system puts the accession, the patient id and the status."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, get_args

from radrelay.core.errors import ConfigurationError
from radrelay.core.events import ReportStatus
from radrelay.core.mappings import Mappings
from radrelay.hl7.header import Header
from radrelay.hl7.message import Group

Status = ReportStatus | Literal["pending"]

_STATUSES: tuple[Status, ...] = ("pending", *get_args(ReportStatus))


class Place(NamedTuple):
    segment: str
    field: int
    component: int = 1


@dataclass(frozen=True, slots=True)
class Profile:
    """The keys of senders.toml, which says what each means."""

    accession: tuple[Place, ...]
    patient_id: tuple[Place, ...]
    study_uid: tuple[Place, ...]
    status_in: tuple[Place, ...]
    status: Mapping[str, Status]
    study_ready: frozenset[str]
    only_imaging: bool
    awaits_both_acks: bool
    application: str | None
    facility: str | None

    def status_of(self, word: str) -> Status | None:
        return self.status.get(word.casefold())


def values_at(places: Sequence[Place], group: Group) -> Iterator[str]:
    found = (segment.value(field, component) for name, field, component in places for segment in group.all(name))
    return filter(None, found)


class Profiles:
    def __init__(self, mappings: Mappings) -> None:
        site = mappings.toml("senders.toml")
        senders, changed = site.get("sender", []), site.get("default", {})
        tables = isinstance(senders, list) and all(isinstance(table, dict) for table in (changed, *senders))
        if not tables or site.keys() - {"default", "sender"}:
            raise ConfigurationError("senders.toml: every key belongs under [default] or [[sender]].")
        default = [Mappings().toml("senders.toml")["default"], changed]
        self._default = _profile(default)
        self._senders = [_profile([*default, sender]) for sender in senders]

    def of(self, header: Header) -> Profile:
        """A sender is known by its namespace or by its universal id."""
        application, facility = ({None, *(header.component(n, part).casefold() for part in (1, 2))} for n in (3, 4))
        matching = (each for each in self._senders if each.application in application and each.facility in facility)
        return next(matching, self._default)

    def has_id_elsewhere(self, header: Header) -> bool:
        return any(name != "PID" or field > 4 for name, field, _ in self.of(header).patient_id)

    def awaits_both_acks(self, header: Header) -> bool:
        return self.of(header).awaits_both_acks


def _profile(layers: list[dict[str, Any]]) -> Profile:
    merged = {key: value for layer in layers for key, value in layer.items()}
    tables = [_typed(layer.get("status", {}), dict, "status", '{ final = ["F"] }') for layer in layers]
    statuses = {word: status for table in tables for status in table for word in _words(table, status)}
    unknown = merged.keys() - {field.name for field in fields(Profile)}
    if unknown := unknown | (set(statuses.values()) - set(_STATUSES)):
        raise ConfigurationError(f"senders.toml: {min(unknown)} is not a known key.")
    accession, patient_id, study_uid, status_in = (
        tuple(map(_place, _words(merged, key))) for key in ("accession", "patient_id", "study_uid", "status_in")
    )
    if any(place.component != 1 for place in patient_id):
        raise ConfigurationError('senders.toml: patient_id takes whole fields, such as ["PID-3"].')
    only_imaging, both_acks = (_typed(merged[key], bool, key, "true") for key in ("only_imaging", "awaits_both_acks"))
    application, facility = (
        _typed(merged[key], str, key, '"RIS"').casefold() if key in merged else None
        for key in ("application", "facility")
    )
    return Profile(
        *(accession, patient_id, study_uid, status_in, statuses, frozenset(_words(merged, "study_ready"))),
        *(only_imaging, both_acks, application, facility),
    )


def _typed(value: Any, expected: type, key: str, example: str) -> Any:
    if not isinstance(value, expected):
        raise ConfigurationError(f"senders.toml: write {key} as in {key} = {example}.")
    return value


def _words(table: dict[str, Any], key: str) -> list[str]:
    return [str(word).strip().casefold() for word in (table[key] if isinstance(table[key], list) else [table[key]])]


def _place(spelling: str) -> Place:
    match = re.fullmatch(r"([A-Z][A-Z0-9]{2})[-.]([1-9]\d*)(?:[-.]([1-9]\d*))?", spelling.upper())
    if match is None:
        raise ConfigurationError(f'senders.toml: "{spelling}" is not a field. Write "OBR-18", or "OBR-3.2".')
    return Place(match[1], int(match[2]), int(match[3] or 1))
