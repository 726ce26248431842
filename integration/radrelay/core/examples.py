"""Signed reports as examples for drafting."""

from dataclasses import dataclass

Terms = tuple[tuple[str, float], ...]
"""What a report is searched by, sorted, each with its weight: the TF of TF-IDF."""


@dataclass(frozen=True, slots=True)
class Example:
    domain: str
    terms: Terms
    text: str
    """Without names, dates, identifiers or measurements."""


@dataclass(frozen=True, slots=True)
class Tally:
    """How many examples of a domain have exactly these terms."""

    domain: str
    terms: Terms
    reports: int
    version: int
    """Rises with each change to the corpus."""
