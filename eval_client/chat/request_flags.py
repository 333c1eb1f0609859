"""The flags for `RequestSettings`, which every command that asks a model takes. It loads no library."""

import argparse
import json
from typing import Any


def add_request_flags(parser: argparse.ArgumentParser) -> None:
    """One that is not given is left out of the options, so that it overrides nothing."""
    add = parser.add_argument_group(
        "what each request asks of a model", argument_default=argparse.SUPPRESS
    ).add_argument
    add("--temperature", type=_temperature, metavar="T|none", help="default: 0, or none if the model refuses that")
    add("--reasoning-effort", metavar="LEVEL", help="such as low or high; default: the model's own")
    add("--max-tokens", type=int, metavar="N", help="of a reply; a self-hosted model that thinks needs more than 32")
    add("--extra-body", type=_fields, metavar="JSON", help="""more fields, such as '{"seed": 1}'; they are logged""")


def _temperature(text: str) -> float | None:
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is neither a number nor none") from None


def _fields(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"""not JSON such as '{{"seed": 1}}': {error}""") from None
