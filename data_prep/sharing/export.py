"""`python -m data_prep export`."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ccicl_core.cache import file_hash
from ccicl_core.commands import FUNCTION, PACKAGES
from ccicl_core.errors import DataError
from ccicl_core.terminal import progress, say
from data_prep.files.text import MODEL_LABELLED
from data_prep.flag_values import SPLITS, Split
from data_prep.manifest import MEDIA, Manifest, changed_since_build, media_hashes, read_manifest
from data_prep.rows import Row, read_rows
from data_prep.sharing.card import dataset_card, licence_of
from data_prep.sharing.layout import RECORD, Export, as_lines, as_record, schema

GROUP_IMAGES, SHARD_GROUPS = 1000, 10  # A row group holds about so many pictures, and a file so many groups.
# They run in other harnesses' environments, where ccicl is not installed.
TASK_FILES = {
    **{path.name: path for path in Path(__file__).with_name("tasks").glob("*.*")},
    "cc_icl_parse.py": PACKAGES / "eval_client" / "questions" / "parse.py",
}


def export(data: Path, out: Path) -> None:
    """`out` gets its name only once it is whole."""
    manifest = read_manifest(data)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise DataError(f"{out}: is there already, so it stays; remove it, or choose another --out")
    files = {split: data / f"{split}.jsonl" for split in SPLITS}
    rows = {split: list(read_rows(file)) for split, file in files.items()}
    edited = [file.name for file in files.values() if changed_since_build(file)]
    # An edited file keeps the hash that it no longer has, so that its scores keep their warning.
    hashes = {file.name: hashlib.sha256(as_lines(rows[split])).hexdigest() for split, file in files.items()}
    shared = _without_paths(manifest, hashes | {name: manifest.hashes[name] for name in edited})
    used = {Path(image).name for split in SPLITS for row in rows[split] for image in row.images}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        folder = Path(scratch, "export")
        for inner in ("data", "tasks"):
            (folder / inner).mkdir(parents=True)
        record = Export(
            manifest=shared,
            media_hashes={name: digest for name, digest in media_hashes(data).items() if name in used},
            shards={split: _write_shards(rows[split], split, data, folder) for split in SPLITS if rows[split]},
        )
        (folder / RECORD).write_bytes(record.model_dump_json(indent=1).encode())
        (folder / "README.md").write_bytes(dataset_card(record, rows, edited).encode())
        for name, file in TASK_FILES.items():
            shutil.copyfile(file, folder / "tasks" / name)
        if out.exists():
            out.rmdir()
        folder.rename(out)
    if not licence_of(shared):
        credit = shared.spec.get("credit", "Its spec has no `credit`.")
        say(f"Warning: its licence may forbid sharing these pictures. Do not publish them until you know. {credit}")
    say(f"Exported {sum(map(len, rows.values())):,} rows to {out}. Its README.md says how to use them.")


def _without_paths(manifest: Manifest, hashes: dict[str, str]) -> Manifest:
    """A build's warnings name the user's files, and a recipe may."""
    recipe = manifest.options.recipe
    recipe = FUNCTION + Path(recipe.removeprefix(FUNCTION)).name if recipe.startswith(FUNCTION) else recipe
    warnings = [f"Some labels are {MODEL_LABELLED}."] * any(MODEL_LABELLED in line for line in manifest.warnings)
    options = manifest.options.model_copy(update={"recipe": recipe})
    return manifest.model_copy(update={"hashes": hashes, "options": options, "warnings": warnings})


def _write_shards(rows: Sequence[Row], split: Split, data: Path, folder: Path) -> dict[str, str]:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    def read(image: str) -> bytes:
        """Only the build's own media, so that someone else's rows cannot publish another file of the user's."""
        if not (path := data / MEDIA / Path(image).name).is_file():
            raise DataError(f"{data}: the image {image} is not in its {MEDIA} folder; run the same build again")
        return path.read_bytes()

    size, shards = max(1, GROUP_IMAGES // max(1, *(len(row.images) for row in rows))), dict[str, str]()
    with progress(f"Rows of {split} written", len(rows)) as advance:
        for first in range(0, len(rows), size * SHARD_GROUPS):
            name = f"data/{split}-{len(shards):05}.parquet"
            # With room for a whole group in its dictionary, a picture that is in several rows is stored once.
            with pq.ParquetWriter(folder / name, schema(), dictionary_pagesize_limit=2**30) as writer:
                for start in range(first, min(len(rows), first + size * SHARD_GROUPS), size):
                    group = [as_record(row, read) for row in rows[start : start + size]]
                    writer.write_table(pa.Table.from_pylist(group, schema()))
                    advance(len(group))
            shards[name] = file_hash(folder / name)
    return shards
