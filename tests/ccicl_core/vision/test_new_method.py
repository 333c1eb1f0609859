"""A method is one class and one line. This one is then at home in every command."""

from pathlib import Path

import pytest

from ccicl import Criterion
from ccicl.__main__ import main
from ccicl_core.vision.methods import METHODS
from ccicl_core.vision.methods.protocol import Method, Prediction
from eval_client import rescore


class Undecided(Method):
    fingerprint = "1"

    def fit(self, examples):
        self.examples = examples
        return self

    def predict(self, picture, without=None):
        return Prediction(0.5, self.examples[0])


@pytest.fixture(autouse=True)
def added(monkeypatch):
    monkeypatch.setitem(METHODS, "undecided", f"{__name__}:Undecided")


def test_it_is_forecast_scored_and_resumed_and_its_tie_is_a_yes(built, evaluate):
    assert evaluate("--dry-run", endpoint="undecided")[1][0]["requests"] == 32
    assert evaluate(endpoint="undecided")[1][0]["overall"] == 25
    assert {outcome.predictions for outcome in rescore()[0].outcomes} == {("Yes", "Yes")}
    assert "all 32 rows are in results/answers.jsonl already" in evaluate(endpoint="undecided")[2]


def test_it_runs_in_a_plan(source):
    model, data = "{endpoint: undecided, model: undecided}", "{spec: parts.yaml, root: images}"
    Path("plan.yaml").write_text(f"{{models: [{model}], data: [{data}], episodes: 2, image_size: 32}}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
        assert main(["reproduce", "plan.yaml", "--without", "nearest-shot", "--no-controls"]) == 0
    assert Path("runs/paper/answers.jsonl").read_text().count('"identity":"undecided 1"') == 4


def test_it_makes_a_criterion_whose_promise_follows_its_fingerprint(source, monkeypatch, capsys):
    Criterion.fit(ok="images/nut/good", reject="images/nut/crack", method="undecided", max_escapes=80).save(
        "a.criterion"
    )
    assert Criterion.load("a.criterion").judge("images/bolt/good/bolt0_good.png").verdict == "reject"
    monkeypatch.setattr(Undecided, "predict", lambda self, *_: Prediction(0.2, self.examples[0]))
    assert Criterion.load("a.criterion").calibration.threshold.reject_from == 0.5
    monkeypatch.setattr(Undecided, "fingerprint", "2")
    assert Criterion.load("a.criterion").calibration.threshold.reject_from == 0.2
    assert main(["criterion", "show", "a.criterion"]) == 0
    assert "confidence" not in capsys.readouterr().out
