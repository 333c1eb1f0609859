"""Judges pictures by showing a model the nearest examples, in the prompt that models are trained on."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ccicl.inspection.examples import SIDES, Example, Side
from ccicl.inspection.methods.by_likeness import ByLikeness, Neighbours
from ccicl.inspection.methods.decisions import Attempt, Log, NoVerdict
from ccicl.inspection.methods.settings import Settings
from ccicl.inspection.pictures import Encoded
from ccicl.zoom import zoomed_frames
from ccicl_core.files import write_if_other
from ccicl_core.grouping import seeded
from ccicl_core.terminal import printable
from ccicl_core.vision.defects.encoder import DefectEncoder
from ccicl_core.vision.embedder import Embedder
from data_prep.episodes.prompt import Style
from data_prep.manifest import MEDIA
from data_prep.specs.criteria import Label
from eval_client.api import wait_for
from eval_client.backends.one_model import OneModel
from eval_client.questions.question import Question, digest_of
from eval_client.questions.reply import Reply

LABELS: dict[Side, Label] = {"ok": "No", "reject": "Yes"}
IMAGE_SHOTS, CLIP_SHOTS = 4, 3  # The shipped servers take 64 images a request, which is four clips.
PAPERS_SHOTS = 3  # Just three examples are all shown, as in training.
Case = tuple[Neighbours, Question]


class ByModel:
    def __init__(self, examples: Sequence[Example], embedder: Embedder, settings: Settings) -> None:
        count = settings.shots or (CLIP_SHOTS if settings.of_clips else IMAGE_SHOTS)
        self._settings, self._likeness = settings, ByLikeness(examples, embedder, count)
        self._most = None if len(examples) == PAPERS_SHOTS <= count else count
        self._finder = Embedder(DefectEncoder()) if settings.zoom else None

    def look(self, new: Encoded, log: Log, without: str | None = None) -> Case:
        neighbours = self._likeness.look(new, log, without)
        shots = _pick_shots(neighbours, self._most)
        labelled = [(shot.side, LABELS[shot.side]) for shot in shots]
        style = Style(self._settings.question, self._settings.wording, turns=self._settings.turns)
        *earlier_turns, prompt = style.dialogue(labelled, len(new.frames))
        frames = [frame for one in (*(shot.encoded for shot in shots), new) for frame in one.frames]
        frames = zoomed_frames(frames, self._finder, self._settings.image_size) if self._finder else frames
        files, hashes = zip(*(_kept(frame, log.folder / MEDIA) for frame in frames), strict=True)
        return neighbours, Question(
            prompt=prompt,
            images=files,
            digest=digest_of(prompt, hashes, style.system, earlier_turns),
            system=style.system,
            earlier_turns=earlier_turns,
            words=style.wording.words,
            shot_labels=tuple(label for _, label in labelled),
            frames=len(new.frames),
            episode=printable(str(new.picture.path)),
            criterion="your examples",
        )

    def decide(self, cases: Sequence[Case], log: Log) -> list[Attempt]:
        """The probe guards replies that are used again, so only a log that is kept needs one."""

        async def ask() -> list[Reply | None]:
            model = await OneModel.reach(self._settings.backend(probe=log.is_kept), log.folder)
            return await model.ask([question for _, question in cases])

        return [_decision(*case, reply) for case, reply in zip(cases, wait_for(ask()), strict=True)]


def _pick_shots(case: Neighbours, count: int | None) -> list[Example]:
    """The nearest examples, as many of each side, so that counting labels earns nothing. None shows them all."""
    sides = [[example for _, example in case.near[side]] for side in SIDES]
    each = None if count is None else min(count // 2, *map(len, sides))
    # The order must not tell the side or the distance, and must stay when only a label changes.
    shots = sorted((shot for some in sides for shot in some[:each]), key=lambda shot: shot.digest)
    seeded(0, "shots", case.picture.digest).shuffle(shots)
    return shots


def _kept(frame: bytes, folder: Path) -> tuple[str, str]:
    """Its file, and its SHA-256."""
    digest = hashlib.sha256(frame).hexdigest()
    write_if_other(file := folder / f"{digest[:16]}.jpg", frame)
    return str(file), digest


def _decision(case: Neighbours, question: Question, reply: Reply | None) -> Attempt:
    if reply is None:
        return NoVerdict("the endpoint gave no reply; the same command asks again", has_reply=False)
    if (answer := reply.answer(None, question.words)) is None:
        how = "was ended by the token cap (--max-tokens)" if reply.cut_off else f"reads {reply.text[:80]!r}"
        return NoVerdict(
            f"the model gave no {' or '.join(question.words or ('Yes', 'No'))}; its reply {how}", has_reply=True
        )
    decision = case.decided("reject" if answer == "Yes" else "ok", _chance_of_yes(reply.logprobs or {answer: 0}))
    return replace(decision, doubt=reply.doubt)


def _chance_of_yes(logprobs: Mapping[str, float]) -> float:
    """An answer that is not among the likeliest tokens counts as impossible."""
    yes, no = (math.exp(logprobs.get(answer, -math.inf)) for answer in ("Yes", "No"))
    return yes / (yes + no)
