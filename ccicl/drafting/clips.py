"""Proposes the ranges of anomalies in videos, into a clip table (section 4.2)."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ccicl.drafting.asking import LETTERS, Choice, Drafter, Query, check_count, prepared
from ccicl.drafting.files import REVIEW, check_names, check_out, tell_of_doubts, write_table
from data_prep import video
from data_prep.criteria import Tier
from data_prep.errors import DataError
from data_prep.options import DEFAULT_FRAME_SIZE
from data_prep.parallel import for_each, stop_if_cancelled
from data_prep.report import Report, likewise
from data_prep.samples import grouped
from data_prep.sources import surveillance
from data_prep.sources.items import Item, Matcher
from data_prep.sources.layout import Layout
from data_prep.spec import Spec
from data_prep.spec_file import read_spec
from data_prep.summary import print_warnings
from eval_client.terminal import say

FRAMES = 8  # of each window
NOTHING = "nothing abnormal"
Range = tuple[video.Span, int, float | None]  # with its option, and the model's confidence


@dataclass(frozen=True)
class _Film:
    path: Path
    category: str
    windows: Sequence[video.Span]
    classes: Sequence[str]  # that are on offer
    normal: str | None  # the class that it gets if nothing is found; None if it is known to hold an anomaly


def draft_clips(root: Path, spec_name: str, window: float, out: Path, drafter: Drafter) -> Path:
    check_out(out, (".csv",))
    report = Report()
    spec = read_spec(spec_name, report)
    check_names([name for category, _, sub in spec.subcategories() for name in (category, sub.name)], spec_name)
    if not root.is_dir():
        raise DataError(f"{root}: no such folder")
    drafter, layout = drafter.reached(), Layout.of(root, report)
    films = list(_films(layout, spec, window, report))
    if not films:
        report.fail(f"{root}: holds no video that is left to label")
    report.stop_on_problems()
    check_count(sum(len(film.windows) for film in films), root)

    found = prepared(films, lambda film: _queries(film, drafter), report)
    choices = drafter.ask([query for _, queries in found for query in queries])
    tell_of_doubts(choices, drafter.model, report)
    lines, empty, left = [], [], iter(choices)
    for film, queries in found:
        clips = list(_clips(film, [next(left) for _ in queries]))
        path = f"./{film.path.relative_to(layout.root)}"
        lines += [((path, film.category, name, *map(_seconds, span)), sure) for name, span, sure in clips]
        empty += [] if clips else [film.path]
    if empty:
        report.warn(f"{empty[0]}: has no row, as the model found no range that it could name{likewise(len(empty))}")
    write_table(out, ("path", "category", "subcategory", "start", "end"), lines, drafter.model)

    print_warnings(report.warnings, "Warnings:")
    say(f"Wrote {out}, with {len(lines):,} clips of {len(found) - len(empty):,} videos.\n{REVIEW}")
    say(f"  python -m data_prep build {shlex.join([spec_name, '--root', str(root), '--clips', str(out)])} --out DIR")
    return out


def _films(layout: Layout, spec: Spec, window: float, report: Report) -> Iterator[_Film]:
    """A row of a clip table replaces a data set's own label, so videos that have one are not asked about."""
    matcher = Matcher(spec)
    official = grouped(
        surveillance.official_items(layout.videos, layout.annotations, report), lambda one: one.path.stem
    )
    classless = {stem for stem, items in official.items() if items[0].subcategory == surveillance.UNLABELLED}
    if labelled := len(official) - len(classless):
        say(f"{labelled:,} videos are labelled by their data set, and stay as they are.")
    paths = [path for path in layout.videos if path.stem in classless or path.stem not in official]
    for path, probe in for_each(paths, video.probe, "Opening videos"):
        folders = path.relative_to(layout.root).parts[:-1]
        category = next(filter(None, map(matcher.category, [*folders, ""])), None)
        if isinstance(probe, DataError) or not category:
            report.warn(f"{probe}; left out" if category else f"{path}: left out, as no folder names its category")
            continue
        tiers = {sub.name: tier for tier, sub in spec.categories[category].subcategories()}
        ucf = surveillance.UCF_VIDEO.fullmatch(path.stem)
        named = [
            label[1] for name in (*folders, *(ucf.groups() if ucf else ())) if (label := matcher.find(category, name))
        ]
        if ucf and not named:
            report.warn(f"{path}: left out, as its class is not in the spec")
            continue
        if named and tiers[named[-1]] is Tier.NORMAL:
            yield _Film(path, category, [(0, probe.seconds)], [], named[-1])
            continue
        classes = named[-1:] or [name for name, tier in tiers.items() if tier is not Tier.NORMAL]
        if len(classes) >= len(LETTERS):
            raise DataError(f"{spec.name}: {category} has over {len(LETTERS) - 1} classes, too many for one question")
        marked: list[Item] = official.get(path.stem, [])
        spans = [(one.start or 0, min(one.end or 0, probe.seconds)) for one in marked] or windows(probe.seconds, window)
        yield _Film(path, category, spans, classes, None if named or marked else next(iter(tiers)))


def windows(seconds: float, length: float) -> list[video.Span]:
    """Equal parts, none longer than `length`."""
    count = max(1, math.ceil(seconds / length - 1e-6))
    return [(seconds * number / count, seconds * (number + 1) / count) for number in range(count)]


def _queries(film: _Film, drafter: Drafter) -> list[Query]:
    queries = []
    options = [NOTHING, *(name.replace("_", " ") for name in film.classes)]
    for start, end in film.windows if film.classes else []:
        stop_if_cancelled()
        times = video.frame_times((start, end), FRAMES)
        frames = [drafter.store(frame, DEFAULT_FRAME_SIZE) for frame in video.read_frames(film.path, times)]
        question = f"\nThese frames span {end - start:.1f} seconds of a video, in order. What happens in them?"
        queries.append(Query(f"{film.path.name} at {start:.1f} s", [*frames, question], options))
    return queries


def ranges(spans: Sequence[video.Span], choices: Sequence[Choice]) -> list[Range]:
    """Windows that touch and have the same anomaly are joined. The first option is none."""
    found: list[Range] = []
    sure: list[float] = []  # of the last range's windows
    for (start, end), choice in zip(spans, choices, strict=True):
        if not choice.place:
            continue
        if found and found[-1][1] == choice.place and start - found[-1][0][1] <= 1e-6:
            (start, _), _, _ = found.pop()
        else:
            sure = []
        sure += [] if choice.confidence is None else [choice.confidence]
        found.append(((start, end), choice.place, fmean(sure) if sure else None))
    return found


def _clips(film: _Film, choices: Sequence[Choice]) -> Iterator[tuple[str, video.Span, float | None]]:
    if film.normal and all(choice.place == 0 for choice in choices):
        sure = min((choice.confidence for choice in choices if choice.confidence is not None), default=None)
        yield film.normal, surveillance.normal_span(film.windows[-1][1]), sure
    else:
        yield from ((film.classes[place - 1], span, sure) for span, place, sure in ranges(film.windows, choices))


def _seconds(time: float) -> str:
    return f"{math.floor(time * 100 + 1e-6) / 100:.2f}"
