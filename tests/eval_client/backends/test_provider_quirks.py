"""Where providers and gateways differ. Each stand-in answers as that service's SDK, or its users' reports, say."""

import inspect
import json
import math
import re
from pathlib import Path

import openai
import pytest

from ccicl.report.opening import findings
from ccicl.report.reading.entries import distinct
from ccicl.report.reading.runs import read_runs
from eval_client.log.retirements import RETIREMENTS
from tests.support import providers
from tests.support.fake_server import completion, with_logprobs

ROWS = ("--data", "data/parts/test.jsonl")
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("built", "hosted")]


def logged():
    return [json.loads(line) for line in Path("results/answers.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_a_model_that_refuses_the_temperature_needs_no_flag(server, evaluate, provider):
    refusal = providers.error(provider, 400, "Unsupported parameter: 'temperature' is not supported with this model.")
    server.respond = lambda body: refusal if "temperature" in body else providers.reply(provider, body, "No")
    status, (result,), _ = evaluate(*ROWS, "--model", "newest", endpoint=provider)
    assert (status, result["failed"]) == (0, 0)


def test_request_settings_are_sent_and_other_settings_do_not_reuse_the_answers(server, evaluate):
    flags = ("--temperature", "none", "--reasoning-effort", "low", "--max-tokens", 99, "--extra-body", '{"seed": 1}')
    evaluate(*ROWS, *flags, endpoint="openai")
    sent = {key: value for key, value in server.requests[0].items() if "logprobs" not in key and key != "messages"}
    assert sent == {
        "model": "gpt-4o",
        "reasoning_effort": "low",
        "max_completion_tokens": 99,
        "seed": 1,
        "store": False,
    }
    evaluate(*ROWS, *flags, endpoint="openai")
    assert server.requests == []
    evaluate(*ROWS, "--reasoning-effort", "high", endpoint="openai")
    assert len(server.requests) == 32


def test_a_retiring_model_is_named_also_from_the_log_and_a_rerouted_one_is_not_asked(server, evaluate):
    assert "retired on 2027-01-14" in evaluate(*ROWS, "--model", "gpt-4o", endpoint="openai")[2]
    assert "retired on 2027-01-14" in " ".join(evaluate(endpoint=None)[2].split())
    status, _, messages = evaluate(*ROWS, "--model", "gemini-2.5-pro", endpoint="gemini")
    assert (status, server.requests) == (1, [])
    assert "gemini-3.8-flash reportedly answers under that name" in messages


def test_the_days_of_retirement_are_those_in_openais_sdk():
    source = inspect.getsource(openai.types.shared.chat_model)
    for name, retirement in RETIREMENTS.items():
        if not retirement.successor:
            assert re.search(r"\d{4}-\d\d-\d\d(?=\.)", source.rpartition(f'"{name}"')[2])[0] == str(retirement.day)


def test_cache_writes_cost_a_quarter_more(server, evaluate):
    usage = {"prompt_tokens": 4800, "completion_tokens": 0, "prompt_tokens_details": {"cache_write_tokens": 4800}}
    server.respond = lambda body: (200, completion("No")[1] | {"usage": usage})
    evaluate(*ROWS, "--price", 2, 10, endpoint="openai")
    assert logged()[0]["cost"] == pytest.approx(0.0120)


def test_a_gateway_is_sent_nothing_until_a_model_and_the_files_are_named(server, evaluate):
    server.models = [{"id": f"maker/model-{number}"} for number in range(300)]
    status, _, said = evaluate(*ROWS)
    assert (status, server.requests, server.probes) == (1, [], [])
    assert "lists 300 models" in said
    assert "--model maker/model-0" in said
    assert evaluate("--model", "maker/model-7")[0] == 1
    assert server.requests == []
    assert evaluate(*ROWS, "--model", "maker/model-7")[0] == 0


def test_ones_own_vllm_is_asked_all_its_models_however_many(server, evaluate):
    server.models = [{"id": f"m{number}", "owned_by": "vllm"} for number in range(10)]
    assert len(evaluate("--limit", 1)[1]) == 10


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (403, {"code": 403, "message": 'm requires moderation on OpenAI. Your input was flagged for "violence".'}),
        (400, {"code": "invalid_prompt", "message": "Invalid prompt: potentially violating our usage policy."}),
    ],
)
def test_one_moderated_input_is_a_refusal_and_the_run_goes_on(server, evaluate, status, error):
    server.respond = lambda body: (status, {"error": error}) if len(server.requests) == 1 else completion("No")
    exit_status, (result,), _ = evaluate("--concurrency", 1)
    assert (exit_status, result["refused"], len(logged())) == (0, 1, 32)


