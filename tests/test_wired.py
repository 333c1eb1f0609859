"""The recipe `wired`: its rows, its configs, and what the commands decide. tests/real_engines wires real models."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given

from ccicl.__main__ import main
from ccicl.checkpoints import last_wired_percent
from ccicl.loop import Loop
from ccicl.reporting.caveats import caveats
from ccicl.reporting.runs import read_runs
from ccicl.train_command import how_to_serve
from ccicl.training_rows import TrainingRows
from data_prep import DataError
from data_prep.balanced import balanced
from data_prep.episodes import make_episodes
from data_prep.options import Options
from data_prep.rows import read_rows
from engines.models import load_model
from engines.names import MODEL_NAMES
from eval_client.endpoints import resolve_endpoint
from tests.adapters import write_adapter, write_weights
from tests.fake_server import completion
from tests.test_episodes import SPEC, builds
from tests.test_reproduce import planned, printed, write_plan
from tests.trees import build_parts, rows_of


@given(builds())
def test_balanced_episodes_have_as_many_yes_as_no_and_a_shot_like_the_query_on_its_side(build):
    samples, options = build[0], Options(**build[1] | {"criteria": 2})
    plain = make_episodes(samples, SPEC, "train", options, lambda line: None)
    episodes = balanced(plain, samples, options)
    assert [(one.name, one.query) for one in episodes] == [(one.name, one.query) for one in plain]
    assert episodes == balanced(plain, samples, options)
    for episode in episodes:
        query, shots, (a, b) = episode.query, episode.shots, map(episode.context, "AB")
        assert 2 <= len(set(shots)) == len(shots) <= 4 * options.shots // 3
        assert a.labels.count("Yes") == len(shots) / 2
        assert all(one != other for one, other in zip([*a.labels, a.answer], [*b.labels, b.answer], strict=True))
        assert all(shot.group != query.group for shot in shots)
        assert {(shot.category, shot.view) for shot in shots} == {(query.category, query.view)}
        assert any(shot.kind is query.kind and said == a.answer for shot, said in zip(shots, a.labels, strict=True))


def test_only_the_training_rows_differ_and_their_number_of_shots_varies(source):
    build_parts()
    papers = rows_of()
    assert build_parts(recipe="wired")["options"]["recipe"] == "wired"
    assert rows_of() == papers
    assert {len(row.meta.shots) for row in rows_of(split="train")} == {2, 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"prompt": "text"}, "text has none"), ({"criteria": 3}, "own criteria"), ({"train_criterion": "A"}, "own crit")],
)
def test_options_that_it_cannot_follow_are_refused(source, options, message):
    with pytest.raises(DataError, match=message):
        build_parts(recipe="wired", **options)


def test_data_from_before_there_were_recipes_is_the_papers(built):
    manifest = json.loads((built / "manifest.json").read_text())
    del manifest["options"]["recipe"]
    (built / "manifest.json").write_text(json.dumps(manifest))
    assert TrainingRows.load(built).recipe == "mct"


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_its_config_has_the_model_and_the_images_of_the_papers_so_one_server_holds_both(name):
    papers, wired = load_model(name), load_model(name, recipe="wired")
    keys = ("model", "model_type", "template", "model_kwargs", "torch_dtype", "max_length", "strict")
    assert [wired.swift[key] for key in keys] == [papers.swift[key] for key in keys]
    assert wired.layers == papers.layers
    assert f"wired=a --max-lora-rank {wired.swift['lora_rank']}" in how_to_serve(wired, Path("a"))


def test_deepspeed_is_refused_before_it_is_installed(source, monkeypatch, capsys):
    monkeypatch.setattr("ccicl.__main__.interrupt_on_termination", lambda: None)
    monkeypatch.delattr("engines.environments.Environment.build")
    build_parts(recipe="wired")
    assert main(["train", "qwen25", "--data", "data/parts", "--deepspeed", "zero3"]) == 1
    assert "data/parts/train.jsonl: is for the recipe wired" in capsys.readouterr().err


def test_a_run_of_both_recipes_trains_each_on_its_own_rows_of_the_same_queries(source):
    loop = Loop("parts.yaml", load_model("smolvlm"), Path("run"), "images", image_size=32, recipes=["mct", "wired"])
    (papers, wired), files = loop._build()
    assert [(one.model.recipe, one.rows.recipe) for one in (papers, wired)] == [("mct", "mct"), ("wired", "wired")]
    assert papers.folder.adapter != wired.folder.adapter
    assert wired.model.swift["model_kwargs"] == papers.model.swift["model_kwargs"]
    assert [row.meta.episode for row in wired.rows.rows] == [row.meta.episode for row in papers.rows.rows]
    build_parts(recipe="wired")
    assert [row.messages for row in wired.rows.rows] == [row.messages for row in rows_of(split="train")]
    assert list(read_rows(Path("run/data-wired/test.jsonl"))) == []
    assert files[0].path.parent == papers.rows.file.parent


def test_a_plan_names_the_adapter_after_it_and_shows_no_published_figure_beside_it(cwd):
    write_plan(models=["qwen25"], data=["industrial"], adapters=[{}, {"recipe": "wired"}])
    _, papers, wired = planned("mine.yaml")
    assert [(one.cell.adapter.name, one.train.options.recipe) for one in (papers, wired)] == [
        ("MCT", "mct"),
        ("Wired", "wired"),
    ]
    assert (wired.host, wired.test) == (papers.host, papers.test)
    assert (printed(papers) is None, printed(wired) is None) == (False, True)


def test_a_plan_asks_it_only_about_pictured_shots(cwd):
    fields = {"adapters": [{}, {"recipe": "wired"}], "tests": [{}, {"prompt": "text"}], "cross_domain": True}
    write_plan(models=["qwen25"], data=["industrial", "mmbench"], **fields)
    tuned = [one.cell for one in planned("mine.yaml") if one.train]
    assert [cell.adapter.recipe for cell in tuned].count("mct") == 4
    asked = [(cell.data.role, cell.variant.prompt) for cell in tuned if cell.adapter.recipe == "wired"]
    assert asked == [("industrial", "visual")]


@pytest.fixture
def commands(source, server, monkeypatch):
    """Those that would have started vLLM. Each adapter is made up, with the rank that its training asked for."""
    started = []

    @contextmanager
    def served(command, log):
        started.append(command)
        yield resolve_endpoint(server.url)

    def train(self):
        write_adapter(self.folder.adapter, load_model("qwen25", "weights"), rank=self.model.swift["lora_rank"])

    server.respond = lambda body: completion("No")
    monkeypatch.setattr("ccicl.__main__.interrupt_on_termination", lambda: None)
    monkeypatch.setattr("ccicl.report_command.write_beside", lambda folder: None)
    monkeypatch.setattr("serve.commands.Command.check_hardware", lambda self: None)
    monkeypatch.setattr("ccicl.training.Training.run", train)
    monkeypatch.setattr("ccicl.loop.served", served)
    monkeypatch.setattr("ccicl.reproducing.hosting.served", served)
    write_weights("weights")
    return started


def test_ccicl_run_serves_both_adapters_with_room_for_their_rank_and_records_them(commands):
    flags = "--model qwen25 --weights weights --image-size 32 --episodes 2 --engine vllm --no-controls"
    assert main(f"run parts.yaml --root images --recipe mct --recipe wired {flags}".split()) == 0
    assert "--max-lora-rank 256" in str(commands[0])
    record = json.loads(Path("runs/parts/run.json").read_text())
    assert list(record["adapters"]) == [one["model"] for one in record["results"][1:]] == ["mct", "wired"]
    (study,) = read_runs([Path("runs/parts")])
    assert [entry.adapter.name for entry in study.entries if entry.adapter] == ["MCT", "Wired"]


def test_a_plan_does_too_and_keeps_the_settings_of_mct_from_wired(commands):
    settings = {"lora_rank": 8, "learning_rate": 0.001, "max_steps": 50, "seed": 7}
    write_plan(models=[{"model": "qwen25", "weights": "weights", "set": settings}], adapters=[{}, {"recipe": "wired"}])
    assert main(["reproduce", "mine.yaml", "--engine", "vllm", "--no-controls", "--without", "nearest-shot"]) == 0
    assert "--max-lora-rank 256" in str(commands[0])
    runner = planned("mine.yaml")[0].runner
    assert [[runner.load(32, recipe).swift[key] for key in settings] for recipe in ("mct", "wired")] == [
        [8, 0.001, 50, 7],
        [256, 0, 1, 7],
    ]
    (study,) = read_runs([Path("runs/paper")])
    assert any("wired is not the paper's" in note for note in caveats(study.entries))


@pytest.mark.parametrize(("log", "percent"), [("", 0), ("Train: 0%\nWiring: 7%\n\nWiring: 70%\nWiring: 7", 70)])
def test_progress_is_the_last_whole_line_of_the_log(cwd, log, percent):
    Path("swift.log").write_text(log)
    assert last_wired_percent(Path("swift.log")) == percent
