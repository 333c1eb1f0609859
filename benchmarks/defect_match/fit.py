"""Fits the decision's weights on trials with random criteria, so it needs no order of severity."""

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from benchmarks.defect_match.samples import GOOD, Product
from benchmarks.defect_match.trials import Trial, by_folders, crossed, is_reject, plain
from ccicl_core.grouping import grouped, seeded
from ccicl_core.parallel import for_each
from ccicl_core.vision.defects.decision import Evidence, Numbers, Weights

Lesson = tuple[Evidence, bool, bool]  # with whether the picture has a defect, and whether it is a reject
ROUNDS, QUERIES = 20, 12
PRESENCE, SHRINKAGE = 0.2, 3e-4  # The loss is mostly about the verdict.


def trials_of(product: Product, name: str) -> Iterator[Trial]:
    rng, kinds = seeded(0, "fit", name), sorted(set(product) - {GOOD})
    for _ in range(ROUNDS):
        for sets in (1, 1, 1, 1, 2):
            first, second, third = rng.sample(kinds, 3)
            yield plain(product, first, second, rng, sets)
            yield crossed(product, second, third, first, rng)
        yield _folders(product, rng.sample(kinds, len(kinds)), len(kinds), rng)
        yield _folders(product, rng.sample(kinds, len(kinds)), rng.randrange(len(kinds)), rng)


def _folders(product: Product, kinds: Sequence[str], shown: int, rng: random.Random) -> Trial:
    """Only the first kinds have examples, so the others are unknown defects. Half of the queries are good."""
    trial = by_folders(product, [kinds[: rng.randint(0, min(shown, len(kinds) - 1))]], rng)
    examples = [one for one in trial.examples if one.kind not in kinds[shown:]]
    sides = grouped(trial.queries, lambda one: one.kind == GOOD).values()
    return Trial(examples, [one for some in sides for one in rng.choices(some, k=QUERIES)], trial.criteria)


def lessons_of(trial: Trial) -> list[Lesson]:
    return [
        (matcher.compare(query.codes).evidence, query.kind != GOOD, is_reject(query, tolerated))
        for tolerated in trial.criteria
        for matcher in [trial.matcher(tolerated)]
        for query in trial.queries
    ]


def fit_weights(products: Mapping[str, Product]) -> Weights:
    trials = [trial for name, product in products.items() for trial in trials_of(product, name)]
    with threadpool_limits(1):
        outcomes = for_each(trials, lessons_of, "Fitting the weights")
        return best_weights([one for _, some in outcomes for one in cast(list[Lesson], some)], tuple(products))


def best_weights(every: Sequence[Lesson], names: tuple[str, ...]) -> Weights:
    stacks = [_stacked(some) for some in grouped(every, lambda one: len(one[0].rejects)).values()]
    cut, measures = len(every[0][0].presence), every[0][0].likeness.shape[-1]

    def weights_of(numbers: Numbers) -> Weights:
        return Weights(fitted_on=names, presence=tuple(numbers[:cut]), likeness=tuple(numbers[cut:]))

    def loss(numbers: Numbers) -> float:
        weights = weights_of(numbers)
        surprise = sum(
            _surprise(weights.of_reject(evidence), rejects) + PRESENCE * _surprise(weights.of_defect(evidence), defects)
            for evidence, defects, rejects in stacks
        )
        return float(surprise / len(every) + SHRINKAGE * numbers @ numbers)

    return weights_of(minimize(loss, np.zeros(cut + measures), method="L-BFGS-B").x.round(3))


def _stacked(lessons: Sequence[Lesson]) -> tuple[Evidence, Numbers, Numbers]:
    evidence, defects, rejects = zip(*lessons, strict=True)
    parts = zip(*((one.presence, one.likeness, one.rejects) for one in evidence), strict=True)
    return Evidence(*map(np.array, parts)), np.array(defects), np.array(rejects)


def _surprise(chances: Numbers, truths: Numbers) -> float:
    return float(-np.log(np.where(truths, chances, 1 - chances) + 1e-4).sum())
