"""The nearest few of many examples."""

from collections.abc import Sequence

from ccicl_core.vision.patches import Patches, distances

SHORTLIST = 16  # by the whole picture. Only these are compared patch by patch, so more examples cost little time.


def nearest(query: Patches, examples: Sequence[Patches], count: int) -> list[tuple[float, int]]:
    """The distances and places of the `count` nearest, the nearest first."""
    by_summary = sorted(range(len(examples)), key=lambda place: -float(examples[place].summary @ query.summary))
    shortlist = by_summary[: max(SHORTLIST, count)]
    return sorted(zip(distances(query, [examples[place] for place in shortlist]), shortlist, strict=True))[:count]
