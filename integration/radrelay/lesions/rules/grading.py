"""The grader of the paper's Algorithm 1. Truthfulness does not depend on the report, so it is graded apart."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from radrelay.core.mappings import Mappings
from radrelay.lesions.asking import Chat, Shape, ask, characters, one_for_each, opening
from radrelay.lesions.rules.base import TRUTHFUL, Grade, Rule, Truthfulness
from radrelay.lesions.rules.knowledge import Knowledge
from radrelay.lesions.rules.retrieval import nearest_passages

HELPFUL = 4
ITERATIONS = 3
LONGEST_PATTERN = 80
LONGEST_RULE = 300


class Wording(Shape):
    pattern: Annotated[str, characters(LONGEST_PATTERN)]
    rule: Annotated[str, characters(LONGEST_RULE)]


class _Truth(Shape):
    truthfulness: Truthfulness


class Grader:
    def __init__(self, mappings: Mappings, llm: Chat) -> None:
        self._llm = llm
        self._truthfulness_prompt = mappings.text("prompts/lesion_rule_truthfulness.txt")
        self._revision_prompt = mappings.text("prompts/lesion_rule_revision.txt")
        self._helpfulness_prompt = mappings.text("prompts/lesion_rule_helpfulness.txt")

    def aligned(self, rule: Rule, knowledge: Knowledge, may_be_stored: Callable[[Wording], bool]) -> Rule:
        """The rule with its grade. A failed rule is revised and graded again, but no revision goes ungraded."""
        for iteration in range(1, ITERATIONS + 1):
            passages = nearest_passages(rule.wording, knowledge.passages)
            data = {"knowledge": passages, "kind": rule.kind, "pattern": rule.pattern, "rule": rule.rule}
            score = ask(self._llm, opening(self._truthfulness_prompt, data), _Truth, max_tokens=60).truthfulness
            if score >= TRUTHFUL or iteration == ITERATIONS:
                break
            revision = ask(self._llm, opening(self._revision_prompt, data), Wording, max_tokens=300)
            if not may_be_stored(revision):
                break
            first = rule.first_wording or (rule.pattern, rule.rule)
            rule = rule.model_copy(update=dict(revision) | {"first_wording": first})
        grade = Grade(truthfulness=score, model=self._llm.producer.name, knowledge=knowledge.digest)
        return rule.model_copy(update={"grade": grade})

    def helpful(self, rules: Sequence[Rule], text: str) -> list[Rule]:
        """Those that help with this report, in one call."""
        if not rules:
            return []
        numbered = {f"rule_{number}": rule for number, rule in enumerate(rules, 1)}
        data = {"text": text} | {name: rule.wording for name, rule in numbered.items()}
        shape = one_for_each(list(numbered), Literal[1, 2, 3, 4, 5])
        scores = ask(self._llm, opening(self._helpfulness_prompt, data), shape, max_tokens=120)
        return [numbered[name] for name, score in scores if score >= HELPFUL]
