"""RadImageNet-VQA: 830,000 images in parquet shards, of which a spec wants a few thousand.

Each shard is streamed once. The cache keeps an index of it and the images that are chosen, so that a second build, or
one that was stopped, does not read it again.
"""

import bisect
import functools
import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jsonlines
from filelock import FileLock

from ccicl_core.cache import cache_folder, file_hash, keep, recall
from ccicl_core.errors import DataError
from ccicl_core.files import as_jsonl, with_slashes, write_whole
from ccicl_core.parallel import for_each, stop_if_cancelled
from data_prep.files.finder import name_key
from data_prep.files.parquet import HUB, Shard, extracted_name
from data_prep.files.text import match_key
from data_prep.problems import InputReport
from data_prep.sources.items import Item, ItemClass, Matcher
from data_prep.sources.root import Root
from data_prep.specs.spec import Spec

CONFIG = "alignment"  # The others hold the same images again, or those of the data set's own benchmark.


class _IndexedImage(NamedTuple):
    digest: str
    name: str
    modality: str
    location: str
    pathology: str

    @property
    def file(self) -> str:
        """Below the cache's folder. The names alone are not unique."""
        return f"{self.digest}/{self.name}"


class _Selection:
    """Keeps the images with the lowest digests in each sub-category: a random sample, in whatever order they come."""

    def __init__(self, spec: Spec, with_views: set[str]) -> None:
        self._spec, self._with_views = spec, with_views
        self._kept: dict[ItemClass, list[tuple[bool, str]]] = defaultdict(list)
        self._lock = threading.Lock()
        self.matcher = Matcher(spec)
        self.region = functools.cache(self._region)
        self.label = functools.cache(lambda *names: self.matcher.find(self.region(*names[:2]), names[2]))

    def _region(self, modality: str, location: str) -> str:
        """The spec's category. One with an alias such as CT/abd takes only that modality, as the folders do."""
        modality = {"mri": "mr"}.get(match_key(modality), match_key(modality))
        both = f"{modality}/{location}"
        name = self.matcher.category(both) or self.matcher.category(location)
        aliases = self._spec.categories[name].aliases if name else ()
        allowed = {match_key(alias).partition("/")[0] for alias in aliases if "/" in alias}
        return name if name and (not allowed or modality in allowed) else both

    def rank(self, entry: _IndexedImage) -> tuple[bool, str]:
        return bool(self._with_views) and name_key(entry.name) not in self._with_views, entry.digest

    def offer(self, entry: _IndexedImage) -> bool:
        """Whether it is among those kept, so far."""
        if not (label := self.label(entry.modality, entry.location, entry.pathology)):
            return False
        rank = self.rank(entry)
        with self._lock:
            kept = self._kept[label]
            place = bisect.bisect_left(kept, rank)
            if kept[place : place + 1] != [rank]:
                kept.insert(place, rank)
                del kept[self._spec.pool or len(kept) :]
            return place < len(kept)

    def digests(self) -> set[str]:
        return {digest for kept in self._kept.values() for _, digest in kept}


def recognises(root: Root) -> bool:
    """Its labels are in the column `metadata`."""
    if not root.is_parquet:
        return False
    if any(_is_of_config(shard) or _index_of(shard).exists() for shard in root.shards):
        return True
    with suppress(DataError):  # Reading them all names each damaged one.
        names = {*root.shards[0].about().schema.to_arrow_schema().names}
        return "metadata" in names and not names & {"label", "labels", "class", "subcategory"}
    return True


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    """Images that have a view are chosen first."""
    if spec is None:
        raise DataError(f"{root.name}: is damaged, or is RadImageNet-VQA, whose spec `medical` needs no init")
    shards = [shard for shard in root.shards if _is_of_config(shard)] or root.shards
    folder, choice = root.media_folder, _Selection(spec, root.with_views)
    written: set[str] = set()
    writing = threading.Lock()

    def is_there(entry: _IndexedImage) -> bool:
        return (folder / entry.file).is_file() and file_hash(folder / entry.file).startswith(entry.digest)

    def extract(entry: _IndexedImage, content: bytes) -> None:
        with writing:
            if not is_there(entry):
                write_whole(folder / entry.file, content)
                written.add(entry.file)

    def index(shard: Shard) -> None:
        if recall(_index_of(shard)) is not None:
            for entry in _indexed(shard):
                choice.offer(entry)
        else:
            entries = _scan(shard, choice.offer, extract)
            keep(_index_of(shard), as_jsonl(entries))

    with FileLock(folder.with_name(".lock")):
        _on_each(shards, index, "Shards streamed", report)
        chosen = _gather(root.name, shards, choice, report)
        wanted = {entry.file for entry, _ in chosen}
        # The index may be from a build that chose other images.
        again = dict.fromkeys(shard for entry, shard in chosen if not is_there(entry))
        _on_each(
            list(again),
            lambda shard: _scan(shard, lambda image: image.file in wanted, extract),
            "Shards extracted",
            report,
        )
        for file in written - wanted:
            (folder / file).unlink()
            if not any((folder / file).parent.iterdir()):
                (folder / file).parent.rmdir()
    return [
        Item(folder / entry.file, label[0], label[1], line=shard.name, packed=True)
        for entry, shard in sorted(chosen, key=lambda pair: pair[0])
        if (label := choice.label(*entry[2:]))
    ]


