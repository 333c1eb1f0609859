"""python with_inspect.py ROWS URL MODEL LOGS: scores our rows with inspect_ai, logging as it does by default."""

import json
import sys
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, get_model
from inspect_ai.scorer import match


def sample(row: dict[str, Any]) -> Any:
    prompt, answer = (message["content"] for message in row["messages"])
    parts = []
    for text, image in zip(prompt.split("<image>"), [*row["images"], None], strict=True):
        parts += [ContentText(text=text)] if text else []
        parts += [ContentImage(image=image)] if image else []
    return Sample([ChatMessageUser(content=parts)], target=answer)


def main(rows: str, url: str, name: str, logs: str) -> None:
    samples = [sample(json.loads(line)) for line in Path(rows).read_bytes().splitlines()]
    model = get_model(f"openai-api/local/{name}", base_url=url, api_key="none")
    settings = {"temperature": 0, "max_tokens": 32, "logprobs": True, "top_logprobs": 10, "max_connections": 64}
    (log,) = inspect_ai.eval(inspect_ai.Task(samples, scorer=match()), model, log_dir=logs, display="none", **settings)
    if log.status != "success" or log.results.completed_samples != len(samples):
        sys.exit(f"inspect_ai did not score every row: {log.error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
