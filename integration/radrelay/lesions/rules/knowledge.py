"""The external knowledge that rules are graded against: Markdown files, ours and a site's."""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings

_FOLDER = "lesions/knowledge"
_LONGEST_PASSAGE = 1000
_HEADING_OR_GAP = re.compile(r"^ {0,3}#{1,6}[ \t]+(.*)$|\n\s*\n", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Knowledge:
    passages: tuple[str, ...]

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.passages)).encode()).hexdigest()[:12]


def read_knowledge(mappings: Mappings) -> Knowledge:
    """A site's files are added to ours. One with the name of ours replaces it."""
    names = {entry.name for entry in files("radrelay.mappings").joinpath(_FOLDER).iterdir()}
    if mappings.site_dir:
        folder = mappings.site_dir / _FOLDER
        names |= {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    passages: list[str] = []
    for name in sorted(name for name in names if "/." not in f"/{name}"):
        if not name.lower().endswith((".md", ".markdown", ".txt")):
            raise ConfigurationError(f"The mapping {_FOLDER}/{name} must be Markdown (.md) or plain text (.txt).")
        passages += _passages(mappings.text(f"{_FOLDER}/{name}"))
    return Knowledge(tuple(passages))


def _passages(markdown: str) -> Iterator[str]:
    """Each paragraph, under its heading."""
    parts = _HEADING_OR_GAP.split(markdown)
    title = ""
    for heading, paragraph in zip([None, *parts[1::2]], parts[::2], strict=True):
        title = f"{heading.strip()}: " if heading else title
        yield from (title + part for part in textwrap.wrap(" ".join(paragraph.split()), _LONGEST_PASSAGE))
