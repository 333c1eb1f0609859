"""A script that is `swift`, with the same arguments, and starts in about half the time.

swift's launcher imports torch and transformers only to start a second Python, which imports them again. This does the
second one's work in the first. Ranks are still started by torchrun, which on one machine listens only there.
"""

import os
import runpy
import socket
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

from swift.cli import main as launcher
from torch.distributed.elastic.rendezvous import static_tcp_rendezvous as rendezvous


def _run_here(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    if command[1] == "-m":
        if os.environ["NNODES"] == "1":
            _listen_on_loopback()
        sys.argv = command[2:]
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        sys.argv = command[1:]
        runpy.run_path(sys.argv[0], run_name="__main__")
    return subprocess.CompletedProcess(command, 0)


def _listen_on_loopback() -> None:
    """torchrun's store has no key, and binds every interface whatever its address, unless it is given a socket."""
    server = socket.create_server(("127.0.0.1", int(os.environ["MASTER_PORT"])))
    rendezvous.TCPStore = partial(rendezvous.TCPStore, master_listen_fd=server.detach())
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")


if __name__ == "__main__":
    launcher.subprocess = SimpleNamespace(run=_run_here)
    launcher.cli_main()
