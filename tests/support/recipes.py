"""A user's recipe with every liberty: turns, a rationale, and a key of its own."""

from pathlib import Path

SOURCE = """\
from dataclasses import replace


def explained(episodes, samples, rng):
    for episode in episodes:
        contexts = [replace(one, rationale=f"It is {episode.query.subcategory}.") for one in episode.contexts]
        yield replace(episode, contexts=contexts, meta={"lot": rng.randrange(100)})


explained.turns = True
explained.prompt = "cot"
"""


def write_recipe(file="mine.py", source=SOURCE):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(source)
    return f"py:{file}:explained"
