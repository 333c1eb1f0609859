"""Answers Yes if the query has a defect, unless a shot that is labelled No has one like it."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cached_property

from ccicl_core.cache import short_hash
from ccicl_core.errors import DataError
from ccicl_core.vision.defects.decision import Weights
from ccicl_core.vision.defects.encoder import DefectEncoder
from ccicl_core.vision.defects.matcher import METHOD, Matcher
from ccicl_core.vision.defects.suspects import Shot
from ccicl_core.vision.embedder import Codes, Embedder
from eval_client.backends import DEFECT_MATCH
from eval_client.backends.local_method import LocalMethod, by_images
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply

LEAST_CHANCE = 1e-6


class DefectMatch(LocalMethod):
    address = DEFECT_MATCH
    reads_clips = False

    @cached_property
    def _encoder(self) -> DefectEncoder:
        return DefectEncoder()

    @cached_property
    def _weights(self) -> Weights:
        return Weights.shipped()

    def version(self) -> str:
        return f"{METHOD} {self._encoder.version} {short_hash(self._weights.presence, self._weights.likeness)}"

    def replies(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply], None, None]:
        embedder = Embedder(self._encoder)

        def answer(some: Sequence[Question]) -> list[Reply]:
            named = zip(some[0].read_images(), some[0].images, strict=True)
            *shots, query = (embedder.codes([content], name) for content, name in named)
            return [self._reply(shots, question.shot_labels, query) for question in some]

        with closing(embedder.each(by_images(questions), answer, "Episodes compared")) as outcomes:
            for some, replies in outcomes:
                if isinstance(replies, DataError):
                    raise replies
                yield from zip(some, replies, strict=True)

    def _reply(self, pictures: Sequence[Codes], labels: Sequence[str], query: Codes) -> Reply:
        if "No" not in labels:
            return Reply("Yes", model=self.address, reasoning="No shot shows what is acceptable.")
        shots = [
            Shot(codes, label == "Yes", place)
            for place, (codes, label) in enumerate(zip(pictures, labels, strict=True))
        ]
        found = Matcher(shots).find(query, self._weights)
        seen = "Unlike every shot" if found.is_unfamiliar else "A defect" if found.has_defect else "No defect"
        reasoning = (
            f"{seen}. Most like shot {shots.index(found.closest) + 1}. Score {found.score:.3f}. "
            f"Most suspect box: {','.join(f'{edge:.0%}' for edge in found.box)}."
        )
        chances = {"Yes": found.score, "No": 1 - found.score}
        logprobs = {label: math.log(max(chance, LEAST_CHANCE)) for label, chance in chances.items()}
        return Reply("Yes" if found.is_reject else "No", model=self.address, reasoning=reasoning, logprobs=logprobs)
