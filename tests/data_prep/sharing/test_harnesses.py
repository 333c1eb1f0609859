"""An export's tasks, in the real inspect_ai and lmms-eval. A fake hosted API records what each of them asks."""

import base64
import io
import json
import os
import subprocess
import zlib
from dataclasses import asdict
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.client import INSPECT
from ccicl_core.commands import PACKAGES
from ccicl_core.engines.environments import Environment
from data_prep.sharing.export import export
from eval_client import evaluate
from tests.support.fake_server import completion
from tests.support.trees import SPEC, build_parts

pytestmark = pytest.mark.slow
LMMS_EVAL = Environment("test-lmms-eval", "lmms-eval", (PACKAGES / "tests/requirements/lmms-eval.txt",), gigabytes=7)
WORDED = "wording: {system: You inspect nuts., yes_word: Reject, no_word: Accept}\n"


def shown(request):
    """Its texts and pixels. lmms-eval sends each picture as a PNG."""

    def part(content):
        if content["type"] == "text":
            return content["text"]
        return Image.open(io.BytesIO(base64.b64decode(content["image_url"]["url"].partition(",")[2]))).tobytes().hex()

    contents = ((message["role"], message["content"]) for message in request["messages"])
    return json.dumps(
        [[role, [parts] if isinstance(parts, str) else list(map(part, parts))] for role, parts in contents]
    )


def in_inspect(url):
    flags = ["--model", "openai-api/local/base", "--model-base-url", url, "--log-format", "json", "--display", "none"]
    run([INSPECT.build(), "eval", "moved/tasks/for_inspect.py", *flags], LOCAL_API_KEY="none")
    (log,) = Path("logs").glob("*.json")
    (scorer,) = json.loads(log.read_text())["results"]["scores"]
    return {name: metric["value"] for name, metric in scorer["metrics"].items()}


def in_lmms_eval(url):
    flags = ["--model", "openai", "--model_args", f"model_version=base,base_url={url}", "--output_path", "logs"]
    run([LMMS_EVAL.build(), "--include_path", "moved/tasks", "--tasks", "cc_icl", *flags], OPENAI_API_KEY="none")
    (log,) = Path("logs").rglob("*results.json")
    return {name.partition(",")[0]: value for name, value in json.loads(log.read_text())["results"]["cc_icl"].items()}


def run(command, **variables):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("hub").absolute())}
    done = subprocess.run(command, env=os.environ | offline | variables, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stdout + done.stderr


@pytest.mark.parametrize(("wording", "turns"), [("", False), (WORDED, True)], ids=["usual", "worded-turns"])
@pytest.mark.parametrize("harness", [in_inspect, pytest.param(in_lmms_eval, marks=pytest.mark.matrix)])
def test_a_harness_asks_our_prompts_and_gives_our_scores(source, server, harness, wording, turns):
    Path("parts.yaml").write_text(SPEC + wording)
    build_parts(turns=turns)
    export(Path("data/parts"), Path("shared"))
    Path("shared").rename("moved")
    yes, no = ("Reject", "Accept") if wording else ("Yes", "No")
    replies = [f"**{yes}**", f"It is fine. Final answer: {no}", yes, no, "I cannot tell."]
    usage = {"usage": {"prompt_tokens": 9999, "completion_tokens": 1, "total_tokens": 10_000}}

    def respond(body):
        status, reply = completion(replies[zlib.crc32(shown(body).encode()) % len(replies)])
        reply["choices"][0] |= {"index": 0, "message": {"role": "assistant", **reply["choices"][0]["message"]}}
        return status, {"id": "1", "object": "chat.completion", "created": 1, "model": "base", **reply, **usage}

    server.respond = respond
    (ours,) = evaluate(server.url, data="moved")
    prompts, server.requests = sorted(map(shown, server.requests)), []
    theirs = harness(server.url)
    assert sorted(map(shown, server.requests)) == prompts
    assert 0 < ours.scores.overall < 50
    assert [theirs[name] for name in ("cs", "ci", "overall")] == pytest.approx([*asdict(ours.scores).values()][:3])
