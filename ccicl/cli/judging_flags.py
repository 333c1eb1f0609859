"""The flags of `ccicl judge`, `ccicl criterion` and `ccicl station`. Like flags.py, it loads no library."""

import argparse
from pathlib import Path

from ccicl_core.engines.flag_values import LOOPBACK
from eval_client.chat.request_flags import add_request_flags

_MASKS = "where the examples' defects are: a folder of PNG masks, or a labelling tool's export"


class _Once(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if getattr(options, self.dest) is not None:
            parser.error(
                f"{flag} can be given only once. To look at several regions, paint the rest white for --ignore."
            )
        setattr(options, self.dest, value)


def judge(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Sort new images or clips by your OK and reject examples, with no training. "
        "Move examples from one folder to the other to change the criterion."
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILES", help="images, videos, or folders of them")
    add("--criterion", type=Path, metavar="FILE", help="from ccicl criterion fit, instead of --ok and --reject")
    add("--out", type=Path, default=Path("verdicts.csv"), metavar="FILE", help=".csv or .jsonl; default: %(default)s")
    add("--sort", type=Path, metavar="DIR", help="copy the pictures into DIR/ok, DIR/reject and DIR/review")
    add("--watch", action="store_true", help="go on judging what arrives in the folders, and append the verdicts")
    _examples_and_method(parser)


def criterion(parser: argparse.ArgumentParser) -> None:
    parser.description = "A criterion is one file with examples, a method, a threshold and their history."
    steps = parser.add_subparsers(dest="step", required=True)
    fit, add, remove, test, show, restore = (
        steps.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        for name, purpose in (
            ("fit", "make a criterion from folders of examples"),
            ("add", "add examples, or change their labels"),
            ("remove", "erase examples, from the earlier versions too"),
            ("test", "count escapes, scrap and reviews on labelled pictures"),
            ("show", "print its method, examples and versions"),
            ("restore", "make an older version the newest"),
        )
    )
    fit.add_argument("--out", required=True, type=Path, metavar="FILE", help="such as bottles.criterion")
    fit.add_argument("--max-escapes", type=_percent, metavar="PERCENT", help="of rejects that may pass")
    _examples_and_method(fit)
    for step in (add, remove, test, show, restore):
        step.add_argument("file", type=Path, metavar="FILE", help="the criterion")
    for step in (add, test):
        for flag in ("--ok", "--reject"):
            step.add_argument(
                flag, nargs="+", action="extend", default=[], type=Path, metavar="FILES", help="pictures or folders"
            )
        _other_endpoint(step)
        add_consent_flags(step)
    add.add_argument("--kind", metavar="NAME", help="of their defect; default: the sub-folder's name")
    add.add_argument("--masks", type=Path, metavar="DIR", help=_MASKS)
    remove.add_argument("pictures", nargs="*", metavar="PICTURE", help="its file, or its name in `closest`")
    remove.add_argument("--unused", action="store_true", help="erase all that only earlier versions have")
    _other_endpoint(remove)
    add_consent_flags(remove)
    test.add_argument("--out", type=Path, metavar="FILE", help="the page; default: NAME-test.html beside the criterion")
    test.add_argument("--json", action="store_true", help="print JSON; the table goes to standard error")
    restore.add_argument("version", type=int, metavar="VERSION")


def station(parser: argparse.ArgumentParser) -> None:
    parser.description = "Judge pictures over HTTP, with a web page for the person at the line."
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="criteria; each is served under its file's name")
    add("--watch", action="append", default=[], type=Path, metavar="DIR", help="also judge what arrives in this folder")
    add("--port", type=int, default=8080, metavar="N", help="default: %(default)s")
    add("--host", default=LOOPBACK, metavar="H", help="default: %(default)s. Any other needs CCICL_STATION_KEY.")
    add("--store", type=Path, default=Path("station.db"), metavar="FILE", help="of verdicts; default: %(default)s")
    add("--store-gb", type=float, default=10, metavar="GB", help="past this, old pictures go; default: %(default)s")
    _other_endpoint(parser)


def add_consent_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with a hosted model, instead of being asked").add_argument
    add("--max-cost", type=float, metavar="USD", help="send the pictures, and stop at this cost")
    add("--yes", dest="ask_first", action="store_false", help="send the pictures, whatever it costs")


def _percent(text: str) -> float:
    return float(text.removesuffix("%"))


def _other_endpoint(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--endpoint", action="append", default=[], metavar="URL", help="instead of the criterion's")


def _examples_and_method(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--ok", action="append", default=[], type=Path, metavar="DIR", help="examples to pass; may be repeated")
    add("--reject", action="append", default=[], type=Path, metavar="DIR", help="examples to flag; optional for images")
    add(
        "--method",
        metavar="NAME",
        help="defect-match, the default for images, or nearest-shot, which also reads videos",
    )
    add("--crop", action=_Once, metavar="BOX", help="keep LEFT,TOP,RIGHT,BOTTOM of each picture, in pixels or percent")
    add("--ignore", action=_Once, type=Path, metavar="MASK", help="a picture that is white where nothing matters")
    add("--masks", action=_Once, type=Path, metavar="DIR", help=_MASKS)
    add("--max-area", type=int, metavar="PIXELS", help="a larger defect is a reject, even of a tolerated kind")
    add("--threshold", type=float, metavar="SCORE", help="reject from this score on; criterion test charts the choice")
    add(
        "--image-size",
        type=int,
        metavar="PX",
        help="look at as many pixels as a square of this side; default: 448, or more for small defects",
    )
    add("--group", metavar="REGEX", help="examples whose file names give the same match are left out together")
    add("--no-self-check", dest="self_check", action="store_false", help="do not estimate the accuracy")

    add = parser.add_argument_group("with a model, instead of a method on this CPU").add_argument
    add("--endpoint", action="append", default=[], metavar="URL", help="openai, gemini or a URL, as for eval_client")
    add("--model", metavar="NAME", help="needed if the server has several")
    add(
        "--like",
        type=Path,
        metavar="DIR",
        help="show pictures as built data, a run or an adapter had them",
    )
    add("--question", metavar="TEXT", help="one to which Yes means reject")
    add("--zoom", action="store_true", default=None, help="crop each picture to its most unusual region, as ccicl zoom")
    add("--shots", type=int, metavar="N", help="at most N examples in a prompt; default: 4, and 3 for video")
    add("--concurrency", type=int, metavar="N", help="as for eval_client")
    add_consent_flags(parser)
    add_request_flags(parser)
