"""Answers rows with any method: it is fitted on the row's shots, where Yes means reject."""

import asyncio
import io
import math
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

from ccicl_core.errors import DataError
from ccicl_core.images import decode
from ccicl_core.parallel import for_each
from ccicl_core.terminal import muted
from ccicl_core.vision.methods import method_named
from ccicl_core.vision.pictures import SIDES, Example, Picture
from eval_client.backends.in_process import InProcess
from eval_client.backends.protocol import BackendOptions
from eval_client.log.answer_log import AnswerLog, Subject, announce
from eval_client.questions.question import Question, QuestionSet
from eval_client.questions.reply import Reply

LEAST_CHANCE = 1e-6


class MethodBackend(InProcess):
    def __init__(self, options: BackendOptions, name: str) -> None:
        if len(options.endpoint) > 1 or options.batch or {*options.models} - {name}:
            raise ValueError(f"{name} runs here, so it takes no other endpoint, no --model and no --batch")
        self.address, self._method = name, method_named(name)
        self.reads_clips = self._method.reads_clips

    async def models(self) -> list[str]:
        _ = self._method.fingerprint  # It may need weights that are missing.
        return [self.address]

    async def identify(self, log: AnswerLog) -> list[Subject]:
        return [Subject(self.address, f"{self.address} {self._method.fingerprint}")]

    async def answer(self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog) -> None:
        (subject,) = subjects
        for rows in sets:
            episodes = [list(group) for _, group in groupby(announce(log, subject, rows), lambda row: row.images)]
            with closing(for_each(episodes, self._replies, "Episodes compared")) as outcomes:
                for questions, replies in outcomes:
                    if isinstance(replies, DataError):
                        raise replies
                    for question, reply in zip(questions, replies, strict=True):
                        log.add(subject, rows.path, question, reply)
                    await asyncio.sleep(0)  # Ctrl-C arrives as a cancellation.

    @muted()
    def _replies(self, questions: Sequence[Question]) -> list[Reply]:
        """The questions share their images."""
        first = questions[0]
        named = zip(first.read_images(), first.images, strict=True)
        frames = [decode(io.BytesIO(content), name).image for content, name in named]
        *shots, query = (
            Picture.of(frames[start : start + first.frames], Path(first.images[start]))
            for start in range(0, len(frames), first.frames)
        )
        return [self._reply(question, shots, query) for question in questions]

    def _reply(self, question: Question, shots: Sequence[Picture], query: Picture) -> Reply:
        labels, (yes, no) = question.shot_labels, question.words or ("Yes", "No")
        if "No" not in labels or ("Yes" not in labels and self._method.needs_rejects):
            return Reply(no if "No" in labels else yes, model=self.address, reasoning="All shots have that label.")
        examples = [Example(shot, SIDES[labels[place] == "Yes"], str(place)) for place, shot in enumerate(shots)]
        prediction = method_named(self.address).fit(examples).predict(query)
        facts = [f"Most like shot {examples.index(prediction.closest) + 1}", f"score {prediction.score:.3f}"]
        facts += [f"suspect region {region.box}" for region in prediction.regions]
        chances = {"Yes": prediction.score, "No": 1 - prediction.score}
        return Reply(
            yes if prediction.score >= 0.5 else no,
            model=self.address,
            reasoning="; ".join(filter(None, [*facts, prediction.review])),
            logprobs={label: math.log(max(chance, LEAST_CHANCE)) for label, chance in chances.items()},
        )
