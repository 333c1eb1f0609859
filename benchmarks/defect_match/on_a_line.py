"""Saved criteria on real products that the shipped weights never saw: the promise, reviews, and corrections."""

import random
import statistics
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from benchmarks.defect_match.products import FITTED_ON, PARTS, Table
from benchmarks.defect_match.samples import GOOD, Sample, read_product
from benchmarks.defect_match.trials import DEFECT_EXAMPLES, GOOD_EXAMPLES, drawn, is_reject
from ccicl.inspection.criterion.current import Current
from ccicl.inspection.criterion.error_rates import Labelled, Rates
from ccicl.inspection.examples import SIDES, Found, find_examples
from ccicl.inspection.methods.decisions import NEW_KIND
from ccicl.inspection.methods.settings import Flags
from ccicl_core.grouping import seeded
from ccicl_core.terminal import muted, say

PERCENT, REJECTS, PROMISES = 10, 29, 20  # No fewer reject examples can promise that rate.
FEWEST_LEFT = 20  # defective parts, to count escapes on
CORRECTIONS, LINES = (0, 5, 10), 5


def promise(root: Path) -> Table:
    table: list[list[object]] = [["", "Held", "Escapes", "Scrap", "Reviewed", "Scrap, not reviewed"]]
    for name, samples in _products(root):
        good, bad = ([one for one in samples if (one.kind == GOOD) == side] for side in (True, False))
        if len(bad) >= REJECTS + FEWEST_LEFT:
            runs = []
            for rng in (seeded(draw, "promise", name) for draw in range(PROMISES)):
                examples = rng.sample(good, GOOD_EXAMPLES) + rng.sample(bad, REJECTS)
                runs.append(_judged(_fit(examples, (), PERCENT), [one for one in samples if one not in examples], ()))
            held = sum((Rates.of(run).escapes.percent or 0) <= PERCENT for run in runs)
            parts = [one for run in runs for one in run]
            unseen = 100 * statistics.mean(
                one.is_wrong and not one.decision.review for one in parts if one.side == "ok"
            )
            table.append([name, f"{held} of {PROMISES}", *_percents(parts), unseen])
    return table


def new_kinds(root: Path) -> Table:
    """Each kind of defect is left out of the examples in turn."""
    table: list[list[object]] = [["", "Called unfamiliar: the kind left out", "The others"]]
    for name, samples in _products(root):
        product = {kind: [one for one in samples if one.kind == kind] for kind in sorted({one.kind for one in samples})}
        flags: dict[bool, list[bool]] = {True: [], False: []}
        for unknown in sorted(set(product) - {GOOD}):
            counts = dict.fromkeys(product, DEFECT_EXAMPLES) | {GOOD: GOOD_EXAMPLES}
            examples, rest = drawn(product, counts, seeded(0, "new kinds", name, unknown))
            current = _fit([one for one in examples if one.kind != unknown], ())
            for one in _judged(current, [one for kind, some in rest.items() if kind != GOOD for one in some], ()):
                flags[one.kind == unknown].append(one.decision.review == NEW_KIND)
        table.append([name, *(100 * float(statistics.mean(some)) for some in flags.values())])
    return table


def corrections(root: Path) -> Table:
    """Half of the bottles come down the line, where each wrong or reviewed one is marked. The others are the test."""
    product = read_product(root / "mvtec/bottle")
    table: list[list[object]] = [["Customer", "Corrections", "Made, on average", "Escapes", "Scrap", "Reviewed"]]
    for customer, tolerated in (("strict", ()), ("lenient", PARTS["mvtec/bottle"])):
        say(f"Correcting for the {customer} customer")
        runs = [list(_corrected(product, tolerated, seeded(draw, "corrections"))) for draw in range(LINES)]
        for wanted, stage in zip(CORRECTIONS, zip(*runs, strict=True), strict=True):
            made = float(statistics.mean(count for count, _ in stage))
            table.append([customer, wanted, made, *_percents([one for _, parts in stage for one in parts])])
    return table


def clips(root: Path) -> Table:
    files = find_examples({"ok": [root / "clips/noFight"], "reject": [root / "clips/fight"]})
    return [["Nearest-shot on clips"], [Current.fit(Flags().settled(files), files, self_check=True).notes[0]]]


TABLES: dict[str, Callable[[Path], Table]] = {one.__name__: one for one in (promise, new_kinds, corrections, clips)}


def _corrected(
    product: dict[str, list[Sample]], tolerated: Collection[str], rng: random.Random
) -> Iterator[tuple[int, list[Labelled]]]:
    examples, rest = drawn(product, dict.fromkeys(product, 1) | {GOOD: 3}, rng)
    others = [one for some in rest.values() for one in some]
    rng.shuffle(others)
    current, line, test = _fit(examples, tolerated), others[::2], others[1::2]
    for wanted in CORRECTIONS:
        while line and current.version <= wanted:
            (part,) = _judged(current, arrived := [line.pop()], tolerated)
            if part.is_wrong or part.decision.review:
                with muted():
                    current = current.with_files(_files(arrived, tolerated))
        yield current.version - 1, _judged(current, test, tolerated)


def _products(root: Path) -> Iterator[tuple[str, list[Sample]]]:
    for name in (one for one in PARTS if one not in FITTED_ON):
        say(f"Measuring {name}")
        yield Path(name).name, [one for some in read_product(root / name).values() for one in some]


def _files(samples: Sequence[Sample], tolerated: Collection[str]) -> Found:
    return {
        side: {one.picture.path: one.kind for one in samples if SIDES[is_reject(one, tolerated)] == side}
        for side in SIDES
    }


@muted()
def _fit(examples: Sequence[Sample], tolerated: Collection[str], max_escapes: float | None = None) -> Current:
    files = _files(examples, tolerated)
    return Current.fit(Flags(max_escapes=max_escapes).settled(files), files, self_check=False)


@muted()
def _judged(current: Current, samples: Sequence[Sample], tolerated: Collection[str]) -> list[Labelled]:
    decisions = current.sorter.sort([one.picture.path for one in samples]).decisions
    return [
        Labelled(SIDES[is_reject(one, tolerated)], one.kind, decision)
        for one, decision in zip(samples, decisions, strict=True)
    ]


def _percents(parts: Sequence[Labelled]) -> list[float | None]:
    return [one.percent for one in Rates.of(parts)[:3]]
