"""Runs the real engines as a user would, and reads what they did."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.vllm_cpu import PINS, vllm_cpu
from ccicl_core.commands import PACKAGES as PACKAGES
from ccicl_core.engines.environments import Environment
from ccicl_core.engines.process import running
from ccicl_core.engines.weights import read_tensors
from eval_client.chat.completion import messages_of
from serve.address import claim_port

SWIFT_NEWEST = Environment("test-swift-newest", "swift", (PINS / "swift-newest.txt",), gigabytes=6)
QWEN = "Qwen/Qwen2.5-VL-7B-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
TOLERANCE = 1e-3  # between two log-probabilities, in float32
CPU_ONLY = {"CUDA_VISIBLE_DEVICES": "", "VLLM_CPU_KVCACHE_SPACE": "1"}
CCICL_TRAIN = [sys.executable, "-m", "ccicl", "train"]
# A tiny model's logits for every token of a row are most of its work. Leaving them out changes no loss.
QUICKLY = ["--use_logits_to_keep", "true"]
# For comparing losses: no rounding to 16 bits, and no dropout, whose draws depend on how a batch is divided.
EXACTLY = ["--set=torch_dtype=float32", "--set=fp16=false", "--set=lora_dropout=0", "--set=learning_rate=1e-3"]
TABLE_8 = {
    "per_device_train_batch_size": 2,
    "gradient_accumulation_steps": 2,
    "num_train_epochs": 2,
    "learning_rate": 1e-4,
    "warmup_ratio": 0.05,
    "optim": "adamw_torch",
    "weight_decay": 0.1,
    "lr_scheduler_type": "cosine",
    "bf16": True,
    "max_length": 2048,
    "seed": 42,
    "lora_rank": 4,
    "lora_alpha": 32,
}


@contextmanager
def started(command, folder):
    log = folder / f"{Path(command[0]).name}-{time.monotonic_ns()}.log"
    in_folder = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', folder, *command]
    with running(command[0], in_folder, log, CPU_ONLY) as process:
        yield process


def run(command, folder):
    """The exit status and the output."""
    with started(command, folder) as process:
        return process.wait(900), process.log.read_text()


@dataclass
class Trained:
    adapter: Path
    log: str

    def ids(self, name):
        """The first training row, as swift prints it."""
        return json.loads(re.search(rf"\[{name}\] (\[.*\])", self.log)[1])

    @property
    def shot_labels(self):
        return re.findall(r"Answer: (Yes|No)", self.log.partition("[INPUT]")[2].partition("[LABELS_IDS]")[0])

    @property
    def losses(self):
        return [float(loss) for loss in re.findall(r"\{'loss': '?([\d.]+)", self.log)]


def train(command, folder):
    status, log = run(command, folder)
    assert status == 0, log[-5000:]
    return Trained(Path(re.search(r"last_model_checkpoint: (.+)", log)[1]), log)


def tensor_shapes(adapter):
    return {name: list(tensor.shape) for name, tensor in read_tensors(adapter / "adapter_model.safetensors").items()}


def assert_only_q_and_k_are_trained(trained, layers):
    """Of a tiny random model. swift's count of trainable weights shows that the adapter holds all that changed."""
    shapes = {
        f"base_model.model.{layers}.{layer}.self_attn.{projection}.lora_{half}.weight": shape
        for layer in (0, 1)
        for projection, width in (("q_proj", 128), ("k_proj", 64))
        for half, shape in (("A", [4, 128]), ("B", [width, 4]))
    }
    assert tensor_shapes(trained.adapter) == shapes
    assert f"({sum(rows * columns for rows, columns in shapes.values()) / 1e6:.4f}M Trainable" in trained.log


def assert_table_8(adapter):
    used = json.loads((adapter / "args.json").read_text())
    assert {name: used[name] for name in TABLE_8} == TABLE_8


def losses(adapter):
    history = json.loads((adapter / "trainer_state.json").read_text())["log_history"]
    return [entry["loss"] for entry in history if "loss" in entry]


