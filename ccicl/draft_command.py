"""`ccicl draft`: has a model propose tiers, clips or views."""

import argparse
from contextlib import suppress

from ccicl.drafting.asking import Drafter, DryRun
from ccicl.drafting.clips import draft_clips
from ccicl.drafting.tiers import draft_tiers
from ccicl.drafting.views import draft_views
from ccicl.run_folder import locked
from data_prep.cache import cache_folder
from data_prep.errors import DataError
from eval_client.job import Job
from eval_client.terminal import printable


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
