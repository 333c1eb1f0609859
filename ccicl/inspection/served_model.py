"""The method that shows a model the nearest examples, in the prompt that models are trained on."""

import hashlib
import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from ccicl_core.errors import CciclError, DataError, EvalError
from ccicl_core.files import write_if_other
from ccicl_core.grouping import seeded
from ccicl_core.images import as_jpeg, padded
from ccicl_core.parallel import for_each
from ccicl_core.terminal import printable
from ccicl_core.vision import zoom
from ccicl_core.vision.methods.nearest_shot import NearestShot, Neighbours
from ccicl_core.vision.methods.protocol import Method, Prediction, Query
from ccicl_core.vision.pictures import SIDES, Example, Picture, Side
from data_prep.episodes.prompt import Style
from data_prep.manifest import MEDIA
from data_prep.specs.criteria import Label
from data_prep.specs.wording import USUAL, Wording
from eval_client.api import wait_for
from eval_client.backends.one_model import OneModel
from eval_client.backends.opening import open_backend
from eval_client.backends.protocol import Backend, BackendOptions
from eval_client.chat.request_settings import RequestSettings
from eval_client.cost.allowance import Allowance
from eval_client.questions.question import Question, digest_of
from eval_client.questions.reply import Reply

LABELS: dict[Side, Label] = {"ok": "No", "reject": "Yes"}
IMAGE_SHOTS, CLIP_SHOTS, MAX_SHOTS = 4, 3, 16  # The shipped servers take 64 images a request, which is four clips.
PAPERS_SHOTS = 3  # Just three examples are all shown, as in training.


class UnclearReply(EvalError):
    """The model replied, but with no verdict."""


