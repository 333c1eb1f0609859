"""Multi-Criterion Training, the paper's recipe: train on each episode under every criterion."""

from collections.abc import Mapping, Sequence
from typing import Any

from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.options import BuildOptions
from data_prep.recipes import Recipe


class Mct:
    name, title, config = "mct", "MCT", "mct"
    caveat: str | None = None
    reads_text, draws_criteria, is_computed, is_trained = True, False, False, True

    def shape(self) -> Mapping[str, Any]:
        return {}

    def episodes(self, usual: Sequence[Episode], samples: Sequence[Sample], options: BuildOptions) -> list[Episode]:
        return list(usual)


RECIPE: Recipe = Mct()
