"""Reads signed reports paired with drafts: JSON Lines of `{"id", "text"}` and either `"draft"` or `"images"`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radrelay.core.errors import MalformedInputError
from radrelay.json_lines import Line, read_records

# ROUGE-L's work grows with the product of the two lengths.
MAX_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Pair:
    id: object
    signed: str
    draft: str | None
    images: tuple[Path, ...] = ()
    """One study's files, where the draft is still to be written."""


def read_pairs(names: Iterable[str]) -> list[Pair]:
    return read_records(names, _pair)


def _pair(line: Line) -> Pair:
    id_, signed = line.fields.get("id", line.number), _text(line, "text", "the signed report")
    draft, images = line.fields.get("draft"), line.fields.get("images")
    if bool(draft) == bool(images):
        raise MalformedInputError('give either "draft", its text, or "images", the files to draft from')
    if draft:
        return Pair(id_, signed, _text(line, "draft", "the draft's text"))
    names: list[Any] = images if isinstance(images, list) else [images]
    if not all(isinstance(name, str) for name in names):
        raise MalformedInputError('"images" must be a list of file names')
    paths = tuple(line.path.parent / name for name in names)
    # Unlike pathlib's, this is false for a name that the system refuses.
    if missing := [path for path in paths if not os.path.isfile(path)]:  # noqa: PTH113
        raise MalformedInputError(f"there is no image file at {missing[0]}")
    return Pair(id_, signed, None, paths)


def _text(line: Line, key: str, meaning: str) -> str:
    text = line.fields.get(key)
    if not isinstance(text, str) or not text.strip():
        raise MalformedInputError(f'"{key}" must hold {meaning}')
    if len(text) > MAX_CHARACTERS:
        raise MalformedInputError(f'"{key}" has more than {MAX_CHARACTERS:,} characters')
    return text
