"""Starts a clip table for the user to fill in."""

from pathlib import Path

from ccicl_core.errors import DataError
from ccicl_core.files import as_csv, write_new
from ccicl_core.terminal import say
from data_prep.building.summary import print_warnings
from data_prep.problems import InputReport
from data_prep.sources import open_root, surveillance


def write_clip_table(root: Path, out: Path | None) -> None:
    """Lists the ranges that NWPU Campus marks as anomalous without saying how, with an empty class to fill in."""
    if not root.is_dir():
        raise DataError(f"{root}: no such folder")
    report = InputReport()
    found = open_root(root, report)
    official = surveillance.official_items(found, report)
    clips = [item for item in official if item.subcategory == surveillance.UNLABELLED]
    if not clips:
        raise DataError(f"{root}: holds no anomalous videos of NWPU Campus with their NWPU_Campus_gt.npz")
    # With ./ in front, a spreadsheet program takes no path for a formula.
    rows = [
        (f"./{clip.path.relative_to(found.path).as_posix()}", "", f"{clip.start or 0:.2f}", f"{clip.end or 0:.2f}")
        for clip in clips
    ]
    table = as_csv([("path", "subcategory", "start", "end"), *rows])
    out = out or root / "clips.csv"
    write_new(out, table.encode("utf-8-sig", errors="replace"))
    print_warnings(report.warnings, "Warnings:")
    say(f"Wrote {out}, with {len(clips):,} ranges. Fill in their subcategory, and add a row for each further clip.")
