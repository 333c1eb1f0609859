"""A backend is one class and one line. This one is then at home in every command."""

from pathlib import Path

import pytest

from ccicl import judge
from ccicl.__main__ import main
from eval_client.backends import METHODS
from eval_client.backends.local_method import LocalMethod
from eval_client.questions.reply import Reply


class AlwaysFirst(LocalMethod):
    address = "always-first"
    reads_text = True

    def version(self):
        return "1"

    def replies(self, questions):
        yield from ((one, Reply((one.choices or ["Yes"])[0])) for one in questions)


@pytest.fixture(autouse=True)
def added(monkeypatch):
    monkeypatch.setitem(METHODS, "always-first", f"{__name__}:AlwaysFirst")


def test_it_is_forecast_scored_and_resumed(built, evaluate):
    assert evaluate("--dry-run", endpoint="always-first")[1][0]["requests"] == 32
    assert evaluate(endpoint="always-first")[1][0]["overall"] == 25
    assert "all 32 rows are in results/answers.jsonl already" in evaluate(endpoint="always-first")[2]


def test_it_runs_in_a_plan(source):
    model, data = "{endpoint: always-first, model: always-first}", "{spec: parts.yaml, root: images}"
    Path("plan.yaml").write_text(f"{{models: [{model}], data: [{data}], episodes: 2, image_size: 32}}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
        assert main(["reproduce", "plan.yaml", "--without", "nearest-shot", "--no-controls"]) == 0
    assert Path("runs/paper/answers.jsonl").read_text().count('"identity":"always-first 1"') == 4


def test_it_drafts(source):
    assert main(["draft", "tiers", "images", "--endpoint", "always-first"]) == 0
    assert "drafted by always-first" in Path("images.yaml").read_text()


@pytest.mark.slow
def test_it_judges(source):
    judgement = judge("images/bolt/good", ok="images/nut/good", reject="images/nut/crack", endpoint="always-first")
    assert [one.verdict for one in judgement.verdicts] == ["reject"] * 4
