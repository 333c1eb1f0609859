"""Says in plain words what a result does and does not show."""

from eval_client.scoring.comparison import Comparison, lead_over_blind
from eval_client.scoring.control_findings import ONE_SHOT
from eval_client.scoring.intervals import SIGNIFICANCE
from eval_client.scoring.results import Result

MOSTLY = 0.9  # of replies; a model that is always right agrees with each blind policy on about three in four at most
CONTROLS = {
    "crossed": "Two shots swap labels between the criteria. Only a score above 50 shows that a model reads them.",
    "blank-shots": "The shots are grey, with their labels. What a model still scores owes nothing to their images.",
    "blank-query": "The query is grey. What a model still scores owes nothing to it.",
    "shuffled-labels": "The labels are on the wrong shots. A model that reads the examples falls; a counter does not.",
    "flipped-labels": "Yes and No are swapped, in the right answers too. A model that goes by habit falls.",
    "crossed+blank-shots": "Crossed criteria with grey shots. No model should score above 50.",
    "crossed+blank-query": "Crossed criteria with a grey query. No model should score above 50.",
}


def plain_words(result: Result, *, has_controls: bool = False) -> str:
    """Of a control, only what went wrong. Where a file has controls, whether labels are counted is left to them."""
    if result.scores.overall is None:
        return f"{result.model} has no score: {result.failed:,} rows have no reply."
    sentences = [] if result.control else [_against_blind(result, result.scores.overall, has_controls)]
    if result.failed:
        sentences.append(f"Its scores are partial, and may mislead: {result.failed:,} rows have no reply.")
    if unreadable := result.unparsed + result.refused:
        answer = "option's letter" if result.is_multiple_choice else "Yes or No"
        sentences.append(f"{unreadable:,} of its {result.replies:,} replies gave no {answer}, and count as wrong.")
    if result.cut_off:
        sentences.append(f"The token cap ended {result.cut_off:,} of those.")
        sentences.append("eval_client's --max-tokens raises it, and then asks every row again.")
    sentences += [f"Warning: {doubt}" for doubt in result.doubts]
    return f"{result.model}: {' '.join(sentences)}" if result.control and sentences else " ".join(sentences)


def compared_in_words(comparison: Comparison) -> str:
    first, second, overall = comparison.first, comparison.second, comparison.differences.overall
    low, high = overall.interval or (0, 0)
    if overall.p_value < SIGNIFICANCE:
        side = "better" if overall.only_second > overall.only_first else "worse"
        words = f"{second.model} is {side} overall than {first.model}"
    else:
        words = f"These episodes do not tell {second.model} from {first.model} overall"
    sentences = [f"{words}: {overall.points:+.1f} points ({low:+.1f} to {high:+.1f}; {p_value(overall.p_value)})."]
    blind = max(scores.overall or 0 for scores in comparison.baselines.values())
    if max(overall.first.percent or 0, overall.second.percent or 0) <= blind:
        sentences.append("Neither is above the best blind policy.")
    for result, unpaired in zip((first, second), comparison.unpaired, strict=True):
        if unpaired:
            sentences.append(f"{unpaired:,} episodes that only {result.model} has are left out.")
        if result.failed:
            sentences.append(f"{result.failed:,} rows of {result.model} have no reply.")
        sentences += [f"Warning, about {result.model}: {doubt}" for doubt in result.doubts]
    return " ".join(sentences)


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _against_blind(result: Result, overall: float, has_controls: bool) -> str:
    suspicion = "" if has_controls else _partly_counts_labels(result)
    best = result.best_blind
    blind = result.baselines[best].overall or 0
    nearest = max(result.agreement, key=result.agreement.__getitem__)
    count = f"{result.agreement[nearest]:,} of {result.replies:,} rows"
    if result.agreement[nearest] >= MOSTLY * result.replies and overall < 100:
        if nearest == "majority label":
            return (
                f"{result.model} gave the examples' majority label on {count}. Counting labels needs no look at the "
                "images and scores CS 100, CI 0, so its CS is no sign that it reads the examples."
            )
        return (
            f"{result.model} answered {nearest.removeprefix('always ')} on {count}. It gives one answer nearly "
            f"whatever it is shown{'' if result.is_multiple_choice else ', and does not follow the criterion'}."
        )
    if overall <= blind:
        no_better = f"{result.model} does no better overall than a policy that sees no image ({best}, {blind:.2f})."
        return no_better + suspicion
    lead = lead_over_blind(result)
    episodes = f"{lead.total:,} {'questions' if result.is_multiple_choice else 'episodes'}"
    chance = "is unlikely to be" if lead.p_value < SIGNIFICANCE else "could be"
    return (
        f"{result.model} gets {lead.only_second - lead.only_first:,} more of the {episodes} right than the best blind "
        f"policy ({best}). That lead {chance} chance ({p_value(lead.p_value)}).{suspicion}"
    )


def _partly_counts_labels(result: Result) -> str:
    """Following the majority label earns CS. Doing so at least half as often where it is wrong points to counting."""
    cs, invariant = result.scores.cs, result.scores.n_invariant
    if not cs or cs <= ONE_SHOT or not invariant:  # So low a CS needs no explaining.
        return ""
    pairs = zip(result.outcomes, result.blind["majority label"], strict=True)
    misled = sum(outcome.is_invariant and outcome.predictions == blind.predictions for outcome, blind in pairs)
    if 100 * misled / invariant < cs / 2:
        return ""
    return (
        f" It also follows the examples' majority label in {misled:,} of {invariant:,} invariant episodes, "
        "where that is wrong, so much of its CS may come from counting labels."
    )
