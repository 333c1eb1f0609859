import csv
import shutil
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest

from ccicl import Criterion
from tests.support import plates


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    plates.write_plates(folder / "ok", range(3), ["good"])
    plates.write_plates(folder / "reject", range(3), plates.KINDS[1:])
    plates.write_plates(folder / "new", range(3, 5))
    return folder


@pytest.fixture
def plate_folders(drawn, cwd, monkeypatch):
    """ok/, reject/ and new/. Tests share the embeddings."""
    shutil.copytree(drawn, cwd, dirs_exist_ok=True)
    monkeypatch.setenv("CCICL_CACHE", f"{drawn}-cache")


@pytest.fixture(scope="session")
def fitted(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    with chdir(drawn), pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCICL_CACHE", f"{drawn}-cache")
        Criterion.fit(ok="ok", reject="reject").save(folder / "strict.criterion")
        lenient = Criterion.fit(ok=["ok", "reject/stain"], reject=["reject/crack", "reject/scratch"])
        lenient.save(folder / "lenient.criterion")
    return folder


@pytest.fixture
def criteria(plate_folders, fitted, cwd):
    """strict.criterion, and lenient.criterion, which tolerates stains."""
    shutil.copytree(fitted, cwd, dirs_exist_ok=True)


def table(name="verdicts.csv"):
    with Path(name).open(newline="", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


@contextmanager
def running(*words):
    """The command, which is killed at the end. What it says is in said.txt."""
    with (
        Path("said.txt").open("w") as said,
        subprocess.Popen([sys.executable, "-m", "ccicl", *words], stderr=said) as it,
    ):
        try:
            yield it
        finally:
            it.kill()


def until(holds):
    deadline = time.monotonic() + 120
    while not (found := holds()):
        assert time.monotonic() < deadline, Path("said.txt").read_text()
        time.sleep(0.05)
    return found


def said():
    return Path("said.txt").read_text()
