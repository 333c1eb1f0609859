"""python -m data_prep"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

from ccicl_core.errors import FAILURES
from ccicl_core.terminal import say
from data_prep.flag_values import (
    ANY_RECIPE,
    BENCHMARKS,
    BUILT_IN,
    DEFAULT_SEED,
    PREVIEW_EPISODES,
    SPLITS,
    Control,
    Criteria,
    Prompt,
    ShotMatch,
    Shots,
    TrainCriterion,
)

# Only the chosen one is loaded, and none for --help.
_COMMANDS = {
    "init": "data_prep.starting.starter:write_spec",
    "preview": "data_prep.building.preview:preview",
    "build": "data_prep.building.builder:build",
    "domains": "data_prep.building.domains:build_domains",
    "export": "data_prep.sharing.export:export",
    "clips": "data_prep.building.clip_table:write_clip_table",
}
_ENCODING = "of tables, and of names in a zip, that are not UTF-8, such as cp1250 or gbk; default: a guess"
_SOURCE = "a tree of <category>/<sub-category>/, a table, a labelling tool's export, an archive, a known data set, or hf://OWNER/NAME"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m data_prep", description="Turn labelled images and videos into CC-ICL rows."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", allow_abbrev=False
        )

    add = command("init", "write a spec to edit, from what a source holds").add_argument
    add("root", type=Path, metavar="DIR", help="a folder, a file of labels or an archive")
    add("--out", type=Path, metavar="FILE", help="default: DIR's name with .yaml, here")
    add("--encoding", metavar="NAME", help=_ENCODING)

    show = command("preview", "draw some episodes as a picture")
    add = show.add_argument
    add("spec", metavar="DATA|SPEC", help="a built folder or its rows; or a spec, with the options of build")
    add("--out", type=Path, default=Path("preview.png"), metavar="FILE", help="default: %(default)s")
    add("--episodes", type=int, default=PREVIEW_EPISODES, metavar="N", help="default: %(default)s")
    add("--split", choices=SPLITS, help="default: test, if it has episodes")
    _add_build_options(show)

    single = command("build", "build one spec")
    add = single.add_argument
    add("spec", metavar="SPEC", help=f"a YAML file, or one of {', '.join([*BUILT_IN, *BENCHMARKS])}")
    add("--out", metavar="DIR", required=True, help="where the rows, manifest and media go")
    add("--episodes", type=int, metavar="N", help="at most N episodes in each split")
    _add_build_options(single)

    add = command("domains", "build solar and each source under data/raw/").add_argument
    add("--domain", dest="chosen", metavar="NAME", help="build only this one, and link data/train.jsonl to it")

    add = command("export", "write a built folder as parquet, with its pictures and a dataset card").add_argument
    add("data", type=Path, metavar="DATA", help="a built folder")
    add("--out", type=Path, metavar="DIR", required=True, help="a new folder")

    add = command("clips", "start a clip table, from NWPU Campus's ground truth").add_argument
    add("root", type=Path, metavar="DIR", help="the folder with the videos")
    add("--out", type=Path, metavar="FILE", help="default: DIR/clips.csv, where build finds it")
    return parser


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    """Those that are not given are left out, so that `build` alone holds the defaults."""
    add = parser.add_argument_group("source", argument_default=argparse.SUPPRESS).add_argument
    add("--root", metavar="SOURCE", help=f"{_SOURCE} (solar, cells and mixups download their own)")
    add("--views", metavar="TABLE", help="with the columns path and view; default: views.csv in the root")
    add("--clips", metavar="TABLE", help="with the columns path, subcategory, start and end; default: clips.csv there")
    add("--encoding", metavar="NAME", help=_ENCODING)
    add("--skip-unreadable", action="store_true", help="warn of damaged and missing files, and build without them")

    add = parser.add_argument_group("pictures", argument_default=argparse.SUPPRESS).add_argument
    add("--image-size", type=int, metavar="PX", help="the long side; default: 448, and 224 for video")
    add("--frames", type=int, metavar="N", help="of each clip; default: 16")
    add("--crop", metavar="BOX", help="keep LEFT,TOP,RIGHT,BOTTOM, in pixels or as shares such as 25%%,25%%,75%%,75%%")

    add = parser.add_argument_group("episodes", argument_default=argparse.SUPPRESS).add_argument
    add("--seed", type=int, help=f"default: {DEFAULT_SEED}")
    add("--shots", type=int, choices=get_args(Shots), help="one, two or three sets of shots; default: 3")
    add("--criteria", type=int, choices=get_args(Criteria), help="3 adds a medium tolerance, and a shot to each set")
    add("--prompt", choices=get_args(Prompt), help="shots as pictures (default) or as names, or a request to reason")
    add("--turns", action="store_true", help="make each shot a turn of its own, which the assistant answers")
    add("--recipe", help=f"what makes the training rows: {ANY_RECIPE}; default: mct, the paper's")
    add("--train-criterion", choices=get_args(TrainCriterion), help="keep only its rows for training")
    add(
        "--shot-match",
        choices=get_args(ShotMatch),
        help="whether a sensitive query's in-between shot comes from its own sub-category (default) or from any",
    )
    add(
        "--control",
        choices=get_args(Control),
        metavar="NAME",
        help=f"test rows that show whether a model reads the examples: {', '.join(get_args(Control))}",
    )


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(argv))
    try:
        resolve_name(_COMMANDS[options.pop("command")])(**options)
    except FAILURES as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped. An earlier build in that folder is as it was, and the next one goes on from here.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
