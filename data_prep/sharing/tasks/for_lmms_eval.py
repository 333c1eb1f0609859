"""The functions and values that cc_icl.yaml names."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parent))  # lmms-eval loads this file by its path.
import cc_icl

FOLDER, REPLY_TOKENS = str(cc_icl.FOLDER), cc_icl.REPLY_TOKENS
_NO_REPLY = "[LMMS_EVAL_"  # It hands on a failed request as a reply that starts so.


def messages(row: Any) -> list[dict[str, Any]]:
    def content(part: Any) -> dict[str, Any]:
        return {"type": "text", "text": part} if isinstance(part, str) else {"type": "image", "url": part}

    turns = cc_icl.turns(row["messages"], row["images"])
    return [{"role": role, "content": list(map(content, parts))} for role, parts in turns]


def results(row: Any, replies: list[str]) -> dict[str, Any]:
    mark = None if replies[0].startswith(_NO_REPLY) else cc_icl.marked(row, replies[0])
    return dict.fromkeys(("cs", "ci", "overall", "episodes"), mark)


def _score(name: str, marks: list[Any]) -> Any:
    return cc_icl.scores(filter(None, marks))[name]


cs, ci, overall, episodes = (partial(_score, name) for name in ("cs", "ci", "overall", "episodes"))
