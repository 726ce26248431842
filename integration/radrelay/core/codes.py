"""Coded concepts, looked up by name in `mappings/codes.toml`."""

from collections.abc import ItemsView
from dataclasses import dataclass

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings


@dataclass(frozen=True, slots=True)
class Code:
    system: str
    """The FHIR system."""
    scheme: str
    """The same system's name in HL7 v2."""
    code: str
    display: str


@dataclass(frozen=True, slots=True)
class Concept:
    text: str
    codes: tuple[Code, ...] = ()


class CodeBook:
    def __init__(self, mappings: Mappings) -> None:
        # A site's file is laid over ours, so that it needs only its changes and survives an upgrade.
        shipped, site = Mappings().toml("codes.toml"), mappings.toml("codes.toml")
        systems = shipped["systems"] | site.get("systems", {})
        self._concepts: dict[str, Concept] = {}
        for name, entry in (shipped["concepts"] | site.get("concepts", {})).items():
            try:
                codes = tuple(
                    Code(systems[scheme], scheme, str(code), display) for scheme, (code, display) in entry.items()
                )
                self._concepts[name] = Concept(codes[0].display, codes)
            except (LookupError, ValueError, TypeError, AttributeError) as error:
                raise ConfigurationError(
                    f'codes.toml: "{name}" must read {{ SYSTEM = ["code", "display"] }}, with SYSTEM under [systems].'
                ) from error

    def __getitem__(self, name: str) -> Concept:
        return self._concepts[name]

    def items(self) -> ItemsView[str, Concept]:
        return self._concepts.items()

    def get(self, name: str, text: str) -> Concept:
        """The concept, or just `text` where it has no code."""
        return self._concepts.get(name, Concept(text))
