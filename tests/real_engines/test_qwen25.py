"""The shipped Qwen2.5-VL configs, unedited, on a tiny random model."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from data_prep import build
from engines.environments import TRAIN
from eval_client.questions import load_rows
from tests.clips import write_video
from tests.mmbench import mmbench, write_tsv
from tests.real_engines import harness
from tests.real_engines.harness import QWEN, SWIFT_NEWEST
from tests.trees import SPEC, build_parts

pytestmark = pytest.mark.slow
DATA = {"episodes": 8, "image_size": 200}  # no multiple of 28, so both engines have to round it, to 49 tokens
CONFIG = "swift_configs/mct_qwen25.yaml"
TABLE_8 = {
    "per_device_train_batch_size": 2,
    "gradient_accumulation_steps": 2,
    "num_train_epochs": 2,
    "learning_rate": 1e-4,
    "warmup_ratio": 0.05,
    "optim": "adamw_torch",
    "weight_decay": 0.1,
    "lr_scheduler_type": "cosine",
    "bf16": True,
    "max_length": 2048,
    "seed": 42,
    "lora_rank": 4,
    "lora_alpha": 32,
}


@pytest.fixture(scope="module")
def swift(tmp_path_factory):
    """The launcher that `make setup-train` puts on PATH."""
    folder = tmp_path_factory.mktemp("bin")
    TRAIN.build()
    TRAIN.link(folder)
    return folder / "swift"


@pytest.fixture(scope="module")
def trained(swift, qwen_checkout):
    return harness.train([swift, "sft", "--config", CONFIG], qwen_checkout)


@pytest.fixture(scope="module")
def trained_on_newest(qwen_checkout):
    return harness.train([SWIFT_NEWEST.build(), "sft", CONFIG], qwen_checkout)


@pytest.fixture(scope="module")
def vllm(qwen_checkout, trained, trained_on_newest):
    zeroed = harness.zeroed_copy(trained.adapter, qwen_checkout / "zeroed")
    adapters = [f"mct={trained.adapter}", f"newest={trained_on_newest.adapter}", f"zeroed={zeroed}"]
    with harness.vllm_serve(["--config", "serve/qwen25.yaml", "--lora-modules", *adapters], qwen_checkout) as url:
        yield url


@pytest.mark.parametrize("release", ["trained", "trained_on_newest"])
def test_swift_trains_only_the_language_models_q_and_k_with_the_values_of_table_8(release, request):
    adapter = request.getfixturevalue(release).adapter
    used = json.loads((adapter / "args.json").read_text())
    assert {name: used[name] for name in TABLE_8} == TABLE_8
    prefix = "base_model.model.model.language_model.layers"
    assert harness.tensor_shapes(adapter) == {
        f"{prefix}.{layer}.self_attn.{projection}.lora_{half}.weight": shape
        for layer in (0, 1)
        for projection, width in (("q_proj", 128), ("k_proj", 64))
        for half, shape in (("A", [4, 128]), ("B", [width, 4]))
    }


def test_the_loss_is_on_the_final_answer_alone(trained):
    yes, no, end, newline = 9454, 2753, 151645, 198
    labels = [label for label in trained.ids("LABELS_IDS") if label != -100]
    assert labels in ([yes, end, newline], [no, end, newline])


def test_a_second_run_does_not_overwrite_the_first_adapter(trained, trained_on_newest):
    assert trained.adapter.parent != trained_on_newest.adapter.parent
    assert trained.adapter.parent.parent == trained_on_newest.adapter.parent.parent


def test_the_adapter_needs_none_of_our_plugins(trained):
    assert json.loads((trained.adapter / "args.json").read_text())["external_plugins"] == []


def test_a_flag_that_the_config_would_override_is_refused(swift, qwen_checkout):
    flags = ["--learning_rate", "1e-3", "--lora_rank=8", "--seed", "42", "--max_steps", "1"]
    status, log = harness.run([swift, "sft", "--config", CONFIG, *flags], qwen_checkout)
    assert status == 1
    assert re.findall(r"error: (--\w+) .* would be ignored", log) == ["--learning_rate", "--lora_rank"]


def test_vllm_sees_the_token_ids_that_swift_trains_on(trained, trained_on_newest, vllm, questions):
    for training in (trained, trained_on_newest):
        in_training, served = harness.prompts_seen_by_swift_and_vllm(training, vllm, "mct", questions)
        assert served == in_training
        assert served.count(151655) == 4 * 49


@pytest.mark.parametrize(("adapter", "has_effect"), [("mct", True), ("newest", True), ("zeroed", False)])
def test_a_trained_adapter_changes_the_log_probabilities_and_a_zeroed_one_does_not(
    vllm, questions, adapter, has_effect
):
    assert harness.adapter_has_an_effect(vllm, QWEN, adapter, questions[:2]) is has_effect


def test_the_same_request_twice_stays_within_the_tolerance(vllm, questions):
    first, second = (harness.log_probabilities(vllm, "mct", questions[-1]) for _ in range(2))
    assert harness.distance(first, second) < harness.TOLERANCE


def test_eval_client_scores_the_base_and_the_adapter(vllm, qwen_checkout):
    command = [sys.executable, "-m", "eval_client", "--endpoint", vllm, "--model", QWEN, "mct", "--json"]
    result = subprocess.run(command, cwd=qwen_checkout, capture_output=True, text=True, check=True)
    # A random model says neither Yes nor No, which is wrong, and counted.
    nonsense = {"cs": 0, "ci": 0, "overall": 0, "n_sensitive": 4, "n_invariant": 4, "unparsed": 16}
    assert json.loads(result.stdout) == [
        {"model": model, "data": "data/solar/test.jsonl", **nonsense, "refused": 0, "failed": 0}
        for model in (QWEN, "mct")
    ]


def test_vllm_takes_the_rows_of_video_of_the_largest_variants_and_of_mmbench(vllm, source):
    Path("clips.yaml").write_text(SPEC.partition("  nut")[0].replace("split: train", "split: test"))
    for name in ("good", "stain", "scratch", "crack"):
        for number in range(2):
            write_video(f"clips/{name}/{name}{number}.mp4")
    build("clips.yaml", root="clips", out="video", episodes=1)
    build_parts(out="many", shots=9, criteria=3, image_size=None, episodes=1)
    build_parts(out="text", prompt="text", image_size=None, episodes=1)
    build("mmbench", root=write_tsv(mmbench()), out="mmbench")
    for folder, images, each in (("video", 64, 64), ("many", 13, 256), ("text", 1, 256), ("mmbench", 1, 4)):
        reply = harness.complete(vllm, "mct", load_rows(Path(folder)).questions[0], return_token_ids=True)
        assert reply["prompt_token_ids"].count(151655) == images * each
