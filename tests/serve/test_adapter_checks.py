"""What `python -m serve` refuses before it starts an engine."""

import json
import re
import shutil
from pathlib import Path

import pytest

from ccicl_core.engines.models import load_model
from tests.support.adapters import write_adapter, write_weights

QWEN = load_model("qwen25")
IN_THE_CACHE = "/home/someone/.cache/huggingface/hub/models--Qwen--Qwen2.5-VL-{}-Instruct/snapshots/abc"


@pytest.fixture
def serve(serve_main):
    """The status and the messages, for the adapter in a/."""

    def serve(*arguments, model="qwen25", engine="vllm"):
        status, printed = serve_main(model, "--adapter=mct=a", f"--engine={engine}", "--dry-run", *arguments)
        return status, printed.err

    return serve


@pytest.mark.parametrize("engine", ["vllm", "swift"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"base_model_name_or_path": "Qwen/Qwen2.5-VL-3B-Instruct"}, "trained on Qwen/Qwen2.5-VL-3B-Instruct, not on"),
        ({"base_model_name_or_path": IN_THE_CACHE.format("3B")}, "trained on Qwen/Qwen2.5-VL-3B-Instruct, not on"),
        ({"args": {"model_type": "qwen3_vl"}}, "its model type is qwen3_vl"),
        ({"args": {"system": "Be strict."}}, "swift's system set to 'Be strict.'"),
        ({"args": {"template": "default"}}, "swift's template set to 'default'"),
        ({"args": {"use_chat_template": False}}, "swift's use_chat_template set to False"),
        ({"r": 8}, "gives the rank as 8"),
        ({"r": None}, "not the config of a LoRA adapter"),
        ({"peft_type": "IA3"}, "not the config of a LoRA adapter"),
        ({"target_modules": ["q_proj"]}, "k_proj.lora_A.weight is not among the target_modules"),
        ({"rename": lambda key: key.replace("language_model", "text_model")}, "matches no LoRA weight of qwen25"),
        ({"rename": lambda key: key.replace("lora_A", "lora_A.default")}, "matches no LoRA weight of qwen25"),
        ({"rename": lambda key: key.replace("language_model.layers.1", "visual.blocks.1")}, "has 4 vision weights"),
        ({"rename": lambda key: None if "lora_B" in key else key}, "lacks the key"),
        ({"rename": lambda key: None}, "holds no weights"),
    ],
)
def test_an_adapter_that_would_do_nothing_or_the_wrong_thing_is_refused(serve, engine, fault, message):
    write_adapter("a", QWEN, **fault)
    status, said = serve(engine=engine)
    assert status == 1
    assert re.match(r"error: a[:/]", said)
    assert message in said


@pytest.mark.parametrize(
    "config", [{}, {"base_model_name_or_path": IN_THE_CACHE.format("7B")}, {"target_modules": ["q_proj", "k_proj"]}]
)
def test_a_fitting_adapter_passes_without_a_word(serve, config):
    write_adapter("a", QWEN, **config)
    assert serve() == (0, "")


def test_a_rank_above_vllms_limit_names_the_flag_and_swift_has_no_limit(serve):
    write_adapter("a", QWEN, rank=12)
    assert serve("--max-lora-rank=8") == (
        1,
        "error: a: has rank 12, and vLLM is set to take 8 at most. Leave out --max-lora-rank.\n",
    )
    assert serve() == serve("--max-lora-rank=16") == serve(engine="swift") == (0, "")


def test_weights_are_known_by_their_content_whatever_their_folder_is_called(serve):
    write_adapter("a", load_model("qwen25", write_weights("base")))
    assert serve("--weights", str(shutil.copytree("base", "copy"))) == (0, "")
    status, said = serve("--weights", write_weights("tuned", fill=b"\2"))
    assert status == 1
    assert "the weights differ" in said
    status, said = serve("--weights", "tuned", "--trust-adapters")
    assert status == 0
    assert said.startswith("Warning: a: was trained on")


@pytest.mark.parametrize("other", [{"hidden_size": 32}, {"num_hidden_layers": 1}, {"num_key_value_heads": 2}])
def test_a_base_of_another_size_is_refused_even_on_trust(serve, other):
    write_adapter("a", QWEN)
    status, said = serve("--weights", write_weights("other", **other), "--trust-adapters")
    assert status == 1
    assert "was trained on another base model" in said


def test_a_folder_of_another_familys_weights_is_refused(serve_main):
    Path(write_weights("other"), "config.json").write_text('{"model_type": "internvl"}')
    assert "other: is of the family of internvl35" in serve_main("qwen3", "--weights=other", "--dry-run")[1].err


def test_a_base_that_cannot_be_compared_is_warned_of(serve):
    write_adapter("a", QWEN, base_model_name_or_path="/on/another/machine")
    status, said = serve()
    assert status == 0
    assert "no files here show whether" in said


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("adapter_model.safetensors", lambda content: content[:-1], "is cut off"),
        ("adapter_model.safetensors", lambda _: b"version 1\noid sha256:0\n", "not a safetensors file"),
        ("adapter_model.safetensors", lambda _: b"", "not a safetensors file"),
        ("adapter_config.json", lambda content: content[:9], "not JSON"),
        ("args.json", lambda _: b"[]", "expected keys and values"),
        ("ccicl.json", lambda _: json.dumps({"format": 2}).encode(), "this release reads format 1, not 2"),
        ("ccicl.json", lambda _: json.dumps({"format": 1}).encode(), "not the record that ccicl writes: base"),
    ],
)
def test_a_damaged_file_is_named(serve, file, damage, message):
    path = Path(write_adapter("a", QWEN), file)
    path.write_bytes(damage(path.read_bytes() if path.exists() else b""))
    status, said = serve()
    assert status == 1
    assert said.startswith(f"error: {path}: {message}")
