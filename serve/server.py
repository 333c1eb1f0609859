"""Starts an engine and waits until it is ready."""

import http.client
import json
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from engines.environments import Environment
from engines.errors import EngineError
from engines.process import Process, running
from engines.waiting import waiting
from serve.commands import HOST, Command

START_SECONDS = 3600  # The first start downloads the weights.


def claim_port(port: int = 0) -> int:
    """Check that a port is free; 0 finds one. swift would move to another port without a word."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise EngineError(
            f"port {port} is taken or not allowed; stop what uses it, or choose another --port"
        ) from error


@contextmanager
def serving(command: Command, log: Path, start_seconds: float = START_SECONDS) -> Iterator[Process]:
    """Run the engine. It lists every model on entry, and has no process left on exit."""
    command.check_hardware()
    claim_port(command.port)
    if isinstance(command.program, Environment):
        command.program.build()
    with running(command.engine, command.words, log, command.variables) as process:
        deadline = time.monotonic() + start_seconds
        with waiting(f"Starting {command.engine}; its log is {log}"):
            while not _is_ready(command):
                if (status := process.wait(0.25)) is not None:
                    raise process.failure(f"stopped with status {status} before it was ready")
                if time.monotonic() > deadline:
                    raise process.failure(f"was not ready after {start_seconds:g} seconds")
        yield process


def _is_ready(command: Command) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, command.port, timeout=5)) as connection:
            connection.request("GET", "/v1/models")
            response = connection.getresponse()
            if response.status == http.HTTPStatus.UNAUTHORIZED:  # VLLM_API_KEY is set; vLLM answers only once loaded.
                return True
            return set(command.models) <= {card["id"] for card in json.load(response)["data"]}
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError):
        return False
