"""Scores defect-match on draws of examples from each product, with weights that never saw that product."""

import statistics
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import mannwhitneyu

from benchmarks.defect_match.peer import ask_peer
from benchmarks.defect_match.products import Score, Table
from benchmarks.defect_match.samples import GOOD, Product, Sample
from benchmarks.defect_match.trials import Trial, crossed_trials, folder_trials, is_reject
from ccicl_core.terminal import say
from ccicl_core.vision.defects.decision import Weights
from ccicl_core.vision.defects.matcher import Finding

Line = Callable[["Subject"], dict[str, Score | float]]


@dataclass(frozen=True)
class Subject:
    root: Path
    name: str
    product: Product
    tolerated: Sequence[str]
    weights: Weights

    @cached_property
    def folders(self) -> list[Trial]:
        return folder_trials(self.product, self.tolerated, self.name)

    def only(self, *kinds: str) -> list[Trial]:
        """The same draws under the strict criterion, with reject examples of these kinds alone."""
        return [
            replace(one, examples=[each for each in one.examples if each.kind in (GOOD, *kinds)], criteria=[()])
            for one in self.folders
        ]

    def findings(self, trial: Trial, tolerated: Collection[str] = ()) -> list[Finding]:
        matcher = trial.matcher(tolerated)
        return [matcher.find(query.codes, self.weights) for query in trial.queries]

    def rights(self, trials: Sequence[Trial]) -> Iterator[tuple[Sample, bool]]:
        """Whether each query is right under every criterion."""
        for trial in trials:
            said = [[one.is_reject for one in self.findings(trial, criterion)] for criterion in trial.criteria]
            for query, *verdicts in zip(trial.queries, *said, strict=True):
                yield query, verdicts == [is_reject(query, criterion) for criterion in trial.criteria]

    def errors(self, *kinds: str) -> list[Score]:
        """Escapes, and scrap."""
        wrongs = [(query, not right) for query, right in self.rights(self.only(*kinds))]
        return [Score.of(one for one in wrongs if (one[0].kind == GOOD) == good) for good in (False, True)]


def criteria_line(subject: Subject) -> dict[str, Score | float]:
    queries, criteria = subject.folders[0].queries, subject.folders[0].criteria
    truths = [tuple(is_reject(query, criterion) for criterion in criteria) for query in queries]
    return {
        "Crossed": Score.of(subject.rights(crossed_trials(subject.product, subject.tolerated, subject.name))),
        "By folders": Score.of(subject.rights(subject.folders)),
        "Blind": 100 * truths.count(statistics.mode(truths)) / len(truths),
    }


def errors_line(subject: Subject) -> dict[str, Score | float]:
    first = min(set(subject.product) - {GOOD, *subject.tolerated})
    shown = {"every kind": list(subject.product), "one kind": [first], "none": []}
    return {
        f"{error}, {name}": score
        for name, kinds in shown.items()
        for error, score in zip(("Escapes", "Scrap"), subject.errors(*kinds), strict=True)
    }


def unknown_line(subject: Subject) -> dict[str, Score | float]:
    """Under the lenient criterion with no reject example, so each bad part is of a kind that no example shows."""
    trials = [replace(one, criteria=[subject.tolerated]) for one in subject.only(*subject.tolerated)]
    wrongs = [(query, not right) for query, right in subject.rights(trials)]
    return {
        "Unknown defects passed": Score.of(one for one in wrongs if is_reject(one[0], subject.tolerated)),
        "Tolerated ones rejected": Score.of(one for one in wrongs if one[0].kind in subject.tolerated),
    }


def detection_line(subject: Subject) -> dict[str, Score | float]:
    """From the good examples alone, which are all that the peer can use."""
    trials = subject.only()
    ours = [subject.findings(trial) for trial in trials]
    theirs = ask_peer([(_paths(trial.examples), _paths(trial.queries)) for trial in trials])
    hits = [
        (query, _hits(query, found, mask))
        for trial, some in zip(trials, ours, strict=True)
        for query, found in zip(trial.queries, some, strict=True)
        if (mask := _mask_of(query, subject))
    ]
    return {
        "AUROC": statistics.mean(map(_auroc, trials, ([one.score for one in some] for some in ours))),
        "AnomalyDINO's": statistics.mean(map(_auroc, trials, (one.scores for one in theirs))),
        **({"Box hits the mask": Score.of(hits)} if hits else {}),
    }


def table_of(line: Line, parts: Sequence[Subject], others: Sequence[Subject]) -> Table:
    lines, more = ({Path(one.name).name: _announced(line, one) for one in some} for some in (parts, others))
    columns = list(next(iter(lines.values())))
    lines["mean"] = {name: _mean([one[name] for one in lines.values() if name in one]) for name in columns}
    lines |= more
    return [["", *columns], *([name, *(one.get(column, "") for column in columns)] for name, one in lines.items())]


def _announced(line: Line, subject: Subject) -> dict[str, Score | float]:
    say(f"Measuring {subject.name}")
    return line(subject)


def _mean(scores: Sequence[Score | float]) -> Score | float:
    with_intervals = [one for one in scores if isinstance(one, Score)]
    return Score.mean(with_intervals) if with_intervals else float(np.mean(np.array(scores)))


def _paths(samples: Sequence[Sample]) -> list[Path]:
    return [one.picture.path for one in samples]


def _auroc(trial: Trial, scores: Sequence[float]) -> float:
    is_good = np.array([query.kind == GOOD for query in trial.queries])
    bad, good = np.array(scores)[~is_good], np.array(scores)[is_good]
    return float(100 * mannwhitneyu(bad, good).statistic / (len(bad) * len(good)))


def _mask_of(sample: Sample, subject: Subject) -> Path | None:
    folder = subject.name.replace("parts/", "parts_masks/") + ("/ground_truth" if "mvtec" in subject.name else "")
    found = Path(subject.root, folder, sample.kind).glob(f"{sample.picture.path.stem}[._]*")
    return next((path for path in found if path != sample.picture.path), None)


def _hits(sample: Sample, found: Finding, mask: Path) -> bool:
    with Image.open(mask) as image:
        return (
            image.convert("L").resize(sample.picture.region[2:]).crop(sample.picture.in_pixels(found.box)).getbbox()
            is not None
        )
