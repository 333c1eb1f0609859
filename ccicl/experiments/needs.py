"""What the models that run here need: disk, GPUs and downloads."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ccicl.experiments.pipeline import Pipeline
from ccicl.experiments.tasks import Task
from ccicl_core.engines.environments import SERVE, TRAIN, Environment
from ccicl_core.engines.models import Model
from ccicl_core.engines.weights import LARGE_GIGABYTES, download_weights, find_folder, gigabytes_on_disk
from ccicl_core.errors import FAILURES
from ccicl_core.terminal import say
from ccicl_core.vision.encoders.weights import find_weights
from ccicl_core.vision.methods import METHODS

GPU_GIGABYTES, FOR_WEIGHTS = 80, 0.75  # The rest of a GPU's memory is for the prompts.


def needs_in_words(work: Pipeline) -> Iterator[str]:
    if not (local := _local(work)):
        return
    models = {model.weights: model for _, model in local}.values()
    total = sum(model.gigabytes for model in models)
    here = sum(gigabytes_on_disk(find_folder(model.weights)) for model in models)
    engines = sum(engine.gigabytes for engine in _engines(work, local) if not engine.is_built)
    yield f"\nDisk: {total:.1f} GB of weights, of which {min(here, total):.1f} are here, and {engines} GB of engines."
    most, title = max((_gpus(task, model), task.runner.title) for task, model in local)
    yield f"GPUs: {most} of {GPU_GIGABYTES} GB at once, for {title}." if most else "GPUs: none is needed."


def fetch(work: Pipeline) -> None:
    """All that a run would download, so that a machine with no network can run from the same folders."""
    local = _local(work)
    for engine in _engines(work, local):
        engine.build()
    for weights in dict.fromkeys(model.weights for _, model in local if not Path(model.weights).is_dir()):
        say(f"Fetching {weights}")
        download_weights(weights)
    if any(task.runner.endpoint in METHODS for task in work.tasks):
        find_weights()
    work.build_only()


def _local(work: Pipeline) -> list[tuple[Task, Model]]:
    """A model that cannot be loaded is named among the problems."""
    found = []
    for task in {(task.server, bool(task.train)): task for task in work.tasks if not task.runner.endpoint}.values():
        with suppress(*FAILURES):
            found.append((task, task.load_model()))
    return found


def _engines(work: Pipeline, local: list[tuple[Task, Model]]) -> list[Environment]:
    """The machine that will run it may have a GPU, though this one has none."""
    on_vllm = [work.engine != "swift" and model.has_vllm for _, model in local]
    return [TRAIN] * bool(local) + [SERVE] * any(on_vllm)


def _gpus(task: Task, model: Model) -> int:
    runner = task.runner
    if model.gigabytes <= LARGE_GIGABYTES and runner.tensor_parallel * runner.data_parallel == 1:
        return 0
    sharing = max(runner.tensor_parallel, math.ceil(model.gigabytes / (GPU_GIGABYTES * FOR_WEIGHTS)))
    return max(sharing * runner.data_parallel, runner.nproc_per_node if task.train else 1)
