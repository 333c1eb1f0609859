"""Tells the user what a build made, and what it left out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich import box
from rich.table import Column, Table

from ccicl_core.grouping import grouped
from ccicl_core.terminal import console, printable, say
from data_prep.flag_values import Split
from data_prep.manifest import MANIFEST, Manifest, SplitCount
from data_prep.problems import abridged
from data_prep.specs.criteria import Kind


def print_summary(manifest: Manifest, out: Path) -> None:
    print_counts(manifest.counts, limited=manifest.options.episodes is not None)
    print_notes(manifest, out)
    say(f"Built {episodes_in_words(manifest.counts, f' in {out}')}")


def episodes_in_words(counts: Mapping[Split, SplitCount], where: str = "") -> str:
    train, test = counts["train"].episodes, counts["test"].episodes
    wanted = [sum(line.wanted or 0 for line in split.subcategories) for split in counts.values()]
    short = f", of {wanted[0]:,} and {wanted[1]:,} wanted" if train < wanted[0] or test < wanted[1] else ""
    return f"{train:,} training and {test:,} test episodes{where}{short}"


def print_notes(manifest: Manifest, out: Path) -> None:
    print_warnings(manifest.warnings, f"Warnings (all are in {out / MANIFEST}):")
    if credit := manifest.spec.get("credit"):
        say(f"Credit: {credit}")


def print_warnings(warnings: Sequence[str], heading: str) -> None:
    if warnings:
        say("\n  - ".join([heading, *abridged(warnings)]))


def print_counts(counts: Mapping[Split, SplitCount], *, limited: bool) -> None:
    """A line per category, and one per sub-category that is short of its count, unless its whole category is absent."""
    counted = any(line.wanted for split in counts.values() for line in split.subcategories)
    columns = ["wanted"] * counted + ["images", "episodes"]
    table = _table(["Split", "Category"], ["Wanted"] * counted + ["Found", "Episodes", *map(str.capitalize, Kind)])
    short = _table(["Short in", "Category", "Sub-category"], ["Wanted", "Found", "Episodes"])
    for split, count in counts.items():
        for category, lines in grouped(count.subcategories, lambda line: line.category).items():
            totals = [sum(getattr(line, key) or 0 for line in lines) for key in columns]
            by_kind = [sum(line.episodes for line in lines if Kind.of(line.tier) is kind) for kind in Kind]
            table.add_row(split, printable(category), *(f"{number:,}" for number in totals + by_kind))
            for line in lines if any(line.images for line in lines) else []:
                if (line.images if limited else line.episodes) < (line.wanted or 0):
                    names = map(printable, (category, line.subcategory))
                    short.add_row(split, *names, *(f"{getattr(line, key):,}" for key in columns))
    for each in (table, short):
        if each.row_count:
            console.print(each)


def _table(names: Sequence[str], numbers: Sequence[str]) -> Table:
    columns = [Column(name, overflow="fold") for name in names] + [Column(name, justify="right") for name in numbers]
    return Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True)
