"""One chat completion from any OpenAI-compatible server."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from radrelay.connections import direct_session
from radrelay.core.errors import RadrelayError
from radrelay.core.producers import Producer


class LlmError(RadrelayError):
    """The server gave no usable answer. The message holds nothing of the prompt or the reply."""


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class ChatClient:
    def __init__(self, url: str, model: str, api_key: str | None = None, timeout_seconds: float = 120) -> None:
        """`url` is the API's base, which for most servers ends in `/v1`."""
        self.producer = Producer(name=model, version="", kind="llm")
        self._url = url.rstrip("/") + "/chat/completions"
        self._timeout_seconds = timeout_seconds
        self._session = direct_session(api_key)
        # Retry-After is not honoured: a deterministic result now beats waiting on a busy server.
        retries = Retry(
            total=2,
            read=0,
            backoff_factor=0.5,
            allowed_methods=None,
            status_forcelist=(429, 502, 503, 504),
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        self._session.mount(self._url, HTTPAdapter(max_retries=retries))

    def ask_json(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any], *, max_tokens: int, temperature: float = 0
    ) -> Any:
        """The reply as JSON. Some servers ignore the schema, so the caller still checks the shape."""
        request = {
            "model": self.producer.name,
            "messages": messages,
            "max_tokens": max_tokens,
            "temperature": temperature,
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
        }
        try:
            response = self._session.post(self._url, json=request, timeout=self._timeout_seconds, allow_redirects=False)
        except requests.RequestException as error:
            raise LlmError(f"the LLM server did not answer ({type(error).__name__})") from error
        if response.status_code != 200:
            raise LlmError(f"the LLM server answered HTTP {response.status_code}")
        try:
            choice = response.json()["choices"][0]
            if choice.get("finish_reason") == "length":
                raise LlmError("the LLM's answer was cut off")
            return json.loads(choice["message"]["content"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise LlmError("the LLM's answer was not JSON") from error


def as_data(value: object) -> str:
    """JSON, in which a chat template's control token (`<|im_end|>`) is only text."""
    return json.dumps(value, ensure_ascii=False).replace("<|", "\\u003c|")
