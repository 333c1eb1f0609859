"""Makes a built folder of an export, in the cache, so that every command can read it."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path

from ccicl_core.cache import cache_folder, file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import write_if_other, write_whole
from ccicl_core.formats import read_json, why_unreadable
from ccicl_core.terminal import say
from data_prep.files.parquet import HUB, Shard, download_dataset
from data_prep.flag_values import SPLITS
from data_prep.manifest import MANIFEST, MEDIA, store_media_hashes
from data_prep.rows import Row
from data_prep.sharing.layout import RECORD, Export, as_lines, as_row


def is_on_hub(path: Path) -> bool:
    """A Path makes hf://OWNER/NAME into hf:/OWNER/NAME."""
    return path.parts[:1] == (HUB.rstrip("/"),)


def is_export(path: Path) -> bool:
    return (is_on_hub(path) and len(path.parts) == 3) or (path / RECORD).is_file()


def built_folder(path: Path) -> Path:
    """Any other path than an export's stays as it is."""
    if not is_export(path):
        return path
    folder = _downloaded("/".join(path.parts[1:])) if is_on_hub(path) else path
    export = read_json(folder / RECORD, Export, "not the record of an export", "Export the data again.")
    built = cache_folder("exports", file_hash(folder / RECORD)[:16], path.resolve().name)
    if not (built / MANIFEST).exists():
        say(f"Unpacking {path} into the cache, once.")
        for split in SPLITS:
            shards = export.shards.get(split, {}).items()
            rows = (row for name, digest in shards for row in _unpacked(folder / name, digest, built))
            write_whole(built / f"{split}.jsonl", as_lines(rows))
        store_media_hashes(built, export.media_hashes)
        write_whole(built / MANIFEST, json.dumps(export.manifest.as_stored()).encode())
    return built


@functools.cache
def _downloaded(name: str) -> Path:
    folder = download_dataset(name, [RECORD, "data/*.parquet"])
    if not (folder / RECORD).is_file():
        raise DataError(f"{HUB}{name}: has no {RECORD}, so it is not from `python -m data_prep export`")
    return folder


def _unpacked(shard: Path, digest: str, built: Path) -> Iterator[Row]:
    if not shard.is_file() or file_hash(shard) != digest:
        raise DataError(f"{shard}: is missing, or not the file that was exported; copy or download it again")
    try:
        for record in Shard.local(shard).rows(["images", "messages", "meta"]):
            for image in record["images"]:
                write_if_other(built / MEDIA / Path(image["path"]).name, image["bytes"])
            yield as_row(record)
    except (ValueError, TypeError, LookupError) as error:
        raise DataError(f"{shard}: {why_unreadable(error, 'does not hold rows')}") from error
