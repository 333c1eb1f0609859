"""`ccicl draft`: has a model propose tiers, clips or views."""

import argparse
from contextlib import suppress

from ccicl.draft.asking import Drafter, DryRun
from ccicl.draft.clips import draft_clips
from ccicl.draft.tiers import draft_tiers
from ccicl.draft.views import draft_views
from ccicl_core.cache import cache_folder
from ccicl_core.errors import DataError
from ccicl_core.files import locked
from ccicl_core.terminal import printable
from data_prep.files.text import check_encoding
from eval_client.backends.opening import open_backend
from eval_client.backends.protocol import BackendOptions
from eval_client.cost.allowance import Allowance


def run(options: argparse.Namespace) -> None:
    check_encoding(options.encoding)
    work = cache_folder("drafts", options.step)
    asked = {"endpoint": [options.endpoint], "models": [options.model] if options.model else []}
    try:
        backend = open_backend(BackendOptions.among(vars(options) | asked))
    except ValueError as error:
        raise DataError(str(error)) from error
    if not backend.reads_text:
        raise DataError(f"--endpoint {backend.address}: compares pictures, and cannot answer questions")
    allowance = Allowance(options.max_cost, options.ask_first)
    drafter = Drafter(backend, work, options.image_size, options.dry_run, options.encoding, allowance)
    with locked(work / ".draft.lock"), suppress(DryRun):
        if options.step == "tiers":
            out = draft_tiers(options.root, options.out, drafter, options.pictures)
        elif options.step == "clips":
            out = draft_clips(options.root, options.spec, options.window, options.out, drafter)
        else:
            names = [name.strip() for name in options.views.split(",")]
            out = draft_views(options.root, options.spec, names, options.out, drafter)
        print(printable(str(out)))
