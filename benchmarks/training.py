"""Two epochs of MCT on SmolVLM by `ccicl train`, against stock `swift sft`, and beside a busy process."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks import generated
from benchmarks.measure import Measurement, run, run_python
from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.models import PLUGINS, load_model
from ccicl_core.engines.weights import find_folder
from data_prep import build

EPISODES, SIDE = 12, 256
TOLERANCE = 0.001
# What stock swift keeps of ours: it knows no SmolVLM, and would not start on a CPU.
NEEDED = ("launch.py", "smolvlm.py")
SAVE_TIME = ("gradient_checkpointing", "use_logits_to_keep", "dataloader_num_workers")


def findings(folder: Path) -> Iterator[Measurement]:
    generated.write_photos(folder, 2 * EPISODES)
    build(folder / "spec.yaml", root=folder / "photos", out=folder / "data", image_size=SIDE)
    model, swift = load_model("smolvlm").for_image_size(SIDE), TRAIN.build()
    find_folder(model.weights, download=True)
    settings = {key: value for key, value in model.swift.items() if key not in SAVE_TIME} | {
        "external_plugins": [str(PLUGINS / name) for name in NEEDED],
        "dataset": str(folder / "data" / "train.jsonl"),
        "output_dir": str(folder / "stock"),
    }
    (folder / "stock.yaml").write_text(yaml.safe_dump(settings))
    train = ["-m", "ccicl", "train", "smolvlm", "--data", folder / "data", "--out"]
    ours = run_python([*train, folder / "ours"], {})
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            crowded = run_python([*train, folder / "crowded"], {})
        finally:
            neighbour.kill()
    stock = run([swift, "sft", "--config", folder / "stock.yaml"], {})
    gaps = [abs(one - other) for one, other in zip(_losses(folder / "ours"), _losses(folder / "stock"), strict=True)]
    yield Measurement("Stock swift's time, against that of ccicl train", [stock.seconds / ours.seconds], at_least=3)
    yield Measurement("  seconds for ours", [ours.seconds])
    yield Measurement("  the largest difference between their losses", [max(gaps)], at_most=TOLERANCE)
    yield Measurement("Our time beside one busy process, against alone", [crowded.seconds / ours.seconds], at_most=3)


def _losses(output: Path) -> list[float]:
    histories = (json.loads(path.read_bytes())["log_history"] for path in output.rglob("trainer_state.json"))
    return [entry["loss"] for entry in max(histories, key=len) if "loss" in entry]
