"""`ccicl station`."""

import argparse
from contextlib import closing, suppress

import uvicorn

from ccicl.inspection.station.app import Lines, make_app
from ccicl.inspection.station.guard import KEY_VARIABLE
from ccicl.inspection.station.line import Line
from ccicl.inspection.station.store import Store
from ccicl_core.chat.addresses import is_loopback, read_key
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from serve.address import Address, claim_port


def run(options: argparse.Namespace) -> None:
    key, names = read_key(KEY_VARIABLE, DataError), [file.stem for file in options.files]
    if not (key or is_loopback(options.host)):
        raise DataError(f"--host {options.host} can be reached from other machines, so set a key in {KEY_VARIABLE}")
    if repeated := [file for file in options.files if names.count(file.stem) > 1]:
        raise DataError(f"{repeated[0]}: another criterion has the same name; rename one")
    if not (options.store_gb > 0 and 0 <= options.port < 2**16):
        raise DataError("--store-gb must be above 0, and --port from 0 to 65535")
    address = Address(options.host, claim_port(options.port, options.host))
    with closing(Store(options.store, options.store_gb * 1e9)) as store:
        lines = Lines({line.name: line for line in (Line(file, options.endpoint, store) for file in options.files)})
        for line in lines.values():
            say("\n  ".join([str(line.loaded), *line.loaded.notes]))
        if not is_loopback(options.host):
            say("Warning: nothing is encrypted, not even the key. Use a network that you trust, or a proxy with TLS.")
        say(f"Open {address.url.removesuffix('v1')} in a browser. Verdicts are kept in {options.store}. Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            uvicorn.run(make_app(lines, store, key), host=address.host, port=address.port, log_level="warning")
