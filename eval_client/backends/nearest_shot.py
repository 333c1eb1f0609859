"""Answers with the label of the shot that the query is most like."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cached_property

from ccicl_core.errors import DataError
from ccicl_core.vision.embedder import Embedder
from ccicl_core.vision.patches import METHOD, PatchEncoder, Patches, distances
from eval_client.backends.local_method import LocalMethod, by_images
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply


class NearestShot(LocalMethod):
    address = "nearest-shot"

    @cached_property
    def _encoder(self) -> PatchEncoder:
        return PatchEncoder()

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._encoder)

    def version(self) -> str:
        return f"{self._encoder.model.digest} {METHOD}"

    def replies(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply], None, None]:
        same_images = by_images(questions)
        with closing(
            self._embedder.each(same_images, lambda some: self._distances(some[0]), "Episodes compared")
        ) as outcomes:
            for some, found in outcomes:
                if isinstance(found, DataError):
                    raise found
                yield from ((question, self._reply(question, found)) for question in some)

    def _distances(self, question: Question) -> list[float]:
        """From the query to each shot."""
        contents = question.read_images()
        *shots, query = (
            Patches(self._embedder.codes(contents[start : start + question.frames], question.images[start]))
            for start in range(0, len(contents), question.frames)
        )
        return distances(query, shots)

    def _reply(self, question: Question, found: Sequence[float]) -> Reply:
        """A tie goes to the first shot, and not to the commoner label: this method must never count labels."""
        nearest = found.index(min(found))
        reasoning = f"Shot {nearest + 1} is the nearest. Distances: {', '.join(f'{one:.3f}' for one in found)}."
        return Reply(question.shot_labels[nearest], model=self.address, reasoning=reasoning)
