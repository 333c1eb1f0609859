"""`python -m serve` with many adapters, in parallel and behind a key; and our flags on the makers' own vLLM wheel."""

import json
import shutil
import socket
import sys
import urllib.error
from functools import cache
from pathlib import Path

import pytest
import yaml

from ccicl_core.engines.environments import SERVE, TRAIN
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.models import load_model
from serve.adapters import Adapter
from serve.address import claim_port
from serve.engine_command import ServeOptions, serving_command
from tests.real_engines import harness
from tests.real_engines.harness import QWEN
from tests.support.adapters import write_adapter
from tests.support.clips import build_clips

pytestmark = pytest.mark.matrix
DATA = {"episodes": 8, "image_size": 112}


@pytest.fixture(scope="module")
def adapter(tiny_checkout):
    command = [TRAIN.build(), "sft", "--config", "swift_configs/mct_qwen25.yaml", *harness.QUICKLY]
    return harness.train(command, tiny_checkout).adapter


def test_the_official_vllm_reads_every_config_and_every_flag_that_we_add(checkout, cwd):
    build_clips("long", shots=3, image_size=448)
    models = [model for model in map(load_model, MODEL_NAMES) if model.has_vllm]
    commands = {model.name: ["serve", "--config", f"serve/{model.name}.yaml"] for model in models}
    options = ServeOptions(
        "vllm", data=[cwd / "long"], tensor_parallel=2, data_parallel=2, dtype="float16", max_lora_rank=16
    )
    for model in models:
        adapters = [Adapter(name, write_adapter(cwd / model.name / name, model)) for name in "ab"]
        commands[f"{model.name} with flags"] = serving_command(model, adapters, options).arguments
    for name, change in (("unknown key", {"max-modle-len": 1}), ("rank 4", {"max-lora-rank": 4})):
        (cwd / f"{name}.yaml").write_text(yaml.safe_dump(models[0].serving | change))
        commands[name] = ["serve", "--config", str(cwd / f"{name}.yaml")]
    (cwd / "in.json").write_text(json.dumps(commands))
    python, script = SERVE.build().with_name("python"), Path(__file__).with_name("vllm_parser.py")
    status, log = harness.run([python, script, cwd / "in.json", cwd / "out.json"], checkout)
    assert status == 0, log

    parsed = json.loads((cwd / "out.json").read_text())
    print(f"vLLM {parsed.pop('version')} read {len(models)} configs")
    assert [name for name, result in parsed.items() if result is None] == ["unknown key", "rank 4"], log
    for model in models:
        assert {key: parsed[model.name][key.replace("-", "_")] for key in model.serving if key != "model"} == {
            key: value for key, value in model.serving.items() if key != "model"
        }
        assert model.weights in (parsed[model.name]["model"], parsed[model.name]["model_tag"])
        flags = parsed[f"{model.name} with flags"]
        assert [flags[key] for key in ("tensor_parallel_size", "data_parallel_size", "max_loras")] == [2, 2, 2]
        assert flags["max_lora_rank"] == 16
        assert len(flags["lora_modules"]) == 2
    assert parsed["qwen3 with flags"]["max_model_len"] > 8192


@pytest.fixture(scope="module")
def answers(tiny_checkout, adapter, questions):
    """Those of the base and of two adapters, from `python -m serve` with some flags."""
    copy = shutil.copytree(adapter, tiny_checkout / "copy")
    arguments = ["qwen25", "--adapter", f"mct={adapter}", "--adapter", f"copy={copy}", "--dtype", "float32"]

    @cache
    def answers(*flags):
        path, unpinned = [harness.vllm_cpu().parent], {"VLLM_CPU_OMP_THREADS_BIND": "nobind"}
        with harness.python_m_serve([*arguments, *flags], tiny_checkout, path, **unpinned) as (_, url):
            return [harness.log_probabilities(url, model, questions[0]) for model in (QWEN, "mct", "copy")]

    return answers


@pytest.mark.parametrize("kind", ["tensor", "data"])
def test_vllm_serves_two_adapters_on_two_ranks_as_swift_deploy_does_on_one(answers, kind):
    served = answers(f"--{kind}-parallel-size=2")
    gap = max(map(harness.distance, served, answers("--engine=swift")))
    print(f"{kind} parallel: differs from swift deploy by {gap:.5f}")
    assert gap < harness.TOLERANCE < harness.distance(*served[:2])


def test_an_adapter_that_does_nothing_stops_swift_deploy(tiny_checkout, adapter):
    zeroed = harness.zeroed_copy(adapter, tiny_checkout / "zeroed")
    command = [sys.executable, "-m", "serve", "qwen25", "--engine", "swift", "--port", str(claim_port())]
    status, said = harness.run([*command, f"--adapter=mct={adapter}", f"--adapter=idle={zeroed}"], tiny_checkout)
    assert status == 1
    assert "Ready" not in said
    assert "'idle' does nothing" in said


@pytest.mark.parametrize("engine", ["vllm", "swift"])
def test_the_engine_keeps_its_port_and_the_key_guards_the_model_and_reaches_no_log(
    tiny_checkout, adapter, questions, engine
):
    arguments = ["qwen25", f"--adapter=mct={adapter}", "--engine", engine, "--log", f"{engine}.log"]
    path = [harness.vllm_cpu().parent]
    # It gets ready only if the proof, which sends the key, is answered.
    with (
        socket.create_server(("127.0.0.2", port := claim_port())),  # enough to make plain swift move on
        harness.python_m_serve(arguments, tiny_checkout, path, port, VLLM_API_KEY="a-made-up-key") as (_, url),
        pytest.raises(urllib.error.HTTPError, match=r"40[01]"),
    ):
        harness.complete(url, "mct", questions[0])
    assert "a-made-up-key" not in (tiny_checkout / f"{engine}.log").read_text()
