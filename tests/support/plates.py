"""Drawn metal plates: a large, constant part, with a small defect somewhere on it."""

import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

KINDS = ("good", "stain", "scratch", "crack")
SPEC = """\
question: Is there an anomaly in the image?
categories:
  plate: {split: test, normal: [good], minor: [stain], moderate: [scratch], severe: [crack]}
"""


def draw_plate(kind, number):
    rng = random.Random(f"{kind}{number}")
    grain = np.random.default_rng(rng.getrandbits(32)).normal(rng.uniform(160, 185), 5, (256, 32))
    image = Image.fromarray(grain.astype(np.uint8)).resize((256, 256)).convert("RGB")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 255, 255), outline="#203040", width=22)
    for centre in ((48, 48), (208, 48), (48, 208), (208, 208)):
        draw.circle(centre, 11, "#203040", "#dddddd", 2)
    x, y = rng.uniform(75, 170), rng.uniform(70, 170)
    if kind == "stain":
        for _ in range(5):
            draw.circle((x + rng.gauss(0, 3), y + rng.gauss(0, 3)), rng.uniform(2, 6), "#a5763f")
    if kind == "scratch":
        draw.line((x, y, x + rng.uniform(-25, 25), y + rng.uniform(20, 35)), "#ffffff", 2)
    if kind == "crack":
        draw.line([(x + 5 * step, y + rng.uniform(-7, 7)) for step in range(7)], "#101010", 2)
    shift = (rng.uniform(-4, 4), rng.uniform(-4, 4))
    turned = image.rotate(rng.uniform(-3, 3), Image.Resampling.BICUBIC, translate=shift, fillcolor="#203040")
    return turned.filter(ImageFilter.GaussianBlur(0.5))


def write_plates(folder, numbers, kinds=KINDS):
    for kind in kinds:
        Path(folder, kind).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            draw_plate(kind, number).save(Path(folder, kind, f"{kind}{number}.png"))
