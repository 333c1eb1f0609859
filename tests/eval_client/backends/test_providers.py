"""The same rows go to every provider, and each one's replies are read."""

import base64
import json
import math
from pathlib import Path

import pytest

from data_prep.rows import read_rows
from eval_client.chat.completion import read_completion
from eval_client.chat.endpoints import HOSTED
from eval_client.questions.reply import names_the_same_model
from tests.support import providers
from tests.support.fake_server import completion, with_logprobs

ROWS = "data/parts/test.jsonl"
pytestmark = pytest.mark.usefixtures("built", "hosted")


def logged(out="results"):
    return [json.loads(line) for line in Path(out, "answers.jsonl").read_text().splitlines()]


def test_every_provider_gets_the_same_bytes_as_messages_with_its_own_fields_and_key(server, evaluate):
    sent = {}
    for name, cap in {"vllm": 32, "swift": 32, "openai": 4096, "gemini": 8192}.items():
        server.keys.clear()
        server.models = [{"id": "base", "owned_by": name}]
        server.respond = lambda body, name=name: providers.reply(name, body, "No")
        endpoint = name if name in HOSTED else server.url
        status, _, messages = evaluate("--data", ROWS, "--concurrency", 1, "--out", name, endpoint=endpoint)
        assert status == 0
        assert ("Warning" in messages) == (name == "openai")  # gpt-4o is being retired.
        assert server.keys == {f"Bearer secret-of-{name}" if name in HOSTED else None}
        settings = {
            (one["temperature"], one.get("max_tokens") or one["max_completion_tokens"]) for one in server.requests
        }
        assert settings == {(0, cap)}
        assert logged(name)[0]["logprobs"] == (None if name == "gemini" else {"Yes": -1.5, "No": -0.25})
        sent[name] = [json.dumps(request["messages"]).encode() for request in server.requests]
    assert sent["swift"] == sent["openai"] == sent["gemini"]
    assert sorted(sent["vllm"]) == sorted(sent["swift"])

    for row, messages, line in zip(read_rows(Path(ROWS)), sent["swift"], logged("swift"), strict=True):
        ((role, parts),) = [(message["role"], message["content"]) for message in json.loads(messages)]
        assert role == "user"
        assert "".join(part.get("text", "<image>") for part in parts) == row.prompt
        images = [part["image_url"]["url"].removeprefix("data:image/jpeg;base64,") for part in parts[::2]]
        assert list(map(base64.b64decode, images)) == [Path(image).read_bytes() for image in row.images]
        assert line["images"] == row.images


def test_a_gateway_gets_a_providers_fields_and_never_its_key(server, evaluate, monkeypatch):
    monkeypatch.setenv("CCICL_API_KEY", "of-the-gateway")
    server.respond = lambda body: providers.reply("openai", body, "No")
    assert evaluate("--data", ROWS, "--provider", "openai")[0] == 0
    assert server.keys == {"Bearer of-the-gateway"}
    assert "give a hosted API its own command" in evaluate("--endpoint", "openai")[2]


@pytest.mark.parametrize(
    "response",
    [
        completion(None, refusal="No."),
        (200, {"choices": [{"finish_reason": "content_filter: SAFETY"}]}),
        providers.error("openai", 400, "Your input image may contain content...", "content_policy_violation"),
    ],
)
def test_a_refusal_is_a_reply_and_is_wrong(server, evaluate, response):
    server.respond = lambda body: response
    status, (result,), _ = evaluate()
    assert status == 0
    assert result["overall"] == 0
    assert result["refused"] == 32
    assert result["unparsed"] == 0


def test_a_reply_that_thinking_left_empty_is_unparsed_and_its_thinking_is_paid_for(server, evaluate):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "total_tokens": 9192}
    server.respond = lambda body: (200, {"choices": [{"finish_reason": "length", "index": 0}], "usage": usage})
    _, (result,), messages = evaluate("--data", ROWS, "--price", 1, 10, endpoint="gemini")
    assert result["unparsed"] == 32
    assert "The token cap ended 32" in messages
    assert logged()[0]["output_tokens"] == 8192
    assert logged()[0]["cost"] == pytest.approx(0.08292)


