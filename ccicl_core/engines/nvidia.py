"""What nvidia-smi says of this machine."""

import functools
import os
import re
import shutil
import subprocess

from ccicl_core.errors import EngineError

LEAST_DRIVER = {12: 525, 13: 580}  # for each CUDA release


def _ask(*flags: str) -> list[str]:
    program = shutil.which("nvidia-smi")
    return subprocess.run([program, *flags], capture_output=True, text=True).stdout.splitlines() if program else []


def gpus() -> list[str]:
    """The NVIDIA GPUs that an engine would see, as CUDA_VISIBLE_DEVICES names them."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen in ("", "-1"):
        return []
    present = [str(index) for index, _ in enumerate(line for line in _ask("--list-gpus") if line.startswith("GPU"))]
    return chosen.split(",") if present and chosen else present


def has_gpu() -> bool:
    return bool(gpus())


def free_gigabytes() -> list[float]:
    """Of each of gpus(). Empty if one does not tell, as a MIG slice and a GPU with shared memory do not."""
    rows = (line.split(", ") for line in _ask("--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"))
    free = {name: int(row[-1]) * 2**20 / 1e9 for row in rows if row[-1].isdigit() for name in row[:-1]}
    visible = gpus()
    return [free[name] for name in visible] if free.keys() >= {*visible} else []


def driver() -> int | None:
    return _driver(shutil.which("nvidia-smi"))


@functools.cache
def _driver(_program: str | None) -> int | None:
    match = re.match(r"(\d+)\.\d", "".join(_ask("--query-gpu=driver_version", "--format=csv,noheader")))
    return int(match[1]) if match else None


def cuda_release() -> int:
    """The one to install engines for. CCICL_CUDA chooses it on a login node that has no driver to go by."""
    if not (chosen := os.environ.get("CCICL_CUDA")):
        return 12 if (driver() or LEAST_DRIVER[13]) < LEAST_DRIVER[13] else 13
    if chosen not in ("12", "13"):
        raise EngineError(f"CCICL_CUDA is {chosen}; expected 12 or 13")
    return int(chosen)
