"""Says in plain words what a result does and does not show."""

from eval_client.results import Result

MOSTLY = 0.9  # of replies; a model that is always right agrees with each blind policy on about three in four at most


def plain_words(result: Result) -> str:
    if result.scores.overall is None:
        return f"{result.model} has no score: {result.failed:,} rows got no reply. The same command asks again."
    sentences = [_against_blind(result, result.scores.overall)]
    if unreadable := result.unparsed + result.refused:
        answer = "option's letter" if result.is_multiple_choice else "Yes or No"
        sentences.append(f"{unreadable:,} of its {result.replies:,} replies gave no {answer}, and count as wrong.")
    if result.cut_off:
        sentences.append(f"The token cap ended {result.cut_off:,} of those; eval_client's --max-tokens raises it.")
    if result.failed:
        sentences.append(f"Its scores are partial: {result.failed:,} rows got no reply. The same command asks again.")
    return " ".join(sentences)


def _against_blind(result: Result, overall: float) -> str:
    best = max(result.baselines, key=lambda name: result.baselines[name].overall or 0)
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
        return no_better + _partly_counts_labels(result)
    lead = round((overall - blind) * result.episodes / 100)
    episodes = f"{result.episodes:,} {'questions' if result.is_multiple_choice else 'episodes'}"
    return (
        f"{result.model} gets {lead:,} more of the {episodes} right than the best blind policy ({best}). "
        f"A small lead can be chance.{_partly_counts_labels(result)}"
    )


def _partly_counts_labels(result: Result) -> str:
    """Following the majority label earns CS. Doing so at least half as often where it is wrong points to counting."""
    cs, invariant = result.scores.cs, result.scores.n_invariant
    if not cs or not invariant or 100 * result.misled / invariant < cs / 2:
        return ""
    return (
        f" It also follows the examples' majority label in {result.misled:,} of {invariant:,} invariant episodes, "
        "where that is wrong, so much of its CS may come from counting labels."
    )
