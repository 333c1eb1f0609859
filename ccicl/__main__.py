"""The `ccicl` command, also `python -m ccicl`."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from ccicl_core.commands import interrupt_on_termination, prefer_our_packages

WITH_ENGINES = ("demo", "run", "train", "reproduce")


def main(argv: Sequence[str] | None = None) -> int:
    prefer_our_packages()
    from ccicl.cli.flags import make_parser

    options = make_parser().parse_args(argv)
    interrupt_on_termination()
    # --help starts without these.
    from ccicl_core.engines.environments import no_installs
    from ccicl_core.engines.process import warn_of_image_variables
    from ccicl_core.errors import FAILURES
    from ccicl_core.terminal import say

    try:
        if options.command in WITH_ENGINES:
            warn_of_image_variables()
        with no_installs() if vars(options).get("dry_run") else nullcontext():
            return import_module(f"ccicl.cli.{options.command}").run(options) or 0
    except FAILURES as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from the last checkpoint, picture or answer.")
        return 130


if __name__ == "__main__":
    sys.exit(main())
