"""`ccicl draft`: its flags."""

import argparse
from contextlib import suppress
from pathlib import Path

from ccicl.drafting.asking import Drafter, DryRun
from ccicl.drafting.clips import draft_clips
from ccicl.drafting.tiers import draft_tiers
from ccicl.drafting.views import draft_views
from ccicl.run_folder import locked
from ccicl.train_command import positive
from data_prep.cache import cache_folder
from data_prep.errors import DataError
from eval_client.endpoints import HOSTED
from eval_client.job import Job
from eval_client.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True)
    tiers = steps.add_parser("tiers", help="rank sub-categories by severity, into a spec", allow_abbrev=False)
    tiers.add_argument("root", type=Path, metavar="SOURCE", help="as for python -m data_prep init")
    tiers.add_argument("--out", type=Path, metavar="FILE", help="default: the source's name, with .yaml")
    tiers.add_argument(
        "--pictures", type=int, choices=range(9), default=2, metavar="N", help="of each class, 0 to 8; default: 2"
    )

    clips = steps.add_parser("clips", help="propose the ranges of anomalies in videos", allow_abbrev=False)
    clips.add_argument("root", type=Path, metavar="DIR", help="a folder with videos")
    clips.add_argument("--spec", default="video", help="whose classes are on offer; default: %(default)s")
    clips.add_argument("--window", type=positive, default=4, metavar="SECONDS", help="of each question; default: 4")
    clips.add_argument("--out", type=Path, default=Path("clips.csv"), metavar="FILE", help="default: %(default)s")

    views = steps.add_parser("views", help="propose each image's view", allow_abbrev=False)
    views.add_argument("root", metavar="SOURCE", help="as --root for python -m data_prep build")
    views.add_argument("--spec", help="ask only of the images that it uses; parquet shards need one")
    views.add_argument("--views", default="axial,coronal,sagittal", metavar="NAMES", help="default: %(default)s")
    views.add_argument("--out", type=Path, default=Path("views.csv"), metavar="FILE", help="default: %(default)s")

    for step in (tiers, clips, views):
        add = step.add_argument_group("the model", "as for python -m eval_client").add_argument
        add("--endpoint", required=True, metavar="URL|openai|gemini")
        add("--model", metavar="NAME", help="needed where a server has several")
        add("--provider", choices=HOSTED)
        add("--image-size", type=positive, metavar="PX", help="default: 448, and 224 for frames")
        add("--concurrency", type=int, metavar="N")
        add("--max-cost", type=float, metavar="USD")
        add("--price", type=float, nargs=2, metavar=("IN", "OUT"))
        add("--dry-run", action="store_true", help="forecast the requests and their cost, and ask nothing")


def run(options: argparse.Namespace) -> None:
    work = cache_folder("drafts", options.step)
    settings = {name: getattr(options, name) for name in ("provider", "concurrency", "max_cost", "price")}
    try:
        job = Job([options.endpoint], [options.model] if options.model else [], out=work, **settings)
    except ValueError as error:
        raise DataError(str(error)) from error
    if job.is_nearest_shot:
        raise DataError("--endpoint nearest-shot: compares pictures, and cannot answer questions")
    drafter = Drafter(job, options.image_size, options.dry_run)
    with locked(work / ".draft.lock"), suppress(DryRun):
        if options.step == "tiers":
            out = draft_tiers(options.root, options.out, drafter, options.pictures)
        elif options.step == "clips":
            out = draft_clips(options.root, options.spec, options.window, options.out, drafter)
        else:
            names = [name.strip() for name in options.views.split(",")]
            out = draft_views(options.root, options.spec, names, options.out, drafter)
        print(printable(str(out)))
