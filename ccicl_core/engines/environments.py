"""swift and vLLM need different releases of transformers, so each gets an environment, built on first need."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from ccicl_core.cache import cache_folder
from ccicl_core.commands import PACKAGES
from ccicl_core.engines.nvidia import cuda_release
from ccicl_core.errors import EngineError
from ccicl_core.terminal import waiting

_REQUIREMENTS = Path(__file__).resolve().with_name("requirements")
_ONE_PROCESS = PACKAGES / "swift_configs" / "plugins" / "one_process.py"
_LAUNCHER_MARK = "# Written by ccicl."
DEFAULT_VARIABLES = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",  # It needs nvcc, and gains nothing at temperature 0.
    # By default torch's threads spin for milliseconds while they wait for each other. Beside one other busy process
    # they then spend most of their time on that.
    "GOMP_SPINCOUNT": "10000",
}


_is_dry_run = ContextVar("is_dry_run", default=False)


class NotInstalled(EngineError):
    """A dry run needs an engine that is not there."""


@contextmanager
def no_installs() -> Iterator[None]:
    before = _is_dry_run.set(True)
    try:
        yield
    finally:
        _is_dry_run.reset(before)


@dataclass(frozen=True)
class Environment:
    name: str
    command: str
    requirements: tuple[Path, ...]
    gigabytes: int

    @property
    def cuda(self) -> int:
        """The CUDA release that its torch is built for."""
        has_older = all(_for_cuda_12(path).exists() for path in self.requirements)
        return 12 if has_older and cuda_release() == 12 else 13

    @property
    def _files(self) -> list[Path]:
        return list(map(_for_cuda_12, self.requirements) if self.cuda == 12 else self.requirements)

    @property
    def pins(self) -> str:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self._files)).hexdigest()[:12]

    @property
    def folder(self) -> Path:
        name = self.name + "-cu12" * (self.cuda == 12)
        if (PACKAGES / "Makefile").exists() and (PACKAGES / "pyproject.toml").exists():
            return PACKAGES / f".venv-{name}"
        return cache_folder().absolute() / f"{name}-{self.pins}"

    @property
    def executable(self) -> Path:
        return self.folder / "bin" / self.command

    @property
    def _stamp(self) -> tuple[Path, str]:
        # An environment's scripts hold its path, so one that was moved must be built again.
        return self.folder / ".installed", f"{self.pins} {self.folder}"

    @property
    def is_built(self) -> bool:
        file, content = self._stamp
        return file.exists() and file.read_text() == content and (self.folder / "bin" / "python").exists()

    def build(self) -> Path:
        """Install the environment unless that is done, and return its command."""
        if platform.system() != "Linux":
            raise EngineError(f"{self.command} runs on Linux only. Train and serve there, and give its --endpoint.")
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.folder}.lock"):
            if not self.is_built:
                if _is_dry_run.get():
                    raise NotInstalled(
                        f"{self.command} is not installed yet. A real run installs it: about {self.gigabytes} GB."
                    )
                with waiting(f"Installing {self.command} in {self.folder}: about {self.gigabytes} GB, once."):
                    self._uv("venv", "--clear", "--python", sys.executable, self.folder)
                    self._uv("pip", "sync", "--python", self.folder, *self._files)
                file, content = self._stamp
                file.write_text(content)
        return self.executable

    def starter(self) -> list[str | Path]:
        """Like build(), but gives the quickest way to run the command."""
        executable = self.build()
        return [executable.with_name("python"), "-P", _ONE_PROCESS] if self.command == "swift" else [executable]

    def _uv(self, *arguments: str | Path) -> None:
        result = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True)
        if result.returncode:
            raise EngineError(f"could not install {self.command} in {self.folder}:\n{result.stderr.strip()}")

    def link(self, folder: Path) -> None:
        """Put the command in `folder`, as a script that runs it in its own environment."""
        launcher = folder / self.command
        if launcher.exists() and not _is_launcher(launcher):
            raise EngineError(f"{launcher} is another installation's command, so it stays. Use {self.executable}.")
        lines = [
            "#!/bin/sh",
            _LAUNCHER_MARK,
            f'export PATH={shlex.quote(str(self.executable.parent))}:"$PATH"',
            *(f'export {name}="${{{name}:-{value}}}"' for name, value in DEFAULT_VARIABLES.items()),
            f'exec {shlex.quote(str(self.executable))} "$@"\n',
        ]
        launcher.write_text("\n".join(lines))
        launcher.chmod(0o755)


TRAIN = Environment("train", "swift", (_REQUIREMENTS / "train.txt",), gigabytes=6)
DEEPSPEED = Environment("deepspeed", "swift", (_REQUIREMENTS / "deepspeed.txt",), gigabytes=6)
SERVE = Environment("serve", "vllm", (_REQUIREMENTS / "serve.txt",), gigabytes=9)


def _for_cuda_12(requirements: Path) -> Path:
    return requirements.with_stem(f"{requirements.stem}-cu12")


def _is_launcher(path: Path) -> bool:
    with path.open("rb") as file:
        return _LAUNCHER_MARK.encode() in file.read(64)


def users_own(command: str) -> Path | None:
    """The command as the user has installed it on PATH, passing over our launchers."""
    found = (shutil.which(command, path=folder) for folder in os.get_exec_path())
    return next((Path(path) for path in found if path and not _is_launcher(Path(path))), None)
