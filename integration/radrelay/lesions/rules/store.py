"""The versions of the rule base: numbered files that never change, of which the highest is in force."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

from pydantic import ValidationError

from radrelay.core.errors import ConfigurationError, RefusedError
from radrelay.core.mappings import Mappings
from radrelay.lesions.rules.base import Rule, RuleBase

_STARTING_RULES = "lesions/starting_rules.json"
_VERSION_FILE = re.compile(r"([1-9][0-9]{0,8})\.json")


class RuleStore:
    """Looks in the folder at each call, so a running service sees a new version."""

    def __init__(self, mappings: Mappings, folder: Path | None) -> None:
        self._folder = folder
        self._starting = _parsed(mappings.text(_STARTING_RULES), f"The mapping {_STARTING_RULES}", 0)

    def versions(self) -> list[int]:
        with self._explaining("read"):
            paths = list(self._folder.iterdir()) if self._folder and self._folder.exists() else []
        return [0, *sorted(int(match[1]) for path in paths if (match := _VERSION_FILE.fullmatch(path.name)))]

    def newest(self) -> RuleBase:
        return self.read(self.versions()[-1])

    def read(self, version: int) -> RuleBase:
        if version == 0:
            return self._starting
        if self._folder is None or version not in self.versions():
            raise RefusedError(f"The rule base has no version {version}. `radrelay rules versions` lists them.")
        path = self._folder / f"{version}.json"
        with self._explaining("read"):
            return _parsed(path.read_bytes(), str(path), version)

    def prepare(self) -> Path:
        """The folder, made if need be and known to be writable."""
        if self._folder is None:
            raise ConfigurationError("There is no folder to keep a rule base in.")
        with self._explaining("written"):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            NamedTemporaryFile(dir=self._folder).close()
        return self._folder

    def add(self, rules: Iterable[Rule], note: str, *, after: int) -> RuleBase:
        """Writes the version that follows `after`, whole or not at all."""
        folder, now = self.prepare(), datetime.now(UTC).replace(microsecond=0)
        base = RuleBase(format=1, version=after + 1, created_at=now, note=note, rules=tuple(rules))
        with self._explaining("written"), NamedTemporaryFile(dir=folder) as draft:
            draft.write(base.model_dump_json(indent=1).encode() + b"\n")
            draft.flush()
            os.fchmod(draft.fileno(), 0o400)
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, folder / f"{base.version}.json")  # unlike a rename, it replaces nothing
            except FileExistsError:
                raise RefusedError(
                    f"Another command has just written version {base.version}. Run this again."
                ) from None
        return base

    def restore(self, version: int) -> RuleBase:
        """As a new version, so that a number always means the same rules."""
        return self.add(self.read(version).rules, f"A copy of version {version}.", after=self.versions()[-1])

    @contextmanager
    def _explaining(self, done: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ConfigurationError(f"The rule base in {self._folder} cannot be {done}: {error.strerror}.") from error


def _parsed(content: str | bytes, name: str, version: int) -> RuleBase:
    advice = " `radrelay rules restore N` puts another version in force." if version else ""
    try:
        base = RuleBase.model_validate_json(content)
    except ValidationError as error:
        faults = error.errors()
        if any(fault["loc"] == ("format",) and fault["type"] == "literal_error" for fault in faults):
            raise ConfigurationError(f"{name} is in a format that this radrelay does not know.{advice}") from error
        cause = ": ".join((*map(str, faults[0]["loc"]), faults[0]["msg"]))
        raise ConfigurationError(f"{name} is not a rule base ({cause}).{advice}") from error
    if base.version != version:
        raise ConfigurationError(f"{name} must be version {version}, but says {base.version}.{advice}")
    return base