def ccicl_train(arguments, folder):
    """The adapter, and what the command said."""
    status, said = run([*CCICL_TRAIN, *arguments], folder)
    assert status == 0, said
    return folder / said.splitlines()[-1], said


def kill_after_checkpoint(arguments, folder, checkpoint):
    """Gives the addresses on which its processes were listening."""
    with subprocess.Popen([*CCICL_TRAIN, *arguments], cwd=folder, env=os.environ | CPU_ONLY) as process:
        while not (checkpoint / "trainer_state.json").exists():
            assert process.poll() is None
            time.sleep(0.02)
        engine = psutil.Process(process.pid).children(recursive=True)
        pids = {child.pid for child in engine}
        listening = {one.laddr.ip for one in psutil.net_connections() if one.pid in pids and one.status == "LISTEN"}
        for doomed in (process, *engine):
            with suppress(psutil.NoSuchProcess):
                doomed.kill()
    return listening


def zeroed_copy(adapter, folder):
    folder.mkdir()
    (folder / "adapter_config.json").write_bytes((adapter / "adapter_config.json").read_bytes())
    content = (adapter / "adapter_model.safetensors").read_bytes()
    header_end = 8 + int.from_bytes(content[:8], "little")
    (folder / "adapter_model.safetensors").write_bytes(content[:header_end].ljust(len(content), b"\0"))
    return folder


def vllm_serve(arguments, folder):
    """A test may load adapters while it runs. vLLM forbids that with data parallelism, so other servers lack it."""
    command = ["env", "VLLM_ALLOW_RUNTIME_LORA_UPDATING=1", vllm_cpu(), "serve", *arguments]
    return plain_server([*command, "--dtype", "float32", "--enforce-eager"], folder)


@contextmanager
def plain_server(command, folder):
    """Yields its URL."""
    port = claim_port()
    url = f"http://127.0.0.1:{port}/v1"
    with started([*command, "--port", str(port)], folder) as process:
        for _ in range(900):
            assert process.wait(1) is None, process.log.read_text()[-5000:]
            with suppress(OSError):
                urllib.request.urlopen(f"{url}/models", timeout=5).close()
                break
        yield url


@contextmanager
def python_m_serve(arguments, folder, path=None, port=None, **variables):
    """Yields the process and its URL, once it has said that it is ready."""
    port = port or claim_port()
    environment = {**os.environ, **CPU_ONLY, **variables, "PATH": os.pathsep.join([*map(str, path or []), os.defpath])}
    command = [sys.executable, "-m", "serve", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Ready"), f"see {folder}/output/serve-{port}.log"
            yield process, f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def complete(url, model, question, **extra):
    body = {
        "model": model,
        "messages": messages_of(question),
        "temperature": 0,
        "max_tokens": 1,
        "logprobs": True,
        "top_logprobs": 20,
        **extra,
    }
    return json.loads(post(f"{url}/chat/completions", body))


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=600) as response:
        return response.read()


def log_probabilities(url, model, question):
    """Those of the 20 likeliest first tokens, in order."""
    return top_log_probabilities(complete(url, model, question))


def top_log_probabilities(reply):
    top = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    return sorted((token["logprob"] for token in top), reverse=True)


def distance(first, second):
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def adapter_has_an_effect(url, base, adapter, questions):
    gaps = [distance(log_probabilities(url, base, q), log_probabilities(url, adapter, q)) for q in questions]
    print(f"{adapter} moves the log-probabilities by {max(gaps):.5f}")
    return max(gaps) > 10 * TOLERANCE


def prompts_seen_by_swift_and_vllm(trained, url, model, questions):
    """The token ids before the answer, for the row that swift printed."""
    row = next(q for q in questions if [shot.label for shot in q.row.meta.shots] == trained.shot_labels)
    answer_start = next(index for index, label in enumerate(trained.ids("LABELS_IDS")) if label != -100)
    served = complete(url, model, row, return_token_ids=True)["prompt_token_ids"]
    return trained.ids("INPUT_IDS")[:answer_start], served
