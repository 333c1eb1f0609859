"""Scores `Criterion` with its defaults, on five draws of examples from each product."""

import statistics
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.defect_match.products import DRAWS, GOOD, SETS, Product, Table, fitted, judged
from ccicl.inspection.evaluation.error_rates import Labelled, Rates
from ccicl.inspection.masks import read_mask
from ccicl_core.grouping import seeded

RATES = ["Escapes", "Scrap", "Reviewed", "Escapes with no review"]
PASTED, CLOTH_FROM = 12, 0.3  # Left of this share of a fabric strip lie its edge and the table.


def folders(root: Path) -> Table:
    table: list[Sequence[object]] = [["", "Right", "Best blind", *RATES, "Unknown kind"]]
    for title, names in SETS.items():
        lines = {Path(name).name: _line(Product(root, name)) for name in names}
        columns = ([cell for cell in column if cell is not None] for column in zip(*lines.values(), strict=True))
        table += [*([name, *line] for name, line in lines.items()), [f"mean, {title}", *map(statistics.mean, columns)]]
    return table


def _line(product: Product, **flags: Any) -> list[float | None]:
    """The rates are under the strict criterion. Under the lenient one, a severe kind is left out of the examples."""
    tolerated, strict, lenient, unknown = product.tolerated, list[Labelled](), list[Labelled](), list[Labelled]()
    severe = sorted(set(product.files) - {GOOD, *tolerated})
    with product.held_out():
        for draw in range(DRAWS):
            examples, rest = product.draw(draw)
            strict += judged(fitted(examples, **flags), rest)
            if tolerated:
                lenient += judged(fitted(examples, tolerated, **flags), rest, tolerated)
                left_out = product.files[severe[draw % len(severe)]]
                criterion = fitted([path for path in examples if path not in left_out], tolerated, **flags)
                unknown += judged(criterion, left_out, tolerated)
    pairs = list(zip(strict, lenient or strict, strict=True))
    blind = 100 * max(Counter((first.side, second.side) for first, second in pairs).values()) / len(pairs)
    right = _percent(not (first.is_wrong or second.is_wrong) for first, second in pairs)
    return [right, blind, *(share.percent for share in Rates.of(strict)), Rates.of(unknown).unreviewed_escapes.percent]


def without_rejects(root: Path) -> Table:
    """The means over all products, and over those that have tolerated kinds. Only severe and good parts are counted."""
    rates: dict[str, list[Rates]] = {"good ones": [], "good and tolerated ones": []}
    for product in (Product(root, name) for names in SETS.values() for name in names):
        with product.held_out():
            for title, kinds in zip(rates, dict.fromkeys([(GOOD,), (GOOD, *product.tolerated)]), strict=False):
                outcomes = list[Labelled]()
                for examples, rest in map(product.draw, range(DRAWS)):
                    criterion = fitted([path for path in examples if path.parent.name in kinds], kinds)
                    outcomes += judged(criterion, [path for path in rest if path.parent.name not in kinds[1:]])
                rates[title].append(Rates.of(outcomes))
    columns = {title: zip(*of_each, strict=True) for title, of_each in rates.items()}
    means = {
        title: [statistics.mean(share.percent for share in column) for column in columns[title]] for title in rates
    }
    return [["Examples", *RATES], *([title, *line] for title, line in means.items())]


def help_from_the_user(root: Path) -> Table:
    """With masks of the examples' defects, and with a region to ignore."""
    fabric, ball_screw = Product(root, "products/fabric"), Product(root, "products/ball_screw")
    with tempfile.TemporaryDirectory() as scratch:
        (edge := Image.new("1", (100, 1))).paste(1, (0, 0, round(100 * CLOTH_FROM), 1))
        edge.save(ignored := Path(scratch, "edge.png"))
        return [
            ["", "Right", "Best blind", *RATES, "Unknown kind"],
            ["ball_screw, --masks", *_line(ball_screw, masks=ball_screw.masks)],
            ["fabric, --masks", *_line(fabric, masks=fabric.masks)],
            ["fabric, --masks and --ignore", *_line(fabric, masks=fabric.masks, ignore=ignored)],
        ]


def hidden(root: Path) -> Table:
    """A real tolerated defect is pasted by its mask beside a bad one, where the two do not overlap."""
    table: list[Sequence[object]] = [["Passing", "Pictures", "The bad defect alone", "Beside a tolerated one"]]
    for name, tolerated, bad in (
        ("mvtec/bottle", "broken_small", "contamination"),
        ("mvtec/bottle", "contamination", "broken_small"),
        ("mvtec/capsule", "scratch", "poke"),
    ):
        product, alone, beside = Product(root, name), [], []
        masks = {
            path: read_mask(next((product.masks / kind).glob(f"{path.stem}*")))
            for kind in (bad, tolerated)
            for path in product.files[kind]
        }
        pairs = [
            (a, b)
            for a in product.files[bad]
            for b in product.files[tolerated]
            if not Image.composite(masks[a], Image.new("1", masks[a].size), masks[b]).getbbox()
        ]
        pairs = seeded(0, "hidden").sample(list(dict(seeded(0, "pairs").sample(pairs, len(pairs))).items()), PASTED)
        for draw in range(DRAWS):
            examples = product.draw(draw)[0]
            criterion = fitted(examples, [tolerated])
            for first, second in (pair for pair in pairs if not {*pair} & {*examples}):
                with Image.open(first) as image, Image.open(second) as other:
                    alone.append(criterion.judge(image).verdict == "ok")
                    beside.append(criterion.judge(Image.composite(other, image, masks[second])).verdict == "ok")
        table.append([f"{Path(name).name}: {bad} beside {tolerated}", len(alone), _percent(alone), _percent(beside)])
    return table


def _percent(outcomes: Iterable[bool]) -> float:
    return 100 * float(statistics.mean(outcomes))
