"""`ccicl demo`, with the real SmolVLM on a few episodes."""

import re

import pytest

from ccicl.__main__ import main

pytestmark = pytest.mark.matrix


def test_the_demo_counts_its_steps_ends_with_one_table_and_skips_what_is_done(cwd, monkeypatch, capsys):
    monkeypatch.setattr("ccicl.cli.demo.EPISODES", 4)
    monkeypatch.setattr("ccicl.demo.customers.MOST_NEW", 1)
    assert main(["demo", "--engine", "swift"]) == 0
    said, progress = capsys.readouterr()
    assert re.findall(r"^\[(\d)/5\] .* min left", progress, re.MULTILINE) == list("12345")
    assert said.count("Percent right") == 1
    lines = re.findall(r"^ +([\w -]+?)(?: +\d+ \(\d+ to \d+\)){2} *$", said, re.MULTILINE)
    assert lines == ["nearest-shot baseline", "base model", "MCT adapter", "wired adapter"]
    assert re.search(r"Best blind guess +50 +50", said)
    assert (cwd / "runs" / "demo" / "report" / "figures" / "episode.png").exists()

    assert main(["demo", "--engine", "swift"]) == 0
    again, progress = capsys.readouterr()
    assert again == said
    assert progress.count("Skipped") == 3
