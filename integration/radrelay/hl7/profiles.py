"""Sender profiles: where each sending system puts the accession, the patient id and the status."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from radrelay.core.errors import ConfigurationError
from radrelay.core.events import ReportStatus
from radrelay.core.mappings import Mappings

Status = ReportStatus | Literal["pending"]
Place = tuple[str, int]

_STATUSES: tuple[Status, ...] = ("pending", *get_args(ReportStatus))


@dataclass(frozen=True, slots=True)
class Profile:
    accession: tuple[Place, ...]
    patient_id: tuple[Place, ...]
    statuses: Mapping[str, Status]
    application: str | None = None
    facility: str | None = None

    def status(self, word: str) -> Status | None:
        return self.statuses.get(word.casefold())


class Profiles:
    def __init__(self, mappings: Mappings) -> None:
        site = mappings.toml("senders.toml")
        default = [Mappings().toml("senders.toml")["default"], site.get("default", {})]
        self._profiles = [*(_profile([*default, sender]) for sender in site.get("sender", [])), _profile(default)]

    def of(self, application: str, facility: str) -> Profile:
        return next(
            profile
            for profile in self._profiles
            if profile.application in (None, application.casefold()) and profile.facility in (None, facility.casefold())
        )


def _profile(layers: list[dict[str, Any]]) -> Profile:
    merged = {key: value for layer in layers for key, value in layer.items()}
    statuses = {
        word.casefold(): status
        for layer in layers
        for status, words in layer.get("status", {}).items()
        for word in words
    }
    unknown = merged.keys() - {"accession", "patient_id", "status", "application", "facility"}
    if unknown := unknown | (set(statuses.values()) - set(_STATUSES)):
        raise ConfigurationError(f"senders.toml: {min(unknown)} is not a known key.")
    return Profile(
        accession=tuple(map(_place, merged["accession"])),
        patient_id=tuple(map(_place, merged["patient_id"])),
        statuses=statuses,
        application=merged["application"].casefold() if "application" in merged else None,
        facility=merged["facility"].casefold() if "facility" in merged else None,
    )


def _place(spelling: str) -> Place:
    match = re.fullmatch(r"([A-Z][A-Z0-9]{2})[-.](\d+)", spelling.strip().upper())
    if match is None:
        raise ConfigurationError(f'senders.toml: "{spelling}" is not a field. Write a list such as ["OBR-18"].')
    return match[1], int(match[2])
