"""A doubt about a model is logged, and every later reader repeats it."""

import shutil
from pathlib import Path

import pytest

from ccicl.__main__ import main as ccicl
from ccicl.report.opening import findings
from ccicl.report.reading.entries import distinct
from ccicl.report.reading.runs import read_runs
from tests.support.fake_server import completion
from tests.support.trees import build_parts

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("built")]


@pytest.fixture
def everywhere(evaluate, capsys):
    """Whether the later scores, the comparison and the report each hold some words."""

    def says(words):
        _, (result,), scores = evaluate(endpoint=None)
        shutil.copytree("results", "copy", dirs_exist_ok=True)
        ccicl(["compare", "results", "copy"])
        studies = read_runs([Path("results")])
        texts = [scores, str(result), "".join(capsys.readouterr()), " ".join(findings(studies, distinct(studies)))]
        return {words in " ".join(text.split()) for text in texts}

    return says


def naming(name):
    return lambda body: (200, completion("No")[1] | {"model": name})


@pytest.mark.parametrize("has_logprobs", [True, False])
def test_weights_that_change_midway_are_doubted_and_not_reused_unasked(server, evaluate, everywhere, has_logprobs):
    def change(body):
        server.weights, server.models = {"Yes": -3.0, "No": -0.1}, [{"id": "base", "root": "other"}]
        return completion("No")

    models, weights, server.respond = server.models, server.weights, change
    if not has_logprobs:
        server.respond_to_probe = lambda body: completion("Yes")
    assert evaluate()[0] == 1
    assert everywhere("answers may be mixed") == {True}
    server.models, server.weights, server.respond = models, weights, lambda body: completion("No")
    evaluate("--no-probe")
    assert server.requests == []
    assert everywhere("answers may be mixed") == {True}
    assert evaluate()[0] == 0
    assert len(server.requests) == 32
    assert everywhere("answers may be mixed") == {False}


@pytest.mark.parametrize("has_logprobs", [True, False])
def test_a_check_that_could_not_be_made_is_told(server, evaluate, everywhere, has_logprobs):
    if not has_logprobs:
        server.respond_to_probe = lambda body: completion("Yes")
    evaluate()
    evaluate()
    assert server.requests == []
    assert everywhere("could not be checked") == {not has_logprobs}


def test_replies_that_name_another_model_are_asked_again_once_the_server_is_mended(server, evaluate, everywhere):
    server.respond_to_all(naming("zebra"))
    evaluate()
    evaluate()
    assert server.requests == []  # It may be an alias, so nothing is paid for twice.
    assert everywhere("name zebra (32)") == {True}
    server.respond_to_all(naming("base"))
    evaluate()
    assert len(server.requests) == 32
    assert everywhere("zebra") == {False}


def test_a_lost_copy_of_the_rows_stops_no_other_scores_and_a_damaged_one_is_mended(evaluate):
    evaluate()
    (copy,) = Path("results/rows").iterdir()
    copy.write_text("damaged")
    assert evaluate(endpoint=None)[0] == 0
    evaluate()
    assert copy.read_text() != "damaged"
    build_parts(seed=1)
    evaluate()
    copy.unlink()
    status, results, said = evaluate(endpoint=None)
    assert (status, len(results)) == (0, 1)
    assert "one set of rows are left out" in said
