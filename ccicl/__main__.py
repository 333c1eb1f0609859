"""The `ccicl` command, also `python -m ccicl`."""

import sys
from collections.abc import Sequence
from importlib import import_module

from ccicl.flags import make_parser
from engines.signals import interrupt_on_termination

WITH_ENGINES = ("run", "train", "reproduce")


def main(argv: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(argv)
    interrupt_on_termination()
    # --help starts without these.
    from ccicl.steps import FAILURES
    from engines.process import warn_of_image_variables
    from eval_client.terminal import say

    name = "run" if options.command == "demo" else options.command
    try:
        if name in WITH_ENGINES:
            warn_of_image_variables()
        return import_module(f"ccicl.{name}_command").run(options) or 0
    except FAILURES as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from the last checkpoint, picture or answer.")
        return 130


if __name__ == "__main__":
    sys.exit(main())
