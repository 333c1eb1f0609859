"""`ccicl compare`: the paired difference of logged runs."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from eval_client import EvalError, Result, compare, rescore
from eval_client.output.tables import print_comparison
from eval_client.scoring.comparison import shared_episodes

Pair = tuple[Result, Result]


def run(options: argparse.Namespace) -> None:
    folder, model = _parsed(options.first)
    firsts = rescore(folder, models=[model] if model else [], data=options.data)
    if options.second:
        other_folder, other_model = _parsed(options.second)
        seconds = rescore(other_folder, models=[other_model] if other_model else [], data=options.data)
        pairs = _two_runs(firsts, seconds, (options.first, options.second))
        if folder != other_folder:
            pairs = [(_in(folder, first), _in(other_folder, second)) for first, second in pairs]
    else:
        pairs = _one_run(firsts, rescore(folder, data=options.data) if model else firsts, folder)
    comparisons = [compare(*pair) for pair in pairs]
    for comparison in comparisons:
        print_comparison(comparison, stderr=options.json)
    if options.json:
        print(json.dumps([comparison.as_json() for comparison in comparisons], indent=2))


def _parsed(text: str) -> tuple[Path, str | None]:
    """A model's name may hold colons too, so the folder is the longest start that exists."""
    parts = text.split(":")
    for count in range(len(parts), 0, -1):
        if (path := Path(":".join(parts[:count]))).exists():
            return path if path.is_dir() else path.parent, ":".join(parts[count:]) or None
    raise EvalError(f"{text}: there is no such folder; expected the --out of a run, as RUN or RUN:MODEL")


def _one_run(firsts: Sequence[Result], everything: Sequence[Result], folder: Path) -> list[Pair]:
    reference, *_ = _models(firsts)
    if not (others := [name for name in _models(everything) if name != reference]):
        raise EvalError(f"{folder}: holds only {reference}; name a second run to compare it with")
    return _paired([(reference, name) for name in others], firsts, everything)


def _two_runs(firsts: Sequence[Result], seconds: Sequence[Result], texts: tuple[str, str]) -> list[Pair]:
    """One model is set against each of the other side's. Several on both sides are matched by name."""
    left, right = _models(firsts), _models(seconds)
    names = [(old, new) for old in left for new in right if old == new or 1 in (len(left), len(right))]
    if not names:
        raise EvalError(f"{texts[0]} holds {', '.join(left)}, and {texts[1]} {', '.join(right)}; choose with RUN:MODEL")
    return _paired(names, firsts, seconds)


def _paired(names: Sequence[tuple[str, str]], firsts: Sequence[Result], seconds: Sequence[Result]) -> list[Pair]:
    sides = [(_of(firsts, old), _of(seconds, new)) for old, new in names]
    # Where nothing is shared, compare() says so of the first two.
    return [pair for left, right in sides for pair in _by_file(left, right)] or [(sides[0][0][0], sides[0][1][0])]


def _by_file(firsts: Sequence[Result], seconds: Sequence[Result]) -> list[Pair]:
    """Files with the same rows or path are paired. Failing that, variants of a set are, by their shared queries.

    A control is paired with the same control, and with other rows only if nothing else pairs.
    """
    shared = [(result, other) for result in firsts for other in seconds if shared_episodes(result, other)]
    pairs = []
    for control in dict.fromkeys(result.control for result in firsts):
        group = [(result, other) for result, other in shared if result.control == other.control == control]
        pairs += [
            (result, other) for result, other in group if result.rows == other.rows or result.data == other.data
        ] or group
    return pairs or shared


def _models(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(result.model for result in results))


def _of(results: Sequence[Result], model: str) -> list[Result]:
    return [result for result in results if result.model == model]


def _in(folder: Path, result: Result) -> Result:
    return replace(result, model=f"{folder}:{result.model}")
