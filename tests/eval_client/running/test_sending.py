"""The order of requests, which makes the most of a server's caches."""

import random
import time
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.rows import read_rows
from eval_client.questions.row_file import load_rows
from eval_client.running.order import RECENT, by_shared_pictures
from tests.support.fake_server import completion

ROWS = "data/parts/test.jsonl"


@given(st.lists(st.lists(st.integers(0, 40), max_size=5), max_size=60))
def test_the_order_holds_every_episode_once(episodes):
    assert sorted(by_shared_pictures(episodes)) == list(range(len(episodes)))


def test_the_order_spares_a_small_cache_a_quarter_of_its_misses():
    rng = random.Random(0)
    episodes = [[*rng.sample(range(500), 3), query] for query in range(500)]

    def misses(order):
        held, count = [], 0
        for picture in (picture for place in order for picture in episodes[place]):
            count += picture not in held
            held = [*(one for one in held if one != picture), picture][-RECENT:]
        return count

    assert misses(by_shared_pictures(episodes)) < 0.75 * misses(range(500))


def test_a_rows_images_are_found_also_from_a_folder_that_was_moved(built):
    rows = list(read_rows(Path(ROWS)))
    assert [(one.row, one.images) for one in load_rows(Path(ROWS)).questions] == [
        (row, tuple(row.images)) for row in rows
    ]
    moved = built.rename(built.with_name("moved"))
    assert [(one.row, one.images) for one in load_rows(moved).questions] == [
        (row, tuple(str(moved / "media" / Path(image).name) for image in row.images)) for row in rows
    ]


@pytest.mark.parametrize(
    ("engine", "seconds", "turns"),
    [("vllm", 0, [14, 14, 14, 14, 4, 4]), ("vllm", 1000, [14, 14, 18, 18]), ("swift", 0, [32, 32])],
)
def test_models_take_turns_on_vllm_and_never_overlap(built, server, evaluate, monkeypatch, engine, seconds, turns):
    monkeypatch.setattr("eval_client.running.scheduler.TURN_SECONDS", seconds)
    server.models = [{"id": name, "owned_by": engine} for name in ("base", "mct")]
    in_flight, overlaps = [], []

    def respond(body):
        in_flight.append(body["model"])
        time.sleep(0.005)
        overlaps.append(len(set(in_flight)))
        in_flight.remove(body["model"])
        return completion("Yes")

    server.respond = respond
    status, results, _ = evaluate("--data", ROWS)
    assert status == 0
    assert [one["overall"] for one in results] == [25, 25]
    assert set(overlaps) == {1}
    assert [len(list(some)) for _, some in groupby(server.requests, lambda one: one["model"])] == turns


def test_a_high_concurrency_does_not_make_slow_turns_outgrow_the_cache(built, server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.running.scheduler.TURN_SECONDS", 0)
    server.models = [{"id": name, "owned_by": "vllm"} for name in ("base", "mct")]
    assert evaluate("--data", ROWS, "--concurrency", 64)[0] == 0
    assert max(len(list(turn)) for _, turn in groupby(server.requests, lambda request: request["model"])) == 14


def test_one_quick_turn_does_not_leave_the_later_ones_too_long_for_the_cache(built, server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.running.scheduler.TURN_PICTURES", 8)
    clock = SimpleNamespace(monotonic=lambda: 2 * max(0, len(server.requests) - 8))  # The first turn takes no time.
    monkeypatch.setattr("eval_client.running.scheduler.time", clock)
    server.models = [{"id": name, "owned_by": "vllm"} for name in ("base", "mct")]
    assert evaluate("--data", ROWS, "--concurrency", 1)[0] == 0
    assert [len(list(some)) for _, some in groupby(server.requests, lambda one: one["model"])] == [4, 4, 8, 8] + [
        4
    ] * 10


def test_a_model_that_is_given_up_does_not_stop_the_one_asked_beside_it(built, server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.running.rounds.GIVE_UP_AFTER", 6)
    server.models = [{"id": name, "owned_by": "vllm"} for name in ("base", "mct")]
    server.respond = lambda body: completion("Yes") if body["model"] == "base" else (400, {"error": "no such layer"})
    status, results, said = evaluate("--data", ROWS, "--concurrency", 1)
    assert status == 1
    assert [one["failed"] for one in results] == [0, 32]
    assert sum(one["model"] == "mct" for one in server.requests) < 10
    assert "is not put to mct" in said
    assert "is not put to base" not in said


@pytest.mark.slow
def test_a_slow_adapter_is_not_timed_out_by_the_pace_of_the_models_before_it(built, server, evaluate, monkeypatch):
    monkeypatch.setattr("eval_client.running.throttle.LEAST_TIMEOUT_SECONDS", 0.01)
    server.models = [{"id": name, "owned_by": "vllm"} for name in ("base", "mct", "slow")]
    delays = [0.5]
    server.respond = lambda body: (
        time.sleep(delays.pop() if body["model"] == "slow" and delays else 0) or completion("No")
    )
    assert evaluate("--data", ROWS, "--concurrency", 1)[0] == 0
    assert sum(one["model"] == "slow" for one in server.requests) == 32
