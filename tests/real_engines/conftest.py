import contextlib
import subprocess
import sys

import pytest
from uv import find_uv_bin

from ccicl_core.commands import PACKAGES
from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.models import load_model
from data_prep import build
from eval_client.questions.row_file import load_rows
from tests.real_engines.harness import run

TINY = ("qwen25", "qwen3", "internvl35")


def write_tiny_models(folder, *flags, names=TINY):
    # Qwen's own package holds the real vocabulary.
    install = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", folder / "package", "qwen-agent==0.0.34"], check=True)
    (vocabulary,) = folder.glob("package/**/qwen.tiktoken")
    script = PACKAGES / "tests" / "real_engines" / "tiny_models.py"
    status, log = run([TRAIN.build().with_name("python"), script, vocabulary, folder, *names, *flags], folder)
    assert status == 0, log
    return folder


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    return write_tiny_models(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny_qwen(tiny_models):
    return tiny_models / "qwen25"


@pytest.fixture(scope="module")
def checkout(request, tmp_path_factory):
    """A working directory with the shipped configs and a few episodes of real solar cells, as `make data` lays them."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("swift_configs", "serve"):
        (folder / name).symlink_to(PACKAGES / name)
    with contextlib.chdir(folder):
        build("solar", out="data/solar", **request.module.DATA)
    (folder / "data" / "train.jsonl").symlink_to("solar/train.jsonl")
    return folder


@pytest.fixture(scope="module")
def tiny_checkout(checkout, tiny_models):
    """The same, with folders that stand in for the large models' names."""
    for name in TINY:
        link = checkout / load_model(name).weights
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(tiny_models / name)
    return checkout


@pytest.fixture(scope="module")
def questions(checkout):
    return load_rows(checkout / "data" / "solar" / "train.jsonl").questions