def _on_each(shards: Sequence[Shard], work: Callable[[Shard], object], description: str, report: InputReport) -> None:
    """Without one of the shards the sample would be another, so the build ends here."""
    failed = []
    for shard, outcome in for_each(shards, work, description):
        if isinstance(outcome, DataError):
            failed.append(str(outcome))
            if shard.name.startswith(HUB):  # The others would fail alike, each after its own retries.
                break
    if failed:
        report.problems += failed
        raise report.error()


def _gather(
    source: str, shards: Sequence[Shard], choice: _Selection, report: InputReport
) -> list[tuple[_IndexedImage, Shard]]:
    """One entry for each chosen image, unless its copies are labelled otherwise, even by names the spec lacks."""
    digests = choice.digests()
    copies: dict[str, list[tuple[_IndexedImage, Shard]]] = defaultdict(list)
    labels: Counter[tuple[str, ...]] = Counter()
    for shard in shards:
        for entry in _indexed(shard):
            labels[entry[2:]] += 1
            if entry.digest in digests:
                copies[entry.digest].append((entry, shard))
    for (modality, location, pathology), count in labels.items():
        choice.matcher.count(choice.region(modality, location), pathology, times=count)
    choice.matcher.tell(source, report)

    chosen = []
    for same in copies.values():
        first, shard = same[0]
        if len({choice.label(*entry[2:]) for entry, _ in same}) > 1:
            names = sorted({f"{entry.location}/{entry.pathology}" for entry, _ in same})
            report.warn(
                f"{shard.name}: left out, since its copies have other labels: {first.name} ({', '.join(names)})"
            )
        else:
            chosen.append(min(same, key=lambda pair: choice.rank(pair[0])))
    if repeats := sum(len(copies[entry.digest]) - 1 for entry, _ in chosen):
        report.warn(f"{source}: left out rows that repeat a chosen image: {repeats:,}")
    return chosen


def _scan(
    shard: Shard, wants: Callable[[_IndexedImage], bool], extract: Callable[[_IndexedImage, bytes], None]
) -> list[_IndexedImage]:
    entries = []
    for number, row in enumerate(shard.rows(("image", "metadata"))):
        stop_if_cancelled()
        try:
            about, content = row["metadata"], row["image"]["bytes"] or b""
            pathology = about["pathology"] or ("normal" if about.get("is_abnormal") is False else "")
            labels = str(about["modality"]), str(about["location"]), str(pathology)
            name = extracted_name(row["image"].get("path") or "")
        except (LookupError, TypeError) as error:
            needs = "an embedded image, and metadata with a modality, a location and a pathology"
            raise DataError(
                f"{shard.name}, row {number + 1}: not a row of RadImageNet-VQA, which has {needs}"
            ) from error
        entries.append(entry := _IndexedImage(hashlib.sha256(content).hexdigest()[:20], name, *labels))
        if wants(entry):
            extract(entry, content)
    return entries


def _index_of(shard: Shard) -> Path:
    return cache_folder("parquet", "indexes") / f"{shard.state}.jsonl"


def _indexed(shard: Shard) -> Iterator[_IndexedImage]:
    if (index := recall(_index_of(shard))) is None:
        raise DataError(f"{_index_of(shard)}: could not be written; is that disk full?")
    return (_IndexedImage(*line) for line in jsonlines.Reader(index.splitlines()))


def _is_of_config(shard: Shard) -> bool:
    return f"/{CONFIG}/" in f"/{with_slashes(shard.name)}"
