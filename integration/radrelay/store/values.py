"""Plain values as the JSON that the database holds."""

import hashlib
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(value: object) -> str:
    kind: type = type(value)
    return _adapter(kind).dump_json(value).decode()


def load(kind: type[T], stored: str) -> T:
    value: T = _adapter(kind).validate_json(stored)  # type: ignore[arg-type]
    return value


def digest(*parts: str) -> str:
    return hashlib.sha256("\x1f".join(parts).encode()).hexdigest()
