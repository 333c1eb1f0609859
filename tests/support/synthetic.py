"""Rows that need no build, and a model whose replies to them are known."""

import json
import random
import re
from pathlib import Path

from tests.support.trees import write_image

TRUTHS = {"good": ("No", "No"), "stain": ("Yes", "No"), "scratch": ("Yes", "No"), "crack": ("Yes", "Yes")}
SPELLINGS = {"Yes": ["Yes", "Yes.", "Answer: yes", "<think>no?</think>Yes"], "No": ["No", "**No**", "No anomaly"]}


def write_rows(path, episodes):
    """`episodes` holds a category and a sub-category for each. A prompt says its own number and right answer."""
    path = Path(path)
    write_image(image := path.with_name("image.png"))
    with path.open("w") as file:
        for number, (category, subcategory) in enumerate(episodes):
            for criterion, truth, middle in zip("AB", TRUTHS[subcategory], ("Yes", "No"), strict=True):
                prompt = f"<image><image><image><image>row {number}{criterion} is {truth}"
                messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": truth}]
                meta = {"episode": f"{category}/{subcategory}/{number}", "criterion": criterion, "category": category}
                meta["subcategory"] = subcategory
                meta["shots"] = [{"subcategory": "any", "label": label} for label in ("Yes", "No", middle)]
                print(json.dumps({"messages": messages, "images": [str(image)] * 4, "meta": meta}), file=file)
    return path


def row_of(body):
    """The row's name, and its right answer."""
    return re.fullmatch(r"row (\w+) is (\w+)", body["messages"][0]["content"][-1]["text"]).groups()


def answer_to(row, truth):
    """What the model means and what it writes. It is mostly right, and now and then unsure or refusing (None)."""
    generator = random.Random(row)
    meant = generator.choices([truth, "Yes", "No", "Not sure", None], [70, 12, 12, 3, 3])[0]
    return meant, generator.choice(SPELLINGS.get(meant, [meant]))
