"""Reads the multiple-choice questions of MMBench and MMStar, from TSV or parquet files."""

import base64
import binascii
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccicl_core.errors import DataError
from data_prep.files.listing import walk
from data_prep.files.parquet import Shard
from data_prep.files.tables import as_text, read_table
from data_prep.files.text import match_key
from data_prep.problems import InputReport

LETTERS = "ABCDE"
REQUIRED = ("index", "question", "image")
COLUMNS = dict.fromkeys((*REQUIRED, "answer", "hint", *LETTERS, "category", "l2-category"), ())
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+.*")


@dataclass(frozen=True)
class ChoiceQuestion:
    where: str
    index: int
    text: str
    hint: str
    options: tuple[str, ...]  # MMStar has none: they are in its text.
    answer: str  # a letter
    category: str
    subcategory: str
    image: bytes


def read_questions(root: Path, report: InputReport) -> list[ChoiceQuestion]:
    rows = [row for path in _files(root) for row in _rows(path, report)]
    if not any(as_text(cells.get("answer")).lower() not in ("", "nan") for _, cells in rows):
        raise DataError(f"{root}: has no answers, so it cannot be scored. MMBench gives them for its dev split only.")
    pictures = {as_text(cells["index"]): cells["image"] for _, cells in rows}
    questions: dict[int, ChoiceQuestion] = {}
    for where, cells in rows:
        try:
            question = _question(where, cells, pictures)
            if (first := questions.setdefault(question.index, question)) is not question:
                raise ValueError(f"has the same index as {first.where}")
        except ValueError as error:
            report.fail(f"{where}: {error}")
    return [questions[index] for index in sorted(questions)]


def _files(root: Path) -> list[Path]:
    """A folder may hold one table, or the shards of one split."""
    if not root.is_dir():
        return [root]
    files = [path for path in walk(root) if path.suffix.lower() in (".tsv", ".parquet")]
    if len({(path.parent, _SHARD_NUMBER.sub("", path.name)) for path in files}) != 1:
        found = ", ".join(str(path.relative_to(root)) for path in files) or "none"
        raise DataError(f"{root}: give one .tsv or .parquet file as --root; found {found}")
    return files


def _rows(path: Path, report: InputReport) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not path.is_file():
        raise DataError(f"{path}: no such file")
    if path.suffix.lower() != ".parquet":
        yield from ((record.where, record.cells) for record in read_table(path, COLUMNS, REQUIRED, report))
        return
    names = {match_key(column): column for column in COLUMNS}
    for number, row in enumerate(Shard.local(path).rows(REQUIRED, others=True), 1):
        yield f"{path}, row {number}", {names.get(match_key(name), name): value for name, value in row.items()}


def _question(where: str, cells: Mapping[str, Any], pictures: Mapping[str, Any]) -> ChoiceQuestion:
    answer = as_text(cells.get("answer")).upper()

    def text(column: str) -> str:
        """pandas wrote empty cells as nan. An option that is the right answer is meant, though."""
        value = as_text(cells.get(column))
        return "" if value == "nan" and column != answer else value

    options = [text(letter) for letter in LETTERS]
    while options and not options[-1]:
        options.pop()
    if not re.fullmatch(r"\d{1,12}", text("index")):
        raise ValueError(f"its index is not a whole number: {text('index')[:40]}")
    if not text("question") + text("hint"):
        raise ValueError("has no question")
    if answer not in list(LETTERS[: len(options) or 4]):
        raise ValueError(f"its answer is not the letter of one of its options: '{answer[:40]}'")
    labels = text("category") or "all", text("l2-category") or "all"
    image = _image(cells["image"], pictures)
    return ChoiceQuestion(
        where, int(text("index")), text("question"), text("hint"), tuple(options), answer, *labels, image
    )


def _image(cell: Any, pictures: Mapping[str, Any]) -> bytes:
    """The bytes themselves, base64, or the index of the row that holds them."""
    if not isinstance(cell, bytes | dict) and len(index := as_text(cell)) < 32:
        cell = pictures.get(index)
        if not isinstance(cell, bytes | dict) and len(as_text(cell)) < 32:
            raise ValueError(f"its image is neither there nor in a row with the index '{index}'")
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    try:
        return content if isinstance(content, bytes) else base64.b64decode(as_text(content).rpartition("base64,")[2])
    except binascii.Error as error:
        raise ValueError("its image is not base64; a spreadsheet program may have cut the cell short") from error
