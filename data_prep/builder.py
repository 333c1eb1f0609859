"""Builds a data folder: train.jsonl, test.jsonl, manifest.json and media/."""

import hashlib
import json
import os
import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from data_prep import elpv, media, output
from data_prep.episodes import Episode, ShotMatch, make_episodes
from data_prep.errors import DataError, bullets
from data_prep.prompt import episode_rows
from data_prep.rows import MANIFEST, ROW_FORMAT
from data_prep.samples import Sample, divide, without_copies
from data_prep.sources import read_samples
from data_prep.spec import SPLITS, Spec, Split, load_spec
from data_prep.summary import print_summary

DEFAULT_SEED = 42
DEFAULT_IMAGE_SIZE = 448
IMAGE_SIZES = range(32, 4097)


def build(
    spec: str | Path,
    *,
    root: str | Path | None = None,
    out: str | Path,
    seed: int = DEFAULT_SEED,
    image_size: int = DEFAULT_IMAGE_SIZE,
    episodes: int | None = None,
    shot_match: ShotMatch = "same",
) -> dict[str, Any]:
    """Build rows from the images under `root`, as `python -m data_prep build` does, and return the manifest.

    `spec` is a built-in name or a YAML file. Only `solar` needs no `root`. `episodes` caps each split.
    Raises DataError on bad input; an earlier build in `out` is then as it was.
    """
    if image_size not in IMAGE_SIZES:
        raise DataError(f"the image size must be from {IMAGE_SIZES[0]} to {IMAGE_SIZES[-1]} px, not {image_size}")
    if episodes is not None and episodes < 1:
        raise DataError(f"the number of episodes must be at least 1, not {episodes}")
    if shot_match not in get_args(ShotMatch):
        raise DataError(f"shot_match must be same or any, not {shot_match}")
    loaded = load_spec(spec)
    if root is None and str(spec) != "solar":
        raise DataError(f"{spec}: give the folder of its images with --root. {loaded.source}".strip())
    output.refuse_foreign_files(Path(out))
    source = elpv.fetch() if root is None else Path(root)

    warnings: list[str] = []
    warn = warnings.append
    found = read_samples(source, loaded, warn)
    output.refuse_source_folders(Path(out), {sample.path.parent for sample in found})
    samples = divide(without_copies(found, warn), loaded, seed, warn)
    drawn = {
        split: make_episodes(samples[split], loaded, split, seed=seed, shot_match=shot_match, limit=episodes, warn=warn)
        for split in SPLITS
    }
    if not any(drawn.values()):
        raise DataError(bullets(f"{source}: no episode can be built for the spec '{loaded.name}':", warnings))

    def image_path(sample: Sample) -> str:
        return posixpath.join(os.fspath(out), "media", media.media_name(sample.digest, image_size))

    files = {
        f"{split}.jsonl": "".join(
            f"{row.model_dump_json()}\n"
            for episode in drawn[split]
            for row in episode_rows(episode, loaded.question, image_path)
        ).encode()
        for split in SPLITS
    }
    manifest = {
        "format": ROW_FORMAT,
        "spec": loaded.model_dump(mode="json", exclude_defaults=True),
        "options": {"seed": seed, "image_size": image_size, "episodes": episodes, "shot_match": shot_match},
        "counts": {split: _counts(loaded, split, samples[split], drawn[split]) for split in SPLITS},
        "hashes": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
        "warnings": warnings,
    }
    used = [sample for split in SPLITS for episode in drawn[split] for sample in (episode.query, *episode.shots)]
    output.write(
        Path(out),
        {MANIFEST: f"{json.dumps(manifest, indent=2)}\n".encode(), **files},
        {sample.path: Path(image_path(sample)) for sample in used},
        image_size,
    )
    print_summary(manifest, Path(out))
    return manifest


def _counts(spec: Spec, split: Split, samples: Sequence[Sample], episodes: Sequence[Episode]) -> dict[str, Any]:
    images = Counter((sample.category, sample.subcategory) for sample in samples)
    queries = Counter((episode.query.category, episode.query.subcategory) for episode in episodes)
    lines = [
        {
            "category": name,
            "subcategory": sub.name,
            "tier": tier.value,
            "images": images[name, sub.name],
            "episodes": queries[name, sub.name],
            "wanted": sub.wanted(split) or None,
        }
        for name, category in spec.categories.items()
        for tier, sub in category.subcategories()
        if images[name, sub.name] or sub.wanted(split)
    ]
    return {"episodes": len(episodes), "subcategories": lines}
