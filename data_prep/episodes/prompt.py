"""The prompt. It is written once, into the row; training and every provider get the same text."""

from collections.abc import Iterable, Sequence

from data_prep.episodes.episode import Episode
from data_prep.files.text import inert
from data_prep.flag_values import Prompt
from data_prep.rows import IMAGE_TAG, Message, Meta, Row, RowWording, Shot
from data_prep.specs.criteria import Context, Label
from data_prep.specs.spec import Spec
from data_prep.specs.wording import USUAL, Wording

IMAGE_QUESTION = "Is there an anomaly in the image?"
CLIP_QUESTION = "Is there any abnormal behavior in this video?"
QUERY = "{image}\n{question}"
SUFFIX = "Answer with {yes} or {no} only."
REASONING_SUFFIX = (
    "Compare it with each of the examples above, step by step. "
    'Then end with a line that reads "Final answer: {yes}" or "Final answer: {no}".'
)
REASONING_TOKENS = 1024


def prompt_text(
    question: str,
    shots: Iterable[tuple[str, Label]],
    frames: int = 1,
    prompt: Prompt = "visual",
    wording: Wording = USUAL,
) -> str:
    """`shots` holds each one's name and label. Only a text prompt shows the names."""
    picture = IMAGE_TAG * frames
    examples = (
        wording.fill(
            wording.shot, question, image=inert(name) if prompt == "text" else picture, answer=wording.word_for(label)
        )
        for name, label in shots
    )
    query = (
        f"{wording.query or QUERY}\n{REASONING_SUFFIX}" if prompt == "cot" else wording.query or f"{QUERY}\n{SUFFIX}"
    )
    return "\n\n".join([*examples, wording.fill(query, question, image=picture)])


def system_text(question: str, wording: Wording) -> str | None:
    return wording.system and wording.fill(wording.system, question)


def episode_rows(
    episode: Episode, contexts: Sequence[Context], spec: Spec, images: Sequence[Sequence[str]], prompt: Prompt
) -> list[Row]:
    """One row per criterion. `images` holds the paths of each shot that is pictured, and then the query's."""
    query, frames, wording = episode.query, len(images[-1]), spec.wording
    system = system_text(spec.question, wording)
    rows = []
    for context in contexts:
        shots = [(shot.subcategory, label) for shot, label in zip(episode.shots, context.labels, strict=True)]
        rows.append(
            Row(
                messages=[
                    *([Message(role="system", content=system)] if system else []),
                    Message(role="user", content=prompt_text(spec.question, shots, frames, prompt, wording)),
                    Message(role="assistant", content=wording.word_for(context.answer)),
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
                    reply_tokens=REASONING_TOKENS if prompt == "cot" else None,
                    wording=None
                    if wording == USUAL
                    else RowWording(name=wording.name or spec.name, words=wording.words),
                ),
            )
        )
    return rows
