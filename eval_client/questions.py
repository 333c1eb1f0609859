"""A file of rows, checked and grouped into episodes before anything is asked."""

import functools
import hashlib
import json
import mimetypes
from dataclasses import dataclass
from pathlib import Path

from data_prep.rows import DataError, Row, locate_image, read_rows

MAX_IMAGE_BYTES = 20_000_000


@dataclass(frozen=True)
class Question:
    row: Row
    images: tuple[Path, ...]
    digest: str  # of the prompt and the images' bytes: all that the model sees


@dataclass(frozen=True)
class RowFile:
    path: Path
    episodes: tuple[tuple[Question, ...], ...]

    @property
    def questions(self) -> list[Question]:
        """An episode's rows come together, so that the server's caches still hold their images."""
        return [question for episode in self.episodes for question in episode]

    @property
    def is_multiple_choice(self) -> bool:
        return bool(self.episodes[0][0].row.meta.choices)


def load_rows(path: Path) -> RowFile:
    """`path` is a JSONL file, or a built folder, which stands for its test.jsonl."""
    path = path / "test.jsonl" if path.is_dir() else path

    @functools.cache
    def find(name: str) -> tuple[Path, str]:
        image = locate_image(name, path)
        # Rows may come from someone else, and must not be able to send just any file of the user's.
        if not (mimetypes.guess_type(image)[0] or "").startswith("image/") or not image.stat().st_size:
            raise DataError(f"{path}: {name} is not an image")
        if image.stat().st_size > MAX_IMAGE_BYTES:
            raise DataError(f"{path}: {name} is over the limit of {MAX_IMAGE_BYTES:,} bytes")
        return image, hashlib.sha256(image.read_bytes()).hexdigest()

    episodes: dict[str, dict[str, Question]] = {}
    for row in read_rows(path):
        found = [find(name) for name in row.images]
        digest = hashlib.sha256(json.dumps([row.prompt, *(digest for _, digest in found)]).encode()).hexdigest()
        episode = episodes.setdefault(row.meta.episode, {})
        if row.meta.criterion in episode:
            raise DataError(f"{path}: the episode {row.meta.episode} has two rows for criterion {row.meta.criterion}")
        episode[row.meta.criterion] = Question(row, tuple(image for image, _ in found), digest)
    if not episodes:
        raise DataError(f"{path}: holds no rows")
    rows = RowFile(path, tuple(tuple(episode.values()) for episode in episodes.values()))
    if any(bool(question.row.meta.choices) != rows.is_multiple_choice for question in rows.questions):
        raise DataError(f"{path}: mixes multiple-choice rows with Yes or No rows, which are scored differently")
    if rows.is_multiple_choice:  # Questions have as many turns as options, so they need not be alike.
        return rows

    criteria = {criterion for episode in episodes.values() for criterion in episode}
    if len(criteria) < 2:
        raise DataError(f"{path}: has rows for one criterion only, and an episode is scored over at least two")
    for name, episode in episodes.items():
        if missing := criteria - episode.keys():
            raise DataError(f"{path}: the episode {name} has no row for criterion {min(missing)}; is the file cut off?")
    return rows
