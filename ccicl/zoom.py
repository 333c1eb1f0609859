"""Writes built data again, with each picture cropped to its most unusual region. The episodes stay the same."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import jsonlines
from PIL import Image

from ccicl_core import images
from ccicl_core.cache import file_hash, short_hash
from ccicl_core.errors import FAILURES, DataError
from ccicl_core.parallel import map_all
from ccicl_core.terminal import say
from ccicl_core.vision.pictures import Embeddings
from ccicl_core.vision.zoom import ZOOM, RelativeBox, close_up, embed, unusual_squares
from data_prep.building import folder
from data_prep.flag_values import SPLITS
from data_prep.manifest import Manifest, changed_since_build, read_manifest
from data_prep.media.crop import Crop
from data_prep.media.rendering import Rendering
from data_prep.problems import InputReport, likewise
from data_prep.rows import Row, locate_image, read_rows


@dataclass(frozen=True)
class _Source:
    media: Path
    source: Path | None = None  # if it is still what the media file was made from
    crop: Crop | None = None

    def sharpest(self) -> Image.Image:
        image = images.decode_file(self.source or self.media).image
        return image.crop(self.crop.box(*image.size)) if self.crop else image


_Shown = tuple[_Source, RelativeBox | None]


def zoom(data: Path, out: Path) -> Manifest:
    manifest, files = _read(data)
    if out.resolve() == data.resolve():
        raise DataError(f"{out}: is the data itself; choose another --out")
    folder.refuse_foreign_files(out, ())
    origins = _origins(data)
    episodes = list(dict.fromkeys(tuple(row.images) for rows in files.values() for row in rows))
    rendering = Rendering(manifest.image_size)
    studied = _study(data, list(dict.fromkeys(chain(*episodes))), origins, manifest)

    def shown_in(episode: Sequence[str]) -> list[_Shown]:
        pictures, embeddings = zip(*map(studied.__getitem__, episode), strict=True)
        return list(zip(pictures, unusual_squares(embeddings), strict=True))

    def render(shown: _Shown) -> list[bytes]:
        picture, square = shown
        return [rendering.square(close_up(picture.sharpest(), square)) if square else picture.media.read_bytes()]

    def zoomed(row: Row) -> Row:
        original = row.meta.blanked_query or file_hash(studied[row.images[-1]][0].media)[:16]
        paths = [folder.media_path(out, _name(shown)) for shown in planned[tuple(row.images)]]
        return row.model_copy(update={"images": paths, "meta": row.meta.model_copy(update={"zoomed_query": original})})

    planned = dict(zip(episodes, map_all(episodes, shown_in, "Episodes compared"), strict=True))
    every = {shown: [_name(shown)] for group in planned.values() for shown in group}
    sources = [
        origins[picture.media.name] | {"media": folder.media_path(out, name)}
        for (picture, _), (name,) in every.items()
        if picture.media.name in origins
    ]
    written: dict[str, Any] = {name: map(zoomed, rows) for name, rows in files.items()} | {folder.SOURCES: sources}
    manifest = manifest.model_copy(update={"options": manifest.options.model_copy(update={"zoom": True})})
    with folder.locked_data(out):
        folder.write_media(out, every, render, InputReport())
        manifest = folder.write_rows(out, written, manifest)
    squares = [square for group in planned.values() for _, square in group]
    say(f"Wrote {out}. Of the {len(squares):,} pictures in its episodes, {squares.count(None):,} stay whole.")
    return manifest


def _read(data: Path) -> tuple[Manifest, dict[str, list[Row]]]:
    manifest = read_manifest(data)
    if manifest.options.zoom:
        raise DataError(f"{data}: is zoomed already")
    if edited := [name for name in manifest.hashes if (data / name).exists() and changed_since_build(data / name)]:
        raise DataError(f"{data / edited[0]}: is not as it was built, so it is edited or cut off; build it again")
    files = {name: list(read_rows(data / name)) for split in SPLITS if (data / (name := f"{split}.jsonl")).exists()}
    if any(row.meta.frames or not row.pictures_shots for rows in files.values() for row in rows):
        raise DataError(f"{data}: the zoom needs examples that are pictures, and these are clips, text or none")
    return manifest, files


def _origins(data: Path) -> dict[str, dict[str, Any]]:
    """By the media file's name. Without them, the media files themselves are cropped."""
    with suppress(OSError, ValueError, LookupError, TypeError), jsonlines.open(data / folder.SOURCES) as lines:
        return {Path(line["media"]).name: line for line in lines.iter(type=dict, skip_empty=True) if line["path"]}
    return {}


def _study(
    data: Path, names: Sequence[str], origins: Mapping[str, Mapping[str, Any]], manifest: Manifest
) -> dict[str, tuple[_Source, Embeddings]]:
    crop = Crop.parse(manifest.options.crop) if manifest.options.crop else None

    full_paths = folder.recall_sources(origins)

    def sharpest(media: Path) -> tuple[_Source, Image.Image]:
        for path in filter(None, (full_paths.get(media.name), origins.get(media.name, {}).get("path"))):
            with suppress(*FAILURES):
                picture = _Source(media, Path(path), crop)
                if Rendering(manifest.image_size).square(image := picture.sharpest()) == media.read_bytes():
                    return picture, image
        return _Source(media), _Source(media).sharpest()

    def study(name: str) -> tuple[_Source, Embeddings]:
        picture, image = sharpest(locate_image(name, data / "test.jsonl"))
        return picture, embed(image)

    studied = dict(zip(names, map_all(names, study, "Pictures encoded"), strict=True))
    if lost := [
        source.media.name for source, _ in studied.values() if not source.source and source.media.name in origins
    ]:
        source = origins[lost[0]]["path"]
        say(f"Warning: {source}: is gone or has changed, so its small copy is cropped{likewise(len(lost))}")
    return studied


def _name(shown: _Shown) -> str:
    picture, square = shown
    return f"{short_hash(ZOOM, picture.media.name, bool(picture.source), square)}.jpg" if square else picture.media.name
