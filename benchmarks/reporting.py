"""The report at CC-Bench's size: how large its page is, and how soon it shows an episode."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.chromium import chromium
from benchmarks.generated import sample_paths, write_rows
from benchmarks.measure import Measurement, run_python
from eval_client.log.answer_log import Subject, open_log
from eval_client.questions.reply import Reply
from eval_client.questions.row_file import RowFile, load_rows

DOMAINS = {"first": (1000, 1, 448), "second": (2160, 1, 448), "clips": (420, 16, 224)}  # episodes, frames, pixels
MODELS, REPEATS, REASONING_WORDS = 8, 3, 200


def findings(folder: Path) -> Iterator[Measurement]:
    _write_log(run := folder / "run", [_write_rows(folder / name, *shape) for name, shape in DOMAINS.items()])
    usage = run_python(["-m", "ccicl", "report", run], {})
    page, bare = run / "report" / "report.html", run / "bare.html"
    size = page.stat().st_size
    bare.write_text(f'<script type="text/plain">{"A" * size}</script><article>Ready</article>')
    times = [(_seconds_to_open(page), _seconds_to_open(bare)) for _ in range(REPEATS)]
    yield Measurement("The page's MB", [size / 1e6], at_most=50)
    yield Measurement("  seconds until it shows an episode", [ours for ours, _ in times])
    yield Measurement("  that, against an empty page of the same size", [ours / empty for ours, empty in times])
    yield Measurement("  seconds to write the report", [usage.seconds])
    yield Measurement("  peak MB while writing it", [usage.megabytes])


def _seconds_to_open(file: Path) -> float:
    with chromium() as browser:
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("article")
        return time.perf_counter() - start


def _write_rows(folder: Path, episodes: int, frames: int, pixels: int) -> RowFile:
    """Every query is another picture, of a fine texture that compresses as badly as a carpet."""
    noise, samples = np.random.default_rng(pixels + episodes), sample_paths(folder, episodes, frames)
    for path in (path for sample in samples for path in sample):
        texture = noise.integers(60, 200, (pixels // 6, pixels // 6, 3), dtype=np.uint8)
        Image.fromarray(texture).resize((pixels, pixels), Image.Resampling.BICUBIC).save(path, quality=95)
    write_rows(folder, samples)
    return load_rows(folder)


def _write_log(run: Path, files: list[RowFile]) -> None:
    """Long replies make the largest page."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(2000)]
    with open_log(run) as log:
        for subject in (Subject(f"model {number}", "generated") for number in range(MODELS)):
            for rows in files:
                log.add_evaluation(subject, rows)
                for question in rows.questions:
                    answer = rng.choice([question.row.answer, "Yes", "No"])
                    text = f"{' '.join(rng.choices(vocabulary, k=REASONING_WORDS))}\nFinal answer: {answer}"
                    log.add(subject, rows.path, question, Reply(text))
