"""`ccicl demo --quick`, on the real cells and with the real DINOv2-small."""

import re
import shlex
from pathlib import Path

import pytest

from ccicl.__main__ import main

pytestmark = pytest.mark.slow


def test_verdicts_follow_the_customer_and_no_engine_is_needed(cwd, monkeypatch, capsys):
    monkeypatch.delattr("ccicl_core.engines.environments.Environment.build")
    monkeypatch.setattr("ccicl.demo.customers.MOST_NEW", 5)
    assert main(["demo", "--quick", "--out", "my demo"]) == 0
    said, progress = capsys.readouterr()
    assert "[1/1]" in progress
    changed, cells, right, blind = map(
        int, re.search(r"(\d+) of (\d+) verdicts changed.*?(\d+) for both.*?gets (\d+)", said, re.DOTALL).groups()
    )
    assert changed > 0
    assert right > 1.3 * blind

    folder = Path("my demo/customers")
    examples, new = ({path.name for path in folder.glob(f"{name}/*/*")} for name in ("examples", "new"))
    assert len(new) == cells
    assert not examples & new
    page = Path(said.rpartition("Page: ")[2].strip()).read_text()
    assert page.count("<figure") == 2 * len(examples | new)
    assert 'class="box"' in page
    assert main(shlex.split(re.search("ccicl (judge .*)", said)[1])) == 0
