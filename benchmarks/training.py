"""Two epochs of MCT on SmolVLM by `ccicl train`, beside stock `swift sft` on the same rows."""

import json
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks import generated
from benchmarks.measure import Measurement, run, run_python
from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.models import PLUGINS, load_model
from ccicl_core.engines.weights import find_folder
from data_prep import build

EPISODES, SIDE = 48, 256  # the demo's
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
    command = ["-m", "ccicl", "train", "smolvlm", "--data", folder / "data", "--out"]
    # Stock swift is so slow that it runs once, between two runs of ours.
    before = run_python([*command, folder / "before"], {}).seconds
    stock = run([swift, "sft", "--config", folder / "stock.yaml"], {}).seconds
    ours = [before, run_python([*command, folder / "after"], {}).seconds]
    pairs = (zip(_losses(folder / name), _losses(folder / "stock"), strict=True) for name in ("before", "after"))
    gaps = [abs(one - other) for losses in pairs for one, other in losses]
    yield Measurement("Stock swift's time, against that of ccicl train", [stock / one for one in ours], at_least=3)
    yield Measurement("  seconds for ours", ours)
    yield Measurement("  the largest difference between their losses", [max(gaps)], at_most=TOLERANCE)


def _losses(output: Path) -> list[float]:
    histories = (json.loads(path.read_bytes())["log_history"] for path in output.rglob("trainer_state.json"))
    return [entry["loss"] for entry in max(histories, key=len) if "loss" in entry]
