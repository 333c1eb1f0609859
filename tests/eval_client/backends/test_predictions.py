"""`--predictions`: replies that another program wrote."""

import json
from pathlib import Path

import pytest

from data_prep.rows import read_rows
from eval_client import rescore
from eval_client.__main__ import main


@pytest.fixture
def right(built):
    return [
        {"episode": row.meta.episode, "criterion": row.meta.criterion, "reply": f"Final answer: {row.answer}"}
        for row in read_rows(built / "test.jsonl")
    ]


@pytest.fixture
def score(capsys):
    def run(lines, encoding="utf-8"):
        Path("mine.jsonl").write_text("".join(f"{json.dumps(line)}\r\n" for line in lines), encoding, newline="")
        status = main(["--predictions", "mine.jsonl", "--model", "theirs", "--data", "data/parts"])
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_they_are_scored_by_episode_and_a_changed_file_is_read_anew(right, score, encoding):
    assert score(reversed(right), encoding)[0] == 0
    assert [(result.model, result.scores.overall) for result in rescore()] == [("theirs", 100)]
    assert score([right[0] | {"reply": "Perhaps"}, *right[1:]], encoding)[0] == 0
    assert [(result.scores.overall, result.unparsed) for result in rescore()] == [(100 * 15 / 16, 1)]


def test_missing_doubled_and_unknown_rows_are_named(right, score):
    first = f"{right[0]['episode']}, criterion {right[0]['criterion']}"
    for lines, named in (
        ([*right, right[0]], f"more than once:\n  - {first}"),
        ([*right, right[0] | {"episode": "other"}], "are not in data/parts/test.jsonl:\n  - other"),
        ([*right, {"episode": "other"}], "mine.jsonl, line 33"),
        (right[1:], f"are missing:\n  - {first}"),
    ):
        status, said = score(lines)
        assert (status, named in said) == (1, True), said
    assert [(len(result.outcomes), result.failed) for result in rescore()] == [(15, 1)]


def test_a_refused_file_leaves_the_earlier_scores_as_the_latest(right, score):
    score(right)
    assert score([*right, right[0] | {"episode": "other"}])[0] == 1
    assert [(result.model, result.scores.overall) for result in rescore()] == [("theirs", 100)]
