"""Tells the user what a build made, and what it left out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table

from data_prep.criteria import Kind, Tier
from data_prep.errors import bullets
from data_prep.rows import MANIFEST
from data_prep.samples import grouped
from data_prep.terminal import console, say


def print_summary(manifest: Mapping[str, Any], out: Path) -> None:
    counts = manifest["counts"]
    counted = any(line["wanted"] for split in counts.values() for line in split["subcategories"])
    numbers = ["Images", "Episodes", *["Wanted"] * counted, *(kind.capitalize() for kind in Kind)]
    table = Table(
        "Split",
        "Category",
        *(Column(name, justify="right") for name in numbers),
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    for split, count in counts.items():
        for category, lines in grouped(count["subcategories"], lambda line: line["category"]).items():
            totals = [sum(line[key] or 0 for line in lines) for key in ("images", "episodes", *["wanted"] * counted)]
            by_kind = [sum(line["episodes"] for line in lines if Kind.of(Tier(line["tier"])) is kind) for kind in Kind]
            table.add_row(split, category, *(f"{number:,}" for number in totals + by_kind))
    console.print(table)
    if manifest["warnings"]:
        say(bullets(f"Warnings (also in {out / MANIFEST}):", manifest["warnings"]))
    if credit := manifest["spec"].get("credit"):
        say(f"Credit: {credit}")
    say(f"Built {counts['train']['episodes']:,} training and {counts['test']['episodes']:,} test episodes in {out}")
