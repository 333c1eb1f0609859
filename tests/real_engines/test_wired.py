"""The recipes `wired` and `tuned`, from training to crossed episodes on both engines, with colours new to them."""

import contextlib
import json
import random
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.models import load_model
from data_prep import build
from eval_client import evaluate
from eval_client.questions.row_file import load_rows
from tests.real_engines import harness
from tests.real_engines.conftest import TINY, write_tiny_models
from tests.support.trees import SPEC

TEST_COLOURS = {"good": "#20c020", "stain": "#f08010", "scratch": "#2060f0", "crack": "#e020c0"}


def build_discs(folder, size, recipe="wired"):
    """data/wired, whose test rows are crossed, and data/blank, which has those with blank shots.

    The training discs have random colours, so their labels teach nothing.
    """
    rng = random.Random(0)
    with contextlib.chdir(folder):
        for category in ("bolt", "nut"):
            for kind, colour in TEST_COLOURS.items():
                Path("discs", category, kind).mkdir(parents=True)
                for number in range(8):
                    image = Image.new("RGB", (128, 128))
                    fill = colour if category == "nut" else tuple(rng.randbytes(3))
                    ImageDraw.Draw(image).circle((rng.gauss(64, 1), rng.gauss(64, 1)), rng.uniform(56, 58), fill)
                    image.save(Path("discs", category, kind, f"{number}.png"))
        Path("discs.yaml").write_text(SPEC)
        for name, control in (("wired", "crossed"), ("blank", "crossed+blank-shots")):
            options = {"episodes": 12, "image_size": size, "control": control, "recipe": recipe}
            build("discs.yaml", root="discs", out=f"data/{name}", **options)


def served(name, adapter, folder, *flags):
    path = [harness.vllm_cpu().parent] if "vllm" in flags else None
    return harness.python_m_serve([name, "--adapter", f"wired={adapter}", "--dtype", "float32", *flags], folder, path)


def reads_the_shots(url, folder):
    """Also checks that it answers the crossed rows with only Yes and No, and both."""
    data = [folder / "data" / name for name in ("wired", "blank")]
    crossed, blank = evaluate(url, models="wired", data=data, out=folder / "results")
    print(f"Crossed {crossed.scores.overall:.0f}, and with blank shots {blank.scores.overall:.0f}")
    lines = map(json.loads, (folder / "results" / "answers.jsonl").read_text().splitlines())
    assert {line["reply"].strip() for line in lines if line["data"] == str(crossed.data)} == {"Yes", "No"}
    return crossed.scores.overall >= 75 > 50 >= blank.scores.overall  # Guessing gets 9 of 12 once in 2,500 tries.


def check_both_engines(name, adapter, folder):
    """Gives whether it reads the shots. vLLM's CPU build is very slow at these ranks, so it gets one episode."""
    questions = load_rows(folder / "data" / "wired" / "test.jsonl").questions[:2]

    def log_odds(url):
        replies = (harness.complete(url, "wired", one)["choices"][0]["logprobs"]["content"][0] for one in questions)
        tops = ({one["token"].strip(): one["logprob"] for one in reply["top_logprobs"][:2]} for reply in replies)
        return [top["Yes"] - top["No"] for top in tops]

    with served(name, adapter, folder) as (_, url):
        reads, expected = reads_the_shots(url, folder), log_odds(url)
    with served(name, adapter, folder, "--engine", "vllm") as (_, url):
        gap = harness.distance(log_odds(url), expected)
    print(f"{name}: the log-odds are {expected}, and vLLM's differ by {gap:.5f}")
    assert gap < min(0.01, abs(expected[0] - expected[1]) / 100)  # far less than what the labels change
    return reads


@pytest.fixture(scope="module", params=["wired", "tuned"])
def smolvlm(request, tmp_path_factory):
    """The adapter, and the folder with its data."""
    build_discs(folder := tmp_path_factory.mktemp("discs"), 64, request.param)
    return harness.ccicl_train(["smolvlm", "--data", "data/wired"], folder)[0], folder


@pytest.mark.slow
def test_the_real_smolvlm_reads_the_shots(smolvlm):
    adapter, folder = smolvlm
    assert len(harness.tensor_shapes(adapter)) == 10 * 4 * 2
    with served("smolvlm", adapter, folder) as (_, url):
        assert reads_the_shots(url, folder)


@pytest.mark.matrix
def test_stock_vllm_serves_it_alike(smolvlm):
    assert check_both_engines("smolvlm", *smolvlm)


@pytest.fixture(scope="module")
def deep_models(tmp_path_factory):
    return write_tiny_models(tmp_path_factory.mktemp("deep"), "--deep")


def plain_swift(name, models, folder, recipe="wired"):
    """Builds the data, and gives the command."""
    build_discs(folder, 112, recipe)
    (folder / "data" / "tuned").symlink_to("wired")
    (folder / "swift_configs").symlink_to(harness.PACKAGES / "swift_configs")
    (link := folder / load_model(name).weights).parent.mkdir()
    link.symlink_to(models / name)
    return [TRAIN.build(), "sft", "--config", f"swift_configs/{recipe}_{name}.yaml", *harness.QUICKLY]


@pytest.mark.matrix
@pytest.mark.parametrize(("name", "recipe"), [*((name, "wired") for name in TINY), ("qwen25", "tuned")])
def test_plain_swift_wires_a_random_model_for_both_engines(name, recipe, deep_models, tmp_path):
    command = plain_swift(name, deep_models, tmp_path, recipe)
    assert check_both_engines(name, harness.train(command, tmp_path).adapter, tmp_path)


@pytest.mark.matrix
def test_words_that_the_model_cannot_tell_from_a_label_are_refused(deep_models, tmp_path):
    command, rows = plain_swift("qwen25", deep_models, tmp_path), tmp_path / "data" / "wired" / "train.jsonl"
    rows.write_text(rows.read_text().replace("Answer with Yes", "Answer: Yes"))
    status, log = harness.run(command, tmp_path)
    assert status == 1, log[-5000:]
    assert "cannot tell the shots' labels from the other words" in log, log[-5000:]


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("setting", "message"),
    [("lora_rank=64", "needs a lora_rank of 128 or more"), (r"target_regex=.*text_model.*\.q_proj", "needs a target_")],
)
def test_a_setting_that_leaves_no_room_for_the_circuit_is_explained(tmp_path, setting, message):
    build_discs(tmp_path, 64)
    status, said = harness.run([*harness.CCICL_TRAIN, "smolvlm", "--data", "data/wired", "--set", setting], tmp_path)
    assert status == 1, said
    assert f"wiring {message}" in said, said
