"""Finds the files under `mappings/`, letting a site's own folder override them one by one."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from radrelay.core.errors import ConfigurationError

_CHOICE = re.compile(r"\(([^()]*)\)")


@dataclass(frozen=True, slots=True)
class Mappings:
    site_dir: Path | None = None

    def text(self, name: str) -> str:
        """The file at a relative path such as `prompts/draft.txt`."""
        overridden = self.site_dir and (self.site_dir / name).is_file()
        folder = self.site_dir if self.site_dir and overridden else files("radrelay.mappings")
        try:
            return folder.joinpath(name).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ConfigurationError(f"The mapping {name} must be saved as UTF-8.") from error

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(name))
        except tomllib.TOMLDecodeError as error:
            raise ConfigurationError(f"The mapping {name} is not valid TOML: {error}") from error

    def toml_over_shipped(self, name: str) -> dict[str, Any]:
        """A key that the site's file leaves out keeps its shipped value."""
        return Mappings().toml(name) | self.toml(name)


def expand(pattern: str, name: str) -> Iterator[str]:
    """Each phrase that a pattern such as `(left|right|) lung` in the mapping `name` stands for."""
    for phrase in _choices(pattern):
        if not set(phrase).isdisjoint("(|)"):
            raise ConfigurationError(f'In {name}, "{pattern}" must write its choices as (this|that).')
        yield phrase


def _choices(pattern: str) -> Iterator[str]:
    choice = _CHOICE.search(pattern)
    if choice is None:
        yield pattern
        return
    for option in choice[1].split("|"):
        yield from _choices(f"{pattern[: choice.start()]} {option} {pattern[choice.end() :]}")
