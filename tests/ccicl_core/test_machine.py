"""The checks before a run, on machines that a stand-in for nvidia-smi describes."""

from collections import namedtuple
from pathlib import Path

import pytest

from ccicl.__main__ import main
from ccicl_core.engines.environments import SERVE, TRAIN, Environment
from ccicl_core.engines.machine import Workload
from ccicl_core.engines.models import load_model
from ccicl_core.errors import EngineError
from tests.support.adapters import write_weights

NVIDIA_SMI = """#!/bin/sh
case "$1" in
--list-gpus) echo "GPU 0: NVIDIA A100 (UUID: GPU-a)"; echo "GPU 1: NVIDIA A100 (UUID: GPU-b)";;
*driver_version) echo {driver}; echo {driver};;
*memory.free) echo "0, GPU-a, {free}"; echo "1, GPU-b, {free}";;
esac
"""
TOO_OLD = "RuntimeError: The NVIDIA driver on your system is too old (found version 12040)."


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def machine(cwd, monkeypatch):
    """Gives the list of engines that were installed. Each has a torch that fails with `torch_says`, if that is set."""
    monkeypatch.setattr("ccicl_core.engines.environments.PACKAGES", cwd)
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(500e9))
    monkeypatch.setenv("PATH", str(cwd / "bin"))
    for name in ("CUDA_VISIBLE_DEVICES", "CC", "CCICL_CPU", "CCICL_CUDA"):
        monkeypatch.delenv(name, raising=False)

    def make(driver="580.95.05", free=80_000, torch_says=None, compiler=True):
        installed = []

        def uv(self, command, *arguments):
            installed.extend(Path(one).name for one in arguments if str(one).endswith(".txt"))
            failure = f"echo '{torch_says}' >&2; exit 1" if torch_says else ""
            write_program(self.folder / "bin" / "python", f"#!/bin/sh\n{failure}")

        monkeypatch.setattr(Environment, "_uv", uv)
        if driver:
            write_program(cwd / "bin" / "nvidia-smi", NVIDIA_SMI.format(driver=driver, free=free))
        if compiler:
            write_program(cwd / "bin" / "gcc", "")
        return installed

    return make


@pytest.mark.parametrize(
    ("driver", "chosen", "pins"),
    [("580.95.05", "", "train.txt"), ("550.54.15", "", "train-cu12.txt"), ("580.95.05", "12", "train-cu12.txt")],
)
def test_the_engine_is_built_for_the_drivers_cuda(machine, monkeypatch, driver, chosen, pins):
    installed = machine(driver)
    monkeypatch.setenv("CCICL_CUDA", chosen)
    Workload(load_model("qwen25"), TRAIN).check()
    assert installed == [pins]


@pytest.mark.parametrize(
    ("described", "program", "said"),
    [
        ({"driver": None}, TRAIN, "needs a GPU, and none was found.*CCICL_CPU=1"),
        ({"driver": "470.82.01"}, TRAIN, "driver is 470, and CUDA 12 needs 525. Update"),
        ({"compiler": False}, SERVE, "needs a C compiler"),
        ({"free": 12_000}, SERVE, "GB of GPU memory, and 12.6 GB are free"),
    ],
)
def test_a_problem_stops_the_run_before_anything_is_installed(machine, described, program, said):
    installed = machine(**described)
    with pytest.raises(EngineError, match=said):
        Workload(load_model("qwen25"), program, 1).check()
    assert installed == []


def test_gpus_that_share_a_model_count_together(machine):
    machine(free=12_000)
    for sharing in (2, None):
        findings = Workload(load_model("qwen25"), TRAIN, sharing).findings()
        assert [one.state for one in findings if one.subject == "GPU memory"] == ["ok"]


def test_missing_headers_and_a_full_disk_are_named_together(machine, monkeypatch):
    machine()
    monkeypatch.setattr("sysconfig.get_path", lambda name: "/nowhere")
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(10e9))
    with pytest.raises(EngineError, match=r"(?s)Python.h.*python3-dev.*10.0 GB are free.*HF_HOME"):
        Workload(load_model("qwen25"), SERVE).check()


def test_a_torch_that_cannot_use_the_gpu_stops_a_large_model_unless_the_cpu_is_asked_for(machine, monkeypatch, capsys):
    machine(torch_says=TOO_OLD)
    with pytest.raises(EngineError, match=r"(?s)cannot use the GPU: RuntimeError: The NVIDIA driver.*CCICL_CUDA=12"):
        Workload(load_model("qwen25"), TRAIN).check()
    Workload(load_model("smolvlm"), TRAIN).check()
    monkeypatch.setenv("CCICL_CPU", "1")
    Workload(load_model("qwen25"), TRAIN).check()
    assert capsys.readouterr().err.count("Until then it runs on the CPU") == 2


def test_a_folder_of_large_weights_is_no_excuse(machine):
    machine(driver=None)
    large = write_weights("large", hidden_size=4096, intermediate_size=16384, num_hidden_layers=28)
    with pytest.raises(EngineError, match="needs a GPU"):
        Workload(load_model("qwen25", large), TRAIN).check()


def test_doctor_and_a_dry_run_tell_the_same_problem_and_install_nothing(machine, source, capsys):
    installed = machine(compiler=False)
    assert main(["doctor"]) == 1
    doctor = capsys.readouterr().out
    assert "ok      driver: 580" in doctor
    assert "unknown torch" in doctor
    Path("plan.yaml").write_text("models: [qwen25]\ndata: [{spec: parts.yaml, root: images}]\n")
    main(["reproduce", "plan.yaml", "--dry-run"])
    assert "vLLM needs a C compiler" in doctor
    assert "vLLM needs a C compiler" in capsys.readouterr().out
    assert installed == []
    machine()
    assert main(["doctor"]) == 0
