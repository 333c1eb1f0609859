"""Multi-Criterion Training, the paper's recipe: train on each episode under every criterion."""

from collections.abc import Sequence

from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.options import BuildOptions
from data_prep.recipes import Recipe


class Mct:
    title = "MCT"
    caveat: str | None = None
    reads_text, draws_criteria, uses_gradients = True, False, True

    def episodes(self, usual: Sequence[Episode], samples: Sequence[Sample], options: BuildOptions) -> list[Episode]:
        return list(usual)


RECIPE: Recipe = Mct()
