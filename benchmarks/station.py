"""A station's verdict against the bare encoder, and a station under load."""

import io
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
import psutil
from PIL import Image

from benchmarks.generated import jpeg
from benchmarks.measure import Measurement, ratios, run_python
from ccicl.inspection.station.uploads import MAX_QUEUED
from ccicl_core.vision.methods.defect_match.design import SIDE
from ccicl_core.vision.methods.defect_match.features import Features
from serve.address import claim_port

EXAMPLES, TIMED, CLIENTS, REQUESTS = 20, 20, 16, 2000
DIFFERENT = 100  # pictures under load. Their embeddings are cached, which keeps the run short.
ROUTE = "/v1/criteria/parts/judge"
RECORDS = 1_000_000
# Each finds little or nothing, so it reads every record.
SEARCHES = ("path=part-4711.", "text=S4711x", "serial=S4711", "mark=ok", "criterion=parts v9", "until=2000-01-01")
_MULTIPLY = """WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
    INSERT INTO verdicts SELECT NULL, printf('%024x', n), name, date(day, -n / 10000 || ' days'), verdict,
        iif(n % 1000, '', 'close call'),
        json_set(fields, '$.path', 'camera/part-' || n || '.jpg', '$.fields', json_object('serial', 'S' || n))
    FROM numbers, (SELECT * FROM verdicts LIMIT 1)"""


def findings(folder: Path) -> Iterator[Measurement]:
    rng, encoder = random.Random(0), Features().encoder
    _fit(folder, rng)
    with _station(folder) as (client, process):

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
    yield from _with_many_records(folder, rng)


def _with_many_records(folder: Path, rng: random.Random) -> Iterator[Measurement]:
    """The store gets copies of a real record, each with a name and a serial of its own."""
    with closing(sqlite3.connect(folder / "station.db")) as db, db:
        db.execute(_MULTIPLY, (RECORDS,))
    with _station(folder) as (full, _), _station(folder, "empty.db") as (empty, _):

        def seconds(request: Callable[..., httpx2.Response], url: str, **options: bytes) -> float:
            start = time.perf_counter()
            request(url, **options).raise_for_status()
            return time.perf_counter() - start

        slowest = [max(seconds(full.get, f"/v1/verdicts?{query}") for query in SEARCHES) for _ in range(3)]
        yield Measurement(f"station: seconds for the slowest search of {RECORDS:,} records", slowest, at_most=1)
        pairs = [[seconds(one.post, ROUTE, content=jpeg(rng)) for one in (full, empty)] for _ in range(TIMED)][2:]
        against = ratios(*zip(*pairs, strict=True))
        yield Measurement("station: a verdict with those records, against none", against, at_most=1.05)
        newest = [part["parts"]["picture"] for part in empty.get("/page/state").json()["recent"][:3]]
        previews = [seconds(empty.post, f"/page/criteria/parts/marks/{one}/preview?label=ok") for one in newest]
        yield Measurement("station: seconds for the preview of a lesson", previews)


def _fit(folder: Path, rng: random.Random) -> None:
    flags = []
    for number in range(EXAMPLES):
        (path := folder / f"{number}.jpg").write_bytes(jpeg(rng))
        flags.append(f"--{'reject' if number % 2 else 'ok'}={path}")
    cache = {"CCICL_CACHE": str(folder / "cache")}
    run_python(["-m", "ccicl", "criterion", "fit", *flags, "--out", folder / "parts.criterion"], cache)


@contextmanager
def _station(folder: Path, store: str = "station.db") -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    cache, port = {"CCICL_CACHE": str(folder / "cache")}, claim_port()
    command = [sys.executable, "-m", "ccicl", "station", "parts.criterion", f"--port={port}", f"--store={store}"]
    transport = httpx2.HTTPTransport(retries=8)  # Until it listens.
    with (
        subprocess.Popen(command, cwd=folder, env=os.environ | cache, stderr=subprocess.DEVNULL) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, transport=transport) as client,
    ):
        try:
            client.get("/healthz")
            yield client, psutil.Process(process.pid)
        finally:
            process.terminate()
