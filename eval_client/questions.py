"""A file of rows, checked and grouped into episodes before anything is asked."""

import functools
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from data_prep.rows import IMAGE_TAG, DataError, Row, includes, locate_image, read_rows
from eval_client.images import media_type, read_image
from eval_client.journal import Journal, Record, write_whole
from eval_client.packing import PackedQuestion
from eval_client.packing import Question as Question

MAX_IMAGE_BYTES = 20_000_000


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

    @property
    def control(self) -> str | None:
        return self.episodes[0][0].row.meta.control

    @property
    def form(self) -> tuple[object, ...]:
        """Is shared by a variant and its controls: the request, the kind of shots, their sets, and the criteria."""
        row = self.episodes[0][0].row
        sets = len(row.meta.shots) // (4 if includes(self.control, "crossed") else 3)
        return row.prompt.rpartition("\n")[2], row.prompt.startswith(IMAGE_TAG), sets, len(self.episodes[0])

    @property
    def names(self) -> list[str]:
        return [episode[0].row.meta.episode for episode in self.episodes]

    def only(self, names: Iterable[str]) -> "RowFile":
        chosen = set(names)
        return replace(self, episodes=tuple(one for one in self.episodes if one[0].row.meta.episode in chosen))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Of all that the scores depend on. It stays the same when the folder is moved."""
        digest = hashlib.sha256()
        for question in self.questions:
            meta = question.row.meta
            where = [meta.episode, meta.criterion, meta.category, meta.subcategory]
            digest.update(json.dumps([question.digest, question.row.answer, *where]).encode())
        return digest.hexdigest()[:16]


class _Stored(Record):
    digest: str = Field(pattern="^[0-9a-f]{64}$")
    query: str
    row: Row


def store_rows(rows: RowFile, copy: Path) -> None:
    lines = (_Stored(digest=one.digest, query=one.query, row=one.row) for one in rows.questions)
    write_whole(copy, (f"{line.model_dump_json(exclude_none=True)}\n".encode() for line in lines))


def stored_rows(copy: Path, path: Path) -> RowFile:
    """The rows that `path` held when they were asked. They can be scored without their images."""
    episodes: dict[str, list[Question]] = {}
    for line in Journal(copy, _Stored, "a row").read():
        question = Question(line.row, tuple(map(Path, line.row.images)), line.digest, line.query)
        episodes.setdefault(line.row.meta.episode, []).append(question)
    rows = RowFile(path, tuple(map(tuple, episodes.values())))
    if rows.fingerprint != copy.stem:
        raise DataError(f"{copy}: this copy of {path} is missing or damaged; remove it, and run the evaluation again")
    return rows


def twins_name(category: str, episode: str) -> str:
    """Is shared by the two crossed episodes that have the same shots."""
    return f"{category}/{episode.rpartition('/')[2]}"


def digest_of(prompt: str, image_hashes: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps([prompt, *image_hashes]).encode()).hexdigest()


def rows_path(path: Path) -> Path:
    """A built folder stands for its test.jsonl."""
    return path / "test.jsonl" if path.is_dir() else path


def _criteria(episode: Iterable[Question]) -> set[str]:
    return {question.row.meta.criterion for question in episode}


def load_rows(path: Path) -> RowFile:
    path = rows_path(path)

    @functools.lru_cache(maxsize=1024)
    def find(name: str) -> tuple[str, str]:
        image = locate_image(name, path)
        # Rows may come from someone else, and must not be able to send just any file of the user's.
        if not media_type(str(image)).startswith("image/") or not image.stat().st_size:
            raise DataError(f"{path}: {name} is not an image")
        if image.stat().st_size > MAX_IMAGE_BYTES:
            raise DataError(f"{path}: {name} is over the limit of {MAX_IMAGE_BYTES:,} bytes")
        return str(image), read_image(str(image))[1]

    episodes: dict[str, tuple[Question, ...]] = {}
    last: Question | None = None
    kinds, controls, criteria = set(), set(), set()
    for row in read_rows(path):
        found = [find(name) for name in row.images]
        digest = digest_of(row.prompt, (image_hash for _, image_hash in found))
        episode = episodes.get(row.meta.episode, ())
        if row.meta.criterion in _criteria(episode):
            raise DataError(f"{path}: the episode {row.meta.episode} has two rows for criterion {row.meta.criterion}")
        query = row.meta.blanked_query or (found[-1][1][:16] if found else "")
        last = PackedQuestion(row, [image for image, _ in found], digest, query, last)
        episodes[row.meta.episode] = (*episode, last)
        criteria.add(row.meta.criterion)
        kinds.add(bool(row.meta.choices))
        controls.add(row.meta.control)
    if not episodes:
        raise DataError(f"{path}: holds no rows")
    rows = RowFile(path, tuple(episodes.values()))
    if len(kinds) > 1:
        raise DataError(f"{path}: mixes multiple-choice rows with Yes or No rows, which are scored differently")
    if len(controls) > 1:
        raise DataError(f"{path}: mixes a control's rows with others, and their scores mean different things")
    if rows.is_multiple_choice:  # Questions have as many turns as options, so they need not be alike.
        return rows

    if len(criteria) < 2:
        raise DataError(f"{path}: has rows for one criterion only, and an episode is scored over at least two")
    for name, episode in episodes.items():
        if len(episode) < len(criteria):
            missing = criteria - _criteria(episode)
            raise DataError(f"{path}: the episode {name} has no row for criterion {min(missing)}; is the file cut off?")
    return rows
