"""Properties of sampling: pairing, balance and leakage."""

import random
import re
from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ccicl_core.grouping import joined
from data_prep.episodes.episode import make_episodes
from data_prep.episodes.prompt import Style, episode_row
from data_prep.episodes.samples import Sample, without_copies
from data_prep.episodes.splits import divide
from data_prep.flag_values import SPLITS
from data_prep.options import BuildOptions
from data_prep.specs.criteria import Kind, Tier
from data_prep.specs.spec import Spec

TIERS = {"normal": ["good"], "minor": ["stain", "dust"], "moderate": ["scratch"], "severe": ["crack", "hole"]}
SPEC = Spec(
    name="parts",
    question="Is it broken?",
    categories={
        name: {"split": split, **TIERS} for name, split in {"bolt": "train", "nut": "test", "pin": 0.5}.items()
    },
)
PLACES = [
    (name, sub.name, tier) for name, category in SPEC.categories.items() for tier, sub in category.subcategories()
]
VARIANTS = st.builds(
    dict,
    shots=st.sampled_from([3, 6, 9]),
    criteria=st.sampled_from([2, 3]),
    shot_match=st.sampled_from(["same", "any"]),
)


@st.composite
def builds(draw):
    """Samples in folders of random sizes, with the options of a build. Some share a group, a view or their pixels."""
    rng = random.Random(draw(st.integers(0, 10**6)))
    views = draw(st.sampled_from([[""], ["axial", "coronal"]]))
    samples = []
    for category, subcategory, tier in PLACES:
        for number in range(rng.randint(2, 12)):
            name = f"{category}/{subcategory}/{number}"
            group = f"part{rng.randrange(12)}" if rng.random() < 0.4 else name
            content = rng.choice(samples).content if samples and rng.random() < 0.05 else name
            samples.append(Sample(Path(name), category, subcategory, tier, name, group, content, rng.choice(views)))
    return samples, {"seed": draw(st.integers(0, 99)), **draw(VARIANTS)}


def draw_episodes(build, warn=lambda line: None, **changes):
    options = BuildOptions(**{**build[1], **changes})
    splits = divide(without_copies(build[0], warn), SPEC, options.seed, warn)
    return {split: make_episodes(splits[split], SPEC, split, options, warn) for split in SPLITS}


def every_episode(build, **changes):
    return [episode for episodes in draw_episodes(build, **changes).values() for episode in episodes]


@given(builds())
def test_an_episodes_rows_differ_only_in_the_in_between_labels(build):
    flagged = {"normal": "", "minor": "A", "moderate": "AM", "severe": "AMB"}
    criteria = "AB" if build[1]["criteria"] == 2 else "AMB"
    for episode in every_episode(build)[::5]:
        images = [[str(sample.path)] for sample in (*episode.shots, episode.query)]
        rows = [episode_row(episode, context, Style(SPEC.question), images, SPEC.name) for context in episode.contexts]
        for criterion, row in zip(criteria, rows, strict=True):
            assert row.images == [str(sample.path) for sample in (*episode.shots, episode.query)]
            *shots, answer = (
                "Yes" if criterion in flagged[one.tier] else "No" for one in (*episode.shots, episode.query)
            )
            examples = "".join(f"<image>\nIs it broken?\nAnswer: {label}\n\n" for label in shots)
            assert row.prompt == f"{examples}<image>\nIs it broken?\nAnswer with Yes or No only."
            assert row.meta.criterion == criterion
            assert row.answer == answer
            assert [shot.label for shot in row.meta.shots] == shots


