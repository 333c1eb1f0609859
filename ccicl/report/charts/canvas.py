"""A chart's style and files. One drawing gives a PNG, a PDF, and an SVG that follows the page's light or dark theme."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from ccicl_core.markdown import without_controls

INK, FAINT, RULE = "#222223", "#6b6b6c", "#dddddc"  # The SVG has these three replaced by the theme's.
COLOURS = ("#2f7ed8", "#e07b00", "#1a9e77", "#cc4f8b", "#8e6bd1", "#b09a00", "#2aa9c9", "#d14b3c", "#7f9c3a", "#a0785a")
WIDTH = 5.6
_THEME = (
    f"<style>:root{{--ink:{INK};--faint:{FAINT};--rule:{RULE}}}"
    "@media (prefers-color-scheme:dark){:root{--ink:#e6e6e6;--faint:#a8a8a8;--rule:#3a3d42}}</style>"
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A name with dollar signs stays text.
    "svg.fonttype": "none",
    "svg.hashsalt": "ccicl",
    "pdf.fonttype": 42,
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "grid.color": RULE,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), FAINT),
}


@dataclass(frozen=True)
class Chart:
    kind: str
    title: str
    of: frozenset[object]  # what it shows, by which a repeat is told
    height: float = field(compare=False)
    draw: Callable[[Figure], None] = field(compare=False)

    def render(self) -> dict[str, bytes]:
        """By the files' extensions."""
        files = {}
        # A missing glyph and a layout that is too tight spoil a label at most.
        with (
            matplotlib.style.context(_STYLE, after_reset=True),
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            figure = Figure(figsize=(WIDTH, self.height), layout="constrained")
            figure.suptitle(wrapped(self.title, 62), fontweight="bold", fontsize=10.5)
            self.draw(figure)
            for form, undated in (("png", {}), ("pdf", {"CreationDate": None}), ("svg", {"Date": None})):
                content = io.BytesIO()
                figure.savefig(content, format=form, dpi=200, transparent=form == "svg", metadata=undated)
                figure.set_layout_engine("none")
                files[form] = content.getvalue()
        return files | {"svg": _themed(files["svg"].decode()).encode()}


def _themed(svg: str) -> str:
    def with_variables(style: re.Match[str]) -> str:
        return style[0].replace(INK, "var(--ink)").replace(FAINT, "var(--faint)").replace(RULE, "var(--rule)")

    return re.sub(r' style="[^"<>]*"', with_variables, svg).replace("<defs>", f"<defs>{_THEME}", 1)


def wrapped(text: str, width: int) -> str:
    return "\n".join(
        textwrap.wrap(without_controls(text), width, max_lines=3, placeholder="\u2026", break_on_hyphens=False)
    )


def colours_of(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(COLOURS), strict=False))


def legend(figure: Figure, handles: Sequence[Any], columns: int) -> None:
    figure.legend(
        handles,
        [handle.get_label() for handle in handles],
        loc="outside lower center",
        ncols=columns,
        columnspacing=1.2,
        handlelength=1.4,
    )
