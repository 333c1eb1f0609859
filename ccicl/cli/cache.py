"""`ccicl cache`: shows what the cache holds, and prunes it."""

import argparse
import shutil
from pathlib import Path

from ccicl_core.cache import cache_folder
from ccicl_core.errors import DataError

# Each part's files, and what they are. Nothing else is touched, as CCICL_CACHE may name a folder with other things.
PARTS = {
    "embeddings": (("patches",), "of pictures, for the local methods"),
    "archives": (("unpacked",), "unpacked sources"),
    "parquet": (("parquet",), "images from parquet files; those from the Hub would be streamed again"),
    "exports": (("exports",), "unpacked exports"),
    "facts": (("facts-?.sqlite", "sources", "last-report.txt"), "about source files"),
    "solar": (("elpv-dataset-*",), "the downloaded solar cells"),
    "models": (("models",), "settings that were worked out for your own models"),
    "drafts": (("drafts",), "replies to `ccicl draft`, which you may have paid for"),
    "engines": (
        tuple(f"{name}-{cuda}{'[0-9a-f]' * 12}" for name in ("train", "serve", "deepspeed") for cuda in ("", "cu12-")),
        "swift and vLLM",
    ),
}
ONLY_BY_NAME = ("drafts", "engines")


def run(options: argparse.Namespace) -> int:
    folder = cache_folder()
    chosen = [] if options.prune is None else options.prune or [name for name in PARTS if name not in ONLY_BY_NAME]
    if unknown := [name for name in chosen if name not in PARTS]:
        raise DataError(f"the cache has no part '{unknown[0]}'; choose from {', '.join(PARTS)}")
    print(folder)
    for name, (patterns, what) in PARTS.items():
        paths = [path for pattern in patterns for path in folder.glob(pattern)]
        size = sum(map(_size, paths))
        for path in paths if name in chosen else ():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        print(f"  {name:11}{size / 1e6:10,.1f} MB  {'removed' if name in chosen else what}")
    return 0


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())
