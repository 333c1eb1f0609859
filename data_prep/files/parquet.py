"""Streams rows from parquet files, on disk or on the Hugging Face Hub."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from ccicl_core import images
from ccicl_core.cache import file_state, short_hash
from ccicl_core.errors import DataError

HUB = "hf://"
BATCH_ROWS = 64
_ACCESS = "If it is gated, accept its terms on its Hub page, and then set HF_TOKEN or run `hf auth login`."


@dataclass(frozen=True)
class Shard:
    name: str
    state: str  # changes with the content
    open: Callable[[], IO[bytes]]

    @classmethod
    def local(cls, path: Path) -> "Shard":
        return cls(str(path), file_state(path), lambda: path.open("rb"))

    def about(self) -> Any:
        """pyarrow's FileMetaData."""
        with self._opened() as table:
            return table.metadata

    def rows(self, required: Sequence[str], *, others: bool = False) -> Iterator[dict[str, Any]]:
        with self._opened() as table:
            names = table.schema_arrow.names
            if not set(required) <= set(names):
                raise DataError(f"{self.name}: needs the columns {', '.join(required)}; found {', '.join(names)}")
            for group in range(table.num_row_groups):
                for batch in table.iter_batches(BATCH_ROWS, [group], None if others else required, False):
                    yield from batch.to_pylist()

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow
        import pyarrow.parquet

        remote = self.name.startswith(HUB)
        try:
            with self.open() as file:
                # From the Hub a row group is fetched in few requests; from disk it is read a page at a time.
                yield pyarrow.parquet.ParquetFile(file, pre_buffer=remote, buffer_size=0 if remote else 2**20)
        except Exception as error:
            if isinstance(error, DataError) or not (remote or isinstance(error, pyarrow.ArrowException | OSError)):
                raise
            hint = f"{_ACCESS} The shards that were finished are kept." if remote else "Is the download complete?"
            raise DataError(f"{self.name}: cannot be read as parquet: {_brief(error)} {hint}") from error


def extracted_name(stated: str) -> str:
    """For the file of an image that a row holds."""
    name = re.sub(r"[^\w.+ -]", "_", PureWindowsPath(stated).name)[-60:].lstrip(".") or "image"
    return name if Path(name).suffix.lower() in images.SUFFIXES else f"{name}.png"


def hub_shards(address: str) -> list[Shard]:
    """`address` is hf://OWNER/NAME, a data set, perhaps with a folder after it. The Hub's client finds the token."""
    from huggingface_hub import HfFileSystem

    files = HfFileSystem(skip_instance_cache=True)
    folder = f"datasets/{address.removeprefix(HUB).removeprefix('datasets/')}"
    try:
        listing: Any = files.find(folder, detail=True)
        if not listing:  # `find` is silent about why
            files.ls(folder)
    except Exception as error:  # The client lets through those of its HTTP library, which differs between releases.
        raise DataError(f"{address}: cannot be listed: {_brief(error)} {_ACCESS}") from error
    shards = [
        Shard(f"{HUB}{name}", short_hash(name, about["size"], about.get("blob_id")), partial(files.open, name, "rb"))
        for name, about in sorted(listing.items())
        if name.endswith(".parquet")
    ]
    if not shards:
        raise DataError(f"{address}: holds no parquet files")
    return shards


def download_dataset(name: str, patterns: Sequence[str]) -> Path:
    """Into the Hub's cache, which also serves when the Hub cannot be reached."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, repo_type="dataset", allow_patterns=list(patterns)))
    except Exception as error:
        raise DataError(f"{HUB}{name}: cannot be downloaded: {_brief(error)} {_ACCESS}") from error


def _brief(error: BaseException) -> str:
    return f"{str(error).strip().partition(chr(10))[0].rstrip('.')}."
