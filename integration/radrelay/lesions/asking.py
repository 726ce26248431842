"""Asks an LLM for an answer of a fixed shape, with everything that is not our prompt sent as data."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from radrelay.core.producers import Producer
from radrelay.llm.chat import ChatMessage, LlmError, as_data

MAX_LLM_CHARACTERS = 16_000


class Chat(Protocol):
    producer: Producer

    def ask_json(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any], *, max_tokens: int, temperature: float = 0
    ) -> Any: ...


class Shape(BaseModel):
    """Closed, with every field required, as OpenAI's and Azure's structured outputs want."""

    model_config = ConfigDict(extra="forbid", frozen=True)


Answer = TypeVar("Answer", bound=Shape)


def characters(most: int) -> Any:
    """Stops a small model from looping. Not every server enforces it, so a longer answer is no fault."""
    return Field(json_schema_extra={"maxLength": most})


def items(most: int) -> Any:
    """As `characters`, for a list."""
    return Field(json_schema_extra={"maxItems": most})


def one_for_each(names: Sequence[str], kind: object) -> type[Shape]:
    """An object and not a list, so that no answer can be left out or taken for its neighbour's."""
    fields: dict[str, Any] = dict.fromkeys(names, (kind, ...))
    return create_model("Answers", __base__=Shape, **fields)


def opening(prompt: str, data: object) -> list[ChatMessage]:
    """The prompt comes first and never changes, so that a server can cache it."""
    return [{"role": "system", "content": prompt}, {"role": "user", "content": as_data(data)}]


def ask(
    llm: Chat, messages: Sequence[ChatMessage], shape: type[Answer], *, max_tokens: int, temperature: float = 0
) -> Answer:
    reply = llm.ask_json(messages, shape.model_json_schema(), max_tokens=max_tokens, temperature=temperature)
    try:
        return shape.model_validate(reply)
    except ValidationError:
        # Pydantic's message would quote the answer.
        raise LlmError("the LLM's answer did not have the shape asked for") from None
