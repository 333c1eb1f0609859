"""`python -m serve` with an engine that misbehaves. tests/real_engines runs it with the real ones."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ccicl_core.engines.environments import SERVE, TRAIN
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.models import load_model
from ccicl_core.errors import EngineError
from serve.adapters import Adapter
from serve.address import claim_port
from serve.engine_command import ServeOptions, serving_command
from serve.server import serving
from tests.support.adapters import write_adapter
from tests.support.clips import build_clips

# Like the real engines, it leaves a worker behind unless its whole group is ended.
FAULTY_ENGINE = f"""#!{sys.executable}
import http.server, json, os, pathlib, subprocess, sys, time
worker = subprocess.Popen(["sleep", "120"])
pathlib.Path("pids").write_text(f"{{os.getpid()}} {{worker.pid}}")
if os.environ["FAULT"] == "crash":
    sys.exit("ValueError: out of memory\\nshutting down")
if os.environ["FAULT"] == "hang":
    time.sleep(120)
pathlib.Path("v1").mkdir()
pathlib.Path("v1/models").write_text(json.dumps({{"data": [{{"id": sys.argv[2]}}, {{"id": "mct"}}]}}))
if os.environ["FAULT"] == "image":
    def die(_):
        print("ValueError: cannot take an image", flush=True)
        os._exit(1)
    http.server.SimpleHTTPRequestHandler.do_POST = die
