"""Where a server listens, and how it is reached from this machine."""

import errno
import os
import socket
from dataclasses import dataclass

from ccicl_core.chat.addresses import read_key
from ccicl_core.engines.flag_values import LOOPBACK
from ccicl_core.errors import EngineError

KEY_VARIABLE = "VLLM_API_KEY"


def api_key() -> str | None:
    key = read_key(KEY_VARIABLE, EngineError)
    if (key or "") != os.environ.get(KEY_VARIABLE, ""):  # The engines read it too, and do not trim it.
        raise EngineError(f"{KEY_VARIABLE} starts or ends with a space or a line break, which no key does")
    return key


def claim_port(port: int = 0, host: str = LOOPBACK) -> int:
    """Check that a port is free; 0 finds one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise EngineError(f"--host {host}: not an address of this machine") from error
        raise EngineError(
            f"port {port} is taken or not allowed; stop what uses it, or choose another --port"
        ) from error


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def url(self) -> str:
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/v1"


def exposure_warning(host: str, engine: str) -> str:
    if not api_key():
        key = f"Anyone who can reach it can use the model, as {KEY_VARIABLE} is not set. Even with a key,"
    else:
        key = f"{KEY_VARIABLE} is set, but"
    gaps = (
        "the key guards only /v1 and a few other routes: /invocations runs the model without it, and /tokenize and "
        "/metrics are open too. A request can make the server fetch any URL as an image."
        if engine == "vLLM"
        else "the key does not guard /v1/models or /health. A request can make the server fetch any URL, or read "
        "any image file on this machine."
    )
    return (
        f"Warning: listening on {host}, beyond this machine. {key} {gaps} Nothing is encrypted. "
        "An SSH tunnel to a server on loopback is safer."
    )
