"""A file of rows, checked and grouped into episodes before anything is asked."""

import functools
import hashlib
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from data_prep.flag_values import includes
from data_prep.manifest import JPEG_END, changed_since_build, media_hashes
from data_prep.problems import likewise
from data_prep.rows import Row, locate_image, read_rows
from data_prep.sharing.unpack import built_folder, is_export
from eval_client.journal import Journal, LogRecord
from eval_client.questions.images import media_type, read_image
from eval_client.questions.question import Question, QuestionSet, digest_of

MAX_IMAGE_BYTES = 20_000_000


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class RowQuestion(Question):
    row: Row
    query: str  # a digest of the last image alone, by which the episodes of two files are paired

    @classmethod
    def of(cls, row: Row, images: Sequence[str], digest: str, query: str) -> "RowQuestion":
        return cls(
            prompt=row.prompt,
            system=row.system,
            earlier_turns=row.earlier_turns,
            words=row.words,
            images=images,
            digest=digest,
            shot_labels=tuple(shot.label for shot in row.meta.shots),
            frames=row.meta.frames or 1,
            choices=row.meta.choices,
            reply_tokens=row.reply_tokens,
            episode=row.meta.episode,
            criterion=row.meta.criterion,
            truth=row.answer,
            own_meta=row.meta.model_extra or None,
            row=row,
            query=query,
        )


@dataclass(frozen=True)
class RowFile(QuestionSet):
    episodes: tuple[tuple[RowQuestion, ...], ...]
    doubt: str | None = None  # why their scores are not those of the data set

    @property
    def questions(self) -> Sequence[RowQuestion]:
        return [question for episode in self.episodes for question in episode]

    @property
    def is_multiple_choice(self) -> bool:
        return bool(self.episodes[0][0].choices)

    @property
    def control(self) -> str | None:
        return self.episodes[0][0].row.meta.control

    @property
    def form(self) -> tuple[object, ...]:
        """Is shared by a variant and its controls: the wording, the kind of shots, their sets, and the criteria."""
        row = self.episodes[0][0].row
        sets = len(row.meta.shots) // (4 if includes(self.control, "crossed") else 3)
        shown = row.meta.wording, row.pictures_shots, bool(row.meta.zoomed_query), bool(row.earlier_turns)
        return row.prompt.rpartition("\n")[2], *shown, sets, len(self.episodes[0])

    @property
    def names(self) -> list[str]:
        return [episode[0].episode for episode in self.episodes]

    def only(self, names: Iterable[str]) -> "RowFile":
        chosen = set(names)
        return replace(self, episodes=tuple(episode for episode in self.episodes if episode[0].episode in chosen))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Of all that the scores depend on, and any keys of the user's. It stays the same when the folder is moved."""
        digest = hashlib.sha256()
        for question in self.questions:
            meta = question.row.meta
            where = [meta.episode, meta.criterion, meta.category, meta.subcategory, *filter(None, [question.own_meta])]
            digest.update(json.dumps([question.digest, question.truth, *where]).encode())
        return digest.hexdigest()[:16]


class _StoredRow(LogRecord):
    digest: str = Field(pattern="^[0-9a-f]{64}$")
    query: str
    row: Row


def store_rows(rows: RowFile, copy: Path) -> None:
    lines = (_StoredRow(digest=question.digest, query=question.query, row=question.row) for question in rows.questions)
    Journal(copy, _StoredRow, "a row").write_whole(lines)


def stored_rows(copy: Path, path: Path) -> RowFile:
    """The rows that `path` held when they were asked. They can be scored without their images."""
    episodes: dict[str, list[RowQuestion]] = {}
    for line in Journal(copy, _StoredRow, "a row").read():
        question = RowQuestion.of(line.row, line.row.images, line.digest, line.query)
        episodes.setdefault(line.row.meta.episode, []).append(question)
    rows = RowFile(path, tuple(map(tuple, episodes.values())))
    if rows.fingerprint != copy.stem:
        raise DataError(f"{copy}: this copy of {path} is missing or damaged; asking those rows again restores it")
    return rows


def twins_name(category: str, episode: str) -> str:
    """Is shared by the two crossed episodes that have the same shots."""
    return f"{category}/{episode.rpartition('/')[2]}"


def rows_path(path: Path) -> Path:
    """A built folder or an export stands for its test.jsonl."""
    return path / "test.jsonl" if path.is_dir() or is_export(path) else path


def _criteria(episode: Iterable[Question]) -> set[str]:
    return {question.criterion for question in episode}


def _shows_its_query(row: Row, hashes: Sequence[str]) -> bool:
    frames = row.meta.frames or 1
    pictures = [hashes[start : start + frames] for start in range(0, len(hashes), frames)]
    return bool(row.meta.shots and pictures) and not row.meta.blanked_query and pictures[-1] in pictures[:-1]


def load_rows(path: Path) -> RowFile:
    named = rows_path(path)
    path = built_folder(named.parent) / named.name
    as_built, changed = media_hashes(path.parent), dict[Path, None]()

    @functools.lru_cache(maxsize=1024)
    def find(name: str) -> tuple[str, str]:
        image = locate_image(name, path)
        # Rows may come from someone else, and must not be able to send just any file of the user's.
        if not media_type(str(image)).startswith("image/") or not image.stat().st_size:
            raise DataError(f"{path}: {name} is not an image")
        if image.stat().st_size > MAX_IMAGE_BYTES:
            raise DataError(f"{path}: {name} is over the limit of {MAX_IMAGE_BYTES:,} bytes")
        content, digest = read_image(str(image))
        if not digest.startswith(as_built.get(image.name, "")):
            if JPEG_END not in content:
                raise DataError(f"{image}: is damaged; run the same build again")
            changed[image] = None
        return sys.intern(str(image)), digest

    episodes: dict[str, tuple[RowQuestion, ...]] = {}
    kinds, controls, criteria, leaked = set(), set(), set(), 0
    for row in read_rows(path):
        found = [find(name) for name in row.images]
        digest = digest_of(row.prompt, (image_hash for _, image_hash in found), row.system, row.earlier_turns)
        episode = episodes.get(row.meta.episode, ())
        if row.meta.criterion in _criteria(episode):
            raise DataError(f"{path}: the episode {row.meta.episode} has two rows for criterion {row.meta.criterion}")
        query = row.meta.zoomed_query or row.meta.blanked_query or (found[-1][1][:16] if found else "")
        leaked += _shows_its_query(row, [image_hash for _, image_hash in found])
        row.images[:] = map(sys.intern, row.images)  # An image is in many rows, and a row may have dozens.
        question = RowQuestion.of(row, tuple(image for image, _ in found), digest, query)
        episodes[row.meta.episode] = (*episode, question)
        criteria.add(row.meta.criterion)
        kinds.add(bool(row.meta.choices))
        controls.add(row.meta.control)
    if not episodes:
        raise DataError(f"{path}: holds no rows")
    if changed:
        first, cure = next(iter(changed)), "If you did not change it, run the same build again."
        say(f"Warning: {first}: differs from what the build wrote{likewise(len(changed))}. {cure}")
    doubts = [
        *["The rows or their pictures were edited or cut after the build."]
        * bool(changed or changed_since_build(path)),
        *[f"In {leaked:,} rows the query is one of its own shots."] * bool(leaked),
    ]
    doubt = f"{' '.join(doubts)} So these scores are not those of the data set." if doubts else None
    rows = RowFile(named, tuple(episodes.values()), doubt)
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
