"""Proposes the ranges of anomalies in videos, into a clip table (section 4.2)."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ccicl.draft.asking import LETTERS, Choice, ChoiceQuery, Drafter, check_count, prepared
from ccicl.draft.files import REVIEW, check_names, check_out, tell_of_doubts, write_table
from ccicl_core import video
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.parallel import for_each, stop_if_cancelled
from ccicl_core.terminal import say
from data_prep.building.summary import print_warnings
from data_prep.options import DEFAULT_FRAME_SIZE
from data_prep.problems import InputReport, likewise
from data_prep.sources import open_root, surveillance
from data_prep.sources.items import Item, Matcher
from data_prep.sources.root import Root
from data_prep.specs.criteria import Tier
from data_prep.specs.spec import Spec
from data_prep.specs.spec_file import read_spec

FRAMES = 8  # of each window
NOTHING = "nothing abnormal"
Range = tuple[video.Span, int, float | None]  # with its option, and the model's confidence


@dataclass(frozen=True)
class _Video:
    path: Path
    category: str
    windows: Sequence[video.Span]
    classes: Sequence[str]  # that are on offer
    normal: str | None  # the class that it gets if nothing is found; None if it is known to hold an anomaly


def draft_clips(root: Path, spec_name: str, window: float, out: Path, drafter: Drafter) -> Path:
    check_out(out, (".csv",))
    report = InputReport(encoding=drafter.encoding)
    spec = read_spec(spec_name, report)
    check_names([name for category, _, sub in spec.subcategories() for name in (category, sub.name)], spec_name)
    if not root.is_dir():
        raise DataError(f"{root}: no such folder")
    model, source = drafter.reach(), open_root(root, report)
    videos = list(_videos(source, spec, window, report))
    if not videos:
        report.fail(f"{root}: holds no video that is left to label")
    report.stop_on_problems()
    check_count(sum(len(recording.windows) for recording in videos), root)

    found = prepared(videos, lambda recording: _queries(recording, drafter), report)
    choices = drafter.ask([query for _, queries in found for query in queries])
    tell_of_doubts(choices, model, report)
    lines, empty, left = [], [], iter(choices)
    for recording, queries in found:
        clips = list(_clips(recording, [next(left) for _ in queries]))
        path = f"./{recording.path.relative_to(source.path).as_posix()}"
        lines += [((path, recording.category, name, *map(_seconds, span)), sure) for name, span, sure in clips]
        empty += [] if clips else [recording.path]
    if empty:
        report.warn(f"{empty[0]}: has no row, as the model found no range that it could name{likewise(len(empty))}")
    write_table(out, ("path", "category", "subcategory", "start", "end"), lines, model)

    print_warnings(report.warnings, "Warnings:")
    say(f"Wrote {out}, with {len(lines):,} clips of {len(found) - len(empty):,} videos.\n{REVIEW}")
    say(f"  python -m data_prep build {shlex.join([spec_name, '--root', str(root), '--clips', str(out)])} --out DIR")
    return out


def _videos(source: Root, spec: Spec, window: float, report: InputReport) -> Iterator[_Video]:
    """A row of a clip table replaces a data set's own label, so videos that have one are not asked about."""
    matcher, key = Matcher(spec), surveillance.video_key
    official = grouped(surveillance.official_items(source, report), lambda item: key(item.path))
    classless = {name for name, items in official.items() if items[0].subcategory == surveillance.UNLABELLED}
    if labelled := len(official) - len(classless):
        say(f"{labelled:,} videos are labelled by their data set, and stay as they are.")
    paths = [path for path in source.videos if key(path) in classless or key(path) not in official]
    for path, probe in for_each(paths, video.probe, "Videos opened"):
        folders = path.relative_to(source.path).parts[:-1]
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
            yield _Video(path, category, [(0, probe.seconds)], [], named[-1])
            continue
        classes = named[-1:] or [name for name, tier in tiers.items() if tier is not Tier.NORMAL]
        if len(classes) >= len(LETTERS):
            raise DataError(f"{spec.name}: {category} has over {len(LETTERS) - 1} classes, too many for one question")
        marked: list[Item] = official.get(key(path), [])
        spans = [(item.start or 0, min(item.end or 0, probe.seconds)) for item in marked] or windows(
            probe.seconds, window
        )
        yield _Video(path, category, spans, classes, None if named or marked else next(iter(tiers)))


def windows(seconds: float, length: float) -> list[video.Span]:
    """Equal parts, none longer than `length`."""
    count = max(1, math.ceil(seconds / length - 1e-6))
    return [(seconds * number / count, seconds * (number + 1) / count) for number in range(count)]


def _queries(recording: _Video, drafter: Drafter) -> list[ChoiceQuery]:
    queries = []
    options = [NOTHING, *(name.replace("_", " ") for name in recording.classes)]
    for start, end in recording.windows if recording.classes else []:
        stop_if_cancelled()
        times = video.frame_times((start, end), FRAMES)
        frames = [drafter.store(frame, DEFAULT_FRAME_SIZE) for frame in video.read_frames(recording.path, times)]
        question = f"\nThese frames span {end - start:.1f} seconds of a video, in order. What happens in them?"
        queries.append(ChoiceQuery(f"{recording.path.name} at {start:.1f} s", [*frames, question], options))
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


def _clips(recording: _Video, choices: Sequence[Choice]) -> Iterator[tuple[str, video.Span, float | None]]:
    if recording.normal and all(choice.place == 0 for choice in choices):
        sure = min((choice.confidence for choice in choices if choice.confidence is not None), default=None)
        yield recording.normal, surveillance.normal_span(recording.windows[-1][1]), sure
    else:
        yield from (
            (recording.classes[place - 1], span, sure) for span, place, sure in ranges(recording.windows, choices)
        )


def _seconds(time: float) -> str:
    return f"{math.floor(time * 100 + 1e-6) / 100:.2f}"
