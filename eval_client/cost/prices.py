"""What a request costs, in US dollars."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from eval_client.chat.endpoints import Endpoint
from eval_client.cost.tokens import prompt_tokens, reply_tokens
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply

CACHE_WRITE_FACTOR = 1.25  # OpenAI's, for a price that the user gives


class Price(NamedTuple):
    """Per million tokens."""

    input: float
    output: float
    cache_write: float | None = None  # of input that the provider puts in its cache, if the price list has one

    def of(self, input_tokens: float, output_tokens: float) -> float:
        """For a request that is yet to be sent, all of whose input may go into the cache."""
        return ((self.cache_write or self.input) * input_tokens + self.output * output_tokens) / 1e6

    def of_reply(self, reply: Reply) -> float:
        surcharge = (self.cache_write or CACHE_WRITE_FACTOR * self.input) - self.input
        plain = self.input * (reply.input_tokens or 0) + self.output * (reply.output_tokens or 0)
        return (plain + surcharge * (reply.cache_write_tokens or 0)) / 1e6


@dataclass(frozen=True)
class Pricing:
    """Discounts for cached prompts are left out, so a cost is at or above the bill."""

    endpoint: Endpoint
    batch: bool = False
    given: Price | None = None

    def price(self, model: str | None) -> Price | None:
        if self.given or not (model and self.endpoint.provider):
            return self.given
        return _listed(self.endpoint.provider, model.removeprefix("models/"), self.batch)

    def token_cap(self, question: Question) -> int:
        return self.endpoint.for_reply_of(question.reply_tokens).token_cap

    def tokens(self, model: str, question: Question) -> tuple[int, int]:
        """Estimated, for the prompt and the reply."""
        return prompt_tokens(model, question), min(reply_tokens(model, question), self.token_cap(question))

    def cost(self, model: str, question: Question, reply: Reply) -> float | None:
        """At the price of the model that answered. A reply that gives no counts is estimated."""
        if reply.cost is not None or not (price := self.price(reply.model) or self.price(model)):
            return reply.cost
        if reply.input_tokens is None:
            return price.of(*self.tokens(model, question))
        return price.of_reply(reply)


@functools.lru_cache(maxsize=100)
def _listed(provider: str, model: str, batch: bool) -> Price | None:
    from genai_prices import Usage, calc_price  # It takes a second to load. Its list is local, and nothing is fetched.

    context = {"processing": "batch"} if batch else None
    usages = (Usage(input_tokens=1000, output_tokens=1000, cache_write_tokens=written) for written in (0, 1000))
    try:
        plain, written = (calc_price(usage, model, provider_id=provider, price_context=context) for usage in usages)
    except LookupError:
        return None
    return Price(*(float(1000 * price) for price in (plain.input_price, plain.output_price, written.input_price)))


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"
