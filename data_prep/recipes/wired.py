"""The training episodes of the recipe `wired`: as many Yes as No, so that counting labels earns nothing.

Each episode splits its category's sub-categories into two sides at random. A flags one side and B the other, and half
of the shots come from each. The number of shots varies, up to that of a crossed episode.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ccicl_core.grouping import seeded
from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.episodes.shots import draw_outside, subcategory_pools
from data_prep.options import BuildOptions
from data_prep.recipes import Recipe


class Wired:
    name, title, config = "wired", "Wired", "wired"
    caveat: str | None = (
        "The recipe wired is not the paper's. Its adapter is computed to answer with the label of the shot most "
        "like the query, and does nothing else."
    )
    reads_text, draws_criteria, is_computed, is_trained = False, True, True, False

    def shape(self) -> Mapping[str, Any]:
        return {}

    def episodes(self, usual: Sequence[Episode], samples: Sequence[Sample], options: BuildOptions) -> list[Episode]:
        """The same queries with other shots. A side with too few samples makes its episode shorter."""
        pools = subcategory_pools(samples)
        made = []
        for episode in usual:
            query, rng = episode.query, seeded(options.seed, "balanced", episode.name)
            most = 2 * options.shots // 3  # on each side
            pool = pools[query.category, query.view]
            drawn = {name: draw_outside(samples, most, {query.group}, rng) for name, samples in pool.items()}
            others = [name for name in drawn if drawn[name] and name != query.subcategory]
            rng.shuffle(others)
            # A query may be alone in its sub-category. It then shares its side with another of its kind.
            kin = [name for name in others if drawn[name][0].kind is query.kind][: not drawn[query.subcategory]]
            others = [name for name in others if name not in kin]
            cut = rng.randrange(len(others))
            sides = [[query.subcategory, *kin, *others[:cut]], others[cut:]]
            lists = [
                [drawn[name][turn] for turn in range(most) for name in side if drawn[name][turn:]] for side in sides
            ]
            each = min(rng.choice([rng.randint(1, most), most]), *map(len, lists))
            shots = [shot for samples in lists for shot in samples[:each]]
            rng.shuffle(shots)
            rng.shuffle(sides)
            made.append(Episode.labelled(episode.name, query, tuple(shots), "AB", sides))
        return made


RECIPE: Recipe = Wired()
