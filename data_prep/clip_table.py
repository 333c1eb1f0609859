"""Starts a clip table for the user to fill in."""

import csv
import io
from pathlib import Path

from data_prep.errors import DataError
from data_prep.output import write_new
from data_prep.report import Report
from data_prep.sources import surveillance
from data_prep.sources.layout import Layout
from data_prep.summary import print_warnings
from data_prep.terminal import say


def write_clip_table(root: Path, out: Path | None) -> None:
    """Lists the ranges that NWPU Campus marks as anomalous without saying how, with an empty class to fill in."""
    if not root.is_dir():
        raise DataError(f"{root}: no such folder")
    report = Report()
    layout = Layout.of(root, report)
    official = surveillance.official_items(layout.videos, layout.annotations, report)
    clips = [item for item in official if item.subcategory == surveillance.UNLABELLED]
    if not clips:
        raise DataError(f"{root}: holds no anomalous videos of NWPU Campus with their NWPU_Campus_gt.npz")
    table = io.StringIO()
    # With ./ in front, a spreadsheet program takes no path for a formula.
    rows = [
        (f"./{clip.path.relative_to(layout.root)}", "", f"{clip.start or 0:.2f}", f"{clip.end or 0:.2f}")
        for clip in clips
    ]
    csv.writer(table).writerows([("path", "subcategory", "start", "end"), *rows])
    out = out or root / "clips.csv"
    write_new(out, table.getvalue().encode("utf-8-sig", errors="replace"))
    print_warnings(report.warnings, "Warnings:")
    say(f"Wrote {out}, with {len(clips):,} ranges. Fill in their subcategory, and add a row for each further clip.")
