"""Rows of several turns, targets of free text, and users' own keys: from the file to the request and the log."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from ccicl.training.rows import TrainingRows
from data_prep.rows import Row
from eval_client.questions.row_file import load_rows
from tests.support.trees import build_parts, rows_of

META = {"episode": "e", "criterion": "A", "category": "c", "subcategory": "s", "shots": []}
ROLES = {"s": "system", "u": "user", "a": "assistant"}


def row(roles, *texts, images=(), **meta):
    messages = [{"role": ROLES[role], "content": text} for role, text in zip(roles, texts, strict=True)]
    return Row(messages=messages, images=list(images), meta=META | meta)


def edit(file, change):
    rows = [json.loads(line) for line in Path(file).read_text().splitlines()]
    Path(file).write_text("".join(f"{json.dumps(change(one))}\n" for one in rows))


@given(st.text("YesNo .\n:"), st.sampled_from(["Yes", "No"]), st.sampled_from(["", ".", "**\n"]))
def test_the_answer_is_the_targets_last_word(reasoning, answer, closing):
    found = row("ua", "?", f"{reasoning} {answer}{closing}")
    assert (found.answer, found.reply_tokens) == (answer, 1024)


def test_an_answer_word_that_ends_in_the_other_is_not_taken_for_it():
    wording = {"name": "", "words": ["not OK", "OK"]}
    assert [row("ua", "?", f"So: {word}", wording=wording).answer for word in wording["words"]] == ["Yes", "No"]


@pytest.mark.parametrize(
    ("roles", "texts", "message"),
    [
        ("", [], "pairs of a user turn"),
        ("s", ["Hi"], "pairs of a user turn"),
        ("uau", ["?", "Yes", "Yes"], "pairs of a user turn"),
        ("uaaa", ["?", "Yes", "Yes", "Yes"], "pairs of a user turn"),
        ("ua", ["?", "Yes, I think"], "must end in Yes or No"),
        ("ua", ["?", "CasiNo"], "must end in Yes or No"),
        ("uaua", ["?", "<image>", "?", "No"], "only a user turn"),
        ("uaua", ["<image>", "No", "?", "No"], "1 <image> tags, but 0 images"),
    ],
)
def test_a_row_of_another_shape_is_refused(roles, texts, message):
    with pytest.raises(ValidationError, match=message):
        row(roles, *texts)


def test_each_shot_is_sent_as_a_turn_with_its_picture_and_its_label(source, evaluate, server):
    build_parts(turns=True, episodes=1)
    assert evaluate()[0] == 0
    expected = [[(one.role, one.content) for one in row.messages[:-1]] for row in rows_of()]

    def text(content):
        return content if isinstance(content, str) else "".join(part.get("text", "<image>") for part in content)

    sent = [[(one["role"], text(one["content"])) for one in body["messages"]] for body in server.requests]
    assert {tuple(one) for one in sent} == {tuple(one) for one in expected}
    assert [len(one) for one in expected] == [7, 7]
    assert expected[0][0][1] == expected[0][-1][1]


def test_rows_that_differ_only_in_an_earlier_turn_do_not_share_an_answer(source):
    build_parts(turns=True)
    for strict, lenient in load_rows(Path("data/parts")).episodes:
        assert (strict.prompt, strict.images) == (lenient.prompt, lenient.images)
        assert strict.digest != lenient.digest


def test_users_own_keys_reach_the_answers_and_the_logs_copy_of_the_rows(built, evaluate):
    edit(built / "test.jsonl", lambda one: one | {"meta": one["meta"] | {"lot": {"line": 7}}})
    assert evaluate()[0] == 0
    answers = Path("results/answers.jsonl").read_text().splitlines()
    assert [json.loads(line)["meta"] for line in answers] == [{"lot": {"line": 7}}] * len(rows_of())
    (copy,) = Path("results/rows").iterdir()
    assert all(json.loads(line)["row"]["meta"]["lot"] == {"line": 7} for line in copy.read_text().splitlines())
    assert evaluate(endpoint=None)[0] == 0


def test_training_rows_written_in_another_shape_than_the_test_rows_get_a_warning(built, capsys):
    TrainingRows.load(built)
    assert "shape" not in capsys.readouterr().err
    edit(built / "train.jsonl", lambda one: one | {"messages": one["messages"] * 2, "images": one["images"] * 2})
    TrainingRows.load(built)
    assert "Score this adapter on a build with --turns." in capsys.readouterr().err
