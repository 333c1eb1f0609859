"""Plans with several seeds, plans on data that is built already, and what a plan needs."""

import csv
import statistics
from pathlib import Path

import pytest
import yaml

from ccicl.__main__ import main
from ccicl.report.reading.runs import read_runs
from ccicl.report.tables.seeds_table import seeds_table
from data_prep.sharing.export import export
from tests.support import simulated
from tests.support.trees import build_parts

pytestmark = pytest.mark.slow
PARTS, LOCAL = {"spec": "parts.yaml", "root": "images"}, {"model": "qwen25", "weights": "weights"}


def reproduce(*flags, **plan):
    Path("mine.yaml").write_text(yaml.safe_dump({"models": [LOCAL], "adapters": [{}], "image_size": 32} | plan))
    return main(["reproduce", "mine.yaml", "--out", "run", "--without", "nearest-shot", "--no-controls", *flags])


def test_each_seed_has_its_data_and_adapter_on_one_server_and_the_table_their_mean(stand_in_engines, server):
    simulated.serve(server)
    assert reproduce(data=[PARTS], seeds=[1, 2, 3], episodes=8) == 0
    (command,) = stand_in_engines
    assert len(command.models) == 1 + 3
    bases = [study.entries[0].result for study in read_runs([Path("run")])]
    assert len({result.rows for result in bases}) == 3

    assert main(["report", "run"]) == 0
    lines = csv.DictReader(Path("run/report/tables/mine.csv").read_text("utf-8-sig").splitlines())
    first, scores = next(line for line in lines if line["measure"] == "Overall"), [r.scores.overall for r in bases]
    expected = [statistics.mean(scores), statistics.stdev(scores), 3]
    assert [float(first[name]) for name in ("mean", "sd", "seeds")] == pytest.approx(expected, abs=0.01)
    assert r"\label{tab:mine}" in Path("run/report/tables/mine.tex").read_text()


@pytest.mark.parametrize("name", ["data/parts", "shared"])
def test_a_built_folder_or_an_export_is_used_as_it_is_and_seeds_vary_only_the_training(stand_in_engines, server, name):
    build_parts()
    export(Path("data/parts"), Path("shared"))
    Path("images").rename("gone")
    assert reproduce(data=[name], seeds=[1, 2]) == 0
    assert len(list(Path("run/adapters").iterdir())) == 2
    assert len(server.requests) == 3 * 32
    table, same = seeds_table("", read_runs([Path("run")])), "no seed changes it"
    assert [line["seeds"] for line in table.records if line["measure"] == "Overall"] == [1, 2, 1]
    assert [line.values[-1].small for line in table.lines] == [same, "\u00b10.0", same]


def test_a_built_folder_of_another_form_is_refused(stand_in_engines, capsys):
    build_parts()
    assert reproduce(data=["data/parts"], tests=[{"shots": 6}], adapters=[]) == 1
    assert "data/parts: was built with shots 3, and the plan needs 6" in capsys.readouterr().err


def test_the_dry_run_totals_disk_and_gpus_and_says_where_each_set_is(cwd, capsys):
    assert main(["reproduce", "table1", "table3", "--dry-run"]) == 0
    said = capsys.readouterr().out
    assert "Disk: 135.3 GB of weights" in said
    assert "GPUs: 2 of 80 GB at once, for Qwen2.5-VL-32B-Instruct" in said
    assert all(place in said for place in ("mvtec.com", "open-compass/MMBench", "Lin-Chen/MMStar"))


def test_fetch_installs_downloads_and_builds_but_runs_nothing(stand_in_engines, monkeypatch):
    fetched = []
    monkeypatch.setattr("ccicl_core.engines.environments.Environment.build", lambda self: fetched.append(self.command))
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: fetched.append(name))
    assert reproduce("--fetch", models=["qwen3", LOCAL], data=[PARTS]) == 0
    assert fetched == ["swift", "vllm", "Qwen/Qwen3-VL-8B-Instruct"]
    assert (len(list(Path("run/data").iterdir())), stand_in_engines) == (1, [])
