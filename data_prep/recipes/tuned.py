"""The training episodes of the recipe `tuned`: a random criterion each, and a turn, and so a loss, for every picture.

Each episode takes a few sub-categories and splits them into a Yes side and a No side. A coin picks the side of each
shot, so the labels so far say nothing about the next one, and only comparing pictures lowers the loss.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ccicl_core.grouping import seeded
from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.episodes.shots import draw_outside, subcategory_pools
from data_prep.options import BuildOptions
from data_prep.recipes import Recipe
from data_prep.specs.criteria import Context, Label

MOST_SUBCATEGORIES = 4
EXTRA_SHOTS = 3  # The first labels of a row can only be guessed, and a crossed episode has up to three more.


class Tuned:
    name, title, config = "tuned", "Tuned", "tuned"
    caveat: str | None = (
        "The recipe tuned is not the paper's. Its adapter starts as a computed one, which answers with the label of "
        "the shot most like the query, and is then trained on random criteria."
    )
    reads_text, draws_criteria, is_computed, is_trained = False, True, True, True

    def shape(self) -> Mapping[str, Any]:
        return {"turns": True, "prompt": "visual"}

    def episodes(self, usual: Sequence[Episode], samples: Sequence[Sample], options: BuildOptions) -> list[Episode]:
        """The same queries, with other shots."""
        pools = subcategory_pools(samples)
        return [_redrawn(episode, pools[episode.query.category, episode.query.view], options) for episode in usual]


def _redrawn(episode: Episode, pool: Mapping[str, Sequence[Sample]], options: BuildOptions) -> Episode:
    """With --train-criterion, the same pictures get that criterion's labels."""
    query, count = episode.query, options.shots + EXTRA_SHOTS
    rng = seeded(options.seed, "random criterion", episode.name)
    left = {name: draw_outside(samples, count, {query.group}, rng) for name, samples in pool.items()}
    others = [name for name in left if left[name] and name != query.subcategory]
    others = rng.sample(others, rng.randint(1, min(len(others), MOST_SUBCATEGORIES - 1)))
    cut = rng.randrange(len(others))
    sides = [[query.subcategory, *others[:cut]], others[cut:]]
    rng.shuffle(sides)
    shots: list[Sample] = []
    while len(shots) < count and any(left[name] for side in sides for name in side):
        if names := [name for name in rng.choice(sides) if left[name]]:
            shots.append(left[rng.choice(names)].pop())
    if options.train_criterion:
        return Episode.labelled(episode.name, query, tuple(shots), [options.train_criterion])
    labels: list[Label] = ["Yes" if sample.subcategory in sides[0] else "No" for sample in (*shots, query)]
    return Episode(episode.name, query, tuple(shots), (Context("random", tuple(labels[:-1]), labels[-1]),))


RECIPE: Recipe = Tuned()
