"""An OpenAI-compatible endpoint: a hosted API, or one or more replicas of the user's own server."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from ccicl_core.chat.addresses import is_loopback
from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.backends.protocol import BackendOptions
from eval_client.chat.endpoints import OWN_KEY, Endpoint, resolve_endpoint
from eval_client.chat.identity import identify, unprobed, weights_changed
from eval_client.chat.listing import Listing, find_models
from eval_client.chat.request_errors import ServerDown
from eval_client.cost.budget import Budget
from eval_client.cost.forecasts import Forecast, forecast_of, in_words
from eval_client.cost.prices import Price, Pricing, dollars
from eval_client.log.answer_log import AnswerLog, Subject, unanswered
from eval_client.log.receipts import keys_in_batches, refuse_to_pay_twice
from eval_client.log.retirements import retirement_of
from eval_client.questions.question import QuestionSet
from eval_client.running.scheduler import ask_all


class ChatBackend:
    reads_text = reads_clips = True

    def __init__(self, options: BackendOptions) -> None:
        self.options = options
        self._listing: Listing | None = None

    @property
    def endpoint(self) -> Endpoint:
        return resolve_endpoint(self.options.endpoint, self.options.provider).with_request(self.options.request)

    @property
    def address(self) -> str:
        return self.endpoint.url

    @property
    def is_hosted(self) -> bool:
        return self.endpoint.is_hosted

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.endpoint, self.options.batch, Price(*self.options.price) if self.options.price else None)

    @property
    def risk(self) -> str | None:
        urls = [replica.url for replica in self.endpoint.replicas]
        elsewhere = [url for url in urls if self.is_hosted or not is_loopback(urlsplit(url).hostname or "")]
        key = f" and {self.endpoint.key_variable}" if self.endpoint.key else ""
        return f"send your pictures{key} to {elsewhere[0]}" if elsewhere else None

    def check_rows(self, files: Sequence[QuestionSet]) -> None:
        """Any will do."""

    def check_key(self) -> None:
        if not self.endpoint.key and self.endpoint.key_variable != OWN_KEY:
            raise EvalError(f"{self.address} needs a key; set {self.endpoint.key_variable}")

    async def _reach(self) -> Listing:
        self._listing = self._listing or await find_models(self.endpoint, self.options.models, self.options.timeout)
        return self._listing

    async def may_upload(self) -> bool:
        return not (await self._reach()).is_own

    async def models(self) -> list[str]:
        return [model.name for model in (await self._reach()).models]

    async def adapters(self) -> list[str]:
        return [model.name for model in (await self._reach()).models if model.base]

    async def identify(self, log: AnswerLog) -> list[Subject]:
        for name in await self.models():
            if self.options.max_cost is not None and not self.pricing.price(name):
                raise EvalError(f"--max-cost needs a price, and none is known for {name}; give one with --price")
        found, options = await self._reach(), self.options
        return await identify(found.endpoint, found.models, log, probe=options.probe, timeout=options.timeout)

    async def answer(self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog) -> None:
        budget = Budget(self.pricing, self.options.max_cost)
        budget.count_logged(log, subjects, sets)
        try:
            await self._send(subjects, sets, log, budget)
        finally:
            if budget.spent > budget.spent_before:
                before = f", after {dollars(budget.spent_before)} before" if budget.spent_before else ""
                say(f"This run's replies cost {dollars(budget.spent - budget.spent_before)}{before}.")

    async def _send(
        self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog, budget: Budget
    ) -> None:
        endpoint, options = (await self._reach()).endpoint, self.options
        refuse_to_pay_twice(log, endpoint.url, subjects, sets)
        asked = [subject for subject in subjects if any(unanswered(log, subject, rows) for rows in sets)]
        for subject in asked:
            if (gone := subject.retirement) and gone.successor and self.is_hosted:
                raise EvalError(f"{gone.in_words(subject.name)} Ask for that model by its own name, with --model.")
        for subject in asked if options.probe else ():
            log.mark(subject, unchecked=True)
        await ask_all(endpoint, subjects, sets, log, options.concurrency, timeout=options.timeout, budget=budget)
        if options.probe and not self.is_hosted:
            await self._check_listing([subject for subject in asked if not subject.probe], log)

    async def _check_listing(self, subjects: Sequence[Subject], log: AnswerLog) -> None:
        """Without a probe, all that can show a change is what the server says of its models."""
        before = await self._reach()
        for subject in subjects:
            try:
                (now,) = (await find_models(before.endpoint, [subject.name], self.options.timeout)).models
            except EvalError:
                continue  # The log says that it is unchecked.
            if not any({*now.servers} <= {*model.servers} for model in before.models if model.name == subject.name):
                raise weights_changed(subject, self.address, log)

    async def forecast(self, samples: Sequence[tuple[QuestionSet, QuestionSet]], log: AnswerLog) -> list[Forecast]:
        """Sends no probe, and needs no hosted key."""
        try:
            subjects = [unprobed(model, log) for model in (await self._reach()).models]
        except ServerDown as error:
            say(f"Warning: {error} Logged answers are not counted.")
            subjects = [Subject(name, "") for name in self.options.models or ["each model"]]
        paid_for = keys_in_batches(log.out, self.address)
        return [forecast_of(self.pricing, log, subject, *pair, paid_for) for subject in subjects for pair in samples]

    def describe(self, forecasts: Sequence[Forecast]) -> str:
        models = dict.fromkeys(forecast.model for forecast in forecasts if self.is_hosted)
        retired = [f"Warning: {found.in_words(name)}" for name in models if (found := retirement_of(name))]
        return "\n".join([in_words(forecasts, is_hosted=self.is_hosted), *retired])
