"""A table, apart from any format. All its text is plain."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from eval_client.scoring.intervals import Difference, Share

LineKind = Literal["heading", "ours", "published", "change", "blind"]
CsvLine = dict[str, str | float | None]
Quantity = Share | Difference | float | None


@dataclass(frozen=True)
class Value:
    text: str = ""
    small: str = ""  # an interval, or a remark
    mark: str = ""  # of a note
    span: int = 1


@dataclass(frozen=True)
class Line:
    kind: LineKind
    values: Sequence[Value]


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[Sequence[Value]]
    lines: Sequence[Line]
    records: Sequence[CsvLine]  # the same in long form, for CSV
    notes: Sequence[tuple[str, str]] = field(default=())  # each with its mark, if it has one
    is_prose: bool = False

    @property
    def width(self) -> int:
        return sum(value.span for value in self.header[-1])


def figure_value(figure: Quantity, mark: str = "") -> Value:
    if isinstance(figure, Share) and figure.interval:
        return Value(f"{figure.percent:.2f}", "{:.1f}\u2013{:.1f}".format(*figure.interval), mark)
    if isinstance(figure, Difference) and figure.interval:
        return Value(f"{figure.points:+.2f}", "{:+.1f} to\u00a0{:+.1f}".format(*figure.interval), mark)
    return Value(f"{figure:.2f}" if isinstance(figure, float) else "\u2013", mark=mark)


def shortened(text: str, most: int) -> str:
    """A reply ends with its answer, so the middle goes."""
    if (cut := len(text) - most) <= 0:
        return text
    start = most * 2 // 3
    return f"{text[:start]} [\u2026 {cut:,} characters \u2026] {text[start + cut :]}"
