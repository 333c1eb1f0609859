"""The contact sheet: one HTML file that shows each picture beside its closest example, the least certain first."""

import base64
import hashlib
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ccicl.inspection.decisions import Decision
from ccicl.inspection.verdicts import Judgement
from ccicl.templates import html_template
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.terminal import printable
from ccicl_core.vision.dinov2 import Floats

MOST_SHOWN = 2000
MARK = '<meta name="generator" content="ccicl judge">'


def sheet_of(table: Path) -> Path:
    return table.with_suffix(".html")


def check_sheet(table: Path) -> None:
    """A sheet holds a digest of the verdicts that were written with it, so that a user's corrections are not lost."""
    if not (file := sheet_of(table)).exists():
        return
    with file.open("rb") as page:
        head = page.read(1000).decode(errors="replace")
    if MARK not in head:
        raise DataError(f"{file}: not an earlier contact sheet, so it stays; choose another --out")
    if table.exists() and f'name="verdicts{table.suffix}"' in head and _digest(table) not in head:
        raise DataError(f"{table}: has been edited, so it stays; choose another --out, or delete it")


def _digest(table: Path) -> str:
    return hashlib.sha256(table.read_bytes()).hexdigest()


def _as_png(distances: Floats) -> str:
    """Magenta, as few products are. It is clear up to the clean examples' level, and strongest at three times that."""
    image = Image.new("RGB", distances.shape, "magenta")
    image.putalpha(Image.fromarray(np.interp(distances, (1, 3), (0, 110)).astype(np.uint8)))
    image.save(content := io.BytesIO(), "PNG")
    return base64.b64encode(content.getvalue()).decode()


def write_sheet(
    table: Path, judgement: Judgement, decisions: Sequence[Decision], mistakes: Sequence[Decision], notes: Sequence[str]
) -> None:
    """`mistakes` are examples that got the other side's verdict."""
    unfamiliar = set(judgement.unfamiliar)
    shown = sorted(decisions, key=lambda one: (one.picture.path not in unfamiliar, one.certainty))[:MOST_SHOWN]
    pictures = (picture for one in (*shown, *mistakes) for picture in (one.picture, one.closest.picture))
    page = html_template(Path(__file__).with_name("sheet.html")).render(
        shown=shown,
        total=len(decisions),
        rejects=sum(one.verdict == "reject" for one in decisions),
        mistakes=mistakes,
        unjudged=list(judgement.unjudged.values()),
        unfamiliar=unfamiliar,
        table=table,
        table_digest=_digest(table),
        notes=notes,
        as_png=_as_png,
        thumbnails={one.digest: base64.b64encode(one.thumbnail).decode() for one in pictures},
    )
    write_whole(sheet_of(table), printable(page).encode())
