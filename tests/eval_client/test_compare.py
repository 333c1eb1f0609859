"""Breakdowns, `ccicl compare` and the Python API."""

import asyncio
import json
import signal
import threading

import pytest

import eval_client
from ccicl.__main__ import main
from tests.support.fake_server import completion
from tests.support.synthetic import row_of, write_rows
from tests.support.trees import build_parts

pytestmark = pytest.mark.slow

EPISODES = [("nut", "stain")] * 8 + [("nut", "good")] * 2 + [("bolt", "crack")] * 4 + [("bolt", "stain")] * 2


def respond(body):
    """The base always says Yes. The adapter is right, but for one crack and one stain."""
    row, truth = row_of(body)
    return completion("Yes" if body["model"] == "base" else {"10A": "No", "0B": "Hm"}.get(row, truth))


@pytest.fixture
def results(cwd, server):
    server.models, server.respond = [{"id": "base"}, {"id": "my:mct"}], respond
    return eval_client.evaluate(server.url, data=write_rows("rows.jsonl", EPISODES))


@pytest.fixture
def compare(capsys, monkeypatch):

    def run(*arguments):
        capsys.readouterr()
        status = main(["compare", "--json", *arguments])
        printed = capsys.readouterr()
        return json.loads(printed.out) if status == 0 else None, " ".join(printed.err.split())

    return run


def test_scores_are_broken_down_with_the_blind_baselines_of_each_part(results, capsys):
    base, mct = results
    assert [(share.right, share.total) for share in vars(mct.shares).values()] == [
        (9, 10),
        (5, 6),
        (14, 16),
        (2, 2),
        (3, 4),
    ]
    assert {name: group.scores.overall for name, group in mct.by_category().items()} == {"bolt": 500 / 6, "nut": 90}
    assert mct.by_subcategory()["nut", "stain"].scores.cs == 87.5
    assert mct.by_category()["nut"].baselines["majority label"].overall == 80
    assert base.answer_pairs == {("Yes", "Yes"): 10}
    assert mct.answer_pairs == {("Yes", "No"): 9, ("Yes", None): 1}

    eval_client.show(results, details=True)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[lines.index("my:mct 90.00 83.33 87.50 1") + 1] == "95% interval 59.6-98.2 43.6-97.0 64.0-96.5"
    assert {"my:mct 100.00 75.00", "my:mct 90.00 0.00 0.00 10.00", "crack 4 - 75.00 75.00 30.1-95.4 0.00"} <= {*lines}


def test_answer_pairs_put_the_strict_criterion_first_whatever_the_order_of_the_file(server, results):
    lines = results[0].data.read_text().splitlines(keepends=True)
    results[0].data.write_text("".join(reversed(lines)))
    (mct,) = eval_client.evaluate(server.url, models="my:mct", data="rows.jsonl")
    assert mct.as_json(details=True)["answer_pairs"][0] == {"answers": {"A": "Yes", "B": "No"}, "episodes": 9}


@pytest.mark.parametrize("arguments", [["results"], ["results:base", "results:my:mct"], ["results:base"]])
def test_two_models_are_compared_episode_by_episode(results, compare, arguments):
    (comparison,), words = compare(*arguments)
    overall = comparison["differences"]["overall"]
    assert [overall[name] for name in ("both", "only_first", "only_second", "neither")] == [3, 1, 11, 1]
    assert overall["points"] == 62.5
    assert overall["p_value"] == 26 / 4096
    assert "my:mct is better overall than base: +62.5 points" in words
    assert "majority label 62.50" in words


def test_two_folders_are_matched_by_model_on_the_episodes_that_they_share(server, results, compare):
    eval_client.evaluate(server.url, data="rows.jsonl", out="few", limit=8)
    comparisons, words = compare("results", "few")
    assert [(one["second"]["model"], one["unpaired"]) for one in comparisons] == [
        ("few:base", [8, 0]),
        ("few:my:mct", [8, 0]),
    ]
    assert "do not tell few:base from results:base" in words
    assert "there is no such folder" in compare("results", "nowhere")[1]
    assert "has no model 'mtc'" in compare("results:mtc")[1]


def test_variants_of_a_set_are_paired_by_their_queries_and_other_queries_are_not(server, source, compare):
    for out, options in {"plain": {}, "cot": {"prompt": "cot"}, "larger": {"image_size": 40}}.items():
        build_parts(**options)
        eval_client.evaluate(server.url, out=out)
    assert compare("plain", "cot")[0][0]["differences"]["overall"]["both"] == 4
    assert "no scored episode in common" in compare("plain", "larger")[1]
    assert "holds only base" in compare("plain")[1]


def test_the_functions_work_inside_a_running_event_loop_as_in_a_notebook(server, results):
    async def cell():
        before = eval_client.forecast(server.url, data="rows.jsonl", out="notebook")
        return [one.requests for one in before], eval_client.evaluate(server.url, data="rows.jsonl", out="notebook")

    assert asyncio.run(cell()) == ([32, 32], results)
    assert eval_client.rescore("notebook") == results
    assert eval_client.compare(*results).differences.cs.points == 90


def test_an_interrupt_stops_the_requests_and_frees_the_folder(server, results, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    done = threading.Event()

    def interrupt(body):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.wait(10)

    server.respond = interrupt
    with pytest.raises(KeyboardInterrupt):
        eval_client.evaluate(server.url, data="rows.jsonl", out="stopped", concurrency=1)
    done.set()
    server.respond = respond
    assert eval_client.evaluate(server.url, data="rows.jsonl", out="stopped") == results


@pytest.mark.usefixtures("hosted")
def test_the_functions_raise_what_ends_a_run_and_upload_nothing_unnamed(server, results):
    with pytest.raises(eval_client.EvalError, match="name the files"):
        eval_client.evaluate("openai")
    server.respond = lambda body: (401, b"")
    with pytest.raises(eval_client.EvalError, match="did not accept the key"):
        eval_client.evaluate("openai", data="rows.jsonl")
    assert eval_client.evaluate("openai", data="rows.jsonl", max_cost=0)[0].failed == 32
