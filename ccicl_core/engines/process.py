"""An engine's process, with its output in a log file."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ccicl_core.engines import supervisor
from ccicl_core.engines.environments import DEFAULT_VARIABLES
from ccicl_core.errors import EngineError
from ccicl_core.terminal import say

_EXCEPTION = re.compile(r"\b[\w.]*(Error|Exception): .+|^error: .+")
_ASIDE = re.compile(r"\bWARNING\b")  # vLLM quotes harmless exceptions in these.
# swift lets these change an image's size. Left over in a shell, they would make training and serving differ.
IMAGE_VARIABLES = ("MIN_PIXELS", "MAX_PIXELS", "IMAGE_MIN_TOKEN_NUM", "IMAGE_MAX_TOKEN_NUM", "SPATIAL_MERGE_SIZE")


@dataclass(frozen=True)
class Process:
    name: str
    log: Path
    _supervisor: subprocess.Popen[bytes]

    def wait(self, seconds: float | None = None) -> int | None:
        """The exit status, or None if it still runs after that long."""
        try:
            return self._supervisor.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def failure(self, what: str) -> EngineError:
        """An error that quotes the exceptions in the log, or else its end. The last line is seldom the cause."""
        lines = [line for line in self.log.read_text(errors="replace").splitlines() if line.strip()]
        exceptions = dict.fromkeys(
            match[0] for line in lines if (match := _EXCEPTION.search(line)) and not _ASIDE.search(line)
        )
        quoted = [f"  {line[:500]}" for line in list(exceptions or lines)[-5:]]
        return EngineError("\n".join([f"{self.name} {what}:", *quoted, f"The whole log is in {self.log}"]))


@contextmanager
def running(
    name: str, command: Sequence[str | Path], log: Path, variables: Mapping[str, str | None] | None = None
) -> Iterator[Process]:
    """Run `command`, with `variables` set, or unset if None. On leaving, every process that it started is gone."""
    merged = {
        **DEFAULT_VARIABLES,
        "PYTHONUNBUFFERED": "1",
        "PYTHONSAFEPATH": "1",  # The user's files in the working folder must not be imported in place of a library.
        **os.environ,
        **dict.fromkeys(IMAGE_VARIABLES),
        **(variables or {}),
    }
    environment = {name: value for name, value in merged.items() if value is not None}
    # Engines call tools of their own environment, such as ninja, by name.
    environment["PATH"] = os.pathsep.join([str(Path(command[0]).parent), *os.get_exec_path()])
    # Many container images set this, and an engine then compiles thousands of modules again at every start.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", supervisor.__file__, *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )
    try:
        yield Process(name, log, process)
    finally:
        process.communicate()  # closes the supervisor's standard input, and waits for it


def warn_of_image_variables() -> None:
    for name in filter(os.environ.get, IMAGE_VARIABLES):
        say(f"Warning: {name} is set in the environment, and ignored. Image sizes come from swift's model_kwargs.")
