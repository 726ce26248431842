"""What the LLM is told: instructions, worked examples and the flagged findings. Nothing of the patient."""

import json
from collections import defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from radrelay.core.mappings import Mappings
from radrelay.llm.chat import ChatMessage
from radrelay.reporting.check import Fault, Kind
from radrelay.reporting.prob2text import Banded, describe
from radrelay.reporting.vocabulary import load

ANSWER_SCHEMA = {
    "type": "object",
    "properties": {"impression": {"type": "string"}},
    "required": ["impression"],
    "additionalProperties": False,
}


class _Example(BaseModel, extra="forbid"):
    description: str
    impression: str


class _Examples(BaseModel, extra="forbid"):
    example: list[_Example]


class DraftPrompt:
    def __init__(self, mappings: Mappings) -> None:
        self._opening: list[ChatMessage] = [{"role": "system", "content": mappings.text("prompts/draft.txt").strip()}]
        for example in load(mappings, "reporting/draft_examples.toml", _Examples).example:
            self._opening += [{"role": "user", "content": example.description.strip()}, _answer(example.impression)]
        self._retry = mappings.text("prompts/draft_retry.txt").strip()

    def first(self, flagged: Banded) -> list[ChatMessage]:
        return [*self._opening, {"role": "user", "content": describe(flagged)}]

    def retry(self, flagged: Banded, prose: str, faults: Iterable[Fault]) -> list[ChatMessage]:
        quoted: defaultdict[Kind, list[str]] = defaultdict(list)
        for fault in faults:
            quoted[fault.kind] += [json.dumps(fault.words)] if fault.words else []
        named = [f"- It {kind.value}{': ' if words else ''}{', '.join(words)}." for kind, words in quoted.items()]
        request = "\n".join([self._retry, *named, "", describe(flagged)])
        return [*self.first(flagged), _answer(prose), {"role": "user", "content": request}]


def _answer(impression: str) -> ChatMessage:
    return {"role": "assistant", "content": json.dumps({"impression": impression})}
