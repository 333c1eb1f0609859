"""Runs a command, and ends all that it started when the command exits or standard input closes.

Engines fork workers that outlive them. Standard input is a pipe from our own process, which the system closes however
that process ends, so this works after `kill -9` too. It is run by path, as `python supervisor.py COMMAND...`.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 10


def _is_alive(group: int) -> bool:
    for process in psutil.process_iter(["status"]):
        with suppress(ProcessLookupError, PermissionError):
            if os.getpgid(process.pid) == group and process.info["status"] != psutil.STATUS_ZOMBIE:
                return True
    return False


def _end(group: int) -> None:
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal_number)
        deadline = time.monotonic() + GRACE_SECONDS
        while _is_alive(group) and time.monotonic() < deadline:
            time.sleep(0.1)


def main(command: list[str]) -> int:
    done = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: done.set())
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127

    def wait_for_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        done.set()

    threading.Thread(target=wait_for_parent, daemon=True).start()
    while child.poll() is None and not done.wait(0.1):
        pass
    _end(child.pid)
    status = child.wait()
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
