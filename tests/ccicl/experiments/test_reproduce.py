"""Plans, swaps and the runner. Models that are trained and served here are in real_engines/test_reproduce.py."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from ccicl.__main__ import main
from ccicl.experiments.plans.plan import load_plans
from ccicl.experiments.plans.shipped import SHIPPED
from ccicl.experiments.plans.swaps import Swaps, read_swaps
from ccicl.experiments.record import read_record
from ccicl.experiments.tasks import tasks_of
from ccicl.report.published import _scores, published
from ccicl.report.reading.entries import Entry
from ccicl.report.reading.runs import read_runs
from ccicl_core.engines.models import load_model
from ccicl_core.errors import EngineError
from eval_client.chat.endpoints import resolve_endpoint
from tests.support import providers, simulated
from tests.support.adapters import write_adapter, write_weights
from tests.support.trees import snapshot

pytestmark = pytest.mark.slow

PARTS = {"spec": "parts.yaml", "root": "images"}


@pytest.fixture
def reproduce(source, hosted, server, monkeypatch, capsys):
    """Gives the exit status and all that was printed. The plan is two hosted models on the parts."""
    monkeypatch.setattr("ccicl.cli.report.write_beside", lambda folder: None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    simulated.serve(server)
    write_plan()

    def run(*words, agreed=("--yes",)):
        server.requests.clear()
        status = main(["reproduce", *words, *agreed, "--without", "nearest-shot"])
        return status, "".join(capsys.readouterr())

    return run


def write_plan(file="mine.yaml", **fields):
    plan = {"models": ["gpt-4o", "gemini"], "data": [PARTS], "episodes": 4, "image_size": 32}
    Path(file).write_text(yaml.safe_dump(plan | fields))


def cells(plan="mine"):
    return json.loads(Path(f"runs/paper/plans/{plan}.json").read_text())["cells"]


def planned(*names, swaps=None):
    tasks = (task for plan in load_plans(names) for task in tasks_of(plan, swaps or Swaps()))
    return [task for task in tasks if task.runner.model != "nearest-shot"]


def printed(task):
    cell = task.cell
    return published(Entry(cell.model, cell.data, cell.variant, cell.adapter, cell.trained_on))


def test_each_of_the_papers_tables_has_a_plan_whose_cells_are_exactly_the_published_ones():
    sizes = {
        "table1": 21,
        "table2": 24,
        "table3": 20,
        "table4": 12,
        "table10": 6,
        "table11": 12,
        "table12": 12,
        "table13": 12,
    }
    assert list(SHIPPED) == [*sizes, "figure3", "figure4", "figure6", "figure7", "figure8"]
    assert {name: len(planned(name)) for name in sizes} == sizes
    assert {id(printed(task)) for task in planned(*sizes)} == set(map(id, _scores().values()))


def test_the_published_figures_add_up_except_where_a_slip_is_flagged():
    counts = {"industrial": (464, 536), "medical": (1066, 1094), "video": (210, 210)}
    for (*_, data), found in _scores().items():
        if data in counts:
            (cs, ci, overall), (sensitive, invariant) = found.scores, counts[data]
            is_off = abs((cs * sensitive + ci * invariant) / (sensitive + invariant) - overall) > 0.011
            assert is_off == bool(found.slip and "These fit 464" not in found.slip), found


def test_all_plans_together_train_each_adapter_once_and_serve_each_base_once():
    tasks = planned("all")
    assert len({(task.server, task.train.name) for task in tasks if task.train}) == 4 * 3 + 3 * 3
    assert len({task.server for task in tasks if not task.runner.endpoint}) == 5
    plans = load_plans(["all"])
    small = planned("all", swaps=read_swaps(["cpu"], plans, without=[]))
    assert {task.runner.model for task in small if not task.runner.endpoint} == {"smolvlm"}
    assert len({(task.server, task.train.name) for task in small if task.train}) == 12


@pytest.mark.parametrize(
    ("swap", "model", "data"),
    [
        ("qwen25=smolvlm", "SmolVLM-256M-Instruct (for Qwen2.5-VL-7B-Instruct)", "industrial"),
        ("qwen25=/copies/Qwen2.5-VL-7B-Instruct", "Qwen2.5-VL-7B-Instruct", "industrial"),
        ("qwen25=Qwen/Qwen2.5-VL-3B-Instruct", "Qwen2.5-VL-3B-Instruct (for Qwen2.5-VL-7B-Instruct)", "industrial"),
        ("industrial=solar", "Qwen2.5-VL-7B-Instruct", "solar (for industrial)"),
        ("industrial=leaves.yaml", "Qwen2.5-VL-7B-Instruct", "leaves (for industrial)"),
        ("industrial=/mnt/mvtec", "Qwen2.5-VL-7B-Instruct", "industrial"),
        ("industrial=hf://someone/mvtec", "Qwen2.5-VL-7B-Instruct", "industrial"),
    ],
)
def test_a_stand_in_is_named_as_one_and_another_copy_is_not(swap, model, data):
    cell = planned("table10", swaps=read_swaps([swap], load_plans(["table10"]), without=[]))[0].cell
    assert cell.model.label == model
    assert cell.data.label == data


def test_a_swap_that_names_no_model_or_spec_changes_only_what_it_says(cwd):
    Path("work").mkdir()
    model = {"model": "qwen25", "name": "big", "tensor_parallel": 2}
    write_plan("work/plan.yaml", models=[model], data=[PARTS | {"views": "views.csv", "seed": 1}])
    swaps = read_swaps(["big=/m/x", "parts=./copy"], load_plans(["work/plan.yaml"]), without=[])
    (task,) = planned("work/plan.yaml", swaps=swaps)
    assert task.runner.weights == "/m/x"
    assert task.runner.tensor_parallel == 2
    data = task.test.data
    assert Path(data.root) == Path("copy")
    assert Path(data.views) == cwd / "work/views.csv"
    assert data.seed == 1


def test_a_swap_takes_a_bare_name_for_the_folder_of_that_name(cwd):
    Path("mvtec").mkdir()
    swaps = read_swaps(["industrial=mvtec"], load_plans(["table1"]), without=[])
    roots = {task.test.data.root for task in planned("table1", swaps=swaps) if task.cell.data.role == "industrial"}
    assert {Path(root).name for root in roots} == {"mvtec"}


def test_a_plans_request_settings_are_sent_and_flags_win(reproduce, server):
    write_plan(models=[{"endpoint": "openai", "model": "gpt-4o", "temperature": "none", "reasoning_effort": "low"}])
    assert reproduce("mine.yaml", "--max-cost", "10", "--reasoning-effort", "high")[0] == 0
    assert {("temperature" in one, one["reasoning_effort"]) for one in server.requests} == {(False, "high")}


def test_a_rerouted_model_is_a_stand_in_for_the_papers(reproduce):
    reproduce("mine.yaml", "--max-cost", "10")
    titles = {(one.model.title, one.model.stands_for) for one in read_runs([Path("runs/paper")])[0].entries}
    assert titles == {("gpt-4o", None), ("gemini-3.8-flash", "gemini-2.5-pro")}


def test_a_dry_run_misses_neither_the_gpu_nor_weights_of_the_wrong_family(reproduce):
    Path(write_weights("other"), "config.json").write_text('{"model_type": "qwen3_vl"}')
    write_plan(models=["qwen3", {"model": "qwen25", "weights": "other"}])
    said = reproduce("mine.yaml", "--dry-run")[1]
    assert "Qwen3-VL-8B-Instruct: needs a GPU" in said
    assert "is of the family of qwen3, not of qwen25" in said


def test_paths_in_a_plan_start_at_its_own_folder(cwd):
    Path("work/leaves").mkdir(parents=True)
    write_plan("work/plan.yaml", data=["leaves.yaml", {"spec": "solar", "root": "solar"}])
    assert [(one.spec, one.source) for one in load_plans(["work/plan.yaml"])[0].data] == [
        ("work/leaves.yaml", "work/leaves"),
        ("solar", "work/solar"),
    ]


@pytest.mark.parametrize(
    ("fields", "flags", "message"),
    [
        ({"modles": []}, [], "mine.yaml: modles: unknown key"),
        ({"models": ["qwen52"]}, [], "mine.yaml: models.0: no model 'qwen52'; choose from"),
        ({"models": ["qwen25", "qwen25"]}, [], "models: qwen25 is there twice"),
        ({"models": [{"model": "qwen25", "batch": True}]}, [], "batch is for a model with an endpoint"),
        ({"models": [{"model": "qwen25", "set": {"dataset": "x"}}]}, [], "use --data"),
        ({"models": [{"model": "m", "endpoint": "http://me:secret@x"}]}, [], "takes no password"),
        ({"tests": [{"shots": 4}]}, [], "tests.0.shots: Input should be 3, 6 or 9"),
        ({"adapters": [{"recipe": "wired", "criteria": 3}]}, [], "mine.yaml: adapters.0: the recipe wired draws"),
        ({"name": "../up"}, [], "mine.yaml: name:"),
        ({"format": 2}, [], "upgrade ccicl"),
        ({}, ["--swap", "qwen25=smolvlm"], "nothing is called qwen25. The plans name gemini, gpt-4o"),
        ({}, ["--swap", "small"], "--swap small: no such file"),
        ({}, ["--without", "gpt4"], "--without gpt4: nothing is called that"),
        ({}, ["--without", "parts"], "no cell is left"),
        ({}, ["--episodes", "0"], "episodes:"),
        ({}, ["--max-cost", "nan"], "expected an amount"),
        ({}, ["table5"], "table5: no such plan file. The shipped plans are table1"),
    ],
)
def test_a_bad_plan_or_flag_is_refused_by_name_before_anything_is_written(reproduce, fields, flags, message):
    write_plan(**fields)
    status, said = reproduce("mine.yaml", *flags)
    assert status == 1, said
    assert message in said, said
    assert "secret" not in said, said
    assert not Path("runs").exists(), said


def test_a_dry_run_lists_what_is_missing_and_the_cost_and_writes_nothing(reproduce, server, monkeypatch, cwd):
    monkeypatch.delenv("GEMINI_API_KEY")
    before = snapshot(cwd)
    status, said = reproduce("table1", "table2", "--dry-run", "--no-controls")
    assert status == 0
    assert snapshot(cwd) == before
    assert server.requests == []
    assert "7,160 requests with 79,040 images" in said  # 3,160 episodes of 4 images and 420 of 64, twice each
    assert said.count("train on") == 12
    for missing in ("set GEMINI_API_KEY", "data/raw/medical: no such folder", "Qwen3-VL-8B-Instruct: needs a GPU"):
        assert missing in said
    assert "OPENAI_API_KEY" not in said


def test_the_forecast_before_building_is_that_of_the_rows(reproduce, server, monkeypatch):
    write_plan(models=["gpt-4o"], tests=[{}, {"shots": 6}, {"criteria": 3}])
    forecast = re.search(r"(\d+) requests with (\d+) images, ([\d,]+) tokens", reproduce("mine.yaml", "--dry-run")[1])
    status, said = reproduce("mine.yaml")
    exact = re.search(r"(\d+) requests with (\d+) images, ([\d,]+) tokens", said)
    assert status == 0
    assert int(forecast[1]) == len(server.requests)
    for place in (2, 3):
        assert int(forecast[place].replace(",", "")) == pytest.approx(int(exact[place].replace(",", "")), rel=0.1)
    assert "no request is left" in reproduce("mine.yaml", "--dry-run")[1]
    Path("parts.yaml").write_text(Path("parts.yaml").read_text().replace("anomaly", "flaw"))
    assert forecast[1] in reproduce("mine.yaml", "--dry-run")[1]


def test_a_missing_key_or_source_stops_only_its_cells_and_the_same_command_fills_them_in(
    reproduce, server, monkeypatch
):
    write_plan(data=[PARTS, {"spec": "parts.yaml", "root": "later", "name": "later", "seed": 1}])
    monkeypatch.delenv("GEMINI_API_KEY")
    status, said = reproduce("mine.yaml")
    assert status == 1
    assert "1 of 4 cells are whole" in said
    assert [cell.get("error", "")[-20:] for cell in cells()][:3] == ["", "such folder or file.", "; set GEMINI_API_KEY"]
    first = list(server.requests)
    assert {body["model"] for body in first} == {"gpt-4o"}

    Path("later").symlink_to("images")
    monkeypatch.setenv("GEMINI_API_KEY", "secret-of-gemini")
    assert reproduce("mine.yaml")[0] == 0
    assert not any(body in first for body in server.requests)
    whole = cells()

    monkeypatch.delenv("GEMINI_API_KEY")
    assert reproduce("mine.yaml")[0] == 0
    assert server.requests == []
    assert cells() == whole
    assert not any(b"secret-of" in content for content in snapshot("runs").values())


def test_a_record_of_format_1_still_opens(cwd):
    named = {"role": "qwen25", "title": "small", "stands_for": "large", "paper_name": "qwen25"}
    form = {"shots": 3, "criteria": 2}
    cell = {"model": named, "trained_on": named, "data": named, "settings": "ab", "subject": "s", "identity": "i"}
    cell |= {"adapter": {"name": "A", **form, "train_criterion": "A"}, "variant": {**form, "prompt": "text"}}
    cell |= {"rows": ["12", "34"], "folder": "data/x", "adapter_folder": "adapters/y/adapter", "error": "e"}
    stored = {"format": 1, "name": "n", "title": "t", "paper": "p", "figure": "plane", "cross_domain": True}
    Path("record.json").write_text(json.dumps(stored | {"cells": [cell]}))
    assert read_record(Path("record.json")).model_dump(exclude_unset=True) == stored | {"cells": [cell]}


def test_a_second_plan_asks_only_what_the_first_did_not(reproduce, server):
    reproduce("mine.yaml")
    write_plan("more.yaml", tests=[{}, {"shots": 6}])
    assert reproduce("more.yaml")[0] == 0
    assert len(server.requests) == 2 * 8


def test_a_plan_can_be_run_in_parts_and_keeps_its_cells_while_a_source_is_away(reproduce):
    reproduce("mine.yaml", "--without", "gemini")
    reproduce("mine.yaml", "--without", "gpt-4o")
    whole = cells()
    assert [cell["subject"] for cell in whole] == ["gpt-4o", "gemini-3.8-flash"]
    assert reproduce("mine.yaml", "--no-controls")[0] == 0
    assert cells() == whole
    assert reproduce("mine.yaml", "--swap", "parts=./typo")[0] == 1
    assert cells() == whole
    Path("images").rename("away")
    assert reproduce("mine.yaml")[0] == 1
    assert cells() == whole


def test_the_limit_on_cost_holds_for_all_models_together_and_across_runs(reproduce, server):
    write_plan(models=["gpt-4o", {"endpoint": "openai", "model": "gpt-4o-2024-11-20"}])
    limit = str(30.5 * providers.OPENAI_ROW_COST)
    status, said = reproduce("mine.yaml", "--max-cost", limit)
    assert status == 1
    assert len(server.requests) == 30
    assert "stopped at --max-cost" in said
    assert reproduce("mine.yaml", "--max-cost", limit)[0] == 1
    assert server.requests == []


def test_a_server_that_dies_or_refuses_an_adapter_is_started_again_for_the_other_cells(reproduce, server, monkeypatch):
    """The faults are made here, as no real engine gives them on demand."""
    weights = write_weights("weights")
    write_plan(
        models=[{"model": "qwen25", "weights": weights}],
        adapters=[{"name": "A", "train_criterion": "A"}, {"name": "MCT"}],
        tests=[{"shots": 6}, {}],
    )
    starts, respond = [], server.respond

    @contextmanager
    def served(command, log):
        starts.append(command.models)
        if idle := [name for name in command.models if name.endswith("onlyA")]:
            raise EngineError(f"the adapter '{idle[0]}' does nothing")
        server.respond_to_all(die_on_six_shots)
        yield resolve_endpoint(server.url)

    def die_on_six_shots(body):
        if body["model"] == weights and len(body["messages"][0]["content"]) > 8:
            server.respond_to_all(lambda body: None)
            return None
        return respond(body)

    monkeypatch.setattr("ccicl.experiments.local_models.served", served)
    monkeypatch.setattr(
        "ccicl.training.training.Training.run",
        lambda self: write_adapter(self.folder.adapter, load_model("qwen25", weights)),
    )
    status, said = reproduce("mine.yaml", "--no-controls", "--engine", "swift")
    assert status == 1, said
    assert list(map(len, starts)) == [3, 2, 2], said
    assert ["error" in cell for cell in cells()] == [True, True, False, False, True, False]


def test_nothing_is_uploaded_until_the_user_has_seen_what_and_agreed(reproduce, server):
    status, said = reproduce("mine.yaml", "--max-cost", "10", agreed=())
    assert (status, server.requests) == (1, [])
    assert f"would send your pictures and OPENAI_API_KEY to {server.url}/openai: those of parts" in said
    assert "about $0." in said
    assert reproduce("mine.yaml")[0] == 0
    assert reproduce("mine.yaml", agreed=())[0] == 0  # Nothing is left to send.


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    "fields",
    [
        {"models": ["py:code.py:answer"]},
        {"models": ["smolvlm"], "adapters": [{"recipe": "py:code.py:answer"}]},
        {"models": [{"model": "smolvlm", "set": {"custom_register_path": "code.py"}}]},
    ],
)
def test_a_plan_runs_no_code_without_the_users_word(reproduce, fields, flags):
    Path("code.py").write_text("open('ran', 'w').close()\nanswer = lambda question: 'Yes'")
    write_plan(**fields)
    status, said = reproduce("mine.yaml", *flags)
    assert (status, Path("ran").exists()) == (1, False)
    assert "mine.yaml: would run Python code" in said


def test_the_flag_lets_a_plan_run_its_code_and_so_does_naming_it_in_the_command(reproduce):
    Path("code.py").write_text("answer = lambda question: 'Yes'")
    write_plan(models=["gemini"])
    assert reproduce("mine.yaml", "--swap", "gemini=py:code.py:answer", agreed=())[0] == 0
    write_plan(models=["py:code.py:answer"])
    assert reproduce("mine.yaml", agreed=["--trust-remote-code"])[0] == 0


def test_a_dry_run_reads_the_source_and_a_failed_run_ends_with_the_cause(reproduce):
    Path("parts.yaml").write_text(
        "question: Is it bad?\ncategories:\n  nut: "
        "{normal: [{name: good, test: 9}], minor: [{name: stain, test: 9}], severe: [{name: crack, test: 9}]}"
    )
    write_plan(episodes=None)
    assert "0 training and 12 test episodes, of 0 and 27 wanted" in reproduce("mine.yaml", "--dry-run")[1]
    Path("images/nut").rename("images/other")
    said = reproduce("mine.yaml", "--dry-run")[1]
    assert "Nothing is missing" not in said
    assert "no episode can be built" in said
    assert "because of: ./images: no episode can be built" in reproduce("mine.yaml")[1].rpartition("cells are whole")[2]


def test_a_setting_that_swift_lacks_is_refused(reproduce):
    write_plan(models=[{"model": "smolvlm", "set": {"lerning_rate": 1}}])
    assert "did you mean learning_rate?" in reproduce("mine.yaml", "--dry-run")[1]
