"""Where a server listens, and how it is reached from this machine."""

import errno
import http.client
import ipaddress
import json
import os
import socket
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from engines.errors import EngineError
from engines.names import LOOPBACK

KEY_VARIABLE = "VLLM_API_KEY"


def api_key() -> str | None:
    """Both engines read it from the environment, so it is in no command and no log."""
    key = os.environ.get(KEY_VARIABLE) or None
    if key and not (key.isascii() and key.isprintable() and key == key.strip()):
        raise EngineError(f"{KEY_VARIABLE} holds a line break or another character that no key has")
    return key


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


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
    def _from_here(self) -> str:
        return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(self.host, self.host)

    @property
    def url(self) -> str:
        host = self._from_here
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/v1"

    def request(self, route: str, body: Any = None, *, seconds: float) -> tuple[int, bytes]:
        """The status and the body. No proxy is used."""
        headers = {"Content-Type": "application/json"}
        if key := api_key():
            headers["Authorization"] = f"Bearer {key}"
        with closing(http.client.HTTPConnection(self._from_here, self.port, timeout=seconds)) as connection:
            connection.request("POST" if body else "GET", f"/v1/{route}", body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()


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
