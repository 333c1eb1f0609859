"""The requests, tokens and cost that a run still has ahead."""

from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from eval_client.cost.prices import Pricing, dollars
from eval_client.log.answer_log import AnswerLog, Subject, unanswered
from eval_client.questions.question import QuestionSet

ENOUGH_REPLIES, MEASURED_REPLIES = 10, 500


@dataclass(frozen=True)
class Forecast:
    """For one model and one file, without the rows that are answered already or in a batch."""

    model: str
    data: Path
    requests: int
    images: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # in US dollars; None where no price is known
    cost_at_most: float | None  # if every reply ran to the token cap
    measured: bool  # whether the tokens follow logged replies, and not rules of thumb

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "data": self.data.as_posix()}


def forecast_of(
    pricing: Pricing, log: AnswerLog, subject: Subject, rows: QuestionSet, whole: QuestionSet, paid_for: Container[str]
) -> Forecast:
    """`rows` may be a sample of `whole`. Logged replies to any of its rows correct the estimate."""
    pending = [question for question in unanswered(log, subject, rows) if subject.key(question) not in paid_for]
    estimates = [pricing.tokens(subject.name, question) for question in pending]
    prompts, replies = float(sum(tokens for tokens, _ in estimates)), float(sum(tokens for _, tokens in estimates))
    logged = [
        (question, reply)
        for question in whole.questions
        if (reply := log.get(subject, question)) and reply.input_tokens
    ]
    if measured := len(logged := logged[:MEASURED_REPLIES]) >= ENOUGH_REPLIES:
        expected = sum(pricing.tokens(subject.name, question)[0] for question, _ in logged)
        prompts *= sum(reply.input_tokens or 0 for _, reply in logged) / expected
        replies = len(pending) * fmean(reply.output_tokens or 0 for _, reply in logged)
    price = pricing.price(subject.name)
    return Forecast(
        model=subject.name,
        data=rows.path,
        requests=len(pending),
        images=sum(len(question.images) for question in pending),
        input_tokens=round(prompts),
        output_tokens=round(replies),
        cost=price.of(prompts, replies) if price else None,
        cost_at_most=price.of(prompts, sum(map(pricing.token_cap, pending))) if price else None,
        measured=measured,
    )


def in_words(forecasts: Sequence[Forecast], *, is_hosted: bool) -> str:
    lines = []
    for model in dict.fromkeys(forecast.model for forecast in forecasts):
        lines.append(f"{model}:")
        lines += [f"  {forecast.data}: {sums([forecast])}" for forecast in forecasts if forecast.model == model]
    if len(forecasts) > 1:
        lines.append(f"In all: {sums(forecasts)}")
    ahead = [forecast for forecast in forecasts if forecast.requests]
    if unpriced := [forecast.model for forecast in ahead if forecast.cost is None]:
        lines += [f"No price is known for {unpriced[0]}; --price gives one."] if is_hosted else []
    elif ahead:
        lines.append(
            f"If every reply ran to the token cap: {dollars(sum(forecast.cost_at_most or 0 for forecast in ahead))}."
        )
    if not is_hosted:
        lines.append("No probe was sent. A model whose weights have changed would be asked every row.")
    if not all(forecast.measured for forecast in ahead):
        lines.append("Tokens are estimated. After a run with --limit 10, the forecast follows the server's own counts.")
    return "\n".join(lines)


def sums(forecasts: Sequence[Forecast]) -> str:
    def total(name: str) -> Any:
        return sum(getattr(forecast, name) for forecast in forecasts)

    if not total("requests"):
        return "no request is left"
    cost = "" if any(forecast.cost is None for forecast in forecasts) else f", about {dollars(total('cost'))}"
    return (
        f"{total('requests'):,} requests with {total('images'):,} images, "
        f"{total('input_tokens'):,} tokens in and {total('output_tokens'):,} out{cost}"
    )
