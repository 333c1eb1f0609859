"""What lies in the folder or file that the user gave as --root. Each source decides from this whether it is its own."""

from dataclasses import dataclass, field
from pathlib import Path

from ccicl_core import images
from ccicl_core.cache import cache_folder
from ccicl_core.errors import DataError
from data_prep.files import archive, tables
from data_prep.files.finder import walk
from data_prep.files.parquet import Shard
from data_prep.media import video


@dataclass
class Root:
    name: str  # for messages
    path: Path  # a folder, unless the source is a single table or shard
    has_images: bool = False
    videos: list[Path] = field(default_factory=list)
    shards: list[Shard] = field(default_factory=list)
    archives: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    clips: Path | None = None  # the table given as --clips
    with_views: set[str] = field(default_factory=set)  # the names of the images that a table of views lists

    @classmethod
    def scan(cls, path: Path) -> "Root":
        root = cls(str(path), path)
        if path.is_file() and tables.is_table(path):
            root.tables.append(path)
        elif path.is_file() and path.suffix.lower() != ".parquet":
            kinds = ", ".join((*tables.SUFFIXES, ".parquet", *archive.SUFFIXES))
            raise DataError(f"{path}: neither a folder, nor a table or an archive ({kinds})")
        else:
            for file in [path] if path.is_file() else walk(path):
                root._add(file)
        return root

    def _add(self, file: Path) -> None:
        suffix = file.suffix.lower()
        if suffix in images.SUFFIXES:
            self.has_images = True
        elif suffix in video.SUFFIXES:
            self.videos.append(file)
        elif suffix == ".parquet":
            self.shards.append(Shard.local(file))
        elif suffix in tables.SUFFIXES:
            self.tables.append(file)
        else:
            (self.archives if archive.is_archive(file) else self.other_files).append(file)

    @property
    def is_parquet(self) -> bool:
        return bool(self.shards) and not (self.has_images or self.videos)

    @property
    def media_folder(self) -> Path:
        """Where its items' files lie. Images in parquet files are copied into the cache."""
        return extracted_images() if self.is_parquet else self.path

    def table_named(self, stem: str) -> Path | None:
        found = [path for path in self.tables if path.parent == self.path and path.stem.lower() == stem]
        if len(found) > 1:
            raise DataError(f"{self.path}: holds both {found[0].name} and {found[1].name}; choose one with --{stem}")
        return found[0] if found else None


def extracted_images() -> Path:
    return cache_folder("parquet", "images")