class ModelSettings(RequestSettings):
    endpoint: tuple[str, ...] = ()
    model: str | None = None
    concurrency: int | None = None
    of_clips: bool
    question: str
    image_size: int = Field(ge=32, le=4096)
    shots: int | None = None
    wording: Wording = USUAL
    zoom: bool = False
    turns: bool = False
    allowance: Allowance = Field(default_factory=Allowance, exclude=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.shots is not None and not 2 <= self.shots <= MAX_SHOTS:
            raise ValueError(f"--shots must be from 2 to {MAX_SHOTS}")
        if self.zoom and self.of_clips:
            raise ValueError("--zoom is for images, and most examples are videos")
        self.backend()
        return self

    def backend(self, *, probe: bool = False) -> Backend:
        """It loads and sends nothing yet, so it is safe for whatever a file names."""
        models = [self.model] if self.model else []
        chosen: dict[str, Any] = {"request": self.request, "max_cost": self.allowance.left, "probe": probe}
        return open_backend(BackendOptions(self.endpoint, models, self.concurrency, **chosen))


class ServedModel(Method):
    def __init__(self, settings: ModelSettings) -> None:
        self._settings, self._nearest = settings, NearestShot(settings.image_size)
        self._shot_frames = lru_cache(256)(self._rendered)

    @property
    def fingerprint(self) -> str:
        """The weights behind the name cannot be known without asking."""
        return self._settings.model or ""

    def fit(self, examples: Sequence[Example]) -> Self:
        count = self._settings.shots or (CLIP_SHOTS if self._settings.of_clips else IMAGE_SHOTS)
        self._shots_a_side = None if len(examples) == PAPERS_SHOTS <= count else count // 2
        self.notes = self._nearest.fit(examples).notes
        return self

    def predict(self, picture: Picture, without: str | None = None) -> Prediction:
        (outcome,) = self.predict_all([Query(lambda: picture, without)], "Pictures judged", None)
        if isinstance(outcome, CciclError):
            raise outcome
        return outcome

    def predict_all(self, queries: Sequence[Query], counted: str, log: Path | None) -> list[Prediction | CciclError]:
        """All are asked at once, so that the cost is known first. Only replies that are kept need the probe."""

        async def ask(questions: Sequence[Question]) -> list[Reply | None]:
            model = await OneModel.reach(self._settings.backend(probe=bool(log)), folder)
            return await model.ask(questions, self._settings.allowance)

        with tempfile.TemporaryDirectory() as scratch:
            folder = log or Path(scratch)
            cases = [case for _, case in for_each(queries, lambda query: self._case(query, folder), counted)]
            questions = [case[1] for case in cases if not isinstance(case, DataError)]
            replies = iter(wait_for(ask(questions)) if questions else ())
        return [case if isinstance(case, DataError) else _by_reply(*case, next(replies)) for case in cases]

    def _case(self, query: Query, folder: Path) -> tuple[Prediction, Question]:
        """What nearest-shot says, and what the model is to be asked."""
        picture, settings = query.read(), self._settings
        neighbours, own_frames = self._nearest.neighbours(picture, query.without), self._rendered(picture)
        shots = self._pick_shots(neighbours, rendered_digest(own_frames))
        if settings.zoom:
            wholes = [shown.frames()[0] for shown in (*(shot.picture for shot in shots), picture)]
            frames = [as_jpeg(padded(image, settings.image_size)) for image in zoom.close_ups(wholes)]
        else:
            frames = [*(frame for shot in shots for frame in self._shot_frames(shot.picture)), *own_frames]
        hashes = [hashlib.sha256(frame).hexdigest() for frame in frames]
        files = [folder / MEDIA / f"{digest[:16]}.jpg" for digest in hashes]
        for file, frame in zip(files, frames, strict=True):
            write_if_other(file, frame)
        style = Style(settings.question, settings.wording, turns=settings.turns)
        *earlier_turns, prompt = style.dialogue([(shot.side, LABELS[shot.side]) for shot in shots], len(own_frames))
        return self._nearest.by_neighbours(neighbours), Question(
            prompt=prompt,
            images=list(map(str, files)),
            digest=digest_of(prompt, hashes, style.system, earlier_turns),
            system=style.system,
            earlier_turns=earlier_turns,
            words=style.wording.words,
            shot_labels=tuple(LABELS[shot.side] for shot in shots),
            frames=len(own_frames),
            episode=printable(str(picture.path)),
            criterion="your examples",
        )

    def _pick_shots(self, neighbours: Neighbours, seed: str) -> list[Example]:
        """The nearest examples, as many of each side, so that counting labels earns nothing."""
        count = self._shots_a_side and min(self._shots_a_side, *map(len, neighbours.values()))
        shots = [example for side in SIDES for _, example in neighbours[side][:count]]
        # The order must not tell the side or the distance, and must stay when only a label changes.
        shots.sort(key=lambda shot: rendered_digest(self._shot_frames(shot.picture)))
        seeded(0, "shots", seed).shuffle(shots)
        return shots

    def _rendered(self, picture: Picture) -> list[bytes]:
        return rendered(picture, self._settings.image_size)


def rendered(picture: Picture, side: int) -> list[bytes]:
    """As a build would write it."""
    return [as_jpeg(padded(frame, side)) for frame in picture.frames()]


def rendered_digest(frames: Sequence[bytes]) -> str:
    return hashlib.sha256("".join(hashlib.sha256(frame).hexdigest() for frame in frames).encode()).hexdigest()[:16]


def _by_reply(nearest: Prediction, question: Question, reply: Reply | None) -> Prediction | EvalError:
    """The score is the chance of Yes against No, but always on the side of the word that the model wrote."""
    if reply is None:
        return EvalError(f"{question.episode}: the endpoint gave no reply; the same command asks again")
    if (answer := reply.answer(None, question.words)) is None:
        how = "was ended by the token cap (--max-tokens)" if reply.cut_off else f"reads {reply.text[:80]!r}"
        words = " or ".join(question.words or ("Yes", "No"))
        return UnclearReply(f"{question.episode}: the model gave no {words}; its reply {how}")
    yes, no = (math.exp((reply.logprobs or {answer: 0}).get(word, -math.inf)) for word in ("Yes", "No"))
    score = max(yes / (yes + no), 0.5) if answer == "Yes" else min(yes / (yes + no), 0.4999)
    return replace(nearest, score=score, doubt=reply.doubt or "")
