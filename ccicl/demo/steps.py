"""Says which of the demo's steps is running, and about how long is left."""

from ccicl_core.terminal import say

# With the minutes that each takes in a first run on 2 cores
STEPS = {
    "judge": ("Judge the same solar cells for two customers", 0.8),
    "data": ("Build episodes from solar cells of several designs, and score nearest-shot on them", 0.2),
    "train": ("Make two adapters for SmolVLM-256M with swift: by the paper's recipe, MCT, and by ours, wired", 4.6),
    "serve": ("Serve the model and its adapters, and score them", 8.0),
    "report": ("Write the report", 0.1),
}


def begin(step: str, *, is_alone: bool = False) -> None:
    place = list(STEPS).index(step)
    coming = list(STEPS.values())[place : place + 1 if is_alone else None]
    left = max(1, round(sum(minutes for _, minutes in coming)))
    say(f"\n[{place + 1}/{place + len(coming)}] {coming[0][0]}. About {left} min left on 2 cores.")
