"""`ccicl train` on a tiny random Qwen2.5-VL: after a kill, on moved or broken data, and with several ranks."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccicl_core.engines.adapter_record import read_record
from ccicl_core.engines.environments import TRAIN
from data_prep.sharing.export import export
from serve.address import claim_port
from tests.real_engines import harness

pytestmark = pytest.mark.matrix
DATA = {"episodes": 8, "image_size": 112}
QWEN = ["qwen25", "--data", "data/solar"]


def test_a_run_killed_in_its_second_epoch_ends_as_plain_swift_does_on_its_yaml(tiny_checkout, tmp_path):
    moved = shutil.copytree(tiny_checkout / "data" / "solar", tmp_path / "moved data")
    arguments = ["qwen25", "--data", moved, "--weights", tiny_checkout / harness.QWEN]
    run = tmp_path / "runs" / "qwen25-moved data"
    harness.kill_after_checkpoint(arguments, tmp_path, run / "checkpoints" / "checkpoint-5")
    assert not (run / "adapter").exists()
    adapter, said = harness.ccicl_train(arguments, tmp_path)
    assert adapter == run / "adapter"
    assert "Resuming after step" in said

    again = harness.train([TRAIN.build(), "sft", "--config", run / "swift.yaml"], tiny_checkout)
    assert len(harness.losses(adapter)) == 8
    assert harness.losses(adapter) == harness.losses(again.adapter)
    assert len({(path / "adapter_model.safetensors").read_bytes() for path in (adapter, again.adapter)}) == 1

    record, manifest = read_record(adapter), json.loads((moved / "manifest.json").read_text())
    assert record.data.sha256 == manifest["hashes"]["train.jsonl"]
    assert record.data.image_size == 112
    assert record.data.longest_row == len(again.ids("INPUT_IDS"))
    assert record.versions["ms-swift"] == "4.0.4"
    assert record.total_batch == 4
    assert record.steps == 8
    assert "Skipped" in harness.ccicl_train(arguments, tmp_path)[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("media/", "media/gone-", "is missing"), ("<image>", "", "3 <image> tags, but 4 images")],
)
def test_plain_swift_names_the_line_of_a_broken_row(tiny_checkout, old, new, cause):
    *good, last = (tiny_checkout / "data" / "train.jsonl").read_text().splitlines()
    (tiny_checkout / "broken.jsonl").write_text("\n".join([*good, last.replace(old, new, 1)]))
    config = (tiny_checkout / "swift_configs" / "mct_qwen25.yaml").read_text()
    (tiny_checkout / "broken.yaml").write_text(config.replace("data/train.jsonl", "broken.jsonl"))
    status, log = harness.run([TRAIN.build(), "sft", "--config", "broken.yaml"], tiny_checkout)
    assert status == 1
    assert "broken.jsonl, line 16: " in log.splitlines()[-1]
    assert cause in log.splitlines()[-1]


def test_a_damaged_image_and_a_misspelt_setting_are_named_before_anything_is_written(
    tiny_checkout, tiny_qwen, tmp_path
):
    data = shutil.copytree(tiny_checkout / "data" / "solar", tmp_path / "moved")
    image = data / "media" / json.loads((data / "train.jsonl").read_text().splitlines()[0])["images"][0].split("/")[-1]
    image.write_bytes(image.read_bytes()[:700])
    for flags, message in (
        ([], f"error: moved/train.jsonl, line 1: the image {image} is damaged"),
        (
            ["--set", "learning_rte=1"],
            "error: --set learning_rte=1: swift has no such setting; did you mean learning_rate?",
        ),
    ):
        command = [*harness.CCICL_TRAIN, "qwen25", "--weights", tiny_qwen, "--data", "moved", *flags]
        status, said = harness.run(command, tmp_path)
        assert status == 1, said
        assert said.splitlines()[-1].startswith(message), said
    assert not (tmp_path / "runs").exists()


@pytest.fixture(scope="module")
def one_rank(tiny_checkout):
    return harness.losses(harness.ccicl_train([*QWEN, *harness.EXACTLY, "--out", "one"], tiny_checkout)[0])


def assert_same_losses(adapter, expected, label):
    gap = harness.distance(harness.losses(adapter), expected)
    print(f"{label}: the losses differ from one rank's by {gap:.7f}")
    assert gap < 1e-4
    assert read_record(adapter).ranks == 2
    assert read_record(adapter).total_batch == 4


@pytest.mark.parametrize("zero", [None, "zero2", "zero3"])
def test_two_ranks_give_the_losses_of_one_across_a_kill(tiny_checkout, one_rank, zero):
    out = tiny_checkout / f"two-{zero}"
    arguments = [
        *QWEN,
        *harness.EXACTLY,
        "--out",
        out,
        "--nproc-per-node",
        "2",
        *(["--deepspeed", zero] if zero else []),
    ]
    listening = harness.kill_after_checkpoint(arguments, tiny_checkout, out / "checkpoints" / "checkpoint-5")
    assert listening == {"127.0.0.1"}
    adapter, said = harness.ccicl_train(arguments, tiny_checkout)
    assert "Resuming after step" in said
    assert (adapter / "latest").exists() == bool(zero)  # DeepSpeed's own checkpoint
    assert_same_losses(adapter, one_rank, f"two ranks, {zero or 'plain torchrun'}")
    assert harness.tensor_shapes(adapter) == harness.tensor_shapes(tiny_checkout / "one" / "adapter")


def test_two_nodes_give_the_losses_of_one_rank(tiny_checkout, one_rank):
    command = [*harness.CCICL_TRAIN, *QWEN, *harness.EXACTLY, "--out", "nodes", "--nnodes", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", str(claim_port())]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda node: harness.run([*command, "--node-rank", node], tiny_checkout), "10"))
    assert [status for status, _ in results] == [0, 0], results
    assert_same_losses(tiny_checkout / "nodes" / "adapter", one_rank, "two nodes")


@pytest.mark.matrix
def test_an_export_is_trained_on_and_reported_to_tensorboard_and_wandb(tiny_checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("CCICL_CACHE", str(tmp_path / "cache"))
    export(tiny_checkout / "data" / "solar", tmp_path / "shared")
    settings = ["--set", "report_to=[tensorboard, wandb]", "--set", "max_steps=2"]
    adapter, _ = harness.ccicl_train(
        ["qwen25", "--data", "shared", "--weights", tiny_checkout / harness.QWEN, *settings], tmp_path
    )
    assert len(harness.losses(adapter)) == 2
    for pattern in ("events.out.tfevents.*", "*.wandb"):
        assert any(b"train/loss" in log.read_bytes() for log in tmp_path.rglob(pattern)), pattern
