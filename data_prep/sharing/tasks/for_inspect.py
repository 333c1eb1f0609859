"""CC-ICL as a task of inspect_ai: inspect eval tasks/for_inspect.py --model MODEL"""

import base64
from typing import Any

import cc_icl as shared
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentImage,
    ContentText,
    GenerateConfig,
)
from inspect_ai.scorer import SampleScore, Score, metric, scorer


def _sample(row: Any) -> Any:
    encoded = (base64.b64encode(image["bytes"]).decode() for image in row["images"])
    images = [ContentImage(image=f"data:image/jpeg;base64,{text}") for text in encoded]
    messages = [
        ChatMessageUser(content=[ContentText(text=part) if isinstance(part, str) else part for part in parts])
        if role == "user"
        else (ChatMessageSystem if role == "system" else ChatMessageAssistant)(content="".join(parts))
        for role, parts in shared.turns(row["messages"], images)
    ]
    about = {name: row[name] for name in ("episode", "criterion", "category", "answer", "meta")}
    return Sample(messages, target=row["answer"], metadata=about)


@metric
def by_episode() -> Any:
    def measure(scores: list[SampleScore]) -> Any:
        return shared.scores(one.score.metadata for one in scores)

    return measure


@scorer(metrics=[by_episode()])
def answer() -> Any:
    async def score(state: Any, target: Any) -> Any:
        mark = shared.marked(state.metadata, state.output.completion, cut_off=state.output.stop_reason == "max_tokens")
        return Score(value=int(mark["said"] == target.text), answer=mark["said"], metadata=mark)

    return score


@task
def cc_icl() -> Any:
    samples = [_sample(row) for batch in shared.TESTS.to_batches() for row in batch.to_pylist()]
    return Task(samples, scorer=answer(), config=GenerateConfig(temperature=0, max_tokens=shared.REPLY_TOKENS))
