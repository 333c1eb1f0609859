"""A Python function in the place of a model."""

import asyncio
import math
from pathlib import Path

import pytest

import eval_client
from ccicl.__main__ import main as ccicl
from eval_client import EvalError, example

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("built")]

METHOD = """
WORD = {word!r}
def helper():
    return WORD
def answer(question):
    open("calls", "a").write("x")
    return helper()
answer.version = 1
"""


def calls():
    return len(Path("calls").read_text())


def test_a_function_sees_what_a_model_sees_and_is_scored_like_one():
    seen = []

    def majority(question):
        seen.append(question)
        return max(question.answers, key=[shot.label for shot in question.shots].count)

    majority.version = 1
    (result,) = eval_client.evaluate(majority)
    assert result.scores == result.baselines["majority label"]
    assert {(len(one.shots), len(one.images), one.text.count("<image>")) for one in seen} == {(3, 1, 4)}
    assert not getattr(seen[0].images[0], "filename", "")
    assert eval_client.rescore()[0].scores == result.scores


def test_an_async_function_gives_the_scores_of_the_plain_one():
    async def later(question):
        await asyncio.sleep(0)
        return example.answer(question)

    assert eval_client.evaluate(later)[0].scores == eval_client.evaluate(example.answer)[0].scores


def test_a_function_with_a_version_resumes_until_that_or_its_file_changes(evaluate):
    Path("mine.py").write_text(METHOD.format(word="No"))
    evaluate("--limit", 2, endpoint="py:mine.py:answer")
    evaluate(endpoint="py:mine.py:answer")
    assert calls() == 32
    Path("mine.py").write_text(METHOD.format(word="Yes"))
    assert "not reused" in evaluate(endpoint="py:mine.py:answer")[2]
    assert calls() == 64


def test_one_without_a_version_is_asked_again_so_that_new_weights_count():
    def answer(question):
        return Path("weights").read_text()

    for word in ("Yes", "No"):
        Path("weights").write_text(word)
        (result,) = eval_client.evaluate(answer)
        assert {outcome.predictions for outcome in result.outcomes} == {(word, word)}


def test_a_failing_function_is_named_with_its_line():
    with pytest.raises(EvalError, match=r"ZeroDivisionError.*test_function.py, line \d+.*5 in a row"):
        eval_client.evaluate(lambda question: 1 / 0)
    with pytest.raises(EvalError, match="returned bool, not text such as 'Yes'"):
        eval_client.evaluate(lambda question: True)
    with pytest.raises(EvalError, match="cannot be loaded: ModuleNotFoundError"):
        eval_client.evaluate("py:nowhere:answer")


def test_a_plan_gives_a_function_controls_a_comparison_and_a_report(capsys):
    Path("mine.py").write_text(METHOD.format(word="No") + "lenient = answer\n")
    Path("plan.yaml").write_text(
        "models: ['py:mine.py:lenient', 'py:eval_client.example:answer']\nimage_size: 32\n"
        "data: [{spec: parts.yaml, root: images}]\n"
    )
    assert ccicl(["reproduce", "plan.yaml", "--out", "run", "--without", "nearest-shot", "--trust-remote-code"]) == 0
    assert calls() > 32
    assert "lenient" in Path("run/report/report.html").read_text()
    assert ccicl(["compare", "run:lenient", "run:answer"]) == 0


def test_a_probability_is_an_answer_and_a_new_metric_can_read_it_with_the_shots():
    def chance(question):
        return sum(shot.label == "Yes" for shot in question.shots) / 3

    (result,) = eval_client.evaluate(chance)
    assert (result.scores.cs, result.scores.ci) == (100, 0)
    outcome = result.outcomes[0]
    assert [math.exp(logprobs["Yes"]) for logprobs in outcome.logprobs] == pytest.approx([2 / 3, 1 / 3])
    assert [[shot.label for shot in shots].count("Yes") for shots in outcome.shots] == [2, 1]
    with pytest.raises(EvalError, match="it returned nan, and a probability is from 0 to 1"):
        eval_client.evaluate(lambda question: math.nan)
