"""The recipe `wired`: its rows, its configs, and what the commands decide. tests/real_engines wires real models."""

import json

import pytest
from hypothesis import given

from ccicl.__main__ import main
from ccicl.training.rows import TrainingRows
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.models import load_model
from data_prep import DataError
from data_prep.episodes.episode import make_episodes
from data_prep.options import BuildOptions
from data_prep.recipes.wired import RECIPE
from tests.data_prep.episodes.test_episodes import SPEC, builds
from tests.support.trees import build_parts, rows_of


def redrawn(recipe, build):
    """Also checks that the recipe keeps the paper's queries, and draws the same again."""
    samples, options = build[0], BuildOptions(**build[1] | {"criteria": 2})
    plain = make_episodes(samples, SPEC, "train", options, lambda line: None)
    episodes = recipe.episodes(plain, samples, options)
    assert [(one.name, one.query) for one in episodes] == [(one.name, one.query) for one in plain]
    assert episodes == recipe.episodes(plain, samples, options)
    return episodes, options


@given(builds())
def test_balanced_episodes_have_as_many_yes_as_no_and_a_shot_like_the_query_on_its_side(build):
    episodes, options = redrawn(RECIPE, build)
    for episode in episodes:
        query, shots, (a, b) = episode.query, episode.shots, episode.contexts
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
    [
        ({"prompt": "text"}, "text has none"),
        ({"criteria": 3}, "own criteria"),
        ({"train_criterion": "A"}, "learns nothing"),
    ],
)
def test_options_that_it_cannot_follow_are_refused(source, options, message):
    with pytest.raises(DataError, match=message):
        build_parts(recipe="wired", **options)


def test_data_from_before_there_were_recipes_is_the_papers(built):
    manifest = json.loads((built / "manifest.json").read_text())
    del manifest["options"]["recipe"]
    (built / "manifest.json").write_text(json.dumps(manifest))
    assert TrainingRows.load(built).manifest.options.recipe == "mct"


@pytest.mark.parametrize("name", MODEL_NAMES)
@pytest.mark.parametrize("recipe", ["wired", "tuned"])
def test_its_config_has_the_model_and_the_images_of_the_papers_so_one_server_holds_both(name, recipe):
    papers, wired = load_model(name), load_model(name, recipe=recipe)
    keys = ("model", "model_type", "template", "model_kwargs", "torch_dtype", "strict")
    assert [wired.swift[key] for key in keys] == [papers.swift[key] for key in keys]
    assert wired.swift["max_length"] == {"wired": papers.swift["max_length"], "tuned": 4096}[recipe]
    assert wired.layers == papers.layers


def test_deepspeed_is_refused_before_it_is_installed(source, monkeypatch, capsys):
    monkeypatch.delattr("ccicl_core.engines.environments.Environment.build")
    build_parts(recipe="wired")
    assert main(["train", "qwen25", "--data", "data/parts", "--deepspeed", "zero3"]) == 1
    assert "data/parts/train.jsonl: is for the recipe wired" in capsys.readouterr().err