def test_the_cause_in_a_gateways_metadata_is_shown(server, evaluate):
    raw = json.dumps({"error": {"message": "The image is too small."}})
    server.respond = lambda body: (400, {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}})
    assert "Provider returned error: The image is too small." in evaluate()[2]


def test_a_cap_on_images_is_met_once_and_the_cure_is_named(server, evaluate):
    message = "Exceeded maximum number of images (3) allowed in the request."
    server.respond = lambda body: providers.error("openai", 400, message)
    status, _, said = evaluate("--concurrency", 1)
    assert (status, len(server.requests)) == (1, 1)
    assert message in said


def test_a_cap_on_top_logprobs_keeps_the_log_probabilities(server, evaluate):
    def respond(body):
        if body["top_logprobs"] > 5:
            return providers.error("openai", 400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
        return with_logprobs(completion("Yes"), {"Yes": math.log(0.75), "No": math.log(0.25)})

    server.respond_to_all(respond)
    assert evaluate()[0] == 0
    assert {round(math.exp(line["logprobs"]["Yes"]), 2) for line in logged()} == {0.75}


@pytest.mark.parametrize("effect", [0, 0.5])
def test_an_adapter_that_answers_as_its_base_is_named_in_the_terminal_and_the_report(server, evaluate, effect):
    server.models = [{"id": "base", "root": "org/base"}, {"id": "mct", "root": "/adapter", "parent": "base"}]
    server.respond_to_all(
        lambda body: with_logprobs(completion("Yes"), {"Yes": -0.1, "No": -2.5 - effect * (body["model"] == "mct")})
    )
    words = "exactly the log-probabilities of base"
    assert (words in " ".join(evaluate()[2].split())) == (effect == 0)
    studies = read_runs([Path("results")])
    assert (words in " ".join(findings(studies, distinct(studies)))) == (effect == 0)


def test_the_score_is_read_at_the_answer_and_not_in_the_thinking(server, evaluate):
    def token(text, yes):
        chances = {"No": 1 - yes, "Yes": yes}
        return {
            "token": text,
            "logprob": math.log(1 - yes),
            "top_logprobs": [{"token": word, "logprob": math.log(chance)} for word, chance in chances.items()],
        }

    reply = completion("No")[1]
    reply["choices"][0]["message"]["reasoning_content"] = "No"
    reply["choices"][0]["logprobs"] = {
        "content": [token("No", 0.001), {"token": "</think>", "logprob": 0}, token("No", 0.45)]
    }
    server.respond = lambda body: (200, reply)
    evaluate("--limit", 1)
    assert math.exp(logged()[0]["logprobs"]["Yes"]) == pytest.approx(0.45)


def test_an_answer_that_the_server_took_for_thinking_counts(server, evaluate):
    reply = completion("")[1]
    reply["choices"][0]["message"]["reasoning_content"] = "No"
    server.respond = lambda body: (200, reply)
    assert evaluate()[1][0]["overall"] == 25


@pytest.mark.parametrize(("tokens", "is_doubted"), [(70, True), (140, False)])
def test_a_server_that_drops_the_pictures_is_doubted(server, evaluate, tokens, is_doubted):
    server.respond = lambda body: (200, completion("No")[1] | {"usage": {"prompt_tokens": tokens}})
    assert ("seems to drop them" in evaluate()[2]) == is_doubted


def test_a_listed_model_that_cannot_chat_gets_the_advice_to_choose(server, evaluate):
    server.respond_to_all(lambda body: (400, {"error": {"message": '"base" does not support chat'}}))
    assert "choose the others with --model" in evaluate()[2]
