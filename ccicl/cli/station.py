"""`ccicl station`."""

import argparse
import threading
from contextlib import ExitStack, closing, suppress
from typing import Any

import uvicorn

from ccicl.inspection.station.app import make_app
from ccicl.inspection.station.camera import follow
from ccicl.inspection.station.guard import KEY_VARIABLE
from ccicl.inspection.station.line import Line
from ccicl.inspection.station.station import Station
from ccicl.inspection.station.store import Store
from ccicl_core.chat.addresses import is_loopback, read_key
from ccicl_core.errors import DataError
from ccicl_core.files import locked
from ccicl_core.terminal import say
from serve.address import Address, claim_port

STOP_SECONDS = 15  # for requests in flight. A paused download would otherwise keep it from ending.


def run(options: argparse.Namespace) -> None:
    key, names = read_key(KEY_VARIABLE, DataError), [file.stem for file in options.files]
    if not (key or is_loopback(options.host)):
        raise DataError(f"--host {options.host} can be reached from other machines, so set a key in {KEY_VARIABLE}")
    if repeated := [file for file in options.files if names.count(file.stem) > 1]:
        raise DataError(f"{repeated[0]}: another criterion has the same name; rename one")
    if not (options.store_gb > 0 and 0 <= options.port < 2**16):
        raise DataError("--store-gb must be above 0, and --port from 0 to 65535")
    if others := [path for path in options.watch if not path.is_dir()]:
        raise DataError(f"{others[0]}: is not a folder, which --watch needs")
    address, file = Address(options.host, claim_port(options.port, options.host)), options.store
    with ExitStack() as stack:
        for name in names:  # Two criteria of one name would share a queue.
            lock = file.with_name(f".{file.name}.{name}.lock")
            stack.enter_context(locked(lock, what=file, flag="--store"))
        store = stack.enter_context(closing(Store(file, options.store_gb * 1e9)))
        station = Station([Line(criterion, options.endpoint) for criterion in options.files], store)
        for line in station.lines.values():
            say("\n  ".join([str(line.loaded.criterion), *line.loaded.criterion.notes]))
        if not is_loopback(options.host):
            say("Warning: nothing is encrypted, not even the key. Use a network that you trust, or a proxy with TLS.")
        if options.watch:
            threading.Thread(target=follow, args=(options.watch, station), daemon=True).start()
        say(f"Open {address.url.removesuffix('v1')} in a browser. Verdicts are kept in {file}. Ctrl-C stops.")
        settings: dict[str, Any] = {"log_level": "warning", "timeout_graceful_shutdown": STOP_SECONDS}
        with suppress(KeyboardInterrupt):
            uvicorn.run(make_app(station, key), host=address.host, port=address.port, **settings)
