"""What a criterion keeps, where it may send pictures, and what must not flatter its figures."""

import json
import shutil
import sqlite3
from contextlib import chdir
from pathlib import Path

import pytest
from PIL import Image

from ccicl import Criterion
from ccicl.__main__ import main
from data_prep import DataError
from tests.support import providers
from tests.support.providers import OPENAI_ROW_COST

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("criteria")]
JUDGE = ["judge", "--ok", "ok", "--reject", "reject", "new/good", "--image-size", "32"]


def members(file):
    return b"".join(content for (content,) in sqlite3.connect(file).execute("SELECT content FROM members"))


def test_an_erased_example_leaves_no_trace_and_the_earlier_versions_still_judge():
    secret = Path("reject/crack/crack1.png").read_bytes()
    assert main(["criterion", "add", "strict.criterion", "--ok", "new/good"]) == 0
    stale = Criterion.load("strict.criterion")
    assert secret in members("strict.criterion")
    assert main(["criterion", "remove", "strict.criterion", "crack1.png"]) == 0
    assert not any(trace in Path("strict.criterion").read_bytes() for trace in (secret[900:1100], b"crack1"))
    with pytest.raises(DataError, match="has changed since it was loaded"):
        stale.save("strict.criterion")
    assert main(["criterion", "restore", "strict.criterion", "1"]) == 0
    assert len((restored := Criterion.load("strict.criterion")).examples) == 11
    assert restored.judge("new/crack/crack3.png").verdict == "reject"
    assert main(["criterion", "remove", "strict.criterion", "--unused"]) == 0
    assert Path("new/good/good3.png").read_bytes() not in members("strict.criterion")


def test_a_saved_criterion_does_not_say_where_its_folders_were(cwd, tmp_path_factory):
    Path("ok/broken.png").write_text("no picture")
    with chdir(tmp_path_factory.mktemp("elsewhere")):
        (criterion := Criterion.fit(ok=cwd / "ok", reject=cwd / "reject")).save(cwd / "a.criterion")
    assert criterion.judge("new/crack/crack3.png").closest.is_relative_to(cwd)
    assert cwd.name.encode() not in members("a.criterion")
    assert Criterion.load("a.criterion").judge("new/crack/crack3.png").closest.parent == Path("reject/crack")


def test_add_refuses_an_unreadable_file_and_takes_a_single_files_folder_as_its_kind(capsys):
    Path("broken.png").write_text("no picture")
    assert main(["criterion", "add", "strict.criterion", "--ok", "broken.png", "ok/good/good0.png"]) == 1
    assert "broken.png: not an image" in capsys.readouterr().err
    assert main(["criterion", "add", "strict.criterion", "--reject", "new/stain/stain3.png"]) == 0
    assert [one.kind for one in Criterion.load("strict.criterion").examples.values()].count("stain") == 4


def test_a_copy_counts_neither_as_another_example_nor_as_a_test(capsys):
    for source, copy in (("ok/good/good0.png", "new/good/small.jpg"), ("new/crack/crack3.png", "new/crack/small.jpg")):
        Image.open(source).resize((200, 200)).save(copy)
    assert main(["criterion", "test", "strict.criterion", "--ok", "new/good", "--reject", "new/crack", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["ok"], result["reject"], len(result["left_out"])) == (2, 2, 2)
    shutil.copy("new/good/small.jpg", "ok/good")
    criterion = Criterion.fit(ok="ok", reject="reject")
    assert len({one.group for one in criterion.examples.values()}) == len(criterion.examples) - 1 == 12
    assert any("small.jpg: seems a copy of ok/good/good0.png" in note for note in criterion.notes)


def test_a_grey_picture_among_coloured_examples_goes_to_review():
    verdict = Criterion.load("strict.criterion").judge(Image.open("new/stain/stain3.png").convert("L"))
    assert verdict.review == "is grey, and the examples are in colour"


@pytest.fixture
def openai(hosted, server):
    server.respond = lambda body: providers.reply("openai", body, "Yes")


def test_a_hosted_model_gets_no_picture_without_a_yes_or_a_limit(openai, server, capsys):
    assert main([*JUDGE, "--endpoint", "openai"]) == 1
    assert "12 requests with 60 images" in capsys.readouterr().err
    assert server.requests == []
    assert main([*JUDGE, "--endpoint", "openai", "--max-cost", str(13.5 * OPENAI_ROW_COST)]) == 1
    assert len(server.requests) == 13  # The self-check and the verdicts share the limit.
    assert main([*JUDGE, "--endpoint", "openai", "--yes"]) == 0
    assert len(server.requests) == 14


def test_a_file_alone_sends_nothing_to_another_machine(openai):
    Criterion.fit(ok="ok", reject="reject", endpoint="openai", self_check=False).save("a.criterion")
    with pytest.raises(DataError, match=r"would send your pictures .* add --endpoint openai"):
        Criterion.load("a.criterion")
    assert Criterion.load("a.criterion", endpoint="openai").judge("new/good/good3.png").verdict == "reject"


def test_an_adapter_is_not_asked_in_a_guessed_form(server, capsys):
    server.models += [{"id": "mct", "parent": "base"}]
    assert main([*JUDGE, "--endpoint", server.url, "--model", "mct"]) == 1
    assert "mct is an adapter, and must be asked as it was trained" in capsys.readouterr().err
    assert main([*JUDGE, "--endpoint", server.url, "--model", "mct", "--question", "Is it bad?"]) == 0
