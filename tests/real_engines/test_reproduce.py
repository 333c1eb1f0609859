"""`ccicl reproduce` with real engines. The hosted models are a fake server."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from ccicl.experiments.plans.shipped import SHIPPED
from tests.real_engines import harness
from tests.support import providers
from tests.support.clips import write_video
from tests.support.mmbench import mmbench, write_tsv
from tests.support.trees import SPEC, write_source

REPRODUCE = [sys.executable, "-m", "ccicl", "reproduce", "--yes"]
IN_FLOAT32 = {"torch_dtype": "float32", "fp16": False}


def cells_of(out, plan):
    return json.loads(Path(out, "plans", f"{plan}.json").read_text())["cells"]


def engine_logs(out):
    return {path: path.stat().st_mtime_ns for path in Path(out).rglob("*.log")}


@pytest.mark.slow
@pytest.mark.matrix
def test_plans_share_an_adapter_and_a_server_survive_a_kill_and_pass_a_cell_that_fails(cwd, tiny_qwen):
    write_source(cwd)
    swaps = {
        "episodes": 4,
        "image_size": 56,
        "models": {"qwen25": {"weights": str(tiny_qwen), "set": IN_FLOAT32}},
        "data": {"industrial": {"spec": "parts.yaml", "root": "images"}},
        "without": ["qwen3", "internvl35", "llava_ov15", "video", "nearest-shot"],
    }
    Path("swaps.yaml").write_text(yaml.safe_dump(swaps))
    command = [*REPRODUCE, "table2", "table4", "--swap", "swaps.yaml", "--engine", "swift"]
    with subprocess.Popen(command, env=os.environ | harness.CPU_ONLY) as process:
        while not list(cwd.glob("runs/paper/adapters/*/checkpoints/checkpoint-1/trainer_state.json")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    time.sleep(3)  # Its engine follows it.

    status, said = harness.run(command, cwd)
    assert status == 1, said
    assert ("Running swift sft" not in said) or ("Resuming after step" in said)
    assert said.count("Starting swift deploy") == 1
    (adapter,) = cwd.glob("runs/paper/adapters/*/adapter")
    for plan, cells in (("table2", 4), ("table4", 6)):
        whole = [cell for cell in cells_of("runs/paper", plan) if "error" not in cell]
        assert [cell["subject"] for cell in whole] == [str(tiny_qwen), adapter.parent.name]
        errors = [cell["error"] for cell in cells_of("runs/paper", plan) if "error" in cell]
        assert len(errors) == cells - 2
        assert all(error.startswith("data/raw/medical: no such folder") for error in errors)
    assert said.rstrip().endswith("runs/paper/report/report.html")
    assert (cwd / "runs/paper/report/figures/loss-parts-for-industrial.png").exists()

    logs = engine_logs("runs/paper")
    status, said = harness.run([*command, "--without", "medical"], cwd)
    assert status == 0, said
    assert engine_logs("runs/paper") == logs, said


@pytest.mark.matrix
def test_every_shipped_plan_runs_to_its_end_on_stand_ins(cwd, tiny_models, server):
    write_source(cwd, per_folder=6)
    Path("clips.yaml").write_text(SPEC)
    for category in ("bolt", "nut"):
        for name in ("good", "stain", "scratch", "crack"):
            for number in range(4):
                write_video(f"clips/{category}/{name}/{category}-{name}{number}.mp4")
    Path(write_tsv(mmbench())).rename("mmbench.tsv")
    stars = [{**row, "question": "Which? A: x, B: y, C: z, D: w"} for row in mmbench(turned=False)]
    write_tsv([{key: row[key] for key in ("index", "question", "answer", "category", "image")} for row in stars])
    server.respond = lambda body: providers.reply("gemini" if "gemini" in body["model"] else "openai", body, "Yes")

    def tiny(name):
        return {"weights": str(tiny_models / name), "set": IN_FLOAT32, "dtype": "float32"}

    swaps = {
        "episodes": 4,
        "image_size": 64,
        "models": {
            "qwen25": tiny("qwen25"),
            "qwen25_32b": tiny("qwen25"),
            "qwen3": tiny("qwen3"),
            "internvl35": "smolvlm",
            "llava_ov15": "smolvlm",
            "gpt-4o": {"endpoint": server.url, "provider": "openai"},
            "gemini": {"endpoint": server.url, "provider": "gemini"},
        },
        "data": {
            "industrial": "solar",
            "medical": {"spec": "parts.yaml", "root": "images"},
            "video": "clips.yaml",
            "mmbench": {"root": "mmbench.tsv"},
            "mmstar": {"root": "set.tsv"},
        },
    }
    Path("swaps.yaml").write_text(yaml.safe_dump(swaps))
    path = os.pathsep.join([str(harness.vllm_cpu().parent), os.defpath])
    command, variables = [*REPRODUCE, "all", "--swap", "swaps.yaml"], os.environ | harness.CPU_ONLY | {"PATH": path}
    subprocess.run(command, env=variables, check=True)
    cells = [cell for plan in SHIPPED for cell in cells_of("runs/paper", plan)]
    assert [cell for cell in cells if "error" in cell or "identity" not in cell] == []
    assert len(list(cwd.glob("runs/paper/adapters/*/adapter"))) == 12 + 3 + 3
    assert len(list(cwd.glob("runs/paper/logs/*.log"))) == 3  # The two Qwen2.5 stand-ins are one model.

    logs, requests = engine_logs("runs/paper"), len(server.requests)
    subprocess.run(command, env=variables, check=True)
    assert engine_logs("runs/paper") == logs
    assert len(server.requests) == requests
    print(f"{len(cells)} cells of {len(SHIPPED)} plans; {requests} requests to the fake server")
