"""The ways in which a draft may name what the models produced for one study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from radrelay.reporting.phrases import tokens
from radrelay.reporting.prob2text import Band, Finding
from radrelay.reporting.wording import Slot
from radrelay.vocabulary import Phrases

_Key = Annotated[str, StringConstraints(to_lower=True)]
_SLOTS = {Band.SUSPECTED: Slot.SUSPECTED, Band.POSSIBLE: Slot.POSSIBLE}


@dataclass(frozen=True, slots=True)
class Term:
    slot: Slot | None
    """None for a finding that was not flagged."""
    label: str = ""
    """The model's own words for the finding, grade or region."""


class _Words(BaseModel, extra="forbid"):
    names: Phrases = []
    possible: Phrases = []
    suspected: Phrases = []


class _Domain(BaseModel, extra="forbid"):
    images: Phrases = []
    names: dict[_Key, Phrases] = {}


class Synonyms(BaseModel, extra="forbid"):
    findings: dict[_Key, _Words]
    domains: dict[_Key, _Domain]
    shorthand: dict[_Key, Phrases]

    def terms(self, findings: Sequence[Finding]) -> dict[str, Term]:
        labels, others = {}, list[tuple[str, Term]]()
        one_domain = len({finding.domain for finding in findings}) == 1
        for finding in findings:
            labels[finding.label] = Term(_SLOTS.get(finding.band), finding.label)
            labels |= {grade: Term(Slot.GRADE, grade) for grade in finding.grades}
            labels |= {region: Term(Slot.REGION, region) for region in finding.regions}
            others += self._other_names(finding, one_domain)
        others += [pair for term in labels.values() for pair in self._shortened(term)]
        # A name that could mean two things in this study means neither.
        uses = Counter(name for name, _ in {(tokens(name), term) for name, term in (*others, *labels.items())})
        return {name: term for name, term in others if uses[tokens(name)] == 1} | labels

    def _other_names(self, finding: Finding, one_domain: bool) -> Iterator[tuple[str, Term]]:
        key, slot = finding.label.lower(), _SLOTS.get(finding.band)
        words, domain = self.findings.get(key, _Words()), self.domains.get(finding.domain or "", _Domain())
        for name in (*words.names, *domain.names.get(key, ())):
            if one_domain or len(tokens(name)) > 1:  # beside a knee, a pleural effusion must not be an "effusion"
                yield name, Term(slot, finding.label)
        for statement in (*words.possible, *(() if slot is Slot.POSSIBLE else words.suspected)):
            yield statement, Term(slot and Slot.STATEMENT, finding.label)
        if one_domain:
            yield from ((name, Term(Slot.EXAM)) for name in domain.images)

    def _shortened(self, term: Term) -> Iterator[tuple[str, Term]]:
        opening, _, last = term.label.lower().rpartition(" ")
        if term.slot in (Slot.GRADE, Slot.REGION) and opening in self.shorthand:
            yield from ((f"{other} {last}", term) for other in self.shorthand[opening])
            if term.slot is Slot.REGION:
                yield last, Term(Slot.NUMBER, term.label)
