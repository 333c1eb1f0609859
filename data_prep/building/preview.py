"""Picks a few episodes, of a built folder or straight from a spec, and saves their picture."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image, PngImagePlugin

from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped, take_turns
from ccicl_core.terminal import say
from data_prep.building.build_plan import SourcePaths, make_plan
from data_prep.building.preview_sheet import draw_sheet
from data_prep.building.summary import print_counts, print_warnings
from data_prep.building.writer import write_plan
from data_prep.episodes.samples import Sample
from data_prep.flag_values import BUILT_IN, Split
from data_prep.options import BuildOptions
from data_prep.rows import Meta, read_rows

T = TypeVar("T")
MAX_EPISODES = 50
MAKER = "ccicl preview"


def preview(spec: str, out: Path, episodes: int, split: Split | None, **options: Any) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise DataError(f"a preview shows from 1 to {MAX_EPISODES} episodes, not {episodes}")
    _refuse_other_files(out)
    path = Path(spec)
    with tempfile.TemporaryDirectory() as scratch:
        if spec in BUILT_IN or not (path.is_dir() or path.suffix == ".jsonl"):
            _build_a_few(spec, path := Path(scratch), episodes, options)
        elif path.is_dir() and not (path / "test.jsonl").is_file():
            raise DataError(f"{spec}: not a built folder. For source images, give a spec, and the folder as --root.")
        elif options:
            raise DataError(
                f"{spec}: is built already, so --{min(options).replace('_', '-')} needs its spec and --root"
            )
        if path.is_dir():
            path /= f"{split or ('test' if (path / 'test.jsonl').stat().st_size else 'train')}.jsonl"
        every = list(grouped(read_rows(path), lambda row: row.meta.episode).values())
        if not every:
            raise DataError(f"{spec}: has no episodes in {path.name}; try the other --split")
        if every[0][0].meta.choices:
            raise DataError(f"{spec}: holds multiple-choice questions, which have no shots to show")
        shown = _varied(every, lambda rows: rows[0].meta)[:episodes]
        sheet = draw_sheet(shown, path)
    about = PngImagePlugin.PngInfo()
    about.add_text("Software", MAKER)
    out.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(out, "PNG", pnginfo=about)
    say(f"Drew {len(shown)} {path.stem} episodes in {out}")


def _build_a_few(spec: str, folder: Path, limit: int, options: dict[str, Any]) -> None:
    source = SourcePaths(*(options.pop(name, None) for name in ("root", "views", "clips")))
    plan = make_plan(spec, source, BuildOptions.checked(**options))
    few = {split: _varied(every, lambda episode: episode.query)[:limit] for split, every in plan.episodes.items()}
    write_plan(replace(plan, episodes=few), folder)
    print_counts(plan.counts, limited=False)
    print_warnings(plan.report.warnings, "Warnings:")


def _varied(episodes: Sequence[T], query: Callable[[T], Sample | Meta]) -> list[T]:
    """In an order whose start has every tier, and as many sub-categories as it can."""
    by_tier = grouped(episodes, lambda episode: query(episode).tier or "")
    queues = []
    for number, tier in enumerate(sorted(by_tier)):
        kinds = list(
            grouped(by_tier[tier], lambda episode: (query(episode).category, query(episode).subcategory)).values()
        )
        first = number * len(kinds) // len(by_tier)  # so that the tiers start in different categories
        queues.append(take_turns(kinds[first:] + kinds[:first]))
    return take_turns(queues)


def _refuse_other_files(out: Path) -> None:
    if out.suffix.lower() != ".png":
        raise DataError(f"{out}: a preview is a .png file")
    try:
        with Image.open(out) as old:
            ours = old.info.get("Software") == MAKER
    except OSError:
        ours = not out.exists() or out.stat().st_size == 0
    if not ours:
        raise DataError(f"{out}: not an earlier preview, so it stays; choose another --out")
