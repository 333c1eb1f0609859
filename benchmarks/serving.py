"""A test set on real vLLM, base and adapter: by our client, and by the same requests in a stock harness's order."""

import asyncio
import os
import random
import time
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import generated
from benchmarks.measure import Measurement, run_python
from benchmarks.vllm_cpu import vllm_cpu
from ccicl_core.engines.models import load_model
from data_prep import build
from eval_client.chat.client import connect
from eval_client.chat.endpoints import resolve_endpoint
from eval_client.log.answer_log import AnswerLog
from eval_client.questions.question import Question
from eval_client.questions.row_file import RowFile, load_rows
from eval_client.running.throttle import FIRST_CONCURRENCY
from serve.adapters import Adapter
from serve.address import claim_port
from serve.engine_command import Command, ServeOptions, serving_command
from serve.server import serving

EPISODES, SIDE = 48, 256
# vLLM keeps as many image tokens as it takes in one batch. These are 32 images, like Qwen2.5-VL's at 448 px on an H100.
BATCH_TOKENS = 32 * 16


def findings(folder: Path) -> Iterator[Measurement]:
    generated.write_photos(folder, 16 * EPISODES)
    build(folder / "spec.yaml", root=folder / "photos", out=folder / "data", image_size=SIDE, episodes=EPISODES)
    training = ["-m", "ccicl", "train", "smolvlm", "--data", folder / "data", "--out", folder / "run"]
    run_python([*training, "--set", "max_steps=4", "--set", "learning_rate=1e-3"], {})
    rows, passes, out = load_rows(folder / "data"), folder / "passes", folder / "results"
    command = _command(folder / "run" / "adapter", passes)
    images = {image for question in rows.questions for image in question.images}
    with serving(command, folder / "vllm.log"):
        _empty_caches(url := command.address.url, passes)
        ours = run_python(["-m", "eval_client", "--endpoint", url, "--data", rows.path, "--out", out], {}).seconds
        our_passes, our_encoding = np.loadtxt(passes).sum(0)
        _empty_caches(url, passes)
        start = time.perf_counter()
        replies = asyncio.run(_in_stock_order(url, command.models, rows))
        stock = time.perf_counter() - start
    stock_passes, stock_encoding = np.loadtxt(passes).sum(0)
    log = AnswerLog(out)
    subjects = {subject.name: subject for subject in log.counts}
    unlike = sum(getattr(log.get(subjects[name], question), "text", None) != text for name, question, text in replies)
    yield Measurement("The stock order's time, against our client's", [stock / ours], at_least=2)
    for name, seconds, count, encoding in (
        ("ours", ours, our_passes, our_encoding),
        ("the stock order", stock, stock_passes, stock_encoding),
    ):
        yield Measurement(f"  seconds for {name}", [seconds])
        yield Measurement("    of those, in the vision encoder", [encoding])
        yield Measurement(f"    passes of the encoder for each of {len(images)} images", [count / len(images)])
    yield Measurement("  replies that differ", [unlike], at_most=0)


def _command(adapter: Path, passes: Path) -> Command:
    command = serving_command(load_model("smolvlm"), [Adapter("mct", adapter)], ServeOptions("vllm", port=claim_port()))
    flags = ["--max-num-batched-tokens", str(BATCH_TOKENS), "--worker-extension-cls", "count_passes.Counting"]
    variables = {
        "PYTHONPATH": os.pathsep.join([command.variables["PYTHONPATH"], str(Path(__file__).with_name("rivals"))]),
        "PASSES": str(passes),
        "VLLM_CPU_KVCACHE_SPACE": "1",
        "VLLM_CPU_NUM_OF_RESERVED_CPU": "0",  # Else it computes on one of two cores.
        "VLLM_SERVER_DEV_MODE": "1",  # for emptying the caches
    }
    arguments = [*command.arguments, *flags, "--enforce-eager"]
    return replace(command, program=vllm_cpu(), arguments=arguments, variables=variables, workload=None)


def _empty_caches(url: str, passes: Path) -> None:
    for name in ("prefix", "mm", "encoder"):
        urllib.request.urlopen(f"{url.removesuffix('/v1')}/reset_{name}_cache", b"").close()
    passes.write_bytes(b"")


async def _in_stock_order(url: str, models: Sequence[str], rows: RowFile) -> list[tuple[str, Question, str]]:
    """By model, then by criterion, and then shuffled. Our client starts with as many in flight."""
    criteria, rng = list(zip(*rows.episodes, strict=True)), random.Random(0)
    replies = []
    async with connect(resolve_endpoint(url)) as (client,):

        async def keep_asking(model: str, work: Iterator[Question]) -> None:
            for question in work:
                replies.append((model, question, (await client.ask(model, question)).text))

        for model in models:
            work = iter([row for group in criteria for row in rng.sample(group, len(group))])
            await asyncio.gather(*(keep_asking(model, work) for _ in range(FIRST_CONCURRENCY)))
    return replies
