"""Properties of sampling: pairing, balance and leakage."""

from collections import Counter
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from data_prep.criteria import Kind
from data_prep.episodes import make_episodes
from data_prep.prompt import episode_rows
from data_prep.samples import Sample, divide
from data_prep.spec import SPLITS, Spec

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


@st.composite
def builds(draw):
    """Samples in folders of random sizes, of which some share a group, with the options of a build."""
    rng = draw(st.randoms(use_true_random=True))
    samples = []
    for category, subcategory, tier in PLACES:
        for number in range(draw(st.integers(2, 9))):
            name = f"{category}/{subcategory}/{number}"
            group = f"part{rng.randrange(12)}" if rng.random() < 0.4 else name
            samples.append(Sample(Path(name), category, subcategory, tier, name, group))
    return samples, {"seed": draw(st.integers(0, 99)), "shot_match": draw(st.sampled_from(["same", "any"]))}


def draw_episodes(build, limit=None, **changes):
    samples, options = build
    splits = divide(samples, SPEC, options["seed"], [].append)
    options = {**options, **changes, "limit": limit, "warn": [].append}
    return {split: make_episodes(splits[split], SPEC, split, **options) for split in SPLITS}


def every_episode(build):
    return [episode for episodes in draw_episodes(build).values() for episode in episodes]


@given(builds())
def test_an_episodes_rows_differ_only_in_one_shots_label_and_perhaps_the_answer(build):
    for episode in every_episode(build):
        a, b = episode_rows(episode, SPEC.question, lambda sample: str(sample.path))
        assert a.images == b.images == [str(sample.path) for sample in (*episode.shots, episode.query)]
        labels = {Kind.NORMAL: ("No", "No"), Kind.SENSITIVE: ("Yes", "No"), Kind.SEVERE: ("Yes", "Yes")}
        assert (a.answer, b.answer) == labels[episode.query.kind]
        *shots, query = zip(a.prompt.split("<image>")[1:], b.prompt.split("<image>")[1:], strict=True)
        assert query[0] == query[1]
        for shot, texts in zip(episode.shots, shots, strict=True):
            assert texts == tuple(f"\nIs it broken?\nAnswer: {label}\n\n" for label in labels[shot.kind])


@given(builds())
def test_shots_are_one_of_each_kind_from_the_querys_category_and_never_of_its_group(build):
    for episode in every_episode(build):
        assert {shot.kind for shot in episode.shots} == set(Kind)
        assert [shot.category for shot in episode.shots] == [episode.query.category] * 3
        assert episode.query.group not in {shot.group for shot in episode.shots}
        if build[1]["shot_match"] == "same" and episode.query.kind is Kind.SENSITIVE:
            assert episode.query.subcategory in {shot.subcategory for shot in episode.shots}


@given(builds())
def test_train_and_test_share_no_group_and_keep_to_their_categories(build):
    train, test = (
        [sample for episode in episodes for sample in (episode.query, *episode.shots)]
        for episodes in draw_episodes(build).values()
    )
    assert not {sample.group for sample in train} & {sample.group for sample in test}
    assert "nut" not in {sample.category for sample in train}
    assert "bolt" not in {sample.category for sample in test}


@given(builds(), st.integers(1, 40))
def test_a_limit_gives_a_balanced_subset_of_the_same_episodes(build, limit):
    for whole, part in zip(draw_episodes(build).values(), draw_episodes(build, limit).values(), strict=True):
        assert len(part) == min(limit, len(whole))
        assert set(part) <= set(whole)
        assert len({episode.query for episode in whole}) == len({episode.name for episode in whole}) == len(whole)
        assert sum(episode.query.kind is Kind.SENSITIVE for episode in part) == (len(part) + 1) // 2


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
