"""The paper's own figures, to be shown beside ours and marked as published."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ccicl.report.reading.entries import Entry

SOURCE = "Yang et al. 2026 (arXiv 2607.02575)"


@dataclass(frozen=True)
class Published:
    scores: list[float]  # CS, CI and Overall, or an accuracy
    slip: str | None = None


@functools.cache
def _printed() -> dict[str, Any]:
    return dict(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))


@functools.cache
def _scores() -> dict[tuple[Any, ...], Published]:
    return {tuple(line[1:6]): Published(*line[6:]) for line in _printed()["scores"]}


def paper_sizes(data: str | None) -> list[int] | None:
    """Its training and test episodes."""
    sizes: dict[str | None, list[int]] = _printed()["sizes"]
    return sizes.get(data)


def published(entry: Entry) -> Published | None:
    """The paper's figure for the cell that the entry fills, even if with stand-ins."""
    variant, tuning = entry.variant, entry.adapter
    if entry.wording or (tuning and tuning.recipe != "mct"):
        return None
    if (variant.shots, variant.prompt) != (3, "visual") or (entry.answers and entry.answers.rows.control):
        return None
    kinds = {(3, 2, None): "MCT", (3, 3, None): "MCT3", (3, 2, "A"): "A", (3, 2, "B"): "B"}
    adapter = tuning and kinds.get((tuning.shots, tuning.criteria, tuning.train_criterion), "another")
    trained_on = entry.trained_on and entry.trained_on.paper_name
    return _scores().get((entry.model.paper_name, adapter, trained_on, variant.criteria, entry.data.paper_name))
