"""`python -m eval_client` with its flags and files. tests/real_engines runs it against real servers."""

import json
import shutil
from pathlib import Path

import pytest

from serve.address import claim_port
from tests.support.fake_server import completion
from tests.support.trees import SPEC, build_parts

LOG = Path("results/answers.jsonl")
ROWS = "data/parts/test.jsonl"
pytestmark = pytest.mark.usefixtures("built")


def test_with_only_an_endpoint_it_scores_every_model_on_every_built_set(server, evaluate):
    server.models.append({"id": "mct"})
    status, results, messages = evaluate()
    scores = {"cs": 0, "ci": 50, "overall": 25, "n_sensitive": 8, "n_invariant": 8}
    counts = {"unparsed": 0, "refused": 0, "failed": 0}
    assert status == 0
    assert results == [{"model": model, "data": ROWS, **scores, **counts} for model in ("base", "mct")]
    assert "blind: majority label" in messages
    assert [request["model"] for request in server.requests] == ["base"] * 32 + ["mct"] * 32
    assert "base64" not in LOG.read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[:-1], "has no row for criterion B"),
        (lambda lines: lines[::2], "one criterion only"),
        (lambda lines: lines + lines[:1], "two rows for criterion A"),
        (lambda lines: [], "holds no rows"),
        (lambda lines: [lines[0], "{"], "line 2: not a row"),
        (lambda lines: [lines[0].replace("<image>", "", 1)], "3 <image> tags, but 4 images"),
        (lambda lines: [lines[0].replace('"format":1', '"format":2')], "reads format 1, not 2"),
        (lambda lines: [lines[0].replace(".jpg", "0.jpg")], "0.jpg is missing"),
        (lambda lines: [lines[0].replace(json.loads(lines[0])["images"][0], "parts.yaml")], "is not an image"),
    ],
)
def test_bad_rows_are_named_before_anything_is_sent(server, evaluate, change, message):
    Path("bad.jsonl").write_text("\n".join(change(Path(ROWS).read_text().splitlines())))
    status, _, messages = evaluate("--data", ROWS, "bad.jsonl")
    assert status == 1
    assert server.requests == []
    assert messages.startswith("error: bad.jsonl")
    assert message in messages


def test_a_wrong_endpoint_or_model_is_named(evaluate):
    assert "has no model 'mtc'; it lists base" in evaluate("--model", "mtc")[2]
    assert "Is the server running?" in evaluate(endpoint=f"http://127.0.0.1:{claim_port()}")[2]
    assert "expected openai, gemini, defect-match, nearest-shot or a URL" in evaluate(endpoint="localhost:8000")[2]
    assert "set GEMINI_API_KEY" in evaluate(endpoint="gemini")[2]
    assert "hunter2" not in evaluate(endpoint="http://me:hunter2@127.0.0.1/v1")[2]


def test_replies_that_hit_the_token_cap_are_explained_and_asked_again_under_a_larger_one(server, evaluate):
    thinking = 200, {"choices": [{"finish_reason": "length", "message": {"content": "<think>The first"}}]}
    server.respond = lambda body: thinking if body["max_tokens"] < 500 else completion("Yes")
    assert "The token cap ended 32 of those" in evaluate()[2]
    assert evaluate("--max-tokens", "500")[1][0]["unparsed"] == 0


def test_a_file_that_was_cut_off_between_episodes_is_doubted_also_from_the_log(evaluate):
    assert "doubts" not in evaluate("--out", "whole")[1][0]
    Path(ROWS).write_text("".join(Path(ROWS).read_text().splitlines(keepends=True)[:12]))
    assert "edited or cut after the build" in evaluate()[2]
    shutil.rmtree("data")
    assert "edited or cut after the build" in evaluate(endpoint=None)[1][0]["doubts"][0]


def test_a_query_among_its_own_shots_is_doubted_even_without_a_manifest(evaluate):
    rows = list(map(json.loads, Path(ROWS).read_text().splitlines()))
    leaked = (row | {"images": [row["images"][-1], *row["images"][1:]]} for row in rows)
    Path("leaked.jsonl").write_text("\n".join(map(json.dumps, leaked)))
    assert "In 32 rows the query is one of its own shots" in evaluate("--data", "leaked.jsonl")[1][0]["doubts"][0]


@pytest.mark.parametrize(("flags", "cap"), [([], 1024), (["--max-tokens", "200"], 200)])
def test_rows_that_ask_for_reasoning_get_room_for_it(server, evaluate, flags, cap):
    build_parts(prompt="cot")
    server.respond = lambda body: completion("The first example is marked Yes. This one is clean.\nFinal answer: No")
    _, (result,), _ = evaluate(*flags)
    assert result["ci"] == 50
    assert result["unparsed"] == 0
    assert {request["max_tokens"] for request in server.requests} == {cap}


def test_three_criteria_are_scored_and_two_that_coincide_are_asked_once(server, evaluate):
    Path("parts.yaml").write_text(SPEC.replace("[stain], moderate: [scratch]", "[stain, scratch]"))
    build_parts(criteria=3)
    status, (result,), _ = evaluate()
    assert status == 0
    assert result["overall"] == 25
    assert result["n_sensitive"] == 8
    assert len(server.requests) == 32


@pytest.mark.parametrize(
    "flags",
    [
        ["--limit", "0"],
        ["--concurrency", "0"],
        ["--timeout", "nan"],
        ["--max-cost", "-1"],
        ["--price", "1", "-2"],
        ["--temperature", "3"],
        ["--offline"],
    ],
)
def test_a_flag_that_makes_no_sense_is_refused_by_name(evaluate, capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        evaluate(*flags)
    assert f"error: {flags[0]}" in capsys.readouterr().err


def test_a_larger_limit_asks_only_for_the_episodes_that_it_adds(server, evaluate):
    status, (result,), _ = evaluate("--limit", 4)
    assert status == 0
    assert result["n_sensitive"] == 2
    assert result["n_invariant"] == 2
    assert len(server.requests) == 8
    assert evaluate("--limit", 12)[0] == 0
    assert len(server.requests) == 16
    assert evaluate("--limit", 999)[0] == 0
    assert len(server.requests) == 8
