"""What `ccicl train` decides before and after swift runs. tests/real_engines has it count tokens and train."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccicl.__main__ import main
from ccicl.training import memory
from ccicl.training.checkpoints import newest_checkpoint
from ccicl.training.folder import TrainingFolder
from ccicl.training.overrides import changed, parse_setting
from ccicl.training.ranks import Ranks, share_batch
from ccicl.training.rows import TrainingRows
from ccicl.training.swift_config import fit
from ccicl.training.training import Training
from ccicl_core.commands import PACKAGES
from ccicl_core.engines.models import load_model
from ccicl_core.engines.process import running
from ccicl_core.engines.weights import Shape
from ccicl_core.errors import EngineError
from data_prep import DataError
from tests.support.clips import build_clips

# The language models' published sizes. InternVL3.5-8B and LLaVA-OneVision-1.5-8B are built on Qwen3-8B too.
QWEN25_7B = Shape(layers=28, hidden=3584, mlp=18944, queries=3584, keys=512, vocabulary=152064, context=128000)
QWEN3_8B = Shape(layers=36, hidden=4096, mlp=12288, queries=4096, keys=1024, vocabulary=151936, context=40960)


@pytest.fixture
def rows(built):
    return TrainingRows.load(built)


def fitted(rows, tokens=1100, name="qwen25", ranks=None, **options):
    return fit(load_model(name), rows, [tokens] * len(rows.rows), QWEN25_7B, ranks or Ranks(), **options)


def test_rows_that_fit_keep_every_value_of_the_config_but_when_it_saves(rows):
    config, settings = load_model("qwen25").swift, fitted(rows).settings
    assert {key for key in config if config[key] != settings[key]} == {
        "save_strategy",
        "external_plugins",
        "model_kwargs",
    }


def test_long_image_rows_are_refused_with_the_length_that_would_fit(rows):
    with pytest.raises(DataError, match=r"32 of 32 rows are longer than 2,048 .* Add --max-length 2816, or build"):
        fitted(rows, 2700)
    assert fitted(rows, 2700, max_length=2816).settings["max_length"] == 2816
    with pytest.raises(DataError, match=r"reads 128,000; build the data with an --image-size below 32"):
        fitted(rows, 128_001, max_length=200_000)


def test_video_gets_the_length_that_it_needs_one_row_at_a_time_unless_a_length_is_given(cwd):
    build_clips("video")
    rows = TrainingRows.load(Path("video"))
    settings = fitted(rows, 4300).settings
    wanted = {"max_length": 4352, "per_device_train_batch_size": 1, "gradient_accumulation_steps": 4}
    assert {key: settings[key] for key in wanted} == wanted
    assert [fitted(rows, 4300, name).settings["use_logits_to_keep"] for name in ("qwen3", "llava_ov15")] == [
        True,
        False,
    ]
    with pytest.raises(DataError, match="Add --max-length 4352"):
        fitted(rows, 4300, max_length=4096)


@pytest.mark.parametrize(
    ("title", "shape", "tokens", "answer_logits", "sizes"),
    [
        ("Qwen2.5-VL-7B", QWEN25_7B, 4352, True, "16.6 0.9 2.1 1.1 0.0"),
        ("Qwen3-VL-8B", QWEN3_8B, 3328, True, "17.8 1.0 1.4 0.9 0.0"),
        ("InternVL3.5-8B", QWEN3_8B, 16640, True, "17.8 4.9 7.7 4.3 0.0"),
        ("LLaVA-OneVision-1.5-8B", QWEN3_8B, 4352, False, "17.8 1.3 1.8 1.1 9.3"),
    ],
)
def test_video_fits_80_gb_as_the_docs_table_shows(title, shape, tokens, answer_logits, sizes):
    terms = memory.gigabytes(shape, tokens=tokens, rows=1, answer_logits=answer_logits).values()
    table_8 = sum(memory.gigabytes(shape, tokens=tokens, rows=2, answer_logits=False).values())
    cells = [title, f"{tokens:,}", f"{sum(terms):.0f}", f"{table_8:.0f}"]
    assert [f"{size:.1f}" for size in terms] == sizes.split()
    assert sum(terms) < 40
    assert f"| {' | '.join(cells)} |" in (PACKAGES / "docs" / "training.md").read_text()


def test_the_arithmetic_is_within_a_tenth_of_what_a_gpu_reported():
    estimate = sum(memory.gigabytes(QWEN25_7B, tokens=1109, rows=2, answer_logits=False).values())
    assert estimate * 1e9 / 2**30 == pytest.approx(21.6, rel=0.1)  # docs/results.md, "On a GPU"


@given(total=st.integers(1, 64), most=st.integers(1, 8), ranks=st.integers(1, 64))
def test_the_total_batch_is_kept_where_ranks_divide_it_and_is_else_the_closest(total, most, ranks):
    batch = share_batch(total, most, ranks)
    assert 1 <= batch.per_device <= most
    assert abs(batch.total - total) == min(abs(ranks * each - total) for each in range(1, 65))


@pytest.mark.parametrize(
    ("count", "batch", "warnings"), [(1, (2, 2), 0), (2, (2, 1), 0), (4, (1, 1), 0), (8, (1, 1), 1), (3, (1, 1), 2)]
)
def test_ranks_that_change_the_papers_batch_or_leave_rows_out_are_warned_of(rows, count, batch, warnings):
    recipe = fitted(rows, ranks=Ranks(count))
    assert (recipe.batch.per_device, recipe.batch.accumulation) == batch
    assert sum(note.startswith("Warning") for note in recipe.notes) == warnings


@pytest.mark.parametrize(
    ("options", "is_on"),
    [
        ({}, True),
        ({"ranks": Ranks(2, deepspeed="zero2")}, True),
        ({"ranks": Ranks(2, deepspeed="zero3")}, False),
        ({"name": "internvl35"}, False),
        ({"name": "smolvlm", "cache_gb": 0}, False),
    ],
)
def test_the_cache_is_on_only_where_it_is_proven(rows, options, is_on):
    plugins = fitted(rows, **options).settings["external_plugins"]
    assert sum(path.endswith("vision_cache.py") for path in plugins) == is_on


def test_each_rank_sees_one_gpu_and_a_single_process_inherits_no_torchrun_variable(monkeypatch):
    monkeypatch.setattr("ccicl.training.ranks.gpus", lambda: ["4", "5", "7"])
    assert Ranks(2).variables()["CUDA_VISIBLE_DEVICES"] == "4,5"
    assert Ranks().variables()["NPROC_PER_NODE"] is None
    with pytest.raises(EngineError, match="needs as many GPUs, and 3 can be seen"):
        Ranks(4).check_hardware()


def write_checkpoint(folder, step, ranks=1, state=None):
    path = folder / f"checkpoint-{step}"
    path.mkdir(parents=True)
    for rank in range(ranks):
        (path / f"rng_state_{rank}.pth").write_text("state")
    (path / "trainer_state.json").write_text(state or json.dumps({"global_step": step, "max_steps": 12}))


def test_a_checkpoint_that_a_kill_cut_off_is_passed_over(tmp_path):
    for step, options in {8: {}, 10: {}, 11: {"ranks": 1}, 12: {"state": '{"global_st'}}.items():
        write_checkpoint(tmp_path, step, **{"ranks": 2, **options})
    checkpoint = newest_checkpoint(tmp_path, ranks=2)
    assert checkpoint.step == 10
    assert checkpoint.is_last is False


def test_a_folder_with_a_checkpoint_refuses_another_run_and_names_the_difference(rows):
    first = Training(load_model("qwen25"), rows, TrainingFolder(Path("run")))
    other = replace(first, model=replace(first.model, swift=first.model.swift | {"seed": 1}), ranks=Ranks(2))
    with first.folder.locked(0):
        first.folder.write(first._identity, "", b"")
        with pytest.raises(DataError, match="another run is using it"), first.folder.locked(0):
            pass
    assert not other.is_finished()
    write_checkpoint(first.folder.checkpoints, 1)
    assert not first.is_finished()
    with pytest.raises(DataError, match="differs from this one in: ranks, seed"):
        other.is_finished()


@pytest.mark.parametrize(
    ("text", "setting"),
    [
        ("learning-rate=5e-5", ("learning_rate", 0.00005)),
        ("num_train_epochs=0.5", ("num_train_epochs", 0.5)),
        ("eval_strategy=no", ("eval_strategy", "no")),
        ("seed=010", ("seed", 10)),
        ("lr_scheduler_kwargs={min_lr: 1e-6}", ("lr_scheduler_kwargs", {"min_lr": 0.000001})),
        ("fp16=false", ("fp16", False)),
        ("report_to=none", ("report_to", "none")),
        ("target_regex=[qk]", ("target_regex", "[qk]")),
        ("model_kwargs={max_pixels: 9}", ("model_kwargs", {"max_pixels": 9})),
    ],
)
def test_a_setting_reaches_swift_as_it_was_typed(text, setting):
    assert parse_setting(text) == setting


def test_an_image_setting_in_upper_case_replaces_the_configs():
    model = changed(load_model("qwen3"), {"model_kwargs": {"MAX_PIXELS": 8192}})
    assert model.swift["model_kwargs"] == {"min_pixels": 4096, "max_pixels": 8192}


def test_an_image_size_left_in_the_shell_reaches_no_engine(cwd, monkeypatch):
    monkeypatch.setenv("IMAGE_MAX_TOKEN_NUM", "4")
    monkeypatch.setenv("ANOTHER", "kept")
    with running("env", ["/usr/bin/printenv", "IMAGE_MAX_TOKEN_NUM", "ANOTHER"], cwd / "log") as process:
        process.wait()
    assert (cwd / "log").read_text() == "kept\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "nowhere"], "nowhere: no such folder"),
        (["--data", "images"], "images: has no train.jsonl"),
        (["--data", "thin"], "of its images are missing, such as data/parts/media/"),
        (["--out", "mine"], "mine/swift.yaml: is not from `ccicl train`"),
        (["--set", "strict=false"], "relies on its own strict"),
        (["--set", "max_length=9"], "use --max-length"),
        (["--set", "num_train_epochs=many"], "expected a number"),
        (["--set", "target_modules=[v_proj]"], "use --set target_regex"),
        (["--set", "system=Be strict."], "could not be served as it was trained"),
        (["--out", "runs/lr=1e-4"], "path with = or , in it"),
        (["--weights", "Qwen/Qwen3-VL-8B-Instruct"], "is of the family of qwen3, not of qwen25"),
        (["--set", "seed"], "KEY=VALUE"),
        (["--nnodes", "2"], "need --master-addr"),
    ],
)
def test_bad_input_is_refused_before_anything_is_installed_or_written(built, monkeypatch, capsys, arguments, message):
    monkeypatch.delattr("ccicl_core.engines.environments.Environment.build")
    Path("mine").mkdir()
    Path("mine/swift.yaml").write_text("mine")
    if "thin" in arguments:
        shutil.rmtree(built.rename("thin") / "media")
    assert main(["train", "qwen25", "--data", "data/parts", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not Path("runs").exists()


def test_a_dry_run_installs_nothing(built, monkeypatch, capsys):
    monkeypatch.undo()
    monkeypatch.setattr("ccicl_core.engines.environments.Environment.is_built", False)
    monkeypatch.setattr("ccicl_core.engines.environments.Environment._uv", lambda *_: pytest.fail("it installs"))
    assert main(["train", "smolvlm", "--data", str(built), "--dry-run"]) == 0
    printed = capsys.readouterr()
    assert "swift is not installed yet" in printed.err
    assert "lora_rank: 4" in printed.out
