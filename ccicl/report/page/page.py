"""The report as one HTML file, which loads nothing else."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ccicl.report.opening import SCORES, TASK, TITLE
from ccicl.report.page.episodes import MISTAKES, episode_blocks
from ccicl.report.page.thumbnails import Gallery
from ccicl.report.reading.entries import Scored
from ccicl.report.tables.table import Table
from ccicl.templates import html_template
from ccicl_core.markdown import without_controls

HERE = Path(__file__).parent
ROOM, ROOM_FOR_REPLIES = 45_000_000, 18_000_000  # bytes


@dataclass(frozen=True)
class Drawn:
    title: str
    name: str  # of its files
    svg: bytes


@dataclass(frozen=True)
class Section:
    title: str
    caption: str = ""
    charts: Sequence[Drawn] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Contents:
    episode: bytes | None  # a PNG file
    findings: Sequence[str]
    sections: Sequence[Section]
    credits: Sequence[str]
    scored: Sequence[Scored]


def render_page(contents: Contents, *, pictures: bool = True) -> str:
    gallery = Gallery()
    blocks = episode_blocks(contents.scored, gallery, ROOM_FOR_REPLIES)
    room = (
        ROOM - blocks.size - sum(len(chart.svg) * 4 // 3 for section in contents.sections for chart in section.charts)
    )
    thumbnails = gallery.encode(room) if pictures else None
    script = (HERE / "page.js").read_text("utf-8")
    page = html_template(HERE / "page.html").render(
        contents=contents,
        task=TASK,
        scores=SCORES,
        title=TITLE,
        blocks=blocks,
        thumbnails=thumbnails,
        mistakes=MISTAKES,
        style=(HERE / "page.css").read_text("utf-8"),
        script=script,
        script_digest=hashlib.sha256(script.encode()).digest(),
        version=version("ccicl"),
    )
    return without_controls(page)
