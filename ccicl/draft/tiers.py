"""Ranks each category's sub-categories by severity, into a spec (section 4.3)."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from ccicl.draft.asking import Choice, ChoiceQuery, Drafter, check_count, prepared
from ccicl.draft.files import check_out, tell_of_doubts
from ccicl_core import images, video
from ccicl_core.files import write_new
from ccicl_core.grouping import seeded
from ccicl_core.terminal import say
from data_prep.building.summary import print_warnings
from data_prep.files.text import MODEL_LABELLED
from data_prep.flag_values import DEFAULT_SEED
from data_prep.options import DEFAULT_IMAGE_SIZE
from data_prep.problems import InputReport
from data_prep.sources.items import Item
from data_prep.specs.criteria import Kind, Tier
from data_prep.starting.hints import hinted_tiers
from data_prep.starting.starter import Placing, SourceSummary, next_steps, summarise_source

OPTIONS = {
    Tier.NORMAL: "normal: nothing is wrong",
    Tier.MINOR: "minor: a slight deviation, which only a strict inspector would flag",
    Tier.MODERATE: "moderate: a clear deviation, but function and safety are intact",
    Tier.SEVERE: "severe: a failure or a danger, which every inspector would flag",
}
MOST_NAMES = 100  # of the other sub-categories, in a question


def draft_tiers(root: Path, out: Path | None, drafter: Drafter, pictures: int) -> Path:
    report = InputReport(encoding=drafter.encoding)
    summary = summarise_source(root, report)
    check_out(out := out or Path(f"{summary.name}.yaml"), (".yaml", ".yml"))
    labels = [(category, name) for category, names in summary.categories.items() for name in names]
    check_count(len(labels), root)
    model = drafter.reach()
    found = prepared(labels, lambda label: [_query(summary, *label, drafter, pictures)], report)
    if not found:
        report.fail(f"{root}: none of its pictures can be read")
        raise report.error()
    choices = dict(zip((label for label, _ in found), drafter.ask([query for _, (query,) in found]), strict=True))
    tell_of_doubts(list(choices.values()), model, report)

    placings = {
        category: ranked({name: choices.get((category, name), Choice(None)) for name in names})
        for category, names in summary.categories.items()
    }
    credit = f"The tiers were drafted by {model} ({MODEL_LABELLED})."
    write_new(out, summary.as_spec(placings, credit).encode(errors="replace"))
    print_warnings(report.problems + report.warnings, "Warnings:")
    say(f"Wrote {out}, with {len(labels):,} sub-categories. Its tiers are {MODEL_LABELLED}: review them. Then:")
    say(next_steps(out, summary.source, drafter.encoding))
    return out


def _query(summary: SourceSummary, category: str, name: str, drafter: Drafter, pictures: int) -> ChoiceQuery:
    items = list(summary.categories[category][name])
    seeded(DEFAULT_SEED, "draft", category, name).shuffle(items)
    shown = [
        drafter.store(_picture(item), DEFAULT_IMAGE_SIZE)
        for item in [item for item in items if not item.missing][:pictures]
    ]
    others = ", ".join(list(summary.categories[category])[:MOST_NAMES])
    parts: list[str | Path] = [f'Samples of "{category}" are sorted into these classes: {others}.\n']
    parts += [*shown, f'\nThis shows the class "{name}". '] if shown else []
    parts.append(f'Compared with the other classes, how severe is "{name}"?')
    return ChoiceQuery(f"{category}/{name}", parts, list(OPTIONS.values()))


def _picture(item: Item) -> Image.Image:
    if not video.is_video(item.path):
        return images.decode_file(item.path).image
    middle = ((item.start or 0) + (item.end or video.probe(item.path).seconds)) / 2
    return next(video.read_frames(item.path, [middle]))


def ranked(choices: Mapping[str, Choice]) -> dict[str, Placing]:
    """The least severe first. A spec needs a normal, an in-between and a severe class; the ranking fills a gap."""
    tiers, severity, remarks, hints = {}, {}, {}, hinted_tiers(choices)
    for name, choice in choices.items():
        hint = hints[name]
        tiers[name] = hint or Tier.MINOR if choice.place is None else list(Tier)[choice.place]
        chances = choice.chances or [float(tier is tiers[name]) for tier in Tier]
        severity[name] = sum(place * chance for place, chance in enumerate(chances))
        remarks[name] = "the model gave no answer" if choice.place is None else ""
        if hint is Tier.NORMAL and tiers[name] is not hint:  # No criterion may flag what the user calls good.
            remarks[name], tiers[name] = f"the model said {tiers[name]}, but the name says normal", hint

    def order() -> list[str]:
        return sorted(choices, key=lambda name: (list(Tier).index(tiers[name]), severity[name], name))

    for tier in (Tier.NORMAL, Tier.SEVERE, Tier.MINOR):
        kinds = [Kind.of(tier) for tier in tiers.values()]
        if Kind.of(tier) not in kinds:
            spare = [name for name in order() if kinds.count(Kind.of(tiers[name])) > 1]
            name = _nearest(tier, spare, tiers)
            remarks[name] = f"moved from {tiers[name]}, as a spec needs a {tier} class"
            tiers[name] = tier
    return {name: Placing(tiers[name], remarks[name]) for name in order()}


def _nearest(tier: Tier, spare: Sequence[str], tiers: Mapping[str, Tier]) -> str:
    if tier is Tier.MINOR:
        return next((name for name in spare if tiers[name] is Tier.SEVERE), spare[-1])
    return spare[0 if tier is Tier.NORMAL else -1]
