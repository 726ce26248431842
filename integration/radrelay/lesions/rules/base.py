"""A rule, and one version of the rule base, as they are stored."""

import hashlib
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict

from radrelay.core.producers import Producer

Kind = Literal["lung", "non-lung"]
Truthfulness = Literal[1, 2, 3]

TRUTHFUL = 2


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Grade(_Stored):
    truthfulness: Truthfulness
    model: str
    knowledge: str
    """The digest of the knowledge base that the rule was held against."""


class Rule(_Stored):
    kind: Kind
    pattern: str
    rule: str
    written_by: str
    grade: Grade | None = None
    first_wording: tuple[str, str] | None = None
    """The pattern and the rule before the grader revised them."""

    @property
    def wording(self) -> str:
        return f"{self.pattern}: {self.rule}"

    @property
    def in_use(self) -> bool:
        """A rule that failed is kept, so that it is not learned and graded again, but reaches no prompt."""
        return self.grade is None or self.grade.truthfulness >= TRUTHFUL

    def is_graded_against(self, knowledge: str) -> bool:
        return self.grade is not None and self.grade.knowledge == knowledge

    def as_generated(self) -> Self:
        pattern, rule = self.first_wording or (self.pattern, self.rule)
        return self.model_copy(update={"pattern": pattern, "rule": rule, "grade": None, "first_wording": None})


class RuleBase(_Stored):
    format: Literal[1]
    version: int
    """0 for the starting rules."""
    created_at: AwareDatetime | None
    note: str
    rules: tuple[Rule, ...]

    @property
    def producer(self) -> Producer:
        """The digest tells one site's version 3 from another's."""
        content = repr([(rule.kind, rule.wording) for rule in self.rules if rule.in_use])
        digest = hashlib.sha256(content.encode()).hexdigest()[:12]
        return Producer("radrelay-lesion-rule-base", f"{self.version}+{digest}", "rules")
