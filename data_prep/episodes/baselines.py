"""Policies that see no image. The protocol can be passed blind, so a score means little without them beside it."""

from collections.abc import Callable

from data_prep.flag_values import includes
from data_prep.rows import Row
from data_prep.specs.criteria import Label


def majority_label(row: Row) -> Label:
    """The shots read Yes, Yes, No under A and Yes, No, No under B, so this is right on every sensitive query."""
    labels = [shot.label for shot in row.meta.shots]
    return "Yes" if labels.count("Yes") > labels.count("No") else "No"


Policy = Callable[[Row], str]

BLIND_POLICIES: dict[str, Policy] = {
    "majority label": majority_label,
    "always Yes": lambda row: "Yes",
    "always No": lambda row: "No",
}
# On crossed criteria the bar is a model that sees the shots but not the query, and always copies one of the two.
CROSSED_POLICIES: dict[str, Policy] = {
    "ignoring the query": lambda row: "Yes" if row.meta.criterion == "A" else "No",
    **BLIND_POLICIES,
}
BLIND_CHOICES: dict[str, Policy] = {"always A": lambda row: "A", "always B": lambda row: "B"}


def policies_for(row: Row) -> dict[str, Policy]:
    """Those that apply to the file that it is in."""
    if row.meta.choices:
        return BLIND_CHOICES
    return CROSSED_POLICIES if includes(row.meta.control, "crossed") else BLIND_POLICIES
