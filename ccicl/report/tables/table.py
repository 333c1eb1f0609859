"""A table, apart from any format. All its text is plain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal

from eval_client.scoring.intervals import SIGNIFICANCE, Difference, Share

LineKind = Literal["heading", "ours", "published", "change", "blind"]
CsvLine = dict[str, str | float | None]
Quantity = Share | Difference | float | None


@dataclass(frozen=True)
class Value:
    text: str = ""
    small: str = ""  # an interval, or a remark
    mark: str = ""  # of a note
    span: int = 1
    score: float | None = None  # by which it competes with the others of its column
    is_best: bool = False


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
        return Value(f"{figure.percent:.2f}", "{:.1f}\u2013{:.1f}".format(*figure.interval), mark, score=figure.percent)
    if isinstance(figure, Difference) and figure.interval:
        star = "*" * (figure.p_value < SIGNIFICANCE)
        return Value(f"{figure.points:+.2f}{star}", "{:+.1f} to\u00a0{:+.1f}".format(*figure.interval), mark)
    return Value(f"{figure:.2f}" if isinstance(figure, float) else "\u2013", mark=mark)


def with_best_marked(lines: Sequence[Line]) -> list[Line]:
    """In each column where scores differ."""

    def placed(line: Line) -> Iterator[tuple[int, Value]]:
        return zip(accumulate(value.span for value in line.values), line.values, strict=True)

    scores: dict[int, set[float]] = {}
    for column, value in (pair for line in lines if line.kind == "ours" for pair in placed(line)):
        if value.score is not None:
            scores.setdefault(column, set()).add(value.score)
    best = {(column, max(found)) for column, found in scores.items() if len(found) > 1}
    return [
        Line(line.kind, [replace(v, is_best=line.kind == "ours" and (at, v.score) in best) for at, v in placed(line)])
        for line in lines
    ]


def shortened(text: str, most: int) -> str:
    """A reply ends with its answer, so the middle goes."""
    if (cut := len(text) - most) <= 0:
        return text
    start = most * 2 // 3
    return f"{text[:start]} [\u2026 {cut:,} characters \u2026] {text[start + cut :]}"
