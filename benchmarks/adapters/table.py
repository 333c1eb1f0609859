"""The adapters' scores beside the blind policies, with paired tests, in Markdown."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from eval_client import Result, compare
from eval_client.log.answer_log import AnswerLog
from eval_client.questions.row_file import load_rows
from eval_client.scoring.comparison import lead_over_blind
from eval_client.scoring.intervals import Difference

REFERENCE = "tuned"
LEAST_LOG_PROBABILITY = -20.0  # for an answer that is not among the likeliest tokens


def print_table(results: Mapping[str, Sequence[Result]], out: Path) -> None:
    """Each model's results are on the plain episodes, and then on the crossed ones."""
    log = AnswerLog(out)
    print(f"| | File | CS | CI | Overall | Best blind | Against blind | {REFERENCE} against it | Log loss |")
    print("|---" * 9 + "|")
    for name, group in results.items():
        for place, result in enumerate(group):
            scores, (low, high) = result.scores, result.shares.overall.interval or (0, 100)
            has_reference = REFERENCE in results.keys() - {name}
            cells = [
                name,
                result.control or "plain",
                *(f"{score or 0:.0f}" for score in (scores.cs, scores.ci)),
                f"{scores.overall:.0f} ({low:.0f} to {high:.0f})",
                f"{result.baselines[result.best_blind].overall:.0f}",
                _in_words(lead_over_blind(result)),
                _in_words(compare(result, results[REFERENCE][place]).differences.overall) if has_reference else "",
                f"{_log_loss(result, log):.2f}",
            ]
            print(f"| {' | '.join(cells)} |")


def _in_words(gain: Difference) -> str:
    return f"{gain.points:+.0f}, p = {gain.p_value:.2g}"


def _log_loss(result: Result, log: AnswerLog) -> float:
    """Of the right answer, as a choice between Yes and No. A coin's is 0.69."""
    subject = next(subject for subject in reversed(log.counts) if subject.name == result.model)
    losses = []
    for question in load_rows(result.data).questions:
        reply = log.get(subject, question)
        known = dict.fromkeys(("Yes", "No"), LEAST_LOG_PROBABILITY) | dict((reply and reply.logprobs) or {})
        losses.append(math.log(sum(map(math.exp, known.values()))) - known[question.truth])
    return fmean(losses)
