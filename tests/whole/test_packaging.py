import json
import os
import subprocess
import sys
import zipfile

import pytest
import yaml
from uv import find_uv_bin

from ccicl_core.commands import PACKAGES
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.models import load_model
from tests.support.trees import write_source

RECIPE = """
import dataclasses, data_prep
def first(episodes, samples, rng):
    yield dataclasses.replace(episodes[0], meta={"package": data_prep.__file__})
"""


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_the_plain_serving_config_has_the_trained_model_on_loopback_with_the_trained_image_limits(name):
    model = load_model(name)
    config, trained = model.serving, model.swift["model_kwargs"]
    training = yaml.safe_load((PACKAGES / "swift_configs" / f"mct_{model.card.trains_like or name}.yaml").read_text())
    assert config["host"] == "127.0.0.1"
    assert (config["model"] == training["model"]) == (model.card.trains_like is None)
    assert training["strict"]
    assert "swift_configs/plugins/check_rows.py" in training["external_plugins"]
    if not model.has_vllm:
        assert config["repetition_penalty"] == 1
        assert all(config[key] == training[key] for key in ("model_type", "template", "torch_dtype"))
        return
    served = config.get("mm-processor-kwargs", {})
    assert config["generation-config"] == "vllm"
    assert config["chat-template-content-format"] == "openai"
    assert all(trained.get(key) == served.get(key) for key in ("min_pixels", "max_pixels"))
    assert trained.get("smolvlm_image_size") == served.get("size", {}).get("longest_edge")


@pytest.mark.parametrize("name", ["qwen3", "internvl35", "llava_ov15"])
def test_the_papers_configs_differ_only_in_the_model(name):
    first, other = load_model("qwen25").swift, load_model(name).swift
    differences = {key for key in {*first, *other} if first.get(key) != other.get(key)}
    assert differences - {"model_kwargs"} == {"model", "model_type", "template", "output_dir"}


def test_requirement_files_name_no_host():
    files = [*PACKAGES.glob("tests/requirements/*.txt"), *PACKAGES.glob("ccicl_core/engines/requirements/*.txt")]
    assert len(files) == 11
    assert [file for file in files if "://" in file.read_text()] == []


@pytest.mark.slow
def test_the_wheel_carries_its_files_and_takes_a_users_recipe(tmp_path):
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", tmp_path, PACKAGES], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    patterns = [
        "swift_configs/**/*.yaml",
        "serve/**/*.yaml",
        "serve/**/*.jinja",
        "data_prep/specs/*.yaml",
        "data_prep/sources/*.csv",
        "ccicl_core/engines/*/*.txt",
        "ccicl_core/engines/cards/*.yaml",
        "ccicl_core/vision/methods/defect_match/*.*[nz]",
        *(f"ccicl/**/*.{kind}" for kind in ("html", "css", "js", "sql", "yaml")),
        "data_prep/sharing/**/*.md",
        "data_prep/sharing/tasks/*.*",
    ]
    needed = {str(path.relative_to(PACKAGES)) for pattern in patterns for path in PACKAGES.glob(pattern)}
    assert len(needed) >= 12
    assert needed <= set(zipfile.ZipFile(wheel).namelist())

    # A user's recipe, with the wheel in the place of the checkout
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    write_source(tmp_path)
    (tmp_path / "mine.py").write_text(RECIPE)
    build = "-m data_prep build parts.yaml --root images --recipe py:mine.py:first --out data --image-size 32"
    variables = {**os.environ, "PYTHONPATH": str(site), "CCICL_CACHE": "cache"}
    subprocess.run([sys.executable, *build.split()], cwd=tmp_path, env=variables, check=True)
    row, _ = map(json.loads, (tmp_path / "data/train.jsonl").read_text().splitlines())
    assert row["meta"]["package"].startswith(str(site))