port = int(sys.argv[sys.argv.index("--port") + 1])
http.server.HTTPServer(("127.0.0.1", port), http.server.SimpleHTTPRequestHandler).serve_forever()
"""


@pytest.fixture
def own_vllm(cwd, monkeypatch):
    path = cwd / "bin" / "vllm"
    path.parent.mkdir()
    path.write_text(FAULTY_ENGINE)
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("FAULT", "none")
    return path


@pytest.fixture
def adapter(cwd):
    return write_adapter(cwd / "my output" / "v0" / "checkpoint-8", load_model("qwen25"))


def start():
    command = [sys.executable, "-m", "serve", "smolvlm", "--port", str(claim_port())]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def engine_pids():
    return [int(pid) for pid in Path("pids").read_text().split()] if Path("pids").exists() else []


def survivors():
    assert len(engine_pids()) == 2
    alive = {process.pid for process in psutil.process_iter(["status"]) if process.info["status"] != "zombie"}
    return alive.intersection(engine_pids())


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.usefixtures("own_vllm")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_no_process_outlives_the_server(ending):
    with start() as process:
        assert process.stdout.readline().startswith("Ready at http://127.0.0.1:")
        assert len(survivors()) == 2
        process.send_signal(ending)
    assert eventually(lambda: not survivors()) if ending == signal.SIGKILL else not survivors()


@pytest.mark.usefixtures("own_vllm")
@pytest.mark.slow
def test_ctrl_c_while_loading_leaves_nothing(monkeypatch):
    monkeypatch.setenv("FAULT", "hang")
    with start() as process:
        assert eventually(engine_pids)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == ""
        assert process.returncode == 130
        assert survivors() == set()


@pytest.mark.usefixtures("own_vllm")
@pytest.mark.slow
def test_an_engine_that_dies_later_is_reported_and_its_workers_are_ended():
    with start() as process:
        assert process.stdout.readline().startswith("Ready")
        os.kill(engine_pids()[0], signal.SIGKILL)
        assert "vLLM stopped with status 137" in process.communicate()[1]
    assert process.returncode == 1
    assert survivors() == set()


@pytest.mark.usefixtures("own_vllm")
@pytest.mark.parametrize(
    ("fault", "seconds", "message"),
    [("crash", 60, "before it was ready:\n  ValueError: out of memory"), ("hang", 1.5, "not ready after 1.5 seconds")],
)
@pytest.mark.slow
def test_an_engine_that_never_gets_ready_is_explained_and_ended(monkeypatch, fault, seconds, message):
    monkeypatch.setenv("FAULT", fault)
    command = serving_command(load_model("smolvlm"), [], ServeOptions(port=claim_port()))
    with pytest.raises(EngineError, match=message), serving(command, Path("log"), seconds):
        pass
    assert not survivors()


@pytest.mark.usefixtures("own_vllm")
@pytest.mark.parametrize(("fault", "message"), [("image", "cannot take an image"), ("none", "Error code: 501")])
@pytest.mark.slow
def test_an_engine_that_lists_an_adapter_but_cannot_answer_is_never_ready(monkeypatch, adapter, fault, message):
    monkeypatch.setenv("FAULT", fault)
    command = serving_command(load_model("qwen25"), [Adapter("mct", adapter)], ServeOptions(port=claim_port()))
    with pytest.raises(EngineError, match=message), serving(command, Path("log")):
        pass
    assert not survivors()


@pytest.mark.usefixtures("own_vllm")
def test_a_taken_port_is_named_before_anything_starts(serve_main):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, printed = serve_main("smolvlm", "--port", str(taken.getsockname()[1]))
    assert status == 1
    assert engine_pids() == []
    assert "is taken" in printed.err


@pytest.mark.parametrize(
    ("gpu", "installed", "expected"),
    [(True, False, SERVE), (True, True, "own"), (False, True, "own"), (False, False, TRAIN)],
)
def test_the_engine_is_vllm_with_a_gpu_or_an_installed_one_else_swift(own_vllm, monkeypatch, gpu, installed, expected):
    monkeypatch.setattr("serve.engine_command.has_gpu", lambda: gpu)
    if not installed:
        own_vllm.unlink()
        SERVE.link(own_vllm.parent)  # Our own launcher needs a GPU, so it does not count.
    program = serving_command(load_model("qwen25"), [], ServeOptions()).program
    assert program == (own_vllm if expected == "own" else expected)


def test_our_launcher_never_replaces_a_users_command(own_vllm):
    with pytest.raises(EngineError, match="another installation's command"):
        SERVE.link(own_vllm.parent)
    assert own_vllm.read_text() == FAULTY_ENGINE


@pytest.mark.parametrize("model", MODEL_NAMES)
@pytest.mark.parametrize("engine", ["vllm", "swift"])
def test_a_dry_run_prints_a_loopback_command_that_works_from_any_folder(serve_main, cwd, model, engine):
    adapter = write_adapter(cwd / "my adapter", load_model(model))
    status, printed = serve_main(model, "--adapter", "mct=my adapter", "--engine", engine, "--dry-run")
    if (model, engine) == ("llava_ov15", "vllm"):
        assert status == 1
        assert "vLLM does not have llava_ov15" in printed.err
        return
    words = shlex.split(printed.out)
    assert status == 0
    assert words[words.index("--host") + 1] == "127.0.0.1"
    assert f"mct={adapter}" in words
    files = [Path(word) for word in words if word.endswith((".yaml", ".jinja", ".py"))]
    assert len(files) >= 2
    assert all(file.is_file() for file in files)


def test_adapters_that_were_trained_on_different_image_sizes_are_not_served_together(serve_main):
    write_adapter("native", load_model("smolvlm"))
    write_adapter("small", load_model("smolvlm"), args={"model_kwargs": {"smolvlm_image_size": 256}})
    status, printed = serve_main("smolvlm", "--adapter=a=native", "--adapter=b=small", "--dry-run")
    assert status == 1
    assert "512} and small with {'smolvlm_image_size': 256}" in printed.err


@pytest.mark.usefixtures("adapter")
@pytest.mark.parametrize(
    ("adapters", "message"),
    [
        (["my output"], "write it as NAME=PATH"),
        (["mct=nowhere"], "nowhere: no such folder"),
        (["mct=my output"], "These are:\n  my output/v0/checkpoint-8"),
        (["a=my output/v0/checkpoint-8"] * 2, "'a' is given twice"),
    ],
)
def test_a_bad_adapter_is_refused_before_anything_starts(serve_main, adapters, message):
    status, printed = serve_main("qwen25", *(f"--adapter={text}" for text in adapters), "--dry-run")
    assert status == 1
    assert message in printed.err


def flag(printed, name):
    words = shlex.split(printed.out)
    return words[words.index(name) + 1] if name in words else None


@pytest.mark.usefixtures("own_vllm")
def test_many_adapters_and_both_kinds_of_parallelism_reach_vllm(serve_main, adapter):
    adapters = [f"--adapter=a{number}={adapter}" for number in range(10)]
    _, printed = serve_main("qwen25", *adapters, "--tensor-parallel-size=2", "--data-parallel-size=4", "--dry-run")
    names = ("--max-loras", "--max-cpu-loras", "--tensor-parallel-size", "--data-parallel-size")
    assert [flag(printed, name) for name in names] == ["8", "10", "2", "4"]
    status, printed = serve_main("qwen25", "--tensor-parallel-size=2", "--engine=swift", "--dry-run")
    assert status == 1
    assert "no tensor or data parallelism" in printed.err


@pytest.mark.usefixtures("own_vllm")
def test_more_ranks_than_gpus_are_refused_before_anything_starts(serve_main, monkeypatch):
    monkeypatch.setattr("serve.engine_command.gpus", lambda: ["0"])
    status, printed = serve_main("qwen25_32b", "--tensor-parallel-size=2")
    assert status == 1
    assert engine_pids() == []
    assert "needs 2 GPUs, and only 1 can be seen" in printed.err


def test_a_dry_run_without_a_gpu_also_shows_the_plain_vllm_command(serve_main, adapter, monkeypatch):
    monkeypatch.setenv("PATH", "")
    _, printed = serve_main("qwen25", f"--adapter=mct={adapter}", "--dry-run")
    assert shlex.split(printed.out)[1] == "deploy"
    assert printed.err.splitlines()[-1].startswith("vllm serve Qwen/Qwen2.5-VL-7B-Instruct --config ")


@pytest.mark.usefixtures("own_vllm")
def test_the_limits_rise_to_what_the_data_needs_and_never_fall(serve_main):
    build_clips("usual")
    build_clips("long", criteria=3, image_size=448)
    _, printed = serve_main("qwen25", "--data", "usual", "--dry-run")
    assert flag(printed, "--max-model-len") is None
    assert flag(printed, "--limit-mm-per-prompt") is None
    _, printed = serve_main("qwen25", "--data", "usual", "long", "--dry-run")
    assert json.loads(flag(printed, "--limit-mm-per-prompt")) == {"image": 80, "video": 0}
    assert 80 * 258 < int(flag(printed, "--max-model-len")) < 80 * 280
    assert "bin: not built data" in serve_main("qwen25", "--data", "bin", "--dry-run")[1].err


@pytest.mark.usefixtures("own_vllm")
def test_pixel_limits_from_training_reach_vllm_beside_the_configs_others(serve_main):
    write_adapter("small", load_model("qwen3"), args={"model_kwargs": {"MAX_PIXELS": 65536, "vision_cache_gb": 2}})
    _, printed = serve_main("qwen3", "--adapter=a=small", "--dry-run")
    served = json.loads(flag(printed, "--mm-processor-kwargs"))
    assert served == {"min_pixels": 4096, "max_pixels": 65536, "use_fast": False}
    write_adapter("odd", load_model("qwen3"), args={"model_kwargs": {"image_max_token_num": 64}})
    assert "image_max_token_num" in serve_main("qwen3", "--adapter=a=odd", "--dry-run")[1].err


@pytest.mark.parametrize(("engine", "gap"), [("vllm", "/invocations"), ("swift", "any image file")])
def test_another_host_needs_a_flag_and_gets_a_warning(serve_main, monkeypatch, capsys, engine, gap):
    monkeypatch.setenv("VLLM_API_KEY", "a-made-up-key")
    arguments = ["qwen25", "--engine", engine, "--dry-run", "--host"]
    with pytest.raises(SystemExit):
        serve_main(*arguments, "0.0.0.0")
    assert "add --allow-remote" in capsys.readouterr().err
    status, printed = serve_main(*arguments, "0.0.0.0", "--allow-remote")
    assert status == 0
    assert flag(printed, "--host") == "0.0.0.0"
    assert gap in printed.err
    assert "a-made-up-key" not in printed.out + printed.err
    assert serve_main(*arguments, "::1")[1].err == ""
