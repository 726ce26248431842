"""Who made a value, for the Device and Provenance that go out with it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Producer:
    name: str
    version: str
    kind: Literal["rules", "image-model", "llm"]
