"""Makes `swift sft` check every row before it loads the model, and counts tokens for `ccicl train`.

swift's `strict` raises only once training reaches a bad row, which may be hours in. It also lets a row pass whose
`<image>` tags are too few, and puts the missing ones at the front.

As a script, `python check_rows.py CONFIG OUT` writes each row's token count to OUT, as JSON. If CONFIG has `served`,
with vLLM's chat template and processor settings, it also refuses rows of which those would make other tokens.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from importlib.metadata import distributions
from itertools import zip_longest
from pathlib import Path
from typing import Any

import yaml
from PIL import Image
from swift.arguments import BaseArguments, SftArguments
from swift.pipelines import SwiftSft
from transformers import AutoProcessor
from transformers.utils.chat_template_utils import render_jinja_template

LIBRARIES = ("ms-swift", "transformers", "peft", "accelerate", "torch", "deepspeed")
ROWS_COMPARED = 4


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


def served_tokens(row: dict[str, Any], processor: Any, served: dict[str, Any]) -> list[int]:
    """As vLLM makes them: the chat template gives a text, in which the model's processor expands each image."""
    messages = []
    for message in row["messages"][:-1]:
        texts = filter(None, re.split("(<image>)", message["content"]))
        parts = [{"type": "image"} if text == "<image>" else {"type": "text", "text": text} for text in texts]
        messages.append({"role": message["role"], "content": parts})
    (text,), _ = render_jinja_template(
        [messages],
        chat_template=served["template"],
        add_generation_prompt=True,
        **processor.tokenizer.special_tokens_map,
    )
    images = [Image.open(path).convert("RGB") for path in row["images"]] or None
    options = {key: value for key, value in served["processor"].items() if key != "use_fast"}
    return [
        int(token) for token in processor(text=[text], images=images, add_special_tokens=False, **options).input_ids[0]
    ]


def last_reply_start(labels: list[int]) -> int:
    return max(at for at in range(1, len(labels)) if labels[at - 1] == -100 != labels[at])


def compare_with_serving(file: Path, lengths: dict[int, int], args: Any, template: Any, served: dict[str, Any]) -> int:
    """On rows from the shortest to the longest. Returns how many."""
    lines, by_length = file.read_bytes().splitlines(), sorted(lengths, key=lengths.__getitem__)
    numbers = {by_length[step * (len(by_length) - 1) // (ROWS_COMPARED - 1)] for step in range(ROWS_COMPARED)}
    cure = "In a model file, correct `vllm`, or set `engine: swift`; see docs/extending.md."
    for number in sorted(numbers):
        row = json.loads(lines[number - 1])
        encoded = template.encode(row)
        trained = encoded["input_ids"][: last_reply_start(encoded["labels"])]
        try:
            processor = AutoProcessor.from_pretrained(args.model_dir, trust_remote_code=True, use_fast=False)
            ids = served_tokens(row, processor, served)
        except Exception as error:  # The model's own code may raise anything.
            sys.exit(f"error: {args.model}: what vLLM would see cannot be checked: {error!r:.300}. {cure}")
        if ids != trained:
            at = next(at for at, (one, other) in enumerate(zip_longest(ids, trained)) if one != other)
            ours, theirs = (template.safe_decode(tokens[max(0, at - 4) : at + 4]) for tokens in (trained, ids))
            sys.exit(
                f"error: {args.model}: training and vLLM would see other tokens. Line {number} of {file} has "
                f"{len(trained):,} in training and {len(ids):,} in vLLM, and they part at token {at:,}: "
                f"{ours!r} against {theirs!r}. {cure}"
            )
    return len(numbers)


def main(config: Path, out: Path) -> None:
    settings = yaml.safe_load(config.read_bytes())
    served, file = settings.pop("served", None), Path(settings["dataset"])
    for key in sorted(settings.keys() - SftArguments.__dataclass_fields__.keys()):
        close = get_close_matches(key, SftArguments.__dataclass_fields__, n=1)
        sys.exit(f"error: swift has no setting {key}" + (f"; did you mean {close[0]}?" if close else ""))
    known = BaseArguments.__dataclass_fields__
    args = BaseArguments(**{key: value for key, value in settings.items() if key in known})
    versions = {package.name.replace("_", "-"): package.version for package in distributions()}
    template = args.get_template()
    lengths = dict(count_tokens(file, template))
    report = {
        "tokens": list(lengths.values()),
        "compared": compare_with_serving(file, lengths, args, template, served) if served else 0,
        "folder": args.model_dir,
        "versions": {name: versions[name] for name in LIBRARIES if name in versions},
    }
    out.write_text(json.dumps(report))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
