"""A few questions in the columns of MMBench's TSV files."""

import base64
import csv
from pathlib import Path

from tests.support.ccbench import png

QUESTIONS = {1: ["right", "None", 'a "dog",\nsitting', "<image>"], 2: ["wrong", "right"], 7: ["3", "4", "right"]}


def mmbench(turned=True):
    rows = []
    for index, options in QUESTIONS.items():
        for turn in range(len(options) if turned else 1):
            now = options[turn:] + options[:turn]
            cells = {"index": index + turn * 10**6, "question": f"Question {index}?", "hint": "Look." * (index == 2)}
            cells |= dict(zip("ABCD", [*now, "", ""], strict=False), answer="ABCD"[now.index("right")])
            image = index if turn else base64.b64encode(png(str(index))).decode()
            rows.append({**cells, "category": "scene", "image": image, "l2-category": "coarse"})
    return rows


def write_tsv(rows):
    with Path("set.tsv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)
    return "set.tsv"
