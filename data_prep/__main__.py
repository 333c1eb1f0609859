"""python -m data_prep"""

import argparse
import sys
from collections.abc import Sequence
from typing import get_args

from data_prep.builder import DEFAULT_IMAGE_SIZE, DEFAULT_SEED, build
from data_prep.domains import build_domains
from data_prep.episodes import ShotMatch
from data_prep.errors import DataError
from data_prep.spec import BUILT_IN
from data_prep.terminal import say


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m data_prep", description="Turn labelled images into CC-ICL rows.")
    commands = parser.add_subparsers(dest="command", required=True)

    one = commands.add_parser("build", help="build one spec", allow_abbrev=False)
    one.add_argument("spec", metavar="SPEC", help=f"a YAML file, or one of {', '.join(BUILT_IN)}")
    one.add_argument("--root", metavar="DIR", help="a tree of <category>/<sub-category>/ (solar downloads its own)")
    one.add_argument("--out", metavar="DIR", required=True, help="where the rows, manifest and media go")
    one.add_argument("--seed", type=int, default=DEFAULT_SEED, help="default: %(default)s")
    one.add_argument("--image-size", type=int, default=DEFAULT_IMAGE_SIZE, metavar="PX", help="default: %(default)s")
    one.add_argument("--episodes", type=int, metavar="N", help="at most N episodes in each split")
    one.add_argument(
        "--shot-match",
        choices=get_args(ShotMatch),
        default="same",
        help="whether a sensitive query's in-between shot comes from its own sub-category (default) or from any",
    )

    every = commands.add_parser("domains", help="build solar and each source under data/raw/", allow_abbrev=False)
    every.add_argument("--domain", metavar="NAME", help="build only this one, and link data/train.jsonl to it")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(argv))
    try:
        if options.pop("command") == "build":
            build(**options)
        else:
            build_domains(options["domain"])
    except (DataError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped. An earlier build in that folder is as it was.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
