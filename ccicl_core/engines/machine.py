"""Whether this machine can run a model on an engine, checked before weights are downloaded or training starts."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from ccicl_core.engines import nvidia
from ccicl_core.engines.environments import Environment
from ccicl_core.engines.models import Model
from ccicl_core.engines.weights import LARGE_GIGABYTES, find_folder, gigabytes_on_disk
from ccicl_core.errors import EngineError
from ccicl_core.terminal import say

# A driver may list a GPU for which torch has no code, so this computes on it.
_TRY_GPU = "import torch; (torch.ones(1, device='cuda') + 1).item()"


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "unknown", "warning", "problem"]
    text: str  # for a problem, the cause and the cure


@dataclass(frozen=True)
class Workload:
    model: Model
    program: Environment | Path  # our environment, or the user's own vLLM
    sharing: int | None = None  # how many GPUs share one copy of the weights; None for all that are there

    def check(self, *, install: bool = True) -> None:
        """Raises the problems. The engine is installed only if there are none without it, to try its torch."""
        findings = list(self.findings())
        is_untried = any(finding.subject == "torch" and finding.state == "unknown" for finding in findings)
        if install and is_untried and isinstance(self.program, Environment):
            _raise_problems(findings)
            self.program.build()
            findings = list(self.findings())
        _raise_problems(findings)
        for warning in (finding for finding in findings if install and finding.state == "warning"):
            say(f"Warning: {warning.text}")

    def findings(self) -> Iterator[Finding]:
        """It installs and writes nothing."""
        if count := len(nvidia.gpus()):
            yield Finding("GPU", "ok", f"{count} can be seen")
            yield from self._engine_on_gpu()
            yield self._gpu_memory()
        else:
            yield (without := self._without_gpu())
            if without.state != "problem":
                yield self._main_memory()
        yield from self._disk()

    @property
    def _is_vllm(self) -> bool:
        return isinstance(self.program, Path) or self.program.command == "vllm"

    @property
    def _may_use_cpu(self) -> bool:
        return not self._is_vllm and (self.model.gigabytes <= LARGE_GIGABYTES or os.environ.get("CCICL_CPU") == "1")

    @property
    def _loaded(self) -> float:
        return self.model.gigabytes * (2 if self.model.swift["torch_dtype"] == "float32" else 1)

    def _without_gpu(self) -> Finding:
        if self._may_use_cpu or isinstance(self.program, Path):
            return Finding("GPU", "ok", "none was found, so it runs on the CPU")
        if self._is_vllm:
            text = "vLLM needs an NVIDIA GPU, or a CPU build of your own on PATH. Try --engine swift."
        else:
            text = (
                f"{self.model.weights}: needs a GPU, and none was found. On a CPU its {self.model.gigabytes:.0f} GB "
                "would take days. Use the model smolvlm (in a plan, --swap cpu), or set CCICL_CPU=1 to go on anyway."
            )
        return Finding("GPU", "problem", text)

    def _engine_on_gpu(self) -> Iterator[Finding]:
        if isinstance(self.program, Environment):
            yield (driver := self._driver(self.program))
            if driver.state in ("ok", "unknown"):
                yield self._torch(self.program)
        if self._is_vllm:
            yield _compiler(needs_headers=isinstance(self.program, Environment))

    def _unusable(self, subject: str, text: str) -> Finding:
        if self._may_use_cpu:
            return Finding(subject, "warning", f"{text} Until then it runs on the CPU.")
        return Finding(subject, "problem", text)

    def _driver(self, environment: Environment) -> Finding:
        found, needed = nvidia.driver(), nvidia.LEAST_DRIVER[environment.cuda]
        if found is None:
            return Finding("driver", "unknown", "nvidia-smi does not give its version")
        # NVIDIA's compatibility package lets an old driver run a newer CUDA, so a torch that works has the last word.
        if found >= needed or (environment.is_built and not _gpu_error(environment)):
            return Finding("driver", "ok", f"{found}, with {environment.command} built for CUDA {environment.cuda}")
        cure = "Set CCICL_CUDA=12, or update the driver." if found >= nvidia.LEAST_DRIVER[12] else "Update the driver."
        return self._unusable(
            "driver", f"NVIDIA's driver is {found}, and CUDA {environment.cuda} needs {needed}. {cure}"
        )

    def _torch(self, environment: Environment) -> Finding:
        if not environment.is_built:
            return Finding("torch", "unknown", f"{environment.command} is not installed yet; a run does that first")
        if not (error := _gpu_error(environment)):
            return Finding("torch", "ok", f"the one in {environment.folder} computes on the GPU")
        cure = "Try CCICL_CUDA=12" if environment.cuda == 13 else "Update the driver"
        text = (
            f"the torch in {environment.folder} cannot use the GPU: {error}\n{cure}; in a container, pass the GPU in."
        )
        return self._unusable("torch", text)

    def _gpu_memory(self) -> Finding:
        if not (free := nvidia.free_gigabytes()):
            return Finding("GPU memory", "unknown", "nvidia-smi does not tell what is free")
        usable = min(free[: self.sharing]) * self.sharing if self.sharing else sum(free)
        cure = "Stop what else uses it, choose another with CUDA_VISIBLE_DEVICES, or share the model among more."
        return _room("GPU memory", self.model.weights, self._loaded, usable, cure)

    def _main_memory(self) -> Finding:
        free = psutil.virtual_memory().available / 1e9
        return _room("memory", self.model.weights, self._loaded, free, "Close other programs, or use a smaller model.")

    def _disk(self) -> Iterator[Finding]:
        if isinstance(self.program, Environment) and not self.program.is_built:
            yield _disk_room(self.program.command, self.program.gigabytes, self.program.folder.parent, "Free some.")
        if not Path(self.model.weights).is_dir():
            from huggingface_hub.constants import HF_HUB_CACHE  # slow to import

            left = max(0, self.model.gigabytes - gigabytes_on_disk(find_folder(self.model.weights)))
            cure = "Free some, or set HF_HOME to a folder on another disk."
            if round(left, 1):
                yield _disk_room(f"downloading {self.model.weights}", left, Path(HF_HUB_CACHE), cure)


def _raise_problems(findings: list[Finding]) -> None:
    if problems := [finding.text for finding in findings if finding.state == "problem"]:
        raise EngineError("\n".join(problems))


_works: set[Path] = set()  # A plan checks once for each adapter and server, and importing torch takes seconds.


def _gpu_error(environment: Environment) -> str | None:
    if environment.folder in _works:
        return None
    result = subprocess.run([environment.folder / "bin/python", "-P", "-c", _TRY_GPU], capture_output=True, text=True)
    if result.returncode == 0:
        _works.add(environment.folder)
        return None
    lines = result.stderr.splitlines()
    return next((line for line in reversed(lines) if "Error: " in line), f"it stopped with status {result.returncode}")


def _compiler(*, needs_headers: bool) -> Finding:
    """vLLM's Triton kernels are compiled when it starts. Triton looks for a compiler in this order."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    header = Path(sysconfig.get_path("include"), "Python.h")
    if not compiler:
        return Finding("compiler", "problem", "vLLM needs a C compiler. Install gcc, or name one in CC.")
    if needs_headers and not header.exists():
        return Finding("compiler", "problem", f"vLLM needs {header}. Install Python's headers, such as python3-dev.")
    return Finding("compiler", "ok", compiler)


def _room(subject: str, what: str, needed: float, free: float, cure: str, place: str = "") -> Finding:
    text = f"{what} needs at least {needed:.1f} GB of {subject}{place}, and {free:.1f} GB are free"
    return Finding(subject, "ok", text) if needed <= free else Finding(subject, "problem", f"{text}. {cure}")


def _disk_room(what: str, needed: float, folder: Path, cure: str) -> Finding:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return _room("disk", what, needed, shutil.disk_usage(existing).free / 1e9, cure, f" in {folder}")