@given(builds())
def test_shots_are_whole_sets_from_the_querys_category_and_view(build):
    options = build[1]
    for episode in every_episode(build):
        places = Counter(shot.tier if options["criteria"] == 3 else shot.kind for shot in episode.shots)
        assert set(places.values()) == {options["shots"] // 3}
        assert {shot.kind for shot in episode.shots} == set(Kind)
        assert {(shot.category, shot.view) for shot in episode.shots} == {(episode.query.category, episode.query.view)}
        if options["shot_match"] == "same" and episode.query.kind is Kind.SENSITIVE:
            assert episode.query.subcategory in {shot.subcategory for shot in episode.shots}


@given(builds())
def test_a_query_never_has_itself_a_copy_or_its_group_among_its_shots(build):
    for episode in every_episode(build):
        assert episode.query.group not in {shot.group for shot in episode.shots}
        assert len({sample.content for sample in (episode.query, *episode.shots)}) == 1 + len(episode.shots)


@given(builds())
def test_train_and_test_share_no_image_or_group_and_keep_to_their_categories(build):
    train, test = (
        [sample for episode in episodes for sample in (episode.query, *episode.shots)]
        for episodes in draw_episodes(build).values()
    )
    assert not {sample.group for sample in train} & {sample.group for sample in test}
    assert not {sample.content for sample in train} & {sample.content for sample in test}
    assert "nut" not in {sample.category for sample in train}
    assert "bolt" not in {sample.category for sample in test}


@given(builds())
def test_a_variant_has_the_same_queries_or_says_how_many_it_lacks(build):
    warnings = []
    for split, variant in draw_episodes(build, warnings.append).items():
        plain = {episode.name: episode for episode in draw_episodes(build, shots=3, criteria=2)[split]}
        assert all(episode.query == plain[episode.name].query for episode in variant)
        told = [int(count) for count in re.findall(rf"too small for (\d+) {split}", "\n".join(warnings))]
        assert len(variant) + sum(told) == len(plain)
        if build[1]["criteria"] == 2:
            assert all(set(plain[episode.name].shots) <= set(episode.shots) for episode in variant)


@given(builds(), st.integers(1, 40))
def test_a_limit_gives_a_balanced_subset_of_the_same_episodes(build, limit):
    wholes, parts = (draw_episodes(build, shots=3, criteria=2, episodes=each).values() for each in (None, limit))
    for whole, part in zip(wholes, parts, strict=True):
        assert len(part) == min(limit, len(whole))
        assert set(part) <= set(whole)
        assert len({episode.query for episode in whole}) == len({episode.name for episode in whole}) == len(whole)
        assert sum(episode.query.kind is Kind.SENSITIVE for episode in part) == (len(part) + 1) // 2


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=6),
    st.lists(st.integers(1, 9), min_size=1, max_size=9),
    st.integers(0, 9),
)
def test_counts_in_both_splits_are_met_exactly_wherever_the_groups_allow(train, test, seed):
    counts = {"normal": [{"name": "good", "train": sum(train), "test": sum(test)}]}
    others = {tier: [{"name": tier, "test": 1}] for tier in ("minor", "severe")}
    spec = Spec(name="clips", question="?", categories={"video": {**counts, **others}})
    samples = [
        Sample(Path(f"{group}/{n}"), "video", "good", Tier.NORMAL, f"{group}/{n}", str(group))
        for group, size in enumerate(train + test)
        for n in range(size)
    ]
    assert [len(some) for some in divide(samples, spec, seed, [].append).values()] == [sum(train), sum(test)]


@given(st.lists(st.lists(st.sampled_from("abcdefghij"), min_size=1, max_size=2), max_size=8))
def test_groups_are_joined_if_and_only_if_a_chain_of_names_ties_them(ties):
    reach = [set(names) for names in ties]
    for _ in ties:
        reach = [names.union(*(other for other in reach if names & other)) for names in reach]
    groups = joined(ties)
    assert [[one == other for other in groups] for one in groups] == [
        [one == other for other in reach] for one in reach
    ]


def even_build(seed):
    samples = [
        Sample(Path(name), *place, name, name) for place in PLACES for name in (f"{place}{n}" for n in range(40))
    ]
    return samples, {"seed": seed, "shot_match": "same"}


def test_the_order_of_shots_tells_nothing():
    orders = Counter(tuple(shot.kind for shot in episode.shots) for episode in every_episode(even_build(1)))
    assert len(orders) == 6
    assert max(orders.values()) < 1.5 * min(orders.values())


def test_shot_match_any_keeps_the_queries_and_frees_the_in_between_shot():
    same, free = (draw_episodes(even_build(1), shot_match=match)["test"] for match in ("same", "any"))
    assert [episode.query for episode in same] == [episode.query for episode in free]
    sensitive = [episode for episode in free if episode.query.kind is Kind.SENSITIVE]
    matched = sum(episode.query.subcategory in {shot.subcategory for shot in episode.shots} for episode in sensitive)
    assert 0.2 < matched / len(sensitive) < 0.5
