"""The paper's pipeline: choose guidance, ask for the findings, then for their descriptors. Nothing here is checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import create_model

from radrelay.core.lesions import Calcification, Cavitation, LesionType, Margin, Procedure, Solidity
from radrelay.core.mappings import Mappings
from radrelay.lesions.asking import Chat, Shape, ask, characters, items, one_for_each, opening
from radrelay.lesions.rules.base import Rule
from radrelay.lesions.rules.grading import Grader
from radrelay.lesions.rules.knowledge import read_knowledge
from radrelay.lesions.rules.retrieval import nearest_passages, nearest_rules

MAX_FINDINGS = 20
_TOKENS_FOR_A_FINDING = 180
_TOKENS_FOR_DESCRIPTORS = 90
_REASONING_CHARACTERS = 900

_Words = Annotated[str, characters(60)]


@dataclass(frozen=True, slots=True)
class Design:
    """The parts of the pipeline that are switched on. The defaults are the paper's full method."""

    rules: bool = True
    grading: bool = True
    context: bool = True
    """Stage 2 is given the source text and the controlled vocabulary."""
    knowledge_in_prompt: bool = False
    reasoning: bool = False


class Finding(Shape):
    # Words copied from the text, and never numbers: code does the reading and the arithmetic.
    quote: Annotated[str, characters(240)]
    type: LesionType
    count: Annotated[str, characters(12)]
    size: _Words | None
    lobe: _Words | None
    suv: Annotated[str, characters(12)] | None
    procedure: Procedure | None


class Descriptors(Shape):
    margin: Margin | None
    solidity: Solidity | None
    calcification: Calcification | None
    cavitation: Cavitation | None


_FreeDescriptors = one_for_each(list(Descriptors.model_fields), _Words | None)


class Stages:
    def __init__(self, mappings: Mappings, llm: Chat, design: Design) -> None:
        self._llm = llm
        self._design = design
        self._grader = Grader(mappings, llm)
        self._passages = read_knowledge(mappings).passages if design.knowledge_in_prompt else ()
        self._findings_prompt = mappings.text("prompts/lesion_findings.txt")
        if design.reasoning:
            self._findings_prompt += mappings.text("prompts/lesion_reasoning.txt")
        self._descriptors_prompt = mappings.text("prompts/lesion_descriptors.txt")
        if design.context:
            self._descriptors_prompt += mappings.text("prompts/lesion_vocabulary.txt")

    def findings(self, text: str, rules: Sequence[Rule], most: int) -> list[Finding]:
        """Two calls: one to grade the rules retrieved from `rules`, if there are any, and stage 1."""
        fields: dict[str, Any] = {"findings": (list[Finding], items(most))}
        max_tokens = _TOKENS_FOR_A_FINDING * (most + 1)
        if self._design.reasoning:
            fields = {"reasoning": (str, characters(_REASONING_CHARACTERS))} | fields
            max_tokens += _REASONING_CHARACTERS
        messages = opening(self._findings_prompt, self._guidance(text, rules) | {"text": text})
        answer = ask(self._llm, messages, create_model("Findings", __base__=Shape, **fields), max_tokens=max_tokens)
        return list(dict.fromkeys(dict(answer)["findings"]))

    def descriptors(self, text: str, quotes: Sequence[str]) -> list[Shape]:
        """Stage 2, in one call for all the lesions."""
        numbered = {f"lesion_{number}": quote for number, quote in enumerate(quotes, 1)}
        data = {"text": text} | numbered if self._design.context else numbered
        shape = one_for_each(list(numbered), Descriptors if self._design.context else _FreeDescriptors)
        max_tokens = _TOKENS_FOR_DESCRIPTORS * (len(quotes) + 1)
        answer = ask(self._llm, opening(self._descriptors_prompt, data), shape, max_tokens=max_tokens)
        return [getattr(answer, name) for name in numbered]

    def _guidance(self, text: str, rules: Sequence[Rule]) -> dict[str, object]:
        chosen: list[Rule] = []
        if self._design.rules and self._design.grading:
            chosen = self._grader.helpful(nearest_rules(text, [rule for rule in rules if rule.in_use]), text)
        elif self._design.rules:
            chosen = nearest_rules(text, [rule.as_generated() for rule in rules])
        guidance = {
            "knowledge": nearest_passages(text, self._passages),
            "lung_rules": [rule.wording for rule in chosen if rule.kind == "lung"],
            "non_lung_rules": [rule.wording for rule in chosen if rule.kind == "non-lung"],
        }
        return {name: texts for name, texts in guidance.items() if texts}
