"""Models by a folder or a model file. Other families need swift: see real_engines/test_other_models.py."""

import json
from pathlib import Path

import pytest
import yaml

from ccicl.cli.train import how_to_serve
from ccicl.experiments.plans.plan import load_plans
from ccicl_core.consent import Declined
from ccicl_core.engines.models import load_model
from ccicl_core.errors import EngineError
from serve.engine_command import ServeOptions, serving_command
from tests.support.adapters import write_weights
from tests.support.clips import build_clips

pytestmark = pytest.mark.usefixtures("cwd")


def weights_of(model_type, folder="My Model.v2", **sizes):
    config = Path(write_weights(folder, **sizes), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_type": model_type}))
    return str(config.parent)


def test_a_folder_gets_the_settings_of_its_family():
    model, listed = load_model(folder := weights_of("qwen3_vl")), load_model("qwen3")
    assert model.swift == listed.swift | {"model": folder}
    assert (model.name, model.serving_file) == ("my-model-v2", listed.serving_file)
    assert f"python -m serve '{folder}' --adapter" in how_to_serve(model, "mct", Path("adapter"))


@pytest.mark.parametrize(
    ("model_type", "said"), [("qwen3_vl", "of the family of qwen3, not of qwen25"), ("gemma3", "of the type gemma3")]
)
def test_weights_of_another_family_are_refused(model_type, said):
    with pytest.raises(EngineError, match=said):
        load_model("qwen25", weights_of(model_type))


def test_a_model_file_changes_both_engines_and_its_paths_start_at_its_folder():
    folder = weights_of("qwen2_5_vl", "mine/weights")
    Path("mine/chat.jinja").touch()
    Path("mine/big.yaml").write_text(
        "weights: weights\nswift: {lora_rank: 16}\nvllm: {max_lora_rank: 16, chat-template: chat.jinja}\n"
    )
    Path("mine/plan.yaml").write_text("models: [big.yaml]\ndata: [solar]\n")
    (runner,) = load_plans(["mine/plan.yaml"])[0].models
    model = runner.load(None)
    assert (runner.title, model.weights, model.swift["lora_rank"]) == ("big", folder, 16)
    assert yaml.safe_load(model.serving_file.read_text())["max-lora-rank"] == 16
    assert str(Path("mine/chat.jinja").resolve()) in serving_command(model, [], ServeOptions("vllm")).arguments
    Path("mine/big.yaml").write_text("weights: weights\nengine: swift\n")
    assert not load_model("mine/big.yaml").has_vllm


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("like: qwen25", "weights: missing"),
        ("weights: ./gone", "gone: not a model's folder"),
        ("weights: a/b\nlike: qwen", "like: no model 'qwen'"),
        ("weights: a/b\nformat: 2", "upgrade ccicl"),
        ("weights: a/b\nvllm: {chat-template: gone.jinja}", "names gone.jinja"),
    ],
)
def test_a_bad_model_file_is_refused_with_the_cause(text, said):
    Path("model.yaml").write_text(text)
    with pytest.raises(EngineError, match=said):
        load_model("model.yaml")


def test_the_length_for_vllm_is_kept_within_a_config_that_is_not_downloaded_yet(monkeypatch):
    folder = Path(write_weights("hub", max_position_embeddings=20_500))
    monkeypatch.setattr("ccicl_core.engines.weights._download_config", lambda name: folder)
    build_clips("clips", image_size=896)
    arguments = serving_command(load_model("internvl35"), [], ServeOptions("vllm", data=[Path("clips")])).arguments
    assert arguments[arguments.index("--max-model-len") + 1] == "20500"


@pytest.mark.parametrize(
    ("file", "content"), [("modeling.py", ""), ("tokenizer_config.json", '{"auto_map": {"AutoTokenizer": "a/b--c.D"}}')]
)
def test_weights_that_bring_code_need_the_users_word(cwd, monkeypatch, file, content):
    Path("theirs").mkdir()
    Path("theirs/config.json").write_text("{}")
    assert load_model("qwen25", "theirs").weights == "theirs"
    Path("theirs", file).write_text(content)
    with pytest.raises(Declined, match=f"(?s)theirs: would run Python code.*{file}.*--trust-remote-code"):
        load_model("qwen25", "theirs")
    monkeypatch.setenv("CCICL_TRUST_REMOTE_CODE", "1")
    assert load_model("qwen25", "theirs").weights == "theirs"
