"""The demo's first step: the same cells, judged for a strict customer and for a lenient one."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ccicl.episode_picture import Tile, draw_episode
from ccicl.inspection.criterion import Criterion
from ccicl.inspection.verdicts import Verdict
from ccicl.templates import html_template
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.grouping import grouped, seeded
from ccicl_core.terminal import muted
from data_prep.sources import elpv
from data_prep.specs.criteria import Kind, Tier, label
from data_prep.specs.spec_file import load_spec

SPEC, MAKE = "cells", "make_b"
CLEAN_EXAMPLES, DEFECT_EXAMPLES, MOST_NEW = 8, 3, 12  # of each kind
CRITERIA = "AB"  # strict and lenient


@dataclass(frozen=True)
class Cell:
    path: Path
    tier: Tier
    verdicts: Sequence[Verdict] = ()  # by each criterion. An example has none.

    @property
    def kind(self) -> str:
        return self.path.parent.name.replace("_", " ")

    @property
    def truths(self) -> list[bool]:
        """Whether each criterion rejects it."""
        return [label(self.tier, criterion) == "Yes" for criterion in CRITERIA]

    @property
    def said(self) -> list[bool]:
        return [verdict.verdict == "reject" for verdict in self.verdicts] or self.truths

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """Around the defect that it was rejected for."""
        return next((verdict.box for verdict in self.verdicts if verdict.verdict == "reject"), None)

    def as_tile(self) -> Tile:
        return Tile(Image.open(self.path), (self.said[0], self.said[1]), self.box)


def show_customers(folder: Path) -> list[str]:
    """Writes the cells and a page into the folder, and gives what is to be printed."""
    examples, new = _copied_cells(folder)
    verdicts = zip(*(_judged(new, examples, place) for place in range(len(CRITERIA))), strict=True)
    judged = [Cell(cell.path, cell.tier, both) for cell, both in zip(new, verdicts, strict=True)]
    sentences, picture = _in_words(judged), _picture(examples, judged)
    page = html_template(Path(__file__).with_name("customers.html")).render(
        sentences=sentences,
        picture=picture,
        examples=grouped(examples, lambda cell: cell.kind),
        judged=grouped(judged, lambda cell: cell.kind),
        cells=[*examples, *judged],
        side_px=Image.open(new[0].path).width,
        credit=load_spec(SPEC).credit,
    )
    write_whole(folder / "episode.png", picture)
    write_whole(folder / "customers.html", page.encode())
    return [*sentences, f"To try a criterion of your own: {_command(folder)}", f"Page: {folder / 'customers.html'}"]


def _copied_cells(folder: Path) -> tuple[list[Cell], list[Cell]]:
    """The examples and the new cells, in folders by kind, as a user would keep them."""
    items = grouped(elpv.by_kind(elpv.fetch()), lambda item: item.label)
    examples, new = list[Cell](), list[Cell]()
    for tier, sub in load_spec(SPEC).categories[MAKE].subcategories():
        count = CLEAN_EXAMPLES if tier is Tier.NORMAL else DEFECT_EXAMPLES
        group = items[MAKE, sub.name]
        for place, item in enumerate(seeded(0, sub.name).sample(group, min(len(group), count + MOST_NEW))):
            cells, name = (examples, "examples") if place < count else (new, "new")
            cells.append(cell := Cell(folder / name / sub.name / item.path.name, tier))
            write_whole(cell.path, item.path.read_bytes())
    return examples, new


@muted(False)
def _judged(new: Sequence[Cell], examples: Sequence[Cell], criterion: int) -> list[Verdict]:
    ok, reject = ([cell.path for cell in examples if cell.truths[criterion] == side] for side in (False, True))
    verdicts, unjudged = Criterion.fit(ok=ok, reject=reject, self_check=False).judge_all([cell.path for cell in new])
    if unjudged:
        raise DataError("\n".join(unjudged.values()))
    return verdicts


def _right_for_both(cells: Sequence[Cell]) -> tuple[int, int]:
    """How many were, and how many the best blind guess gets."""
    return sum(cell.said == cell.truths for cell in cells), max(Counter(tuple(cell.truths) for cell in cells).values())


def _in_words(cells: Sequence[Cell]) -> list[str]:
    strict, lenient = (sum(cell.said[place] == cell.truths[place] for cell in cells) for place in range(len(CRITERIA)))
    changed = [cell for cell in cells if len(set(cell.said)) > 1]
    should = sum(Kind.of(cell.tier) is Kind.SENSITIVE for cell in cells)
    both, blind = _right_for_both(cells)
    return [
        "A strict customer rejects every defect, and a lenient one tolerates hairline cracks and chipped corners. "
        "Only the labels of the examples say so.",
        f"Between them, {len(changed)} of {len(cells)} verdicts changed. {should} should have, and "
        f"{sum(cell.said == cell.truths for cell in changed)} of those did.",
        f"{strict} were right for the strict customer, {lenient} for the lenient one, and "
        f"{both} for both. The best blind guess gets {blind} right for both.",
    ]


def _picture(examples: Sequence[Cell], judged: Sequence[Cell]) -> bytes:
    """The cell whose verdict changed most clearly, with the example that it is most like and two others."""
    query = max(judged, key=lambda cell: cell.verdicts[0].score - cell.verdicts[1].score)
    likest = next(cell for cell in examples if cell.path == query.verdicts[1].closest)
    return draw_episode([cell.as_tile() for cell in (examples[0], likest, examples[-1])], query.as_tile())


def _command(folder: Path) -> str:
    ok, reject = folder / "examples" / "functional", folder / "examples" / "shattered"
    return shlex.join(["ccicl", "judge", "--ok", str(ok), "--reject", str(reject), str(folder / "new")])
