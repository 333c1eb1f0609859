import subprocess
import zipfile

import pytest
import yaml
from uv import find_uv_bin

from engines.environments import PACKAGES
from engines.models import MODEL_NAMES, load_model


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_plain_vllm_serve_gets_the_trained_model_on_loopback_with_the_trained_image_limits(name):
    model = load_model(name)
    config = yaml.safe_load(model.vllm_config.read_text())
    assert (config["model"], config["host"], config["generation-config"]) == (model.weights, "127.0.0.1", "vllm")
    trained, served = model.swift["model_kwargs"], config["mm-processor-kwargs"]
    assert trained.get("max_pixels") == served.get("max_pixels")
    assert trained.get("smolvlm_image_size") == served.get("size", {}).get("longest_edge")


def test_requirement_files_name_no_host():
    files = list(PACKAGES.glob("*/requirements/*.txt"))
    assert len(files) == 6
    assert [file for file in files if "://" in file.read_text()] == []


@pytest.mark.slow
def test_the_wheel_carries_the_configs_templates_specs_and_requirements(tmp_path):
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", tmp_path, PACKAGES], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    patterns = [
        "swift_configs/**/*.yaml",
        "serve/**/*.yaml",
        "serve/**/*.jinja",
        "data_prep/specs/*",
        "engines/*/*.txt",
    ]
    needed = {str(path.relative_to(PACKAGES)) for pattern in patterns for path in PACKAGES.glob(pattern)}
    assert len(needed) >= 12
    assert needed <= set(zipfile.ZipFile(wheel).namelist())
