"""`ccicl judge --watch`, as a process that gets killed."""

import json
import os
import shutil
from pathlib import Path

import pytest

from ccicl.__main__ import main
from tests.ccicl.inspection.conftest import running, said, table, until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("out", ["line.csv", "line.jsonl"])
def test_each_picture_is_judged_once_when_it_is_whole_even_across_a_kill(criteria, capsys, out):
    def judged():
        lines = table(out) if out.endswith("csv") else map(json.loads, Path(out).read_text().splitlines())
        return [(one["path"], one["verdict"]) for one in lines]

    command = ["judge", "--criterion", "strict.criterion", "camera", "--out", out, "--sort", "camera/sorted"]
    crack = Path("new/crack/crack3.png").read_bytes()
    Path("camera").mkdir()
    shutil.copy("new/good/good3.png", "camera/a.png")
    with running(*command, "--watch"):
        until(lambda: "camera/a.png: ok" in said())
        Path("camera/day").mkdir()
        Path("camera/day/b.png").write_bytes(crack[:2000])
        until(lambda: "camera/day/b.png: reject, for review: not judged" in said())
        assert main([*command, "--watch"]) == main(command) == 1
        assert "is the record of a --watch" in capsys.readouterr().err
        Path("camera/day/b.png").write_bytes(crack)
        until(lambda: "camera/day/b.png: reject\n" in said())
        shutil.copy("new/stain/stain3.png", "camera/c.png")
        until(lambda: "camera/c.png: reject" in said())

    Path(out).write_bytes(Path(out).read_bytes()[:-20])
    Path("camera/day/b.png").chmod(0o600)
    shutil.copy("new/crack/crack4.png", "camera/a.png")
    with running(*command, "--watch") as process:
        until(lambda: "camera/a.png: reject" in said() and "camera/c.png" in said())
        process.terminate()
        assert process.wait() == 0
    assert sorted(judged()) == [
        ("camera/a.png", "ok"),
        ("camera/a.png", "reject"),
        ("camera/c.png", "reject"),
        *[("camera/day/b.png", "reject")] * 2,
    ]
    assert len(list(Path("camera/sorted").glob("*/*"))) == 4


def test_it_outlasts_a_new_folder_an_older_file_a_loop_an_edit_and_a_new_criterion(criteria):
    Path("camera").mkdir()
    shutil.copy2("new/good/good3.png", "camera/a.png")
    with running("judge", "--criterion", "strict.criterion", "camera", "--watch"):
        until(lambda: "camera/a.png: ok" in said())
        Path("verdicts.csv").write_bytes(Path("verdicts.csv").read_bytes().rstrip())
        shutil.copy("lenient.criterion", "strict.criterion")
        Path("camera").rename("yesterday")
        Path("camera/@eaDir").mkdir(parents=True)
        Path("camera/loop.png").symlink_to("loop.png")
        shutil.copy("new/crack/crack3.png", "camera/@eaDir/thumbnail.png")
        os.utime(shutil.copy("new/stain/stain3.png", "old.png"), (1e9, 1e9))
        Path("old.png").rename("camera/a.png")
        until(lambda: said().count("camera/a.png: ok") == 2)
    assert [(row["path"], row["kind"]) for row in table()] == [("camera/a.png", "good"), ("camera/a.png", "stain")]
