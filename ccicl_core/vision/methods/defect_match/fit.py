"""Writes defect-match's fitted numbers: python -m ccicl_core.vision.methods.defect_match.fit PRODUCT...

Each product is a folder with `good` or `healthy`, and two or more kinds of defect. The weights are fitted on trials
with random criteria, so they need no order of severity.
"""

import random
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from ccicl_core import images
from ccicl_core.grouping import grouped, seeded
from ccicl_core.parallel import map_all
from ccicl_core.vision.methods.defect_match.calibration import WEIGHTS, Evidence, Fit, Numbers, Weights, log_likelihood
from ccicl_core.vision.methods.defect_match.design import MOST_REGIONS
from ccicl_core.vision.methods.defect_match.features import PROJECTION, Features
from ccicl_core.vision.methods.defect_match.fit_projection import fit_projection
from ccicl_core.vision.methods.defect_match.inspector import Inspector
from ccicl_core.vision.pictures import SIDES, Example, Picture

GOOD = "good"
ROUNDS, QUERIES, MOST_OF_A_KIND = 8, 8, 24
# An OK query against a reject: with many examples, with many but no rejects, and with few
OK_IMPORTANCE = {"many": 1.0, "no rejects": 1.4, "few": 0.85}
# Towards START. With many examples, weights fitted freely suit these products alone.
PULL = {"many": 1e-3, "few": 2e-5}
START = Weights(
    presence={"level": 3, "constant": -1, "whole": 1, "region": 1, "rise": 0, "no_rejects": 0},
    kind={"constant": 0, "descriptor": 3, "residual_ratio": 2, "reverse_ratio": 2, "size": 1},
    familiarity={"constant": -3, "cosine": 5, "residual_ratio": 0, "odder": 0, "has_rejects": 2},
)
_PARTS = ("presence", "kind", "familiarity")
Product = Mapping[str, Sequence[Picture]]  # by kind


class Trial(NamedTuple):
    evidence: list[Evidence]  # on the examples, each left out in turn, and then on the queries
    is_reject: list[bool]
    importance: list[float]  # 0 for an example
    regime: str  # "many" or "few" examples


def read_product(folder: Path) -> Product:
    def read(path: Path) -> Picture:
        return Picture.of([images.decode_file(path).image], path)

    paths = sorted(path for path in folder.glob("*/*") if path.suffix.lower() in images.SUFFIXES)
    kinds = grouped(paths, lambda path: path.parent.name.replace("healthy", GOOD))
    return {kind: map_all(alike[:MOST_OF_A_KIND], read, f"Pictures of {kind} read") for kind, alike in kinds.items()}


def trials_of(product: Product, name: str) -> list[Trial]:
    def plans() -> Iterator[tuple[dict[str, int], Collection[str], float]]:
        """How many examples of each kind, the tolerated kinds, and how much the trial counts."""
        for _ in range(ROUNDS):
            kinds = rng.sample(sorted(set(product) - {GOOD}), len(product) - 1)
            tolerated = kinds[: rng.randrange(1, len(kinds))]
            every = {GOOD: rng.choice([4, 10, 10])} | dict.fromkeys(kinds, 3)
            yield from ((every, criterion, 1.0) for criterion in ((), tolerated))
            yield every | {kinds[-1]: 0}, tolerated, 0.7
            yield every | dict.fromkeys(kinds[len(tolerated) :], 0), tolerated, 0.4
            yield {GOOD: rng.choice([1, 3, 10, 10]), **dict.fromkeys(kinds, 0)}, (), 0.3
            for shots in (1, 1, 1, 2):
                few = dict.fromkeys([GOOD, *rng.sample(kinds, 2)], shots)
                yield from ((few, criterion, 0.12) for criterion in ((), [*few][1:2]))

    def run(numbered: tuple[int, tuple[dict[str, int], Collection[str], float]]) -> Trial:
        return _trial(product, *numbered[1], seeded(numbered[0], "trial", name))

    rng = seeded(0, "fit", name)
    return map_all(list(enumerate(plans())), run, f"Trials on {name}")


