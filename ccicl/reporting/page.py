"""The report as one HTML file, which loads nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import jinja2

from ccicl.reporting.entries import Scored
from ccicl.reporting.episodes import MISTAKES, episode_blocks
from ccicl.reporting.formats import without_controls
from ccicl.reporting.opening import MEANING
from ccicl.reporting.table import Table
from ccicl.reporting.thumbnails import Gallery
from data_prep.samples import grouped

HERE = Path(__file__).parent
ROOM, ROOM_FOR_REPLIES = 45_000_000, 18_000_000  # bytes
SECTIONS = {
    "plane": (
        "The CS\u2013CI plane",
        "The top right is best. Bars are 95% intervals. Adapters are on the data set that they were trained on.",
    ),
    "shots": ("The number of shots", "One, two and three sets of examples, with 95% intervals."),
    "pairs": (
        "Pairs of answers",
        "The answers to a sensitive query: strict criterion first, then lenient. The same twice is a rigid boundary.",
    ),
    "grid": (
        "Across domains",
        "Overall, with CS and CI beneath. A frame marks the data set that the adapter was trained on.",
    ),
    "split": (
        "The data's split",
        "Episodes by the kind of their query. Training is in full colour, and the test paler.",
    ),
    "loss": (
        "Training loss",
        "Long runs are smoothed. A falling loss may only mean that the model has learnt to answer Yes or No.",
    ),
}


@dataclass(frozen=True)
class Drawn:
    kind: str
    title: str
    name: str  # of its files
    svg: bytes


@dataclass(frozen=True)
class Contents:
    findings: Sequence[str]
    scores: Sequence[Table]
    details: Sequence[Table]
    charts: Sequence[Drawn]
    credits: Sequence[str]
    scored: Sequence[Scored]


def render_page(contents: Contents, *, pictures: bool = True) -> str:
    gallery = Gallery()
    blocks = episode_blocks(contents.scored, gallery, ROOM_FOR_REPLIES)
    room = ROOM - blocks.size - sum(len(chart.svg) * 4 // 3 for chart in contents.charts)
    thumbnails = gallery.encode(room) if pictures else None
    script = (HERE / "page.js").read_text()
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    charts = grouped(contents.charts, lambda chart: chart.kind)
    page = environment.get_template("page.html").render(
        contents=contents,
        meaning=MEANING,
        sections=[(kind, *words, charts[kind]) for kind, words in SECTIONS.items() if kind in charts],
        blocks=blocks,
        thumbnails=thumbnails,
        mistakes=MISTAKES,
        style=(HERE / "page.css").read_text(),
        script=script,
        script_digest=hashlib.sha256(script.encode()).digest(),
        version=version("ccicl"),
    )
    return without_controls(page)
