"""A recipe to copy. Try it with `--recipe py:data_prep.recipes.example:with_reasons`."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from data_prep import Episode, Sample


def with_reasons(episodes: list[Episode], samples: list[Sample], rng: Random) -> Iterator[Episode]:
    """The paper's episodes, with targets that name the most similar example before they answer."""
    for episode in episodes:
        alike = [place for place, shot in enumerate(episode.shots, 1) if shot.kind == episode.query.kind]
        closest = rng.choice(alike)
        contexts = [replace(context, rationale=f"It is most like example {closest}.") for context in episode.contexts]
        yield replace(episode, contexts=contexts, meta={"closest": closest})


with_reasons.prompt = "cot"  # type: ignore[attr-defined]
