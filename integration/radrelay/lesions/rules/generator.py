"""The dialogue of the paper's Table 6: from a labelled report to references, and from those to general rules."""

from typing import Annotated

from radrelay.core.mappings import Mappings
from radrelay.lesions.asking import Chat, Shape, ask, characters, items, opening
from radrelay.lesions.labelled import LabelledReport
from radrelay.lesions.rules.base import Kind
from radrelay.lesions.rules.grading import Wording
from radrelay.llm.chat import as_data

_TEMPERATURE = 0.9


class _Reading(Shape):
    count: int
    explanation: Annotated[str, characters(400)]


class _Reference(Shape):
    text: Annotated[str, characters(160)]
    reason: Annotated[str, characters(200)]


class _References(Shape):
    lung: Annotated[list[_Reference], items(4)]
    non_lung: Annotated[list[_Reference], items(2)]


class _Rules(Shape):
    lung: Annotated[list[Wording], items(3)]
    non_lung: Annotated[list[Wording], items(2)]


class RuleGenerator:
    def __init__(self, mappings: Mappings, llm: Chat) -> None:
        self._llm = llm
        self._reading_prompt = mappings.text("prompts/lesion_rule_reading.txt")
        self._references_prompt = mappings.text("prompts/lesion_rule_references.txt")
        self._rules_prompt = mappings.text("prompts/lesion_rule_generalising.txt")

    def rules_from(self, report: LabelledReport) -> list[tuple[Kind, Wording]]:
        """Three calls. The model reads the report unaided before it is shown the labels."""
        labels = [{name: value for name, value in label.items() if value is not None} for label in report.findings]
        dialogue = opening(self._reading_prompt, {"text": report.text})
        for shape, follow_up in (
            (_Reading, self._references_prompt + as_data({"count": len(labels), "lesions": labels})),
            (_References, self._rules_prompt),
        ):
            answer = ask(self._llm, dialogue, shape, max_tokens=1200, temperature=_TEMPERATURE)
            dialogue = [
                *dialogue,
                {"role": "assistant", "content": as_data(answer.model_dump())},
                {"role": "user", "content": follow_up},
            ]
        rules = ask(self._llm, dialogue, _Rules, max_tokens=1200, temperature=_TEMPERATURE)
        # A report with no lesion has nothing to teach about what one looks like.
        by_kind: dict[Kind, list[Wording]] = {"lung": rules.lung if labels else [], "non-lung": rules.non_lung}
        of_both_kinds = set(rules.lung) & set(rules.non_lung)
        return [(kind, one) for kind, wordings in by_kind.items() for one in wordings if one not in of_both_kinds]
