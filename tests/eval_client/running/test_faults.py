"""What a run does when requests fail."""

import asyncio
import itertools
import threading
import time
from email.utils import formatdate

import pytest

from eval_client.chat.request_errors import TimedOut, TransientError
from eval_client.chat.retry_policy import retry_after
from eval_client.running.throttle import Throttle
from serve.address import claim_port
from tests.support import providers
from tests.support.fake_server import FakeServer, completion
from tests.support.synthetic import row_of, write_rows

pytestmark = pytest.mark.slow  # These wait for retries and polls.


@pytest.fixture(autouse=True)
def rows(cwd):
    (cwd / "data" / "set").mkdir(parents=True)
    return write_rows("data/set/test.jsonl", [("nut", "good"), ("nut", "stain")] * 8)


@pytest.fixture
def replica():
    with FakeServer() as fake:
        yield fake


DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}, {"retryDelay": "44s"}]


@pytest.mark.usefixtures("hosted")
@pytest.mark.parametrize(
    ("response", "message"),
    [
        (providers.error("openai", 401, "Incorrect API key provided: secret-of-openai"), "check OPENAI_API_KEY"),
        (providers.error("openai", 401, "Incorrect API key provided: secret****enai."), "check OPENAI_API_KEY"),
        (providers.error("gemini", 400, "API key not valid.", "INVALID_ARGUMENT"), "check OPENAI_API_KEY"),
        (providers.error("swift", 400, "API key error"), "check OPENAI_API_KEY"),
        (providers.error("openai", 429, "You exceeded your current quota", "insufficient_quota"), "balance is empty"),
        (providers.error("gemini", 429, "Your prepayment credits are depleted."), "balance is empty"),
        (providers.error("gemini", 429, "You exceeded your current quota", details=DAILY), "used up for today"),
        (providers.error("openai", 404, "The model does not exist", "model_not_found"), "no such model"),
        (providers.error("swift", 400, "`m` is not in the model_list: `['base']`."), "no such model"),
        (providers.rate_limit("gemini", 21600), "a wait of 360 minutes"),
        ((307, b"", {"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
def test_a_failure_that_cannot_pass_stops_the_run_at_once_in_one_line(server, evaluate, rows, response, message):
    server.respond = lambda body: response
    status, _, messages = evaluate("--data", rows, "--concurrency", 1, endpoint="openai")
    (line,) = [line for line in messages.splitlines() if "rows" not in line and "retired" not in line]
    assert status == 1
    assert len(server.requests) == 1
    assert line.startswith("error: ")
    assert message in line
    assert "secret" not in messages


@pytest.mark.usefixtures("hosted")
def test_a_misspelt_second_model_is_noticed_before_the_first_is_paid_for(server, evaluate, rows):
    server.respond = lambda body: completion("Yes") if body["model"] == "gpt-4o" else (404, {"error": "no gtp"})
    assert evaluate("--data", rows, "--model", "gpt-4o", "gtp", endpoint="openai")[0] == 1
    assert len(server.requests) == 2


@pytest.mark.parametrize("response", [None, (500, b"engine dead"), (502, b"<html>"), (400, {"message": "CUDA error"})])
def test_a_server_that_dies_ends_the_run_and_keeps_the_answers(server, evaluate, response):
    def respond(body):
        if len(server.requests) == 6:
            server.respond_to_all(lambda body: response)
        return completion("Yes")

    server.respond = respond
    status, (result,), messages = evaluate("--concurrency", 1)
    assert status == 1
    assert result["failed"] == 26
    assert len(server.requests) == 6 + 8
    assert "has stopped answering" in messages.splitlines()[-1]


def test_a_garbled_list_of_models_is_asked_for_again_and_a_lasting_one_blames_the_url(server, evaluate):
    garbled, route = [(200, {"data": [{}]}), (200, {"key": "value"})], server.route
    server.route = lambda *request: garbled.pop() if garbled else route(*request)
    assert evaluate("--limit", 1)[0] == 0
    assert garbled == []
    server.route = lambda *request: (200, {"key": "value"})
    status, _, messages = evaluate()
    assert status == 1
    assert "is not a list of models; is that the right URL?" in messages


def test_a_frozen_server_is_told_from_a_slow_one_by_its_list_of_models(server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.chat.watchdog.SILENT_SECONDS", 0.05)
    looked, thawed, route = threading.Event(), threading.Event(), server.route

    def slow(body):
        server.route = lambda *request: (looked.set(), route(*request))[1]
        return completion("Yes") if looked.wait(10) else None

    def frozen(body):
        server.route = lambda *request: thawed.wait(10) and None
        return thawed.wait(10) and None

    server.respond = slow
    assert evaluate("--limit", 1)[0] == 0
    assert len(server.requests) == 2
    for moment in ("respond", "respond_to_probe"):
        server.route = route
        setattr(server, moment, frozen)
        status, _, messages = evaluate()
        assert status == 1
        assert "even for its list of models" in messages
    thawed.set()


@pytest.mark.usefixtures("hosted")
def test_a_hosted_api_that_is_overloaded_for_a_while_is_waited_for(server, evaluate, rows):
    count = itertools.count()
    server.respond_to_all(lambda body: (503, b"overloaded") if 2 < next(count) < 23 else completion("Yes"))
    status, _, messages = evaluate("--data", rows, "--concurrency", 1, endpoint="gemini")
    assert status == 0
    assert "is failing; waiting" in messages


def test_a_rate_limit_that_never_passes_ends_the_run(server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.running.replica.BUSY_SECONDS", 0.05)
    server.respond = lambda body: server.respond_to_all(lambda body: (429, b"slow down"))
    assert "answers no request for base: HTTP 429" in evaluate()[2]


def test_a_row_that_alone_is_always_turned_away_fails_alone(server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.running.replica.BUSY_SECONDS", 0.05)
    server.respond = lambda body: (503, b"", {"Retry-After": 0.001}) if row_of(body)[0] == "3B" else completion("Yes")
    _, (result,), messages = evaluate()
    assert result["failed"] == 1
    assert "error:" not in messages


def test_a_block_of_bad_rows_does_not_hide_those_behind_it_and_a_file_of_them_is_given_up(server, evaluate, rows):
    write_rows(rows, [("nut", "good")] * 200)
    server.respond = lambda body: (400, b"bad") if int(row_of(body)[0][:-1]) < 30 else completion("Yes")
    assert evaluate()[1][0]["failed"] == 60
    server.respond = lambda body: (400, b"bad")
    assert "50 rows in a row failed" in evaluate("--out", "other")[2]
    assert len(server.requests) < 70


@pytest.mark.usefixtures("hosted")
def test_a_paid_run_whose_replies_give_no_answer_stops_once(server, evaluate, rows):
    write_rows(rows, [("nut", "good")] * 110)
    server.respond = lambda body: (200, {"choices": [{"finish_reason": "length"}]})
    status, (result,), messages = evaluate("--data", rows, endpoint="gemini")
    assert status == 1
    assert result["unparsed"] < 220
    assert "Warning: none of the first 20 replies" in messages
    assert evaluate("--data", rows, endpoint="gemini")[0] == 0


def test_an_image_that_changes_during_the_run_is_not_sent(server, evaluate, rows):
    server.respond = lambda body: (rows.with_name("image.png").write_bytes(b"other"), completion("Yes"))[1]
    assert "was changed during the run" in evaluate("--concurrency", 1)[2]
    assert len(server.requests) == 1


def test_passing_faults_are_retried_after_the_wait_that_the_server_asks_for(server, evaluate):
    faults = iter([(503, b"busy"), None, (200, b"{broken"), providers.rate_limit("vllm", 0.3), (200, {"choices": []})])
    times = []
    server.respond = lambda body: (times.append(time.monotonic()), next(faults, completion("Yes")))[1]
    assert evaluate("--concurrency", 1)[0] == 0
    assert len(server.requests) == 32 + 5
    assert times[4] - times[3] >= 0.3


def test_a_request_that_hangs_is_given_up_and_sent_again(server, evaluate):
    done = threading.Event()
    server.respond = lambda body: completion("No" if len(server.requests) == 1 and done.wait(10) else "Yes")
    assert evaluate("--limit", 1, "--timeout", 0.5)[0] == 0
    assert len(server.requests) == 3
    done.set()


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "7", "retry-after-ms": "6500"}, "", 6.5),
        ({}, '[{"error": {"details": [{"retryDelay": "33s"}]}}]', 33),
        ({"retry-after": "nan"}, "", 0),
        ({"retry-after": "-5"}, "", 0),
        ({"retry-after": "soon"}, "", 0),
    ],
)
def test_the_wait_is_read_wherever_a_provider_puts_it(headers, body, seconds):
    assert retry_after(headers, body) == seconds


def test_the_wait_may_be_a_date():
    assert 30 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}, "") <= 60


@pytest.mark.parametrize("failure", [(400, {"message": "a bad image"}), (500, b"a bad image")])
def test_rows_that_always_fail_are_not_scored_hold_up_no_other_and_are_all_that_a_resume_asks(
    server, evaluate, failure
):
    server.respond = lambda body: failure if int(row_of(body)[0][:-1]) < 6 else completion("Yes")
    status, (result,), messages = evaluate("--concurrency", 1)
    assert status == 1
    assert result["failed"] == 12
    assert result["n_sensitive"] + result["n_invariant"] == 10
    assert messages.count("a bad image") == 1

    server.respond = lambda body: completion("Yes")
    status, resumed, _ = evaluate()
    assert status == 0
    assert len(server.requests) == 12
    assert resumed == evaluate("--out", "clean")[1]


@pytest.mark.parametrize(
    ("said", "report"),
    [
        ("The decoder prompt (length 4298) is longer than the maximum model length of 2048.", "4,298 tokens; prompt"),
        (
            "This model's maximum context length is 2048 tokens. However, your prompt contains 4298 input tokens",
            "4,298",
        ),
        ("maximum context length is 2048 tokens. However, your messages resulted in 4298 tokens.", "fit in 2,048"),
        ("The input token count (4298) exceeds the maximum number of tokens allowed (2048).", "4,298 tokens; prompt"),
        ("Input length (4298) exceeds model's maximum context length (2048).", "4,298 tokens; prompt and reply must"),
        ("maximum context length is 2048 tokens. Your prompt contains at least 2049 input tokens", "at least 2,049"),
        ("Current length of row(4298) is larger than the max_length(2048).", "4,298 tokens; prompt"),
        ("Request too large for gpt-4o on tokens per min (TPM): Limit 2048, Requested 4298.", "4,298 tokens; prompt"),
        ("The input token count exceeds the maximum number of tokens allowed 2048.", "about 15 tokens"),
    ],
)
def test_a_row_that_is_too_long_is_reported_with_its_tokens_and_not_sent_again(server, evaluate, said, report):
    failure = providers.error("openai", 429 if "TPM" in said else 400, said)
    server.respond = lambda body: failure if row_of(body)[0] == "3B" else completion("Yes")
    status, (result,), messages = evaluate()
    (line,) = [line for line in messages.splitlines() if line.startswith("nut/stain/3 under B is too long for base")]
    assert status == 1
    assert result["failed"] == 1
    assert len(server.requests) == 32
    assert report in line


def test_requests_overlap_up_to_the_concurrency_and_no_further(server, evaluate):
    together, places = threading.Barrier(4, timeout=10), threading.Semaphore(4)

    def respond(body):
        assert places.acquire(blocking=False)
        together.wait()
        places.release()
        return completion("Yes")

    server.respond = respond
    assert evaluate("--concurrency", 4)[0] == 0
    assert len(server.requests) == 32


def limit_after(signs, throttle=None):
    """A sign is a reply's seconds, or an error."""
    throttle = throttle or Throttle()
    for sign in signs:
        throttle.failed(sign, time.monotonic()) if isinstance(sign, Exception) else throttle.answered(
            time.monotonic(), sign
        )
    return throttle.limit


def test_concurrency_grows_on_a_server_with_room_and_falls_on_one_without():
    limited = TransientError("", status=429)
    assert limit_after([0.5] * 500) == 64
    assert limit_after([0.5] * 500, Throttle(concurrency=10)) == 10
    assert limit_after(([0.5] * 9 + [limited]) * 50) == 64
    assert limit_after([1] + [8] * 500) == 8
    assert limit_after([0.5, limited] * 7) == 4
    assert limit_after([0.5, limited] * 50) == limit_after([TimedOut("")] * 50) == limit_after([600] * 50) == 1


def test_rate_limits_in_a_row_hold_back_every_request():
    async def seconds_to_a_slot(throttle):
        start = time.monotonic()
        limit_after([TransientError("", 0.2, 429)] * 3, throttle)
        async with throttle.slot():
            return time.monotonic() - start

    assert asyncio.run(seconds_to_a_slot(Throttle())) >= 0.2


def test_the_time_out_follows_the_replies_unless_one_is_given():
    adaptive, fixed = Throttle(), Throttle(timeout=600)
    assert adaptive.seconds_allowed() == 900
    limit_after([10] * 20, adaptive), limit_after([10] * 20, fixed)
    assert [adaptive.seconds_allowed(time_outs) for time_outs in range(4)] == [50, 200, 800, 900]
    assert fixed.seconds_allowed() == 600


def test_replicas_share_the_work_by_whole_episodes(server, replica, evaluate):
    assert evaluate("--endpoint", replica.url)[0] == 0
    first, second = ({row_of(body)[0][:-1] for body in one.requests} for one in (server, replica))
    assert len(first | second) == 16
    assert first & second == set()
    assert bool(first and second)


@pytest.mark.parametrize("end", [None, (404, b"The model does not exist")])
def test_others_take_over_from_a_replica_that_dies_and_a_resume_may_name_any_of_them(server, replica, evaluate, end):
    replica.respond = lambda body: replica.respond_to_all(lambda body: end)
    nobody = f"http://127.0.0.1:{claim_port()}"
    status, results, messages = evaluate("--endpoint", replica.url, nobody)
    assert status == 0
    assert len(server.requests) == 32
    assert messages.count("Going on with") == 2
    replica.respond_to_probe, replica.requests = server.respond_to_probe, []
    assert evaluate(endpoint=replica.url)[:2] == (0, results)
    assert replica.requests == []


@pytest.mark.parametrize("is_same", [True, False])
def test_a_replica_that_comes_back_is_used_again_only_with_the_same_weights(
    server, replica, evaluate, monkeypatch, is_same
):
    monkeypatch.setattr("eval_client.running.replica.RETURN_SECONDS", 0.01)
    probe, answered, looks = replica.respond_to_probe, [], threading.Semaphore(0)

    def die(body):
        faults = iter([None] * 10)  # one check's attempts
        replica.weights = replica.weights if is_same else {"Yes": -2.0, "No": -0.1}
        replica.respond = lambda body: None

        def recover(body):
            if next(faults, "over"):
                replica.respond = lambda body: (answered.append(body), looks.release(9), completion("Yes"))[2]
                looks.release(1) if not is_same else None
                return probe(body)

        replica.respond_to_probe = recover

    def wait_for_the_replica(body):
        if len(server.requests) == 1:
            assert all(looks.acquire(timeout=10) for _ in range(5))
        return completion("Yes")

    replica.respond, server.respond = die, wait_for_the_replica
    status, _, messages = evaluate("--endpoint", replica.url, "--concurrency", 1)
    assert status == 0
    assert bool(answered) == is_same
    assert ("is back" in messages) == is_same


def test_servers_with_other_weights_are_no_replicas(server, replica, evaluate):
    replica.weights = {"Yes": -2.0, "No": -0.1}
    status, _, messages = evaluate(endpoint=f"{server.url},{replica.url}")
    assert status == 1
    assert server.requests == []
    assert "they are no replicas" in messages
