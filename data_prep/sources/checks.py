"""Turns the items that a source lists into samples, and reports each one that cannot be used."""

import base64
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccicl_core import video
from ccicl_core.cache import short_hash
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped, joined
from ccicl_core.images import Levels, shared_levels
from ccicl_core.near_copies import near_copies
from data_prep.episodes.samples import Sample, without_copies
from data_prep.files.text import folded
from data_prep.media.rendering import Rendering
from data_prep.problems import InputReport, Warn, likewise
from data_prep.sources.facts import Facts, learn_all
from data_prep.sources.items import Item
from data_prep.specs.spec import Spec

_Read = tuple[Item, Facts]
_AUGMENTED = re.compile(r"(.+?)\.rf\.[0-9a-f]{8}")  # Roboflow names its copies of a.jpg a_jpg.rf.HASH.jpg.


def checked_samples(
    items: Sequence[Item], spec: Spec, rendering: Rendering, skip_unreadable: bool, report: InputReport
) -> list[Sample]:
    crop = rendering.crop
    read = _without_blanks(_readable(items, spec, rendering, skip_unreadable, report), spec, report.warn)
    for caveat, affected in grouped(read, lambda pair: pair[1].caveat).items():
        if caveat:
            report.warn(f"{affected[0][0].path}: {caveat}{likewise(len(affected))}")
    if small := [(item, facts) for item, facts in read if crop and not crop.fits(facts.width, facts.height)]:
        item, facts = small[0]
        report.fail(
            f"{item.path}: --crop {crop} reaches outside its {facts.width} x {facts.height} px{likewise(len(small))}. "
            "Shares, such as 25%,25%,75%,75%, fit images of any size."
        )

    tiers = {(name, sub.name): tier for name, tier, sub in spec.subcategories()}
    ties = [
        (item.group or group_of(item.path, spec.group, report.warn) or facts.tie, facts.tie) for item, facts in read
    ]
    groups = joined([*ties, *_near_copies(read, report.warn)])[: len(read)]
    levels = _levels_by_category(read, report.warn)
    samples = [
        Sample(
            item.path,
            item.category,
            item.subcategory,
            tiers[item.label],
            short_hash(facts.digest, levels[item.category]) if facts.levels else facts.digest,
            group,
            facts.content,
            item.view,
            (facts.start, facts.end) if video.is_video(item.path) else None,
            facts.levels and levels[item.category],
            facts.state,
        )
        for (item, facts), group in zip(read, groups, strict=True)
    ]
    return without_copies(samples, report.warn)


def _readable(
    items: Sequence[Item], spec: Spec, rendering: Rendering, skip_unreadable: bool, report: InputReport
) -> list[_Read]:
    for item in items:
        if item.missing:
            in_parts = spec.categories[item.category].counted
            (report.warn if skip_unreadable or in_parts else report.fail)(f"{item.line}: {item.missing}")
    present = [item for item in items if not item.missing]
    read = []
    failed = False
    for item, outcome in zip(present, learn_all(present, rendering), strict=True):
        if not isinstance(outcome, DataError):
            read.append((item, outcome))
            continue
        line = f"{outcome} ({item.line})" if item.line else str(outcome)
        if skip_unreadable or item.packed:
            report.warn(f"{line}; left out")
        else:
            report.fail(line)
            failed = True
    if failed:
        report.fail("Mend or move the files that cannot be used, or build without them: --skip-unreadable")
    return read


def _near_copies(read: Sequence[_Read], warn: Warn) -> Iterator[tuple[str, str]]:
    unique = list({facts.tie: (item, facts) for item, facts in read if facts.thumbnail}.values())
    thumbnails = [base64.b64decode(facts.thumbnail) for _, facts in unique]
    for first, second in near_copies(thumbnails, [item.label for item, _ in unique]):
        (original, its_facts), (copy, facts) = unique[first], unique[second]
        warn(f"{copy.path}: seems a resized or recompressed copy of {original.path}, so they are one group")
        yield its_facts.tie, facts.tie


def _levels_by_category(read: Sequence[_Read], warn: Warn) -> dict[str, Levels | None]:
    levels = {}
    for category, group in grouped((pair for pair in read if pair[1].levels), lambda pair: pair[0].category).items():
        levels[category] = shared = shared_levels(facts.levels for _, facts in group)
        if shared and shared not in ((0, 1), (0, 65535)):
            warn(
                f"{group[0][0].path}: has more than 8 bits. By the values in all of {category}, {shared[0]:,g} is "
                f"taken as black and {shared[1]:,g} as white{likewise(len(group))}"
            )
    return levels


def _without_blanks(read: Sequence[_Read], spec: Spec, warn: Warn) -> list[_Read]:
    kept = []
    for item, facts in read:
        if facts.colours == 1 and spec.drop_blank:
            warn(f"{item.path}: left out as blank")
        else:
            kept.append((item, facts))
    if blank := [item.path for item, facts in kept if facts.colours == 1]:
        warn(f"{blank[0]}: is blank, but kept without `drop_blank: true` in the spec{likewise(len(blank))}")
    if 0 < len(stark := [item.path for item, facts in kept if facts.colours == 2]) < len(kept) - len(blank):
        warn(f"{stark[0]}: has only two colours, so it may be a mask, but is kept{likewise(len(stark))}")
    return kept


def group_of(path: Path, pattern: re.Pattern[str] | None, warn: Warn) -> str | None:
    if pattern is None:
        return f"copies of {copy[1]}" if (copy := _AUGMENTED.match(path.name)) else None
    if (match := pattern.search(path.name)) and (group := match[1 if pattern.groups else 0]):
        return folded(group)
    warn(f"{path}: the group pattern does not match its name, so it is a group of its own")
    return None
