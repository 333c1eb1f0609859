"""Writes a spec for the user to edit, from what a source holds."""

import math
import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from ccicl_core import video
from ccicl_core.files import write_new
from ccicl_core.grouping import grouped
from ccicl_core.terminal import say
from data_prep.building.summary import print_warnings
from data_prep.episodes.prompt import CLIP_QUESTION, IMAGE_QUESTION
from data_prep.files.text import check_encoding, match_key
from data_prep.problems import InputReport, likewise
from data_prep.sources import discover
from data_prep.sources.items import UNMARKED, Item
from data_prep.specs.criteria import Tier
from data_prep.specs.spec import SPEC_FORMAT, TWO_TIERS
from data_prep.starting.hints import hinted_tiers

_SPLITS = {
    "train": "train",
    "training": "train",
    **dict.fromkeys(("test", "testing", "val", "valid", "validation"), "test"),
}
_UNMARKED = (
    "# unmarked: normal  # Keep this, without the first #, only if every picture was labelled; else say unlabelled."
)
_HEADER = """\
# Move each sub-category to the tier that is right for you, and then remove the `draft` line.
#   normal           never flagged
#   minor, moderate  flagged by a strict inspector, passed by a lenient one (moderate is optional)
#   severe           always flagged
# A split is train, test, or the share to train on.
format: {format}
draft: true
question: {question}
{credit}# group: '^(part\\d+)_'  # Files whose names match alike, such as one part's or patient's, stay on one side.
categories:
"""


@dataclass(frozen=True)
class Placing:
    tier: Tier
    remark: str = ""


