"""Makes `swift sft` check every row before it loads the model, and counts tokens for `ccicl train`.

swift's `strict` raises only once training reaches a bad row, which may be hours in. It also lets a row pass whose
`<image>` tags are too few, and puts the missing ones at the front.

As a script, `python check_rows.py CONFIG OUT` writes each row's token count to OUT, as JSON.
"""

import json
import os
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml
from PIL import Image
from swift.arguments import BaseArguments, SftArguments
from swift.pipelines import SwiftSft

LIBRARIES = ("ms-swift", "transformers", "peft", "accelerate", "torch", "deepspeed")


@cache
def _image_size(path: str) -> tuple[int, int]:
    found = path if Path(path).exists() else Path(os.environ.get("ROOT_IMAGE_DIR", ""), path)  # as swift looks
    with Image.open(found) as image:
        try:
            image.load()
        except OSError as error:
            raise ValueError(f"the image {path} is damaged: {error}") from error
        return image.size


def count_tokens(file: Path, template: Any) -> Iterator[tuple[int, int]]:
    """Each row's line number and length, by the model's own template. A broken row ends the program."""
    template.set_mode("train")
    template.max_length = None
    lengths: dict[str, int] = {}
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            messages, images = row.get("messages"), row.get("images") or []
            if not _is_plain(messages, images) or row.get("videos"):
                continue  # swift reads many other forms, which are left to `strict`.
            if (tags := sum(message["content"].count("<image>") for message in messages)) != len(images):
                raise ValueError(f"{tags} <image> tags, but {len(images)} images")
            # The length follows from the text and the images' sizes, which most rows share.
            key = json.dumps([messages, [_image_size(image) for image in images]])
            if key not in lengths:
                lengths[key] = len(template.encode({"messages": messages, "images": images})["input_ids"])
        except FileNotFoundError as error:
            sys.exit(
                f"error: {file}, line {number}: the image {error.filename} is missing. Start swift from the folder "
                "in which the data was built, or use `ccicl train`, which finds data that was moved."
            )
        except (OSError, ValueError, LookupError, AttributeError) as error:
            sys.exit(f"error: {file}, line {number}: {error}")
        yield number, lengths[key]


def _is_plain(messages: Any, images: Any) -> bool:
    return (
        isinstance(messages, list)
        and all(isinstance(message.get("content"), str) for message in messages)
        and isinstance(images, list)
        and all(isinstance(image, str) and not image.startswith(("http:", "https:", "data:")) for image in images)
    )


def _check_and_load(self: Any, **options: Any) -> Any:
    args = self.args
    for file in (Path(name) for name in args.dataset if name.endswith(".jsonl") and Path(name).is_file()):
        lengths = dict(count_tokens(file, args.get_template()))
        if over := [number for number, length in lengths.items() if length > args.max_length]:
            sys.exit(
                f"error: {file}: {len(over):,} of {len(lengths):,} rows are longer than max_length, "
                f"{args.max_length:,} tokens; the first is line {over[0]}. `max_length: {max(lengths.values())}` in a "
                "copy of the config would fit them. `ccicl train` also sets what long rows need to fit in memory."
            )
        if left_out := len(lengths) % args.global_world_size:
            print(f"Warning: swift gives all ranks as many rows, and so leaves {left_out} out.", file=sys.stderr)
    return _load(self, **options)


_load, SwiftSft._prepare_model_tokenizer = SwiftSft._prepare_model_tokenizer, _check_and_load


def main(config: Path, out: Path) -> None:
    settings = yaml.safe_load(config.read_bytes())
    for key in sorted(settings.keys() - SftArguments.__dataclass_fields__.keys()):
        close = get_close_matches(key, SftArguments.__dataclass_fields__, n=1)
        sys.exit(f"error: swift has no setting {key}" + (f"; did you mean {close[0]}?" if close else ""))
    known = BaseArguments.__dataclass_fields__
    args = BaseArguments(**{key: value for key, value in settings.items() if key in known})
    versions = {package.name.replace("_", "-"): package.version for package in distributions()}
    report = {
        "tokens": [length for _, length in count_tokens(Path(settings["dataset"]), args.get_template())],
        "folder": args.model_dir,
        "versions": {name: versions[name] for name in LIBRARIES if name in versions},
    }
    out.write_text(json.dumps(report))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
