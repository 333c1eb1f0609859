"""A long run through faults and kills, with the command as users start it."""

import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support import providers
from tests.support.synthetic import TRUTHS, answer_to, row_of, write_rows

pytestmark = pytest.mark.slow
FAULTS, CONCURRENCY, TIMEOUT = 0.3, 64, 1
KEY = "sk-endurance-0123456789abcdef"


class Unreliable:
    """Every fault that has a body echoes the key, as some servers do."""

    def __init__(self, provider):
        self.provider, self.share, self.seen, self.answered = provider, 0, Counter(), Counter()
        self.generator = random.Random(0)

    def __call__(self, answer):
        is_fault = self.generator.random() < self.share
        self.seen[kind := self.generator.choice(["429", "5xx", "reset", "hang", "json"]) if is_fault else "reply"] += 1
        if kind == "429":
            return providers.rate_limit(self.provider, 0.05)
        if kind == "5xx":
            return providers.error(self.provider, self.generator.choice([500, 502, 503]), f"failed for Bearer {KEY}")
        if kind == "json":
            return 200, self.generator.choice([f'{{"key": "{KEY}", "choices": [{{"mess'.encode(), {"key": KEY}])
        if kind == "hang":
            time.sleep(TIMEOUT + 0.5)
        return answer() if kind == "reply" else None

    def answer(self, body):
        row, truth = row_of(body)
        self.answered[row] += 1
        return providers.reply(self.provider, body, answer_to(row, truth)[1])


@pytest.mark.parametrize(
    ("provider", "size"),
    [
        ("vllm", 2_000),
        *(
            pytest.param(name, 20_000 if name == "vllm" else 2_000, marks=pytest.mark.matrix)
            for name in providers.FIELDS
        ),
    ],
)
def test_faults_and_three_kills_change_no_score_lose_no_answer_and_show_no_key(cwd, server, provider, size):
    episodes = [(f"part{number % 7}", list(TRUTHS)[number % 4]) for number in range(size // 2)]
    write_rows("rows.jsonl", episodes)
    model, (route, probe) = Unreliable(provider), (server.route, server.respond_to_probe)
    server.models = [{"id": "base", "owned_by": provider}]
    server.respond = lambda body: (server.requests.clear(), model(lambda: model.answer(body)))[1]
    server.respond_to_probe = lambda body: model(lambda: probe(body))
    server.route = lambda *request: model(lambda: route(*request))

    def start(out):
        command = [sys.executable, "-m", "eval_client", "--endpoint", server.url, "--data", "rows.jsonl", "--out", out]
        command += ["--json", "--details", "--concurrency", str(CONCURRENCY), "--timeout", str(TIMEOUT)]
        command += ["--provider", provider] if provider in ("openai", "gemini") else []
        with Path(f"{out}.json").open("w") as scores, Path(f"{out}.txt").open("a") as messages:
            return subprocess.Popen(command, stdout=scores, stderr=messages, env={**os.environ, "CCICL_API_KEY": KEY})

    assert start("clean").wait() == 0, Path("clean.txt").read_text()
    model.share, model.seen, model.answered = FAULTS, Counter(), Counter()
    began, log = time.monotonic(), Path("faulty/answers.jsonl")
    for share in (0.15, 0.45, 0.8):
        with start("faulty") as process:
            while model.answered.total() < share * size:
                assert process.poll() is None, Path("faulty.txt").read_text()
                time.sleep(0.01)
            process.kill()
        with log.open("ab") as file:  # A kill seldom falls inside a write, so this tears the last line too.
            file.write(b'{"format":1,"key":"torn')
    assert start("faulty").wait() == 0, Path("faulty.txt").read_text()

    (clean,), (faulty,) = (json.loads(Path(f"{name}.json").read_text()) for name in ("clean", "faulty"))
    assert faulty == clean
    right = sum(
        all(answer_to(f"{number}{name}", truth)[0] == truth for name, truth in zip("AB", TRUTHS[kind], strict=True))
        for number, (_, kind) in enumerate(episodes)
    )
    assert faulty["overall"] == 100 * right / len(episodes)
    assert faulty["failed"] == 0
    keys = [json.loads(line)["key"] for line in log.read_text().splitlines()]
    assert len(keys) == len(set(keys)) == size
    twice, faults = model.answered.total() - size, 1 - model.seen["reply"] / model.seen.total()
    print(f"{provider}: {dict(model.seen)}, {faults:.1%} faults, {twice} twice, {time.monotonic() - began:.0f} s")
    assert len(model.seen) == 6
    assert min(count for kind, count in model.seen.items()) > size * FAULTS / 10  # Each fault was really met.
    assert twice <= 3 * CONCURRENCY
    assert server.keys == {f"Bearer {KEY}"}
    assert [path for path in cwd.rglob("*") if path.is_file() and KEY[3:].encode() in path.read_bytes()] == []
