"""A user's own files in the working folder may have the names of our packages."""

import subprocess
import sys
from pathlib import Path

import pytest

from ccicl_core.engines import environments
from ccicl_core.engines.process import running

OURS = ("serve", "data_prep", "eval_client", "engines", "nearest_shot")


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "ccicl reproduce table1 --swap cpu --dry-run",
        "data_prep build parts.yaml --root images --out again",
        "eval_client --endpoint openai --dry-run",
        "serve smolvlm --dry-run --data data/parts",
    ],
)
def test_they_do_not_hide_our_packages(built, command):
    for name in set(OURS) - {command.split()[0]}:
        Path(f"{name}.py").write_text("raise SystemExit('the file of the user was run')")
    done = subprocess.run([sys.executable, "-m", *command.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_engine_does_not_import_from_the_working_folder(cwd):
    Path("colorsys.py").write_text("raise SystemExit(3)")
    with running("python", [sys.executable, "-m", "colorsys"], Path("log")) as process:
        assert process.wait() == 0


def test_an_installed_wheel_builds_its_engines_in_the_chosen_cache(cwd, monkeypatch):
    monkeypatch.setattr(environments, "PACKAGES", cwd / "site-packages")
    monkeypatch.setenv("CCICL_CACHE", "big disk")
    assert environments.TRAIN.folder.parent == cwd / "big disk"
