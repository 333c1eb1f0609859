"""The prompt. It is written once, into the row; training and every provider get the same text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, cycle

from data_prep.episodes.episode import Episode
from data_prep.files.text import inert
from data_prep.flag_values import Prompt
from data_prep.rows import IMAGE_TAG, REASONING_TOKENS, ROLES, Message, Meta, Row, RowWording, Shot
from data_prep.specs.criteria import Context, Label
from data_prep.specs.wording import USUAL, Wording

IMAGE_QUESTION = "Is there an anomaly in the image?"
CLIP_QUESTION = "Is there any abnormal behavior in this video?"
QUERY = "{image}\n{question}"
SUFFIX = "Answer with {yes} or {no} only."
REASONING_SUFFIX = (
    "Compare it with each of the examples above, step by step. "
    'Then end with a line that reads "Final answer: {yes}" or "Final answer: {no}".'
)


@dataclass(frozen=True)
class Style:
    """How shots and a query are put into words."""

    question: str
    wording: Wording = USUAL
    prompt: Prompt = "visual"
    turns: bool = False

    @property
    def system(self) -> str | None:
        return self.wording.system and self.wording.fill(self.wording.system, self.question)

    def dialogue(self, shots: Iterable[tuple[str, Label]], frames: int = 1) -> list[str]:
        """The user's and the assistant's turns, up to the query. Only a text prompt shows the shots' names."""
        wording, picture = self.wording, IMAGE_TAG * frames
        shown = [(inert(name) if self.prompt == "text" else picture, wording.word_for(label)) for name, label in shots]
        plain = wording.query or f"{QUERY}\n{SUFFIX}"
        template = (wording.query or f"{QUERY}\n{REASONING_SUFFIX}") if self.prompt == "cot" else plain
        query = wording.fill(template, self.question, image=picture)
        if self.turns:  # Each shot is asked as a query is.
            pairs = ((wording.fill(plain, self.question, image=image), answer) for image, answer in shown)
            return [*chain.from_iterable(pairs), query]
        examples = (wording.fill(wording.shot, self.question, image=image, answer=answer) for image, answer in shown)
        return ["\n\n".join([*examples, query])]

    def target(self, context: Context) -> str:
        answer = self.wording.word_for(context.answer)
        return f"{inert(context.rationale.strip())}\nFinal answer: {answer}" if context.rationale else answer


def episode_row(
    episode: Episode, context: Context, style: Style, images: Sequence[Sequence[str]], spec_name: str
) -> Row:
    """`images` holds the paths of each shot that is pictured, and then the query's."""
    query, frames, wording = episode.query, len(images[-1]), style.wording
    shots = [(shot.subcategory, label) for shot, label in zip(episode.shots, context.labels, strict=True)]
    turns = zip(cycle(ROLES), [*style.dialogue(shots, frames), style.target(context)])
    return Row(
        messages=[
            *([Message(role="system", content=style.system)] if style.system else []),
            *(Message(role=role, content=text) for role, text in turns),
        ],
        images=[path for paths in images for path in paths],
        meta=Meta(
            episode=episode.name,
            criterion=context.criterion,
            category=query.category,
            subcategory=query.subcategory,
            tier=query.tier,
            shots=[Shot(subcategory=name, label=label) for name, label in shots],
            view=query.view or None,
            frames=frames if query.span else None,
            reply_tokens=REASONING_TOKENS if style.prompt == "cot" else None,
            wording=None if wording == USUAL else RowWording(name=wording.name or spec_name, words=wording.words),
            **episode.meta,
        ),
    )
