"""What is checked of a server's address and key before any request."""

import ipaddress
import os

from ccicl_core.errors import CciclError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_key(variable: str, raises: type[CciclError]) -> str | None:
    """Keys come from the environment alone, so that they are in no command and no log."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise raises(f"{variable} holds a line break or another character that no key has")
    return key or None
