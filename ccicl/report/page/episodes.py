"""The data of the episode browser: a compressed block for each file of rows, which the page opens when it is chosen."""

import base64
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ccicl.report.page.thumbnails import Gallery
from ccicl.report.reading.entries import Answers, Scored
from ccicl.report.tables.table import shortened
from data_prep.rows import IMAGE_TAG
from eval_client.questions.reply import Reply
from eval_client.questions.row_file import RowQuestion
from eval_client.scoring.scores import Outcome

MISTAKES = {
    "right": "Right",
    "strict": "Always Yes, where the criterion decides",
    "lenient": "Always No, where the criterion decides",
    "reversed": "Changes its answer the wrong way",
    "unsteady": "Changes its answer, where it should not",
    "alarm": "Always Yes, where it is always No",
    "missed": "Always No, where it is always Yes",
    "wrong": "Wrong option",
    "unreadable": "Gives no answer",
    "unasked": "Has no reply yet",
}
REPLY_CHARACTERS = (20_000, 4000, 2000, 1000, 500, 200, 60)


def mistake(outcome: Outcome) -> str:
    if outcome.is_right:
        return "right"
    if None in outcome.predictions:
        return "unreadable"
    if outcome.is_choice:
        return "wrong"
    if len(set(outcome.predictions)) > 1:
        return "reversed" if outcome.is_sensitive else "unsteady"
    kinds = ("strict", "lenient") if outcome.is_sensitive else ("alarm", "missed")
    return kinds[outcome.predictions[0] == "No"]


@dataclass
class _Set:
    label: str
    models: dict[str, Answers] = field(default_factory=dict)


@dataclass(frozen=True)
class Blocks:
    blocks: list[tuple[str, str]]  # each file's label, and its data in base64
    cut_to: int | None  # characters, if any reply had to be shortened

    @property
    def size(self) -> int:
        return sum(len(block) for _, block in self.blocks)


def episode_blocks(scored: Sequence[Scored], gallery: Gallery, room: int) -> Blocks:
    """Long replies are shortened until all fits in `room` bytes. The pictures are added to `gallery`."""
    sets: dict[tuple[str, str], _Set] = {}
    for entry, _ in scored:
        for answers in [*filter(None, [entry.answers]), *entry.controls]:
            label = entry.data_label + f", {answers.rows.control}" * (answers is not entry.answers)
            sets.setdefault((label, answers.rows.fingerprint), _Set(label)).models[entry.label] = answers
    contents = [(row_set.label, _content(row_set, gallery)) for row_set in sets.values()]
    texts = (text for _, content in contents for text in content["texts"])
    longest = max(map(len, texts), default=0)
    for most in REPLY_CHARACTERS:
        blocks = Blocks(
            [(label, _packed(content, most)) for label, content in contents], most if longest > most else None
        )
        if blocks.size <= room:
            break
    return blocks


def _packed(content: dict[str, Any], most: int) -> str:
    text = json.dumps(
        content | {"texts": [shortened(whole, most) for whole in content["texts"]]}, separators=(",", ":")
    )
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _content(rows: _Set, gallery: Gallery) -> dict[str, Any]:
    """Replies are numbers into `texts`, since most are the same few words."""
    first, texts = next(iter(rows.models.values())), dict[str, int]()
    order = {name: place for place, name in enumerate(first.result.criteria)}
    outcomes = [{outcome.episode: outcome for outcome in answers.result.outcomes} for answers in rows.models.values()]

    def written(question: RowQuestion, reply: Reply | None) -> list[Any] | None:
        if reply is None:
            return None
        said = [texts.setdefault(text, len(texts)) for text in (reply.text, *filter(None, [reply.reasoning]))]
        return ["refused" if reply.refused else reply.answer(question.choices, question.words), *said]

    episodes = []
    for unordered in first.rows.episodes:
        questions = sorted(unordered, key=lambda question: order[question.row.meta.criterion])
        row, meta = questions[0].row, questions[0].row.meta
        frames = meta.frames or 1
        pictures = [gallery.add(row.images[at : at + frames], first.folder) for at in range(0, len(row.images), frames)]
        shown = pictures[:-1] if len(pictures) == len(meta.shots) + 1 else [None] * len(meta.shots)
        labels = zip(*([shot.label for shot in question.row.meta.shots] for question in questions), strict=False)
        episodes.append(
            {
                "name": meta.episode,
                "category": meta.category,
                "subcategory": meta.subcategory,
                "criteria": [question.row.meta.criterion for question in questions],
                "truths": [question.row.answer for question in questions],
                "asked": [
                    question.row.prompt.rpartition(IMAGE_TAG)[2].strip()
                    for question in (questions if meta.choices else questions[:1])
                ],
                "query": pictures[-1] if pictures else None,
                "shots": [[shot.subcategory, *rest] for shot, *rest in zip(meta.shots, shown, labels, strict=False)],
                "mistakes": [
                    mistake(group[meta.episode]) if meta.episode in group else "unasked" for group in outcomes
                ],
                "replies": [
                    [written(question, answers.reply(question)) for question in questions]
                    for answers in rows.models.values()
                ],
            }
        )
    return {
        "models": list(rows.models),
        "choices": first.rows.is_multiple_choice,
        "clips": bool(first.rows.questions[0].row.meta.frames),
        "episodes": episodes,
        "texts": list(texts),
    }
