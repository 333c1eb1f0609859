"""A script that is `swift`, with the same arguments, and starts in about half the time.

swift's launcher imports torch and transformers only to start a second Python, which imports them again. This does the
second one's work in the first. Ranks are still started by torchrun.
"""

import runpy
import subprocess
import sys
from types import SimpleNamespace

from swift.cli import main as launcher


def _run_here(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    if command[1] == "-m":
        return subprocess.run(command)
    sys.argv = command[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
    return subprocess.CompletedProcess(command, 0)


if __name__ == "__main__":
    launcher.subprocess = SimpleNamespace(run=_run_here)
    launcher.cli_main()