def test_a_rerouted_model_is_named_as_it_answers_and_beside_its_score(server, evaluate):
    server.respond = lambda body: providers.reply("gemini", body | {"model": "gemini-3.8-flash"}, "No")
    messages = evaluate("--data", ROWS, "--model", "gemini-3-pro", endpoint="gemini")[2]
    assert messages.count("gemini-3-pro was asked for, and the reply names gemini-3.8-flash") == 1
    assert "Its replies name gemini-3.8-flash (32), which is not the model" in evaluate(endpoint=None)[2]


@pytest.mark.parametrize(
    ("asked", "named", "is_same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("gemini-2.5-pro", "models/gemini-2.5-pro", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("gpt-4", "gpt-4o", False),
        ("mct", "Qwen/Qwen2.5-VL-7B-Instruct", False),
    ],
)
def test_a_dated_release_is_the_same_model_and_a_sibling_is_not(asked, named, is_same):
    assert names_the_same_model(asked, named) is is_same


def test_a_reasoning_model_is_asked_without_logprobs_and_without_temperature_unless_one_was_chosen(server, evaluate):
    def respond(body):
        if "logprobs" in body:
            return providers.error("openai", 403, "You are not allowed to request logprobs from this model")
        if body.get("temperature", 1) != 1:
            return providers.error(
                "openai", 400, "Unsupported value: 'temperature' does not support 0 with this model."
            )
        return completion("Yes", reasoning_content="It is cracked.")

    server.respond = respond
    status, _, messages = evaluate("--data", ROWS, "--temperature", 0.5, "--concurrency", 1, endpoint="openai")
    assert status == 1
    assert "pass --temperature none" in messages
    assert logged() == []
    status, _, messages = evaluate("--data", ROWS, "--concurrency", 1, endpoint="openai")
    assert status == 0
    assert len(server.requests) == 34
    assert messages.count("refuses the field logprobs") == 1
    assert logged()[0]["reasoning"] == "It is cracked."


@pytest.mark.parametrize(
    ("text", "places", "choices", "chances"),
    [
        ("Yes", [{" Yes": 0.5, "yes": 0.1, " No": 0.3, "Not": 0.1}], None, {"Yes": 0.6, "No": 0.3}),
        ("**No**", [{"**": 1}, {"No": 0.9}, {"**": 1}], None, {"No": 0.9}),
        ("No, no crack", [{"No": 0.6, "Yes": 0.4}, {",": 1}, {" no": 1}], None, {"Yes": 0.4, "No": 0.6}),
        ("No stain.\nFinal answer: No", [{"No": 1}, {" No": 0.7, " Yes": 0.3}], None, {"Yes": 0.3, "No": 0.7}),
        ("B", [{"B": 0.5, "A": 0.2, "a": 0.2, "E": 0.1}], "ABCD", {"A": 0.2, "B": 0.5}),
        ("Yes or no", [{"Yes": 0.9}], None, {}),
    ],
)
def test_log_probabilities_are_those_at_the_token_that_gave_the_answer(text, places, choices, chances):
    places = [{token: math.log(chance) for token, chance in place.items()} for place in places]
    reply = read_completion(HOSTED["openai"], with_logprobs(completion(text), *places)[1], choices and list(choices))
    assert {name: math.exp(value) for name, value in (reply.logprobs or {}).items()} == pytest.approx(chances, abs=1e-5)


def test_a_key_that_a_server_echoes_anywhere_is_kept_nowhere(server, evaluate, monkeypatch, cwd):
    monkeypatch.setenv("CCICL_API_KEY", key := "sk-very-secret")
    server.models, server.weights = [{"id": "base", "root": key}], {key: -1.0}
    server.respond = lambda body: (200, {**completion(f"Yes, {key}", reasoning=key)[1], "model": key})
    status, results, messages = evaluate("--details")
    assert status == 0
    assert "[key]" in messages
    assert key not in messages + json.dumps(results)
    assert [path for path in cwd.glob("results/**/*.jsonl") if key in path.read_text()] == []
