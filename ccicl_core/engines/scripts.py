"""Runs one of the plugins that are also scripts, in swift's environment, and returns what it found out."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ccicl_core.commands import PACKAGES
from ccicl_core.engines.environments import Environment
from ccicl_core.engines.process import running
from ccicl_core.errors import EngineError
from ccicl_core.terminal import waiting

PLUGINS = PACKAGES / "swift_configs" / "plugins"


class Refusal(EngineError):
    """A failure that the script expects, in its own words."""


def ask_swift(script: str, settings: Mapping[str, Any], environment: Environment, doing: str) -> Any:
    """The process sees no GPU."""
    python = environment.build().with_name("python")
    scratch = Path(tempfile.mkdtemp(prefix="ccicl-"))  # It stays after a crash, for its log.
    config, result = scratch / "swift.yaml", scratch / "result.json"
    config.write_text(yaml.safe_dump(dict(settings)))
    command = [python, PLUGINS / script, config, result]
    with waiting(doing), running(script, command, scratch / "log", {"CUDA_VISIBLE_DEVICES": ""}) as process:
        if process.wait():
            last = process.log.read_text(errors="replace").strip().rpartition("\n")[2]
            if not last.startswith("error: "):
                raise process.failure("failed")
            shutil.rmtree(scratch)
            raise Refusal(last.removeprefix("error: "))
    found = json.loads(result.read_bytes())
    shutil.rmtree(scratch)
    return found
