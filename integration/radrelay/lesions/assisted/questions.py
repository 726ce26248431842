"""The two questions put to the LLM, and the shape that its answers must have."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from radrelay.core.lesions import Calcification, Cavitation, Margin, Solidity
from radrelay.core.mappings import Mappings
from radrelay.llm.chat import ChatClient, ChatMessage, LlmError

MAX_FINDINGS = 20
_SPARE_FINDINGS = 3
_TOKENS_FOR_EACH = 90

Answer = TypeVar("Answer", bound=BaseModel)


class _Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Finding(_Shape):
    # Words copied from the text, and never numbers: code does the reading and the arithmetic.
    quote: str = Field(max_length=240)
    size: str | None = Field(max_length=40)
    lobe: str | None = Field(max_length=60)


class Descriptors(_Shape):
    margin: Margin | None
    solidity: Solidity | None
    calcification: Calcification | None
    cavitation: Cavitation | None


class Questions:
    def __init__(self, mappings: Mappings, llm: ChatClient) -> None:
        self._llm = llm
        self._findings_prompt = mappings.text("prompts/lesion_findings.txt")
        self._descriptors_prompt = mappings.text("prompts/lesion_descriptors.txt")

    def findings(self, text: str, expected: int) -> list[Finding]:
        """The list is capped a little above what the grammar found, which stops a small model from looping."""
        most = expected + _SPARE_FINDINGS
        shape = create_model("Findings", __base__=_Shape, findings=(list[Finding], Field(max_length=most)))
        findings: list[Finding] = dict(self._ask(self._findings_prompt, f"Text: {_as_data(text)}", shape, most))[
            "findings"
        ]
        return findings

    def descriptors(self, text: str, quotes: Sequence[str]) -> list[Descriptors]:
        numbered = {f"lesion_{number}": quote for number, quote in enumerate(quotes, 1)}
        fields: dict[str, Any] = dict.fromkeys(numbered, (Descriptors, ...))
        shape = create_model("Lesions", __base__=_Shape, **fields)
        answer = self._ask(self._descriptors_prompt, _as_data({"text": text, **numbered}), shape, len(quotes))
        return [getattr(answer, name) for name in numbered]

    def _ask(self, prompt: str, data: str, shape: type[Answer], items: int) -> Answer:
        messages: list[ChatMessage] = [{"role": "system", "content": prompt}, {"role": "user", "content": data}]
        reply = self._llm.ask_json(messages, shape.model_json_schema(), max_tokens=_TOKENS_FOR_EACH * (items + 1))
        try:
            return shape.model_validate(reply)
        except ValidationError:
            # Pydantic's message would quote the answer.
            raise LlmError("the LLM's answer did not have the shape asked for") from None


def _as_data(value: object) -> str:
    """JSON, with the opening of a chat template's control token (`<|im_end|>`) escaped."""
    return json.dumps(value, ensure_ascii=False).replace("<|", "\\u003c|")
