"""Fits a model's swift config to the rows and the ranks. Each departure from the config comes with a note."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psutil

from ccicl.training import memory
from ccicl.training.ranks import BatchSizes, Ranks, share_batch
from ccicl.training.rows import TrainingRows
from ccicl_core.engines.models import PLUGINS, Model
from ccicl_core.engines.weights import Shape
from ccicl_core.errors import DataError

LENGTH_STEP = 256
CHECKPOINTS, MOST_STEPS_LOST = 10, 20
MOST_CACHE_GB = 16


@dataclass(frozen=True)
class SwiftConfig:
    settings: dict[str, Any]  # for swift, but for the paths
    batch: BatchSizes
    steps: int
    notes: list[str]


def fit(
    model: Model,
    rows: TrainingRows,
    tokens: Sequence[int],
    shape: Shape | None,
    ranks: Ranks,
    *,
    max_length: int | None = None,
    cache_gb: float | None = None,
) -> SwiftConfig:
    config, longest = model.swift, max(tokens)
    length = _length(model, rows, tokens, shape, max_length)
    notes = [f"The longest of {len(tokens):,} rows has {longest:,} tokens."]
    if length != config["max_length"]:
        notes.append(f"max_length is {length:,}, not the config's {config['max_length']:,}.")

    per_device = config.get("per_device_train_batch_size", 1)
    wanted = per_device * config.get("gradient_accumulation_steps", 1)
    is_long = longest > config["max_length"]
    batch = share_batch(wanted, 1 if is_long else per_device, ranks.count)
    notes += _batch_notes(batch, wanted, rows)
    batches = math.ceil(len(tokens) // ranks.count / batch.per_device)
    steps = math.ceil(math.ceil(batches / batch.accumulation) * config.get("num_train_epochs", 3))
    steps = config["max_steps"] if config.get("max_steps", -1) > 0 else steps

    cache_gb, note = _cache(model, ranks, cache_gb)
    notes.append(note)
    cache = str(PLUGINS / "vision_cache.py")
    plugins = [*(path for path in config["external_plugins"] if path != cache), str(PLUGINS / "resume.py")]
    settings = {
        **config,
        "max_length": length,
        "per_device_train_batch_size": batch.per_device,
        "gradient_accumulation_steps": batch.accumulation,
        # These two change no loss. With the second on, swift would take gradients through the frozen tower.
        "use_logits_to_keep": config.get("use_logits_to_keep", model.card.answer_logits),
        "vit_gradient_checkpointing": config.get("vit_gradient_checkpointing", False),
        "gradient_checkpointing": is_long or config.get("gradient_checkpointing", True),
        "external_plugins": plugins + ([cache] if cache_gb else []),
        "model_kwargs": config["model_kwargs"] | ({"vision_cache_gb": cache_gb} if cache_gb else {}),
        "save_strategy": "steps",
        "save_steps": config.get("save_steps", min(MOST_STEPS_LOST, math.ceil(steps / CHECKPOINTS))),
        "save_total_limit": 2,  # The newest may be cut off by a kill.
        **({"deepspeed": ranks.deepspeed} if ranks.deepspeed else {}),
    }
    if shape and not model.image_size and rows.recipe.is_trained:
        notes.append(_memory_note(settings, shape, longest, ranks))
    return SwiftConfig(settings, batch, steps, notes)


def _length(model: Model, rows: TrainingRows, tokens: Sequence[int], shape: Shape | None, chosen: int | None) -> int:
    """Only video, which fits Table 8's length at no useful size, gets a longer one unasked."""
    longest, smaller = max(tokens), f"build the data with an --image-size below {rows.image_size}, or fewer --shots"
    if shape and longest > shape.context:
        raise DataError(
            f"{rows.file}: its longest row has {longest:,} tokens, and {model.weights} reads {shape.context:,}; "
            f"{smaller}"
        )
    fitting = math.ceil(longest / LENGTH_STEP) * LENGTH_STEP
    length: int = chosen or max(model.swift["max_length"], fitting if rows.is_video else 0)
    if over := [row for row, count in zip(rows.rows, tokens, strict=True) if count > length]:
        raise DataError(
            f"{rows.file}: {len(over):,} of {len(tokens):,} rows are longer than {length:,} tokens, starting with the "
            f"episode {over[0].meta.episode}. The longest has {longest:,}. Add --max-length {fitting}, or {smaller}."
        )
    return length


def _batch_notes(batch: BatchSizes, wanted: int, rows: TrainingRows) -> list[str]:
    if len(rows.rows) < batch.ranks:
        raise DataError(f"{rows.file}: its {len(rows.rows)} rows are too few for {batch.ranks} ranks")
    notes = [
        f"Batch: {batch.per_device} per device x {batch.accumulation} accumulated x "
        f"{batch.ranks} rank{'s' * (batch.ranks > 1)} = {batch.total} rows a step."
    ]
    if batch.total != wanted:
        notes.append(
            f"Warning: {batch.ranks} ranks cannot share the config's total batch of {wanted}, so it is {batch.total}. "
            "The learning rate is unchanged, and results will differ from the paper's recipe."
        )
    if left_out := len(rows.rows) % batch.ranks:
        notes.append(f"Warning: swift gives all ranks as many rows, and so leaves {left_out} of them out.")
    return notes


def _cache(model: Model, ranks: Ranks, chosen: float | None) -> tuple[float, str]:
    if chosen == 0:
        return 0, "The vision cache is off."
    if not model.card.vision_cache:
        return 0, f"The vision cache is off: it has not been shown to keep the losses of {model.name}."
    if ranks.deepspeed == "zero3":
        return 0, "The vision cache is off: ZeRO-3 needs all ranks to run the same modules."
    a_quarter = psutil.virtual_memory().total / 4e9 / ranks.nproc_per_node
    gigabytes = chosen or min(MOST_CACHE_GB, round(a_quarter, 1))
    return gigabytes, f"The vision cache may take {gigabytes:g} GB of main memory in each rank."


def _memory_note(settings: dict[str, Any], shape: Shape, tokens: int, ranks: Ranks) -> str:
    terms = memory.gigabytes(
        shape,
        tokens=tokens,
        rows=settings["per_device_train_batch_size"],
        answer_logits=settings["use_logits_to_keep"],
        number_bytes=4 if settings["torch_dtype"] == "float32" else 2,
        shards=ranks.count if ranks.deepspeed == "zero3" else 1,
    )
    parts = " + ".join(f"{size:.1f} {name}" for name, size in terms.items())
    return f"Estimated GPU memory for each rank: {parts} = {sum(terms.values()):.1f} GB."
