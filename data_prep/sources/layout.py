"""Tells what kind of source a root is, from the files in it."""

from dataclasses import dataclass, field
from pathlib import Path

from data_prep import images, tables, video
from data_prep.errors import DataError
from data_prep.report import Report
from data_prep.sources import archive, elpv, listed, surveillance
from data_prep.sources.files import walk
from data_prep.sources.items import Item


@dataclass
class Layout:
    root: Path  # a folder, unless the source is a single table or shard
    has_images: bool = False
    videos: list[Path] = field(default_factory=list)
    shards: list[Path] = field(default_factory=list)
    archives: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    annotations: list[Path] = field(default_factory=list)  # UCF-Crime's and NWPU Campus's

    @classmethod
    def of(cls, root: Path, report: Report) -> "Layout":
        """An archive, or a folder with nothing else of use in it, stands for what is inside."""
        if root.is_file() and archive.is_archive(root):
            return cls._scan(archive.unpacked(root, report.warn))
        if root.is_file():
            if root.suffix.lower() == ".parquet":
                return cls(root, shards=[root])
            if not tables.is_table(root):
                kinds = ", ".join((*tables.SUFFIXES, ".parquet", *archive.SUFFIXES))
                raise DataError(f"{root}: neither a folder, nor a table or an archive ({kinds})")
            return cls(root, tables=[root])
        layout = cls._scan(root)
        if layout.archives and not (layout.has_images or layout.videos or layout.shards):
            if len(layout.archives) > 1 or layout.annotations:
                raise DataError(f"{root}: holds archives, such as {layout.archives[0].name}; unpack them there")
            return cls.of(layout.archives[0], report)
        return layout

    @classmethod
    def _scan(cls, root: Path) -> "Layout":
        layout = cls(root)
        for path in walk(root):
            suffix = path.suffix.lower()
            if suffix in images.SUFFIXES:
                layout.has_images = True
            elif suffix in video.SUFFIXES:
                layout.videos.append(path)
            elif suffix == ".parquet":
                layout.shards.append(path)
            elif suffix in tables.SUFFIXES:
                layout.tables.append(path)
            elif archive.is_archive(path):
                layout.archives.append(path)
            elif surveillance.UCF_ANNOTATIONS.fullmatch(path.name) or surveillance.NWPU_TRUTH.fullmatch(path.name):
                layout.annotations.append(path)
        return layout

    @property
    def is_parquet(self) -> bool:
        return bool(self.shards) and not (self.has_images or self.videos)

    def table_named(self, stem: str) -> Path | None:
        found = [path for path in self.tables if path.parent == self.root and path.stem.lower() == stem]
        if len(found) > 1:
            raise DataError(f"{self.root}: holds both {found[0].name} and {found[1].name}; choose one with --{stem}")
        return found[0] if found else None

    def listed_items(self, clips: Path | None, report: Report) -> list[Item] | None:
        """What the source lists, with its own labels. A plain tree lists nothing: its labels are its folders."""
        if self.root.is_file():
            return listed.table_items(self.root, report)
        clips = clips or (self.table_named("clips") if self.videos else None)
        if self.annotations or clips:
            return surveillance.list_items(self.root, self.videos, self.annotations, clips, report)
        if elpv.has_layout(self.root):
            return list(elpv.list_items(self.root))
        if visa := [path for path in self.tables if path.name == listed.VISA_TABLE]:
            return list(listed.visa_items(visa, report))
        for table in self.tables:
            if table.parent == self.root and table.stem.lower() != "views":
                report.warn(f"{table}: not read. If it lists the images or their groups, give it as the root.")
        return None
