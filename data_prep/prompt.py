"""The prompt (appendix B.2). It is written once, into the row; training and every provider get the same text."""

from collections.abc import Callable, Sequence

from data_prep.criteria import label
from data_prep.episodes import Episode
from data_prep.options import Prompt
from data_prep.rows import IMAGE_TAG, Message, Meta, Row, Shot
from data_prep.samples import Sample
from data_prep.text import inert

SUFFIX = "Answer with Yes or No only."
REASONING_SUFFIX = (
    "Compare it with each of the examples above, step by step. "
    'Then end with a line that reads "Final answer: Yes" or "Final answer: No".'
)
REASONING_TOKENS = 1024


def episode_rows(
    episode: Episode,
    question: str,
    image_paths: Callable[[Sample], Sequence[str]],
    criteria: Sequence[str] = ("A", "B"),
    prompt: Prompt = "visual",
) -> list[Row]:
    """One row per criterion. They differ only in the in-between shots' labels, and perhaps in the answer."""
    query = episode.query
    pictured = [query] if prompt == "text" else [*episode.shots, query]
    images = [path for sample in pictured for path in image_paths(sample)]
    frames = len(images) // len(pictured)
    picture = IMAGE_TAG * frames
    ending = f"{picture}\n{question}\n{REASONING_SUFFIX if prompt == 'cot' else SUFFIX}"
    rows = []
    for criterion in criteria:
        shots = [Shot(subcategory=shot.subcategory, label=label(shot.tier, criterion)) for shot in episode.shots]
        examples = "".join(
            f"{inert(shot.subcategory) if prompt == 'text' else picture}\n{question}\nAnswer: {shot.label}\n\n"
            for shot in shots
        )
        rows.append(
            Row(
                messages=[
                    Message(role="user", content=examples + ending),
                    Message(role="assistant", content=label(query.tier, criterion)),
                ],
                images=images,
                meta=Meta(
                    episode=episode.name,
                    criterion=criterion,
                    category=query.category,
                    subcategory=query.subcategory,
                    tier=query.tier,
                    shots=shots,
                    view=query.view or None,
                    frames=frames if query.span else None,
                    reply_tokens=REASONING_TOKENS if prompt == "cot" else None,
                ),
            )
        )
    return rows
