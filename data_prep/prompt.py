"""The prompt (appendix B.2). It is written once, into the row; training and every provider get the same text."""

from collections.abc import Callable

from data_prep.criteria import CRITERIA, label
from data_prep.episodes import Episode
from data_prep.rows import IMAGE_TAG, Message, Meta, Row, Shot
from data_prep.samples import Sample

SUFFIX = "Answer with Yes or No only."


def episode_rows(episode: Episode, question: str, image_path: Callable[[Sample], str]) -> list[Row]:
    """One row per criterion. They differ only in the in-between shot's label, and perhaps in the answer."""
    rows = []
    for criterion in CRITERIA:
        shots = [Shot(subcategory=shot.subcategory, label=label(shot.tier, criterion)) for shot in episode.shots]
        examples = "".join(f"{IMAGE_TAG}\n{question}\nAnswer: {shot.label}\n\n" for shot in shots)
        query = episode.query
        rows.append(
            Row(
                messages=[
                    Message(role="user", content=f"{examples}{IMAGE_TAG}\n{question}\n{SUFFIX}"),
                    Message(role="assistant", content=label(query.tier, criterion)),
                ],
                images=[image_path(sample) for sample in (*episode.shots, query)],
                meta=Meta(
                    episode=episode.name,
                    criterion=criterion,
                    category=query.category,
                    subcategory=query.subcategory,
                    tier=query.tier,
                    shots=shots,
                ),
            )
        )
    return rows
