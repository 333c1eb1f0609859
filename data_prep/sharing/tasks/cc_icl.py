"""What a harness needs to run CC-ICL on the export that this folder is in. It needs pyarrow, and no ccicl."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow.dataset
from cc_icl_parse import read_answer

FOLDER = Path(__file__).resolve().parents[1]
TESTS = pyarrow.dataset.dataset(sorted(map(str, FOLDER.glob("data/test-*.parquet"))))
_ROWS = TESTS.to_table(["episode", "answer", "messages", "meta"]).to_pylist()
_ROWS_OF = Counter(row["episode"] for row in _ROWS)
REPLY_TOKENS = max(json.loads(row["meta"]).get("reply_tokens") or 32 for row in _ROWS)
Row = Mapping[str, Any]


def turns(messages: Sequence[Row], images: Iterable[object]) -> Iterator[tuple[str, list[Any]]]:
    """Each role with its texts and images. The last message is the right reply, and is left out."""
    left = iter(images)
    for message in messages[:-1]:
        parts = filter(None, re.split("(<image>)", message["content"]))
        yield message["role"], [next(left) if part == "<image>" else part for part in parts]


def marked(row: Row, reply: str, *, cut_off: bool = False) -> dict[str, Any]:
    meta = json.loads(row["meta"])
    words = (meta.get("wording") or {}).get("words")
    said = read_answer(reply, meta.get("choices"), words and tuple(words), cut_off=cut_off)
    return {"episode": row["episode"], "answer": row["answer"], "said": said, "is_choice": bool(meta.get("choices"))}


def scores(marks: Iterable[Row]) -> dict[str, float]:
    """An episode counts only if all its rows are right. One that lacks a reply is left out."""
    by_episode: dict[str, list[Row]] = defaultdict(list)
    for mark in marks:
        by_episode[mark["episode"]].append(mark)
    right: dict[str, list[bool]] = {"cs": [], "ci": [], "overall": []}
    for rows in (rows for name, rows in by_episode.items() if len(rows) == _ROWS_OF[name]):
        kind = [] if rows[0]["is_choice"] else ["cs" if len({row["answer"] for row in rows}) > 1 else "ci"]
        for name in ("overall", *kind):
            right[name].append(all(row["said"] == row["answer"] for row in rows))
    percent = {name: 100 * sum(each) / len(each) if each else float("nan") for name, each in right.items()}
    return percent | {"episodes": len(right["overall"])}
