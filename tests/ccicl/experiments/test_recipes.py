"""Runs and plans with several recipes."""

import json
from pathlib import Path

import pytest

from ccicl.__main__ import main
from ccicl.experiments.plans.parts import DataSet, Runner
from ccicl.experiments.single_run import SingleRun
from ccicl.report.caveats import caveats
from ccicl.report.reading.runs import read_runs
from ccicl.training.checkpoints import last_wiring_count
from data_prep.rows import read_rows
from tests.ccicl.experiments.test_reproduce import planned, printed, write_plan
from tests.support.recipes import write_recipe
from tests.support.trees import build_parts, rows_of

pytestmark = pytest.mark.slow


def test_a_run_of_both_recipes_trains_each_on_its_own_rows_of_the_same_queries(stand_in_engines):
    model, data = Runner(model="qwen25", weights="weights"), DataSet(spec="parts.yaml", root="images")
    work = SingleRun.of(model, data, Path("run"), recipes=["mct", "wired"], image_size=32, controls=False)
    work.run()
    papers, wired = work.trainings
    assert [one.rows.recipe.name for one in (papers, wired)] == ["mct", "wired"]
    assert [one.rows.manifest.options.recipe for one in (papers, wired)] == ["mct", "wired"]
    assert papers.folder.adapter != wired.folder.adapter
    assert wired.model.swift["model_kwargs"] == papers.model.swift["model_kwargs"]
    assert [row.meta.episode for row in wired.rows.rows] == [row.meta.episode for row in papers.rows.rows]
    build_parts(recipe="wired")
    assert [row.messages for row in wired.rows.rows] == [row.messages for row in rows_of(split="train")]
    assert list(read_rows(Path("run/data-wired/test.jsonl"))) == []
    assert work.results[0].data.parent == papers.rows.file.parent


def test_a_plan_names_the_adapter_after_it_and_shows_no_published_figure_beside_it(cwd):
    write_plan(models=["qwen25"], data=["industrial"], adapters=[{}, {"recipe": "wired"}])
    _, papers, wired = planned("mine.yaml")
    assert [(one.cell.adapter.name, one.train.options.recipe) for one in (papers, wired)] == [
        ("MCT", "mct"),
        ("Wired", "wired"),
    ]
    assert wired.server == papers.server
    assert wired.test == papers.test
    assert printed(papers) is not None
    assert printed(wired) is None


def test_a_plan_asks_it_only_about_pictured_shots(cwd):
    fields = {"adapters": [{}, {"recipe": "wired"}], "tests": [{}, {"prompt": "text"}], "cross_domain": True}
    write_plan(models=["qwen25"], data=["industrial", "mmbench"], **fields)
    tuned = [one.cell for one in planned("mine.yaml") if one.train]
    assert [cell.adapter.recipe for cell in tuned].count("mct") == 4
    asked = [(cell.data.role, cell.variant.prompt) for cell in tuned if cell.adapter.recipe == "wired"]
    assert asked == [("industrial", "visual")]


def test_ccicl_run_serves_both_adapters_with_room_for_their_rank_and_records_them(stand_in_engines):
    flags = "--model qwen25 --weights weights --image-size 32 --episodes 2 --engine vllm --no-controls"
    assert main(f"run parts.yaml --root images --recipe mct --recipe wired {flags}".split()) == 0
    assert "--max-lora-rank 256" in str(stand_in_engines[0])
    record = json.loads(Path("runs/parts/run.json").read_text())
    assert list(record["adapters"]) == [one["model"] for one in record["results"][1:]] == ["mct", "wired"]
    (study,) = read_runs([Path("runs/parts")])
    assert [entry.adapter.name for entry in study.entries if entry.adapter] == ["MCT", "Wired"]


