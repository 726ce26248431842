import socket

import pytest

from radrelay.llm.chat import ChatClient, LlmError
from tests.llm.faulty_server import Reply, completion, serving

MESSAGES = [{"role": "user", "content": "Is a SECRET lemon sour? Answer in JSON."}]
SCHEMA = {"type": "object", "properties": {"sour": {"type": "boolean"}}, "required": ["sour"]}
GOOD = completion('{"sour": true}')


def ask(url, **options):
    return ChatClient(url, "small", **options).ask_json(MESSAGES, SCHEMA, max_tokens=20)


def test_request_names_the_model_schema_and_key():
    with serving(GOOD) as server:
        assert ask(server.url + "/", api_key="k3y") == {"sour": True}
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["Authorization"] == "Bearer k3y"
    assert (request.body["model"], request.body["messages"]) == ("small", MESSAGES)
    assert request.body["response_format"]["json_schema"]["schema"] == SCHEMA


FAULTS = {
    "server error": (Reply(b"SECRET", 500), "HTTP 500"),
    "wrong key": (Reply(b"SECRET", 401), "HTTP 401"),
    "a web page": (Reply(b"<html>SECRET</html>"), "not JSON"),
    "bytes": (Reply(b"\xff\xfe\x00"), "not JSON"),
    "no choices": (Reply(b'{"choices": []}'), "not JSON"),
    "a list": (Reply(b"[1]"), "not JSON"),
    "null content": (completion(None), "not JSON"),
    "plain prose": (completion("SECRET lemons are sour."), "not JSON"),
    "token limit reached": (completion('{"sour": true}', "length"), "cut off"),
    "connection closed midway": (Reply(b'{"choices"', headers={"Content-Length": 500}), "did not answer"),
}


@pytest.mark.parametrize(("reply", "message"), FAULTS.values(), ids=FAULTS)
def test_fault_is_named_without_quoting_and_not_retried(reply, message):
    with serving(reply, GOOD) as server, pytest.raises(LlmError, match=message) as raised:
        ask(server.url)
    assert "SECRET" not in str(raised.value)
    assert len(server.requests) == 1


def test_server_down():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(LlmError, match="did not answer"):
            ask(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1")


def test_silent_server_is_given_up_on():
    with serving(Reply(hangs=True)) as server, pytest.raises(LlmError, match="did not answer"):
        ask(server.url, timeout_seconds=0.2)


def test_busy_server_is_asked_again():
    with serving(Reply(status=429, headers={"Retry-After": 3600}), GOOD) as server:
        assert ask(server.url) == {"sour": True}
    assert len(server.requests) == 2


def test_server_that_stays_busy_is_asked_three_times():
    with serving(Reply(status=503)) as server, pytest.raises(LlmError, match="HTTP 503"):
        ask(server.url)
    assert len(server.requests) == 3


def test_redirect_is_not_followed():
    with serving(GOOD) as elsewhere:
        redirect = Reply(status=307, headers={"Location": f"{elsewhere.url}/chat/completions"})
        with serving(redirect) as server, pytest.raises(LlmError, match="HTTP 307"):
            ask(server.url)
    assert elsewhere.requests == []


@pytest.mark.llm
def test_live_server_honours_the_schema(live_llm):
    assert isinstance(live_llm.ask_json(MESSAGES, SCHEMA, max_tokens=40)["sour"], bool)
