"""--batch, against OpenAI's documented routes."""

import json
from pathlib import Path

import pytest

from tests.support import providers
from tests.support.providers import OPENAI_ROW_COST
from tests.support.synthetic import answer_to, row_of, write_rows

pytestmark = pytest.mark.slow  # These wait for retries and polls.


def respond(body):
    return providers.reply("openai", body, answer_to(*row_of(body))[1])


@pytest.fixture
def api(server, hosted, monkeypatch):
    monkeypatch.setattr("eval_client.backends.batch.FIRST_POLL_SECONDS", 0)
    write_rows("rows.jsonl", [("nut", "good"), ("nut", "stain")] * 8)
    server.route, server.respond = providers.BatchApi(respond), respond
    return server.route


@pytest.fixture
def batch(api, evaluate):
    return lambda *flags: evaluate("--data", "rows.jsonl", "--batch", *flags, endpoint="openai")


def interrupt_at(monkeypatch, name):
    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    monkeypatch.setattr(name, interrupt)


def sizes(api):
    return [one["request_counts"]["total"] for one in api.batches.values() if one["status"] != "failed"]


def test_a_batch_sends_the_same_requests_for_the_same_scores_at_half_the_price_and_leaves_no_file(
    server, api, batch, evaluate
):
    status, (batched,), _ = batch("--details")
    assert status == 0
    assert server.requests == []
    assert api.files == {}
    assert list(Path("results/batches").iterdir()) == []
    (direct,) = evaluate("--data", "rows.jsonl", "--details", "--out", "direct", endpoint="openai")[1]
    assert batched == {**direct, "cost": pytest.approx(direct["cost"] / 2)}
    assert sorted(map(json.dumps, api.asked)) == sorted(map(json.dumps, server.requests))


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 12), ("MAX_BYTES", 12_000)])
def test_files_are_split_to_the_limits_and_by_model(api, batch, monkeypatch, limit, value):
    monkeypatch.setattr(f"eval_client.backends.batch.{limit}", value)
    assert batch("--model", "gpt-4o", "gpt-4.1")[0] == 0
    largest = max(sizes(api)) if limit == "MAX_REQUESTS" else max(one["bytes"] for one in api.batches.values())
    assert sum(sizes(api)) == 64
    assert 0.9 * value < largest <= value


@pytest.mark.parametrize("moment", ["BatchApi.start", "BatchApi.status", "BatchApi.delete", "say", "read_completion"])
def test_a_run_that_is_stopped_at_any_step_pays_for_no_row_twice(api, batch, monkeypatch, moment):
    with monkeypatch.context() as patch:
        interrupt_at(patch, f"eval_client.backends.batch.{moment}")
        assert batch()[0] == 130
    assert batch()[0] == 0
    assert sizes(api) == [32]
    assert len(Path("results/answers.jsonl").read_text().splitlines()) == 32


def test_a_batch_whose_confirmation_was_lost_is_found_and_not_started_again(server, api, batch):
    def lose(method, path, content):
        response = api(method, path, content)
        if method == "POST" and path.endswith("/batches"):
            for number in range(3):  # Other people's, which push ours off the first page
                api.batches[f"other{number}"] = {"id": f"other{number}", "status": "failed", "input_file_id": "theirs"}
            return None
        return response

    server.route = lose
    assert batch()[0] == 0
    assert sizes(api) == [32]


def test_faults_on_every_route_are_tried_again(server, api, batch):
    faults = [(500, b""), (200, b'{"id": "cut'), None, providers.rate_limit("openai", 0)]
    left = {}  # Each route fails in each way once.

    def route(method, path, content):
        mine = left.setdefault((method, path), list(faults))
        return mine.pop() if mine else api(method, path, content)

    server.route = route
    assert batch()[0] == 0
    assert sizes(api) == [32]


def test_an_open_batch_keeps_a_plain_run_from_paying_again_and_any_batch_command_collects_it_whole(
    server, api, batch, evaluate, monkeypatch
):
    with monkeypatch.context() as patch:
        interrupt_at(patch, "eval_client.backends.batch.BatchApi.status")
        batch()
    assert "add --batch to collect it" in evaluate("--data", "rows.jsonl", endpoint="openai")[2]
    assert batch("--dry-run")[1][0]["requests"] == 0
    assert "a batch for gpt-4o is not collected" in batch("--max-tokens", 9, "--max-cost", 0)[2]
    assert batch("--limit", 1)[0] == 0
    assert evaluate("--data", "rows.jsonl", endpoint="openai")[0] == 0
    assert server.requests == []
    assert sizes(api) == [32]


def test_rows_that_expired_or_met_a_fault_are_sent_again_and_a_bad_row_is_named(api, batch):
    once = {"1A": None, "2A": providers.error("openai", 500, "oops")}
    bad = providers.error("openai", 400, "Invalid image")
    api.respond = lambda body: bad if (row := row_of(body)[0]) == "3B" else once.pop(row, respond(body))
    status, (result,), messages = batch()
    assert status == 1
    assert result["failed"] == 1
    assert sizes(api) == [32, 2]
    assert "No answer to nut/stain/3 under B: HTTP 400: Invalid image" in messages


def test_a_model_that_refuses_logprobs_gets_its_batch_again_without(api, batch):
    refusal = providers.error("openai", 400, "Unsupported parameter: 'logprobs'")
    api.respond = lambda body: refusal if "logprobs" in body else respond(body)
    assert batch()[0] == 0
    assert sizes(api) == [32, 32]


def test_batches_shrink_until_the_account_may_queue_them(api, batch):
    api.queue_limit = 10
    assert batch()[0] == 0
    assert sizes(api) == [8, 10, 6, 8]
    api.queue_limit = 0.5
    assert "was turned down" in batch("--out", "other")[2]


def test_a_batch_that_is_refused_leaves_no_file_and_holds_up_no_plain_run(server, api, batch, evaluate):
    server.route = lambda *request: (400, b"not for you") if request[1].endswith("/batches") else api(*request)
    assert "the batch was refused: HTTP 400: not for you" in batch()[2]
    assert api.files == {}
    assert evaluate("--data", "rows.jsonl", endpoint="openai")[0] == 0


def test_images_that_cannot_be_deleted_are_named(server, api, batch):
    server.route = lambda *request: (403, b"") if request[0] == "DELETE" else api(*request)
    status, _, messages = batch()
    assert status == 0
    assert "file-0 is still at the provider" in messages


def test_a_limit_on_cost_holds_for_batches_too(api, batch):
    status, (result,), messages = batch("--max-cost", 20.5 * OPENAI_ROW_COST / 2)
    assert status == 1
    assert result["failed"] == 12
    assert sizes(api) == [1, 19]
    assert "stopped at --max-cost" in messages
    assert batch("--max-cost", 1)[0] == 0
    assert sum(sizes(api)) == 32


def test_a_batch_that_is_gone_names_its_receipt_and_gemini_has_none(api, batch, evaluate, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt_at(patch, "eval_client.backends.batch.BatchApi.status")
        batch()
    api.batches.clear()
    (receipt,) = Path("results/batches").iterdir()
    assert f"remove {receipt}" in batch()[2]
    assert "--batch needs one endpoint" in evaluate("--batch", endpoint="gemini")[2]