def _trial(
    product: Product, counts: Mapping[str, int], tolerated: Collection[str], importance: float, rng: random.Random
) -> Trial:
    features, examples, queries = Features(), [], []
    for kind, count in counts.items():
        side, pictures = SIDES[kind not in (GOOD, *tolerated)], rng.sample(product[kind], len(product[kind]))
        examples += [Example(picture, side, picture.digest) for picture in pictures[:count]]
        queries += [(picture, side == "reject") for picture in pictures[count:]]
    embeddings = {example: features.of(example.picture) for example in examples}
    inspector = Inspector(embeddings, Fit(fitted_on=(), many=START, few=START))
    left_out, regime = inspector.left_out, "few" if inspector.has_few else "many"
    trial = Trial([*left_out.values()], [example.is_reject for example in left_out], [0.0] * len(left_out), regime)
    if_ok = OK_IMPORTANCE[regime if left_out or inspector.has_few else "no rejects"]
    for is_reject, alike in grouped(queries, lambda query: query[1]).items():
        chosen = rng.sample(alike, min(len(alike), QUERIES if importance > 0.2 else 3))
        for picture, _ in chosen:
            trial.evidence.append(inspector.kinds.evidence(inspector.inspect(features.of(picture))[1], None))
            trial.is_reject.append(is_reject)
            trial.importance.append(importance * (1 if is_reject else if_ok) / len(chosen))
    return trial


def fit_weights(trials: Mapping[str, Sequence[Trial]]) -> Fit:
    regimes = grouped((trial for product in trials.values() for trial in product), lambda trial: trial.regime)
    return Fit(fitted_on=tuple(trials), many=_best_weights(regimes["many"]), few=_best_weights(regimes["few"]))


def _best_weights(every: Sequence[Trial]) -> Weights:
    evidence = Evidence(*map(np.array, zip(*(_padded(e) for trial in every for e in trial.evidence), strict=True)))
    is_reject, importance = (np.concatenate([getattr(t, name) for t in every]) for name in ("is_reject", "importance"))
    trial_of = np.repeat(range(len(every)), [len(trial.evidence) for trial in every])
    examples_of = (trial_of == np.arange(len(every))[:, None]) & (importance == 0)
    start = np.array([value for part in _PARTS for value in getattr(START, part).values()])

    def weights_of(numbers: Numbers) -> Weights:
        values = iter(numbers.tolist())
        parts = {part: {name: next(values) for name in getattr(START, part)} for part in _PARTS}
        return Weights.model_validate(parts)

    def loss(numbers: Numbers) -> float:
        chances = weights_of(numbers).chances(evidence)
        support = softmax(examples_of @ log_likelihood(chances, is_reject[:, None]), axis=1)
        scores = np.einsum("prv,pv->pr", chances, support[trial_of]).max(axis=1)
        surprise = -np.log(np.where(is_reject, scores, 1 - scores) + 1e-4)
        return float(
            np.average(surprise, weights=importance) + PULL[every[0].regime] * np.square(numbers - start).sum()
        )

    return weights_of(minimize(loss, start, method="L-BFGS-B", options={"maxiter": 40}).x.round(2))


def _padded(evidence: Evidence) -> Evidence:
    """A repeated region changes no verdict."""
    places = np.minimum(range(MOST_REGIONS), len(evidence.presence) - 1)
    return Evidence(*[part if part is evidence.shown else part[places] for part in evidence])


def main(folders: Sequence[Path]) -> None:
    np.savez_compressed(PROJECTION, **fit_projection()._asdict())
    weights = fit_weights({folder.name: trials_of(read_product(folder), folder.name) for folder in folders})
    WEIGHTS.write_text(weights.model_dump_json(indent=2) + "\n")
    print(f"Wrote {PROJECTION} and {WEIGHTS}")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:]))) if sys.argv[1:] else sys.exit(__doc__)
