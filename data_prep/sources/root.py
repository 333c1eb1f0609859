"""What lies in the folder or file that the user gave as --root. Each source decides from this whether it is its own."""

from dataclasses import dataclass, field
from pathlib import Path

from ccicl_core import images, video
from ccicl_core.cache import cache_folder
from ccicl_core.errors import DataError
from data_prep.files import archive, tables
from data_prep.files.listing import walk
from data_prep.files.parquet import Shard
from data_prep.sources.items import NORMAL_NAMES

_OTHER_FILES = (".json", ".xml", ".yaml", ".parquet")


@dataclass
class Root:
    name: str  # for messages
    path: Path  # a folder, unless the source is a single table or shard
    pictures: list[Path] = field(default_factory=list)
    videos: list[Path] = field(default_factory=list)
    shards: list[Shard] = field(default_factory=list)
    archives: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    clips: Path | None = None  # the table given as --clips
    with_views: set[str] = field(default_factory=set)  # the names of the images that a table of views lists
    normal_names: frozenset[str] = NORMAL_NAMES  # with the spec's

    @classmethod
    def scan(cls, path: Path) -> "Root":
        root = cls(str(path), path)
        if path.is_file() and tables.is_table(path):
            root.tables.append(path)
        elif not path.is_dir() and not (path.is_file() and path.suffix.lower() in (".yml", *_OTHER_FILES)):
            kinds = ", ".join((*tables.SUFFIXES, *_OTHER_FILES, *archive.SUFFIXES))
            raise DataError(f"{path}: neither a folder, nor a file of labels or an archive ({kinds})")
        else:
            for file in [path] if path.is_file() else filter(Path.exists, walk(path)):
                root._add(file)
        return root

    def _add(self, file: Path) -> None:
        suffix = file.suffix.lower()
        if suffix in images.SUFFIXES:
            self.pictures.append(file)
        elif suffix in video.SUFFIXES:
            self.videos.append(file)
        elif suffix == ".parquet":
            self.shards.append(Shard.local(file))
        elif suffix in tables.SUFFIXES:
            self.tables.append(file)
        else:
            (self.archives if archive.is_archive(file) else self.other_files).append(file)

    @property
    def picture_folders(self) -> set[str]:
        """The names of those below the root."""
        return {
            part
            for folder in {picture.parent for picture in self.pictures}
            for part in folder.relative_to(self.path).parts
        }

    @property
    def is_parquet(self) -> bool:
        return bool(self.shards) and not (self.pictures or self.videos)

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
