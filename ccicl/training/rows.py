"""The rows that a model is to train on, checked and counted before any weights are loaded."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ccicl_core.cache import file_hash
from ccicl_core.commands import PACKAGES
from ccicl_core.engines.adapter_record import DataRecord
from ccicl_core.engines.environments import Environment
from ccicl_core.engines.models import Model, load_model
from ccicl_core.engines.scripts import Refusal, ask_swift
from ccicl_core.errors import DataError, EngineError
from ccicl_core.files import as_jsonl
from ccicl_core.terminal import say
from data_prep.manifest import Manifest, changed_since_build, read_manifest
from data_prep.options import BuildOptions
from data_prep.recipes import Recipe, recipe_named
from data_prep.rows import Row, locate_image, read_rows
from data_prep.sharing.unpack import built_folder
from serve.image_settings import processor_settings


@dataclass(frozen=True)
class TokenCount:
    tokens: list[int]  # of each row
    folder: Path  # with the model's config
    versions: dict[str, str]


@dataclass(frozen=True)
class TrainingRows:
    file: Path
    rows: list[Row]
    sha256: str

    @classmethod
    def load(cls, data: Path) -> "TrainingRows":
        """`data` is a built folder, a file of rows in one, or an export."""
        if not (data := built_folder(data)).exists():
            raise DataError(f"{data}: no such folder; build it with `make data` or `python -m data_prep build`")
        file = data / "train.jsonl" if data.is_dir() else data
        file = file.resolve() if file.is_symlink() else file  # as data/train.jsonl is
        if not file.exists():
            raise DataError(f"{data}: has no train.jsonl, so there is nothing to train on")
        if not (rows := list(read_rows(file))):
            raise DataError(f"{file}: has no rows. Its spec needs a category with `split: train`, or a share.")
        if changed_since_build(file):
            say(f"Warning: {file} has changed since it was built.")
        _warn_of_other_shape(rows, file.with_name("test.jsonl"))
        return cls(file, rows, file_hash(file))

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.file.parent)

    @property
    def recipe(self) -> Recipe:
        return recipe_named(self.manifest.options.recipe)

    @property
    def image_size(self) -> int:
        return self.manifest.image_size

    @property
    def chosen_image_size(self) -> int | None:
        """None if it is a build's default."""
        return None if self.image_size == BuildOptions().long_side(of_clips=self.is_video) else self.image_size

    @property
    def is_video(self) -> bool:
        return any(row.meta.frames for row in self.rows)

    @cached_property
    def content(self) -> list[Any]:
        # Media are named after their content, so it does not matter how their folder was spelt.
        return [(row.model_dump()["messages"], [Path(image).name for image in row.images]) for row in self.rows]

    @cached_property
    def for_swift(self) -> bytes:
        """With each image's full path, as swift looks in its working directory only."""
        found, missing = {}, []
        for image in dict.fromkeys(image for row in self.rows for image in row.images):
            try:
                found[image] = str(locate_image(image, self.file).resolve())
            except DataError:
                missing.append(image)
        if missing:
            raise DataError(
                f"{self.file}: {len(missing):,} of its images are missing, such as {missing[0]}. "
                "Copy the whole folder, or run the same build again, which writes only what is missing."
            )
        rows = ({**row.model_dump(include={"messages"}), "images": [found[i] for i in row.images]} for row in self.rows)
        return as_jsonl(rows)

    def count(self, model: Model, environment: Environment) -> TokenCount:
        """By the model's own template. For a user's own model it also proves that vLLM will see the same tokens."""
        doing = f"Counting the tokens of {len(self.rows):,} rows with the template of {model.weights}"
        with tempfile.TemporaryDirectory(prefix="ccicl-rows-") as scratch:
            dataset = Path(scratch, self.file.name)
            dataset.write_bytes(self.for_swift)
            settings = {**model.swift, "dataset": str(dataset), "served": _as_vllm_serves(model)}
            try:
                report = ask_swift("check_rows.py", settings, environment, doing)
            except Refusal as error:
                raise DataError(str(error).replace(str(dataset), str(self.file))) from error
        if compared := report["compared"]:
            say(f"vLLM's template and settings give the same tokens as training, on the {compared} rows compared.")
        return TokenCount(report["tokens"], Path(report["folder"]), report["versions"])

    def describe(self, count: TokenCount) -> DataRecord:
        return DataRecord(
            path=str(self.file.resolve()),
            sha256=self.sha256,
            rows=len(self.rows),
            image_size=self.image_size,
            prompt=self.rows[0].prompt,
            prompt_style=self.manifest.options.prompt,
            longest_row=max(count.tokens),
        )


def _warn_of_other_shape(rows: Sequence[Row], tests: Path) -> None:
    """A build gives both files one shape, but the training rows may have been written by hand."""
    if not (test := next(read_rows(tests), None) if tests.exists() else None):
        return
    needs = {
        "--turns": all(row.earlier_turns for row in rows) and not test.earlier_turns,
        "--prompt cot": all(row.reply_tokens for row in rows) and not test.reply_tokens,
    }
    if flags := " ".join(flag for flag, is_needed in needs.items() if is_needed):
        say(f"Warning: {tests} has another shape than the training rows. Score this adapter on a build with {flags}.")


def _as_vllm_serves(model: Model) -> dict[str, Any] | None:
    """None for a listed model, which the tests compare on the real vLLM, and for one that only swift can serve."""
    if model.typed and model.has_vllm:
        with suppress(EngineError):
            processor = processor_settings(load_model(*model.typed), model)
            return {"template": (PACKAGES / model.serving["chat-template"]).read_text(), "processor": processor}
    return None
