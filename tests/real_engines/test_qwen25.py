"""The shipped Qwen2.5-VL configs, unedited, on a tiny random model."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image

from ccicl.training.overrides import KNOWN_SETTINGS
from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.models import load_model
from ccicl_core.errors import EngineError
from data_prep import build
from eval_client import evaluate
from eval_client.questions.row_file import load_rows
from serve.adapter_effects import measure_effects
from serve.address import Address
from serve.limits import limits_of_data
from tests.real_engines import harness, parity
from tests.real_engines.harness import QWEN, SWIFT_NEWEST
from tests.support.clips import build_clips
from tests.support.mmbench import mmbench, write_tsv
from tests.support.recipes import write_recipe
from tests.support.synthetic import write_rows
from tests.support.trees import build_parts

pytestmark = pytest.mark.slow
DATA = {"episodes": 8, "image_size": 200}  # no multiple of 28, so both engines have to round it, to 49 tokens
CONFIG = "swift_configs/mct_qwen25.yaml"


@pytest.fixture(scope="module")
def swift(tmp_path_factory):
    """The launcher that `make setup-train` puts on PATH."""
    folder = tmp_path_factory.mktemp("bin")
    TRAIN.build()
    TRAIN.link(folder)
    return folder / "swift"


@pytest.fixture(scope="module")
def trained(swift, tiny_checkout):
    # The variable changes nothing, as that is the least already; it is here to be recorded.
    command = ["/usr/bin/env", "MIN_PIXELS=3136", swift, "sft", "--config", CONFIG]
    # Without AVX-512, torch's bfloat16 takes over a minute a step for the gradient through every token's logits.
    has_avx512 = "avx512" in Path("/proc/cpuinfo").read_text()
    return harness.train(command if has_avx512 else [*command, *harness.QUICKLY], tiny_checkout)


@pytest.fixture(scope="module")
def trained_on_newest(tiny_checkout):
    return harness.train([SWIFT_NEWEST.build(), "sft", CONFIG, *harness.QUICKLY], tiny_checkout)


@pytest.fixture(scope="module")
def vllm(tiny_checkout, trained, trained_on_newest):
    zeroed = harness.zeroed_copy(trained.adapter, tiny_checkout / "zeroed")
    adapters = [f"mct={trained.adapter}", f"newest={trained_on_newest.adapter}", f"zeroed={zeroed}"]
    with harness.vllm_serve(["--config", "serve/qwen25.yaml", "--lora-modules", *adapters], tiny_checkout) as url:
        yield url


@pytest.mark.parametrize("release", ["trained", "trained_on_newest"])
def test_swift_trains_only_the_language_models_q_and_k_with_the_values_of_table_8(release, request):
    trained = request.getfixturevalue(release)
    harness.assert_table_8(trained.adapter)
    harness.assert_only_q_and_k_are_trained(trained, "model.language_model.layers")


def test_the_loss_is_on_the_final_answer_alone(trained):
    yes, no, end, newline = 9454, 2753, 151645, 198
    labels = [label for label in trained.ids("LABELS_IDS") if label != -100]
    assert labels in ([yes, end, newline], [no, end, newline])


def test_in_a_row_of_turns_the_loss_is_on_every_label_and_on_the_rationale(swift, tiny_checkout):
    with contextlib.chdir(tiny_checkout):
        build("solar", out="data/explained", episodes=2, image_size=56, recipe=write_recipe())
        Path("explained.yaml").write_text(Path(CONFIG).read_text().replace("data/train", "data/explained/train"))
    command = [swift, "sft", "--config", "explained.yaml", "--max_steps", "1", *harness.QUICKLY]
    log = harness.train(command, tiny_checkout).log
    skipped, end = r"\[-100 \* \d+\]", r"<\|im_end\|>\n?"
    assert re.search(rf"\[LABELS\] ({skipped}(Yes|No){end}){{3}}{skipped}It is \w+\.\nFinal answer: (Yes|No){end}", log)


def test_a_second_run_does_not_overwrite_the_first_adapter(trained, trained_on_newest):
    assert trained.adapter.parent != trained_on_newest.adapter.parent
    assert trained.adapter.parent.parent == trained_on_newest.adapter.parent.parent


def test_the_adapter_needs_none_of_our_plugins(trained):
    assert json.loads((trained.adapter / "args.json").read_text())["external_plugins"] == []


def test_an_image_size_from_the_environment_is_recorded_for_serving(trained):
    recorded = json.loads((trained.adapter / "args.json").read_text())["model_kwargs"]
    assert recorded == {"max_pixels": 1003520, "min_pixels": 3136}


def test_a_flag_that_the_config_would_override_is_refused(swift, tiny_checkout):
    flags = [
        "--learning_rate",
        "1e-3",
        "--lora_rank=8",
        "--seed",
        "42",
        "--max_steps",
        "1",
        "--target_modules",
        "v_proj",
    ]
    status, log = harness.run([swift, "sft", "--config", CONFIG, *flags], tiny_checkout)
    assert status == 1
    assert re.findall(r"error: (--\w+) .*would be ignored", log) == [
        "--target_modules",
        "--learning_rate",
        "--lora_rank",
    ]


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


def test_the_proof_at_start_up_passes_trained_adapters_and_names_a_zeroed_one(vllm):
    address = Address("127.0.0.1", urlsplit(vllm).port)
    assert list(measure_effects(address, QWEN, ["mct", "newest"])) == ["mct", "newest"]
    with pytest.raises(EngineError, match="'zeroed' does nothing"):
        measure_effects(address, QWEN, ["mct", "zeroed"])


def test_plain_vllm_agrees_with_peft_on_an_image_row_a_video_row_and_a_row_in_turns(vllm, trained, tiny_checkout):
    cases = parity.reference(CONFIG, trained.adapter, tiny_checkout)
    parity.check(vllm, QWEN, cases, "qwen25 on plain vLLM")
    parity.check_that_no_penalty_applies(vllm, cases[0], tiny_checkout / QWEN)


def test_plain_swift_refuses_rows_that_are_too_long_before_it_loads_the_model(swift, tiny_checkout):
    short = (tiny_checkout / CONFIG).read_text().replace("max_length: 2048", "max_length: 200")
    (tiny_checkout / "short.yaml").write_text(short)
    status, log = harness.run([swift, "sft", "--config", "short.yaml"], tiny_checkout)
    assert status == 1
    assert "model_info" not in log.partition("Global seed")[2]
    assert re.search(r"error: .*train.jsonl: 16 of 16 rows are longer .* `max_length: 281` .* would fit", log), log


def test_the_same_request_twice_stays_within_the_tolerance(vllm, questions):
    first, second = (harness.log_probabilities(vllm, "mct", questions[-1]) for _ in range(2))
    assert harness.distance(first, second) < harness.TOLERANCE


def test_eval_client_scores_the_base_and_the_adapter(vllm, tiny_checkout):
    command = [sys.executable, "-m", "eval_client", "--endpoint", vllm, "--model", QWEN, "mct", "--json"]
    command += ["--data", "data/solar/test.jsonl"]
    result = subprocess.run(command, cwd=tiny_checkout, capture_output=True, text=True, check=True)
    # A random model says neither Yes nor No, which is wrong, and counted.
    nonsense = {"cs": 0, "ci": 0, "overall": 0, "n_sensitive": 4, "n_invariant": 4, "unparsed": 16}
    assert json.loads(result.stdout) == [
        {"model": model, "data": "data/solar/test.jsonl", **nonsense, "refused": 0, "failed": 0}
        for model in (QWEN, "mct")
    ]


def test_eval_client_notices_an_adapter_that_was_replaced_in_the_same_folder(vllm, trained, tiny_checkout, cwd):
    def answers_after_serving(adapter):
        shutil.copytree(adapter, cwd / "adapter", dirs_exist_ok=True)
        harness.post(f"{vllm}/load_lora_adapter", {"lora_name": "latest", "lora_path": str(cwd / "adapter")})
        evaluate(vllm, models="latest", data=tiny_checkout / "data" / "solar", limit=1, max_tokens=1)
        harness.post(f"{vllm}/unload_lora_adapter", {"lora_name": "latest"})
        return len(Path("results/answers.jsonl").read_text().splitlines())

    adapters = [trained.adapter, trained.adapter, tiny_checkout / "zeroed", trained.adapter]
    assert list(map(answers_after_serving, adapters)) == [2, 2, 4, 4]


def test_eval_client_gives_vllms_token_count_for_a_row_that_is_too_long(vllm, cwd, capsys):
    limit = load_model("qwen25").serving["max-model-len"]
    rows = write_rows("rows.jsonl", [("nut", "good")])
    rows.write_text(rows.read_text().replace("row 0B", " word" * (limit - 150)).replace("row 0A", " word"))
    Image.new("RGB", (224, 224)).save("image.png")  # The text fits, and four images of 64 tokens do not.
    assert evaluate(vllm, models="mct", data=rows, max_tokens=1)[0].failed == 1
    said = capsys.readouterr().err
    counts = re.search(r"0 under B is too long for mct: ([\d,]+) tokens; .* fit in ([\d,]+)", said)
    assert counts, said
    tokens, said_limit = (int(count.replace(",", "")) for count in counts.groups())
    short = json.loads(Path("results/answers.jsonl").read_text())["input_tokens"]  # The same row, with one word
    assert (tokens, said_limit) == (short - 1 + limit - 150, limit)


def test_vllm_takes_the_rows_of_video_of_the_largest_variants_and_of_mmbench(vllm, source):
    build_clips("video")
    build_parts(out="many", shots=9, criteria=3, image_size=None, episodes=1)
    build_parts(out="text", prompt="text", image_size=None, episodes=1)
    build("mmbench", root=write_tsv(mmbench()), out="mmbench")
    for folder, images, each in (("video", 64, 64), ("many", 13, 256), ("text", 1, 256), ("mmbench", 1, 4)):
        reply = harness.complete(vllm, "mct", load_rows(Path(folder)).questions[0], return_token_ids=True)
        assert reply["prompt_token_ids"].count(151655) == images * each
        limits = limits_of_data(load_model("qwen25"), Path(folder))
        assert limits.images == images
        assert limits.tokens > len(reply["prompt_token_ids"])


def test_the_settings_that_set_accepts_are_the_pinned_swifts():
    code = "import dataclasses as d, swift.arguments as a; print(*(f.name for f in d.fields(a.SftArguments) if f.init))"
    printed = subprocess.check_output([TRAIN.build().with_name("python"), "-c", code], text=True)
    assert set(printed.splitlines()[-1].split()) == set(KNOWN_SETTINGS)