@dataclass(frozen=True)
class SourceSummary:
    name: str
    source: Path  # the root to build from
    files: Sequence[Item]
    categories: Mapping[str, Mapping[str, Sequence[Item]]]  # that can be in a spec, with their sub-categories

    def as_spec(self, placings: Mapping[str, Mapping[str, Placing]], credit: str = "") -> str:
        question = CLIP_QUESTION if video.mostly_videos([item.path for item in self.files]) else IMAGE_QUESTION
        text = _HEADER.format(format=SPEC_FORMAT, question=question, credit=credit and f"credit: {_quoted(credit)}\n")
        if any(item.unmarked for item in self.files):
            text = text.replace("\ncategories:", f"\n{_UNMARKED}\ncategories:")
        count = len(self.categories)
        for number, (category, items) in enumerate(self.categories.items()):
            split = "0.7" if count == 1 else "train" if number < count - max(1, count // 3) else "test"
            split = _SPLITS.get(match_key(category).rpartition("/")[2], split)
            text += f"  {_quoted(category)}:\n    split: {split}\n"
            by_tier = grouped(placings[category].items(), lambda pair: pair[1].tier)
            for tier in filter(by_tier.__contains__, Tier):
                text += f"    {tier}:\n"
                for name, placing in by_tier[tier]:
                    remark = placing.remark and f"; {placing.remark}"
                    text += f"      - {_quoted(name)}  # {len(items[name]):,} found{remark}\n"
        return text


def write_spec(root: Path, out: Path | None, encoding: str | None = None) -> None:
    check_encoding(encoding)
    report = InputReport(encoding=encoding)
    summary = summarise_source(root, report)
    out = out or Path(f"{summary.name}.yaml")
    placings = {category: _placed_by_name(names) for category, names in summary.categories.items()}
    write_new(out, summary.as_spec(placings).encode(errors="replace"))
    print_warnings(report.problems + report.warnings, "Warnings:")
    say(f"Wrote {out}, for {len(summary.files):,} files. Its tiers are guesses from the names: check them. Then:")
    say(next_steps(out, summary.source, encoding))


def next_steps(spec: Path, source: Path, encoding: str | None = None) -> str:
    arguments = shlex.join([str(spec), "--root", str(source), *(["--encoding", encoding] if encoding else [])])
    out = shlex.quote(f"data/{spec.stem}")
    return f"  python -m data_prep preview {arguments}\n  python -m data_prep build {arguments} --out {out}"


def summarise_source(root: Path, report: InputReport) -> SourceSummary:
    source, found = discover(root, report)
    name = root.resolve().name.partition(".")[0] or "images"
    categories = {}
    for items in grouped(found, lambda item: match_key(item.category)).values():
        classes = _by_subcategory(items)
        hints = set(hinted_tiers(classes).values())
        if any("\ud800" <= letter <= "\udfff" for letter in items[0].category + "".join(classes)):
            report.warn(f"{items[0].category or root}: left out, since a name in it is not UTF-8; rename that")
        elif splits := [name for name in classes if match_key(name) in _SPLITS]:
            report.warn(f"{items[0].category or root}: left out, as {' and '.join(splits)} are splits, not classes")
        elif len(classes) >= 3 and not hints & {Tier.NORMAL, None}:
            report.warn(f"{items[0].category or root}: left out, with no normal class among {', '.join(classes)}")
        elif len(classes) >= 3:
            categories[items[0].category or name] = classes
            if Tier.NORMAL not in hints:
                report.warn(f"{items[0].category or root}: no name shows which class is the normal one; see to that")
        else:
            report.warn(f"{items[0].category or root}: left out, with only {' and '.join(classes)}")
    if unmarked := [item.path for item in found if item.unmarked]:
        report.warn(f"{unmarked[0]}: has nothing marked{likewise(len(unmarked))}. {UNMARKED}")
    if not categories:
        hint = _with_two(classes) if len(classes := _by_subcategory(found)) == 2 else ""
        report.fail(f"{root}: no category has a normal, an in-between and a severe sub-category.{hint}")
        raise report.error()
    return SourceSummary(name, source, found, categories)


def _with_two(classes: Mapping[str, Sequence[Item]]) -> str:
    hinted = hinted_tiers(classes)
    ok, reject = sorted(classes, key=lambda name: (hinted[name] is not Tier.NORMAL, hinted[name] is not None))
    folders = [os.path.commonpath([item.path.parent.absolute() for item in classes[name]]) for name in (ok, reject)]
    advice = TWO_TIERS
    if hinted[ok] is Tier.NORMAL and not any(
        Path(one).is_relative_to(other) for one, other in (folders, folders[::-1])
    ):
        advice = advice.replace("DIR", "{}").format(*(shlex.quote(_from_here(Path(folder))) for folder in folders))
    return f"\n{advice}\nTo train, divide the rejects into a mild and a severe class, and run init again."


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _by_subcategory(items: Sequence[Item]) -> dict[str, list[Item]]:
    """Each goes by its first spelling."""
    named = ((name, item) for item in items for name in (item.subcategory, *item.also))
    return {
        group[0][0]: [item for _, item in group] for group in grouped(named, lambda pair: match_key(pair[0])).values()
    }


def _placed_by_name(names: Iterable[str]) -> dict[str, Placing]:
    hinted = hinted_tiers(sorted(names))
    tiers = {name: tier or Tier.MINOR for name, tier in hinted.items()}
    # A spec needs each of these. They go to names that give no hint, or else to one that its tier can spare.
    for tier in (Tier.NORMAL, Tier.SEVERE, Tier.MINOR):
        sizes = Counter(Tier.MINOR if tier is Tier.MODERATE else tier for tier in tiers.values())
        if not sizes[tier]:
            spare = [name for name, tier in tiers.items() if sizes[Tier.MINOR if tier is Tier.MODERATE else tier] > 1]
            pick = min if tier is Tier.NORMAL else max
            name = pick([name for name in spare if not hinted[name]] or spare)
            tiers[name], hinted[name] = tier, None
    return {name: Placing(tiers[name], "" if hinted[name] else "placed with no hint from its name") for name in tiers}


def _quoted(name: str) -> str:
    return yaml.safe_dump([name], default_flow_style=True, allow_unicode=True, width=math.inf).strip()[1:-1]
