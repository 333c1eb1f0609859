"""The prompt (appendix B.2). It is written once, into the row; training and every provider get the same text."""

from collections.abc import Iterable, Sequence

from data_prep.episodes.episode import Episode
from data_prep.files.text import inert
from data_prep.flag_values import Prompt
from data_prep.rows import IMAGE_TAG, Message, Meta, Row, Shot
from data_prep.specs.criteria import Context, Label

IMAGE_QUESTION = "Is there an anomaly in the image?"
CLIP_QUESTION = "Is there any abnormal behavior in this video?"
SUFFIX = "Answer with Yes or No only."
REASONING_SUFFIX = (
    "Compare it with each of the examples above, step by step. "
    'Then end with a line that reads "Final answer: Yes" or "Final answer: No".'
)
REASONING_TOKENS = 1024


def prompt_text(question: str, shots: Iterable[tuple[str, Label]], frames: int = 1, prompt: Prompt = "visual") -> str:
    """`shots` holds each one's name and label. Only a text prompt shows the names."""
    picture = IMAGE_TAG * frames
    examples = "".join(
        f"{inert(name) if prompt == 'text' else picture}\n{question}\nAnswer: {label}\n\n" for name, label in shots
    )
    return f"{examples}{picture}\n{question}\n{REASONING_SUFFIX if prompt == 'cot' else SUFFIX}"


def episode_rows(
    episode: Episode, contexts: Sequence[Context], question: str, images: Sequence[Sequence[str]], prompt: Prompt
) -> list[Row]:
    """One row per criterion. `images` holds the paths of each shot that is pictured, and then the query's."""
    query, frames = episode.query, len(images[-1])
    rows = []
    for context in contexts:
        shots = [(shot.subcategory, label) for shot, label in zip(episode.shots, context.labels, strict=True)]
        rows.append(
            Row(
                messages=[
                    Message(role="user", content=prompt_text(question, shots, frames, prompt)),
                    Message(role="assistant", content=context.answer),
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
                ),
            )
        )
    return rows
