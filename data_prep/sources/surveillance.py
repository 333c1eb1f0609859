"""Clips from UCF-Crime and NWPU Campus as they are downloaded, and from a clip table for what they do not label."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ccicl_core import video
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.parallel import for_each
from data_prep.files.finder import Finder
from data_prep.files.tables import MAX_TABLE_BYTES
from data_prep.files.text import match_key, read_text
from data_prep.files.workbook import refuse_large_zip
from data_prep.problems import InputReport
from data_prep.sources.items import Item, named_by
from data_prep.sources.root import Root
from data_prep.sources.table import table_items
from data_prep.specs.spec import Spec

UCF_ANNOTATIONS = re.compile(r"temporal_anomaly_annotation.*\.txt", re.IGNORECASE)
NWPU_TRUTH = re.compile(r"nwpu_campus_gt\.npz", re.IGNORECASE)
UCF_VIDEO = re.compile(r"([A-Za-z]+?)(?:_Videos_?)?\d+_x264")
NORMAL = "normal"
UNLABELLED = "unlabelled"
# The median length of UCF-Crime's annotated ranges. Frames spread over a whole normal video would lie much further
# apart than an anomalous clip's, which a model could learn instead of the behaviour.
NORMAL_SECONDS = 8.0


@dataclass(frozen=True)
class _Marked:
    """What a data set says of one video. Ranges are in frames; a normal video has none."""

    label: str
    ranges: tuple[tuple[int, int], ...] = ()


def recognises(root: Root) -> bool:
    return bool(_annotations(root) or _clip_table(root))


def _annotations(root: Root) -> list[Path]:
    return [
        file for file in root.other_files if UCF_ANNOTATIONS.fullmatch(file.name) or NWPU_TRUTH.fullmatch(file.name)
    ]


def _clip_table(root: Root) -> Path | None:
    return root.clips or (root.table_named("clips") if root.videos else None)


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    """The table's rows replace what the data sets say of the videos that it names."""
    videos, table = root.videos, _clip_table(root)
    by_video = grouped(official_items(root, report), lambda item: video_key(item.path))
    own = table_items(table, report, Finder(root.path, videos)) if table else []
    items = [clip for item in own for clip in _with_range(item, by_video.get(video_key(item.path), []), report)]
    named = {video_key(item.path) for item in own}
    items += [replace(item, spare=True) for name, clips in by_video.items() if name not in named for item in clips]

    if classless := [item for item in items if item.subcategory == UNLABELLED and item.spare]:
        report.warn(
            f"{root.name}: left out anomalous ranges to which NWPU Campus gives no class: {len(classless):,}. "
            "Name them in a clip table, which `python -m data_prep clips` starts."
        )
    listed = {item.path.resolve() for item in own}
    if unused := [path for path in videos if video_key(path) not in by_video and path.resolve() not in listed]:
        report.warn(
            f"{root.name}: left out videos that no annotation or clip table covers: {len(unused):,}, "
            f"such as {unused[0]}"
        )
    labelled = (item for item in items if not (item.subcategory == UNLABELLED and item.spare))
    return named_by(spec, labelled, root.name, report)


def official_items(root: Root, report: InputReport) -> list[Item]:
    """What the data sets' own annotation files say. Videos are found by name, as their folders vary."""
    by_name = {video_key(path): path for path in reversed(root.videos)}
    marked = {name: _Marked(NORMAL) for name, path in by_name.items() if _is_normal(path)}
    for note in _annotations(root):
        found = dict(_ucf_marks(note, report) if UCF_ANNOTATIONS.fullmatch(note.name) else _nwpu_marks(note))
        if absent := [name for name in found if match_key(name) not in by_name]:
            report.warn(
                f"{note}: names videos that are not here: {len(absent):,} of {len(found):,}, such as {absent[0]}"
            )
        marked |= {match_key(name): marks for name, marks in found.items() if match_key(name) in by_name}

    items: list[Item] = []
    for name, probe in for_each(sorted(marked), lambda name: video.probe(by_name[name]), "Videos opened"):
        item = Item(by_name[name], "", marked[name].label)
        if isinstance(probe, DataError):
            items.append(item)  # If the spec wants it, it is reported with the other unreadable files.
        elif ranges := marked[name].ranges:
            items += [replace(item, start=first / probe.rate, end=last / probe.rate) for first, last in ranges]
        else:
            start, end = normal_span(probe.seconds)
            items.append(replace(item, start=start, end=end))
    return items


def normal_span(seconds: float) -> video.Span:
    """The clip that is taken from a normal video."""
    start = max(0.0, (seconds - NORMAL_SECONDS) / 2)
    return start, min(seconds, start + NORMAL_SECONDS)


def video_key(path: Path) -> str:
    """NWPU Campus uses most of its test videos' names in Train too, and its annotations are of the former."""
    return f"train/{match_key(path.stem)}" if _is_nwpu_training(path) else match_key(path.stem)


def _is_nwpu_training(path: Path) -> bool:
    return bool(re.fullmatch(r"D\d{3}_\d+", path.stem, re.IGNORECASE)) and path.parent.name.lower() == "train"


def _is_normal(path: Path) -> bool:
    """Both data sets have training videos that are normal throughout, and are in no annotation file."""
    if ucf := UCF_VIDEO.fullmatch(path.stem):
        return ucf[1].lower() == NORMAL
    return _is_nwpu_training(path)


def _with_range(item: Item, official: Sequence[Item], report: InputReport) -> list[Item]:
    """A row with no times takes the data set's ranges, so that naming a class is all that NWPU Campus needs."""
    if item.start is not None or item.end is not None or not official:
        return [item]
    if match_key(item.subcategory) in (NORMAL, "good") and official[0].subcategory != NORMAL:
        report.fail(f"{item.line}: calls {item.path.name} normal, but its data set marks an anomaly in it; give times")
    return [replace(item, start=clip.start, end=clip.end) for clip in official]


def _ucf_marks(note: Path, report: InputReport) -> Iterator[tuple[str, _Marked]]:
    for number, line in enumerate(read_text(note, MAX_TABLE_BYTES, report).splitlines(), 1):
        if not line.strip():
            continue
        try:
            name, label, *cells = line.split()
            first, last, second_first, second_last = map(int, cells)
        except ValueError as error:
            raise DataError(f"{note}, line {number}: expected a video, a class and four frame numbers") from error
        ranges = tuple(pair for pair in ((first, last), (second_first, second_last)) if pair[0] >= 0)
        if any(end <= start for start, end in ranges) or bool(ranges) == (label.lower() == NORMAL):
            raise DataError(f"{note}, line {number}: its frame ranges do not fit its class, or end before they start")
        yield Path(name).stem, _Marked(label if ranges else NORMAL, ranges)


def _nwpu_marks(note: Path) -> Iterator[tuple[str, _Marked]]:
    import numpy as np

    try:
        refuse_large_zip(note, MAX_TABLE_BYTES)
        with np.load(note, allow_pickle=False) as truth:
            for name in truth.files:
                edges = np.flatnonzero(np.diff(truth[name].ravel() > 0, prepend=False, append=False)).tolist()
                ranges = tuple(zip(edges[::2], edges[1::2], strict=True))
                yield Path(name).stem, _Marked(UNLABELLED if ranges else NORMAL, ranges)
    except (zipfile.BadZipFile, ValueError, TypeError, OSError) as error:
        raise DataError(f"{note}: not NWPU Campus's ground truth, an array of 0 and 1 per video: {error}") from error