def test_a_plan_does_too_and_keeps_the_settings_of_mct_from_wired(stand_in_engines):
    settings = {"lora_rank": 8, "learning_rate": 0.001, "max_steps": 50, "seed": 7}
    write_plan(models=[{"model": "qwen25", "weights": "weights", "set": settings}], adapters=[{}, {"recipe": "wired"}])
    assert main(["reproduce", "mine.yaml", "--engine", "vllm", "--no-controls", "--without", "nearest-shot"]) == 0
    assert "--max-lora-rank 256" in str(stand_in_engines[0])
    runner = planned("mine.yaml")[0].runner
    assert [[runner.load(32, recipe).swift[key] for key in settings] for recipe in ("mct", "wired")] == [
        [8, 0.001, 50, 7],
        [256, 0, 1, 7],
    ]
    (study,) = read_runs([Path("runs/paper")])
    assert any("wired is not the paper's" in note for note in caveats(study.entries))


def shapes_asked(server):
    """By the model: how many messages its requests had, and whether they asked for reasoning."""
    shapes = {}
    for body in server.requests:
        reasons = "step by step" in body["messages"][-1]["content"][-1]["text"]
        shapes.setdefault(body["model"], set()).add((len(body["messages"]), reasons))
    return shapes


def test_ccicl_run_scores_each_adapter_in_the_shape_that_it_was_trained_in(stand_in_engines, server, monkeypatch):
    monkeypatch.setenv("CCICL_DINOV2", "nowhere")
    flags = f"--model qwen25 --weights weights --image-size 32 --episodes 2 --recipe tuned --recipe {write_recipe()}"
    assert main(f"run parts.yaml --root images --engine vllm --recipe mct {flags}".split()) == 0
    assert shapes_asked(server) == {
        "weights": {(1, False)},
        "mct": {(1, False)},
        "tuned": {(7, False), (9, False)},  # A crossed episode has four shots.
        "explained": {(7, True), (9, True)},
    }
    record = json.loads(Path("runs/parts/run.json").read_text())
    assert [one["model"] for one in record["results"]] == ["weights", "mct", "tuned", "explained"]
    assert len(record["readings"]) == 4
    (study,) = read_runs([Path("runs/parts")])
    controls = {entry.adapter.name: len(entry.controls) for entry in study.entries if entry.adapter}
    assert controls == {"MCT": 2, "Tuned": 2, "explained": 2}


def test_a_plan_finds_a_recipe_beside_itself_and_tests_it_in_its_shape_across_domains(stand_in_engines, server):
    write_recipe("plans/mine.py")
    data = [{"spec": "../parts.yaml", "root": "../images", "name": name, "seed": len(name)} for name in ("a", "bb")]
    plan = {"models": [{"model": "qwen25", "weights": "../weights"}], "data": data, "cross_domain": True}
    plan |= {"adapters": [{"recipe": "py:mine.py:explained"}], "image_size": 32, "episodes": 2}
    Path("plans/plan.yaml").write_text(json.dumps(plan))
    flags = ["--engine", "vllm", "--no-controls", "--without", "nearest-shot", "--trust-remote-code"]
    assert main(["reproduce", "plans/plan.yaml", *flags]) == 0
    assert sorted(map(sorted, shapes_asked(server).values())) == [[(1, False)], [(7, True)], [(7, True)]]
    Path("plans/mine.py").unlink()  # A report runs no recipe.
    (study,) = read_runs([Path("runs/paper")])
    assert [entry.adapter.name for entry in study.entries if entry.adapter and entry.result] == ["explained"] * 4
    assert not any(entry.form_words for entry in study.entries)  # It stands in one table with the base.


@pytest.mark.parametrize(
    ("log", "count"),
    [("", None), ("Train: 0%\nWiring. Rows read: 7 of 48\n\nWiring. Layers wired: 1 of 1", ("Rows read", 7, 48))],
)
def test_progress_is_the_last_whole_line_of_the_log(cwd, log, count):
    Path("swift.log").write_text(log)
    assert last_wiring_count(Path("swift.log")) == count
