"""A station's verdict against the bare encoder, and a station under load."""

import io
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
from PIL import Image

from benchmarks.generated import jpeg
from benchmarks.measure import Measurement, ratios, run_python
from ccicl.inspection.station.uploads import MAX_QUEUED
from ccicl_core.vision.methods.defect_match.features import SIDE, Features
from serve.address import claim_port

EXAMPLES, TIMED, CLIENTS, REQUESTS = 20, 20, 16, 2000
DIFFERENT = 100  # pictures under load. The others' codes are cached, which keeps the run short.
ROUTE = "/v1/criteria/parts/judge"


def findings(folder: Path) -> Iterator[Measurement]:
    rng, encoder = random.Random(0), Features().encoder
    with _station(folder, rng) as (client, process):

        def post(content: bytes) -> tuple[int, float]:
            start = time.perf_counter()
            return client.post(ROUTE, content=content).status_code, time.perf_counter() - start

        def encode(content: bytes) -> float:
            image, start = Image.open(io.BytesIO(content)).copy(), time.perf_counter()
            encoder.embed(image.resize((SIDE, SIDE)))
            return time.perf_counter() - start

        whole, bare = zip(
            *[(post(content)[1], encode(content)) for content in [jpeg(rng) for _ in range(TIMED)]][2:], strict=True
        )
        yield Measurement("station: seconds for a warm verdict", whole)
        yield Measurement("station: that, against the bare encoder", ratios(whole, bare), at_most=1.25)

        pictures, statuses, megabytes = [jpeg(rng) for _ in range(DIFFERENT)], list[int](), []
        with ThreadPoolExecutor(CLIENTS) as pool:
            for _ in range(REQUESTS // DIFFERENT):
                statuses += [status for status, _ in pool.map(post, pictures)]
                megabytes.append(process.memory_info().rss / 1e6)
        lost = TIMED + REQUESTS + 1 - client.get("/v1/verdicts.csv").text.count("\n")
        yield Measurement(f"station: failed of {REQUESTS:,} requests", [REQUESTS - statuses.count(200)], at_most=0)
        yield Measurement("station: missing from the store", [lost], at_most=0)
        yield Measurement(f"station: MB after each {DIFFERENT}", megabytes)
        yield Measurement("station: the last of those, against the first", [megabytes[-1] / megabytes[0]], at_most=1.1)

        with ThreadPoolExecutor(2 * MAX_QUEUED) as pool:
            replies = list(pool.map(post, [jpeg(rng) for _ in range(2 * MAX_QUEUED)]))
        refused = [seconds / sorted(whole)[len(whole) // 2] for status, seconds in replies if status == 503]
        yield Measurement("station: the time to a 503, against a warm verdict's", refused, at_most=1)


@contextmanager
def _station(folder: Path, rng: random.Random) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    cache, file, port = {"CCICL_CACHE": str(folder / "cache")}, folder / "parts.criterion", claim_port()
    flags = []
    for number in range(EXAMPLES):
        (path := folder / f"{number}.jpg").write_bytes(jpeg(rng))
        flags.append(f"--{'reject' if number % 2 else 'ok'}={path}")
    run_python(["-m", "ccicl", "criterion", "fit", *flags, "--out", file], cache)
    command = [sys.executable, "-m", "ccicl", "station", str(file), f"--port={port}"]
    transport = httpx2.HTTPTransport(retries=8)  # Until it listens.
    with (
        subprocess.Popen(command, cwd=folder, env=os.environ | cache, stderr=subprocess.DEVNULL) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, transport=transport) as client,
    ):
        try:
            yield client, psutil.Process(process.pid)
        finally:
            process.terminate()
