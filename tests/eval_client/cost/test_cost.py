"""Consent, forecasts and the limit on cost."""

import io
import json
from pathlib import Path

import pytest

from eval_client.chat.endpoints import HOSTED
from eval_client.cost.prices import Pricing
from eval_client.cost.tokens import prompt_tokens
from eval_client.log.retirements import retirement_of
from eval_client.questions.row_file import load_rows
from tests.support import providers
from tests.support.providers import OPENAI_ROW_COST
from tests.support.trees import build_parts

ROWS = "data/parts/test.jsonl"
pytestmark = pytest.mark.usefixtures("built", "hosted")


@pytest.fixture
def openai(server, evaluate):
    server.respond = lambda body: providers.reply("openai", body, "Yes")
    return lambda *flags: evaluate(*flags, endpoint="openai")


def spent():
    return sum(json.loads(line)["cost"] for line in Path("results/answers.jsonl").read_text().splitlines())


@pytest.mark.parametrize(("typed", "requests"), [(None, 0), ("\n", 0), ("no\n", 0), ("y\n", 32)])
def test_a_hosted_run_without_data_lists_the_files_and_the_cost_and_asks(server, openai, monkeypatch, typed, requests):
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(typed or "y\n"))
    keyboard.isatty = lambda: typed is not None
    status, _, messages = openai()
    assert status == (0 if requests else 1)
    assert len(server.requests) == requests
    assert Path("results").exists() == bool(requests)
    assert f"{ROWS}: 32 requests with 128 images" in messages
    assert "about $0.0" in messages


def test_a_dry_run_needs_no_key_sends_nothing_and_writes_nothing(server, openai, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    status, (forecast,), _ = openai("--dry-run")
    assert status == 0
    assert server.keys == set()
    assert not Path("results").exists()
    assert forecast["requests"] == 32
    assert forecast["input_tokens"] // 32 // 100 == 10
    assert forecast["output_tokens"] == 64
    assert forecast["cost"] == pytest.approx(forecast["input_tokens"] * 2.5e-6 + 64e-5)
    assert forecast["cost_at_most"] == pytest.approx(forecast["input_tokens"] * 2.5e-6 + 32 * 4096e-5)
    assert openai("--dry-run", "--batch")[1][0]["cost"] == pytest.approx(forecast["cost"] / 2)
    assert "No price is known for new; --price" in openai("--dry-run", "--model", "new")[2]


def test_after_a_small_run_the_forecast_is_for_the_rest_and_follows_the_servers_counts(server, evaluate):
    server.respond = lambda body: providers.reply("gemini", body, "Yes")
    evaluate("--data", ROWS, "--limit", 5, endpoint="gemini")
    (forecast,) = evaluate("--dry-run", endpoint="gemini")[1]
    assert forecast["requests"] == 22
    assert forecast["input_tokens"] == 22_000
    assert forecast["output_tokens"] == 22 * 302


def test_a_dry_run_on_a_server_of_ones_own_counts_its_log_and_sends_no_probe(server, evaluate):
    evaluate("--limit", 4)
    server.probes.clear()
    (forecast,) = evaluate("--dry-run")[1]
    assert forecast["requests"] == 24
    assert forecast["cost"] is None
    assert server.requests == []
    assert server.probes == []


@pytest.mark.parametrize(
    ("model", "size", "each"),
    [("gpt-4o", 448, 255), ("gpt-4o", 1024, 765), ("gpt-4o-mini", 448, 8500), ("Qwen/Qwen2.5-VL-7B", 448, 256)],
)
def test_an_image_costs_what_its_provider_documents(model, size, each):
    build_parts(image_size=size, episodes=1)
    assert 4 * each < prompt_tokens(model, load_rows(Path(ROWS)).questions[0]) < 4 * each + 80


@pytest.mark.parametrize("rows", [0, 1, 25])
def test_a_run_stops_within_its_limit_which_counts_earlier_runs_and_goes_on_under_a_higher_one(server, openai, rows):
    limit = (rows + 0.5) * OPENAI_ROW_COST
    status, (result,), messages = openai("--data", ROWS, "--max-cost", limit)
    assert status == 1
    assert len(server.requests) == rows
    assert result["failed"] == 32 - rows
    assert spent() == pytest.approx(rows * OPENAI_ROW_COST)
    assert "stopped at --max-cost" in messages
    assert openai("--data", ROWS, "--max-cost", limit)[0] == 1
    assert server.requests == []
    assert openai("--data", ROWS, "--max-cost", 5)[0] == 0
    assert len(server.requests) == 32 - rows


def test_what_is_scored_at_the_limit_is_a_fair_sample(openai):
    (result,) = openai("--data", ROWS, "--max-cost", 16.5 * OPENAI_ROW_COST)[1]
    assert result["n_sensitive"] == 4
    assert result["n_invariant"] == 4
    assert result["overall"] == 25


def test_another_token_cap_says_that_the_logged_answers_are_not_reused(openai):
    assert "not reused" not in openai("--data", ROWS, "--limit", 1)[2] + openai("--data", ROWS, "--limit", 2)[2]
    assert "4 answers of gpt-4o are from" in openai("--data", ROWS, "--max-tokens", 9000)[2]


def test_replies_that_suddenly_run_to_the_cap_pass_the_limit_by_one_at_most(server, openai):
    def respond(body):
        status, reply = providers.reply("openai", body, "Yes")
        reply["usage"]["completion_tokens"] = 2 if len(server.requests) < 3 else 4096
        return status, reply

    server.respond = respond
    openai("--data", ROWS, "--max-cost", 0.2)
    assert 0.15 < spent() < 0.2 + 0.044


def test_a_limit_needs_a_price_which_then_counts_for_earlier_answers_too(server, evaluate):
    assert "give one with --price" in evaluate("--max-cost", 1)[2]
    assert server.requests == []
    server.respond = lambda body: providers.reply("vllm", body, "Yes")
    evaluate("--limit", 2)
    assert evaluate("--max-cost", 0.0105, "--price", 1, 0)[0] == 1
    assert len(server.requests) == 6


@pytest.mark.parametrize("endpoint", list(HOSTED.values()), ids=list(HOSTED))
def test_a_providers_default_model_is_not_being_retired_and_has_a_price(endpoint):
    assert retirement_of(endpoint.default_model) is None
    assert Pricing(endpoint, False, None).price(endpoint.default_model).of(1000, 0) > 0
