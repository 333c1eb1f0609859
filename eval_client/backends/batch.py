"""Asks through OpenAI's Batch API: half the price, within a day."""

import asyncio
import json
import math
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

from openai.types import Batch

from ccicl_core.errors import EvalError
from ccicl_core.files import as_jsonl
from ccicl_core.terminal import progress, say
from eval_client.backends.chat import ChatBackend
from eval_client.chat.batch_api import ENDED, ROUTE, BatchApi, NotStarted
from eval_client.chat.client import connect
from eval_client.chat.completion import messages_of, read_completion
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.request_errors import Blocked, FieldRefused, RequestError, TransientError
from eval_client.chat.retry_policy import error_for
from eval_client.cost.budget import Budget, OverBudget
from eval_client.log.answer_log import AnswerLog, Asked, Subject, announce
from eval_client.log.receipts import BatchRequest, Receipt, open_receipts
from eval_client.questions.question import Question, QuestionSet
from eval_client.questions.reply import Reply
from eval_client.running.failure_summary import FailureSummary

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # of one file
FIRST_POLL_SECONDS, POLL_SECONDS = 1.0, 60.0
SUBMISSIONS = 3  # of a row that keeps expiring or meeting server errors


class BatchBackend(ChatBackend):
    @property
    def endpoint(self) -> Endpoint:
        endpoint = super().endpoint
        if endpoint.other_urls or not endpoint.has_batches:
            raise EvalError("--batch needs one endpoint that has OpenAI's Batch API")
        return endpoint

    async def _send(
        self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog, budget: Budget
    ) -> None:
        for subject in subjects:
            for questions in sets:
                announce(log, subject, questions)
        receipts = open_receipts(log.out, self.address)
        for name in {receipt.subject.name for receipt in receipts if receipt.subject not in subjects}:
            say(
                f"Warning: a batch for {name} is not collected yet. That needs the model and settings it was sent with."
            )
        async with connect(self.endpoint) as (client, *_):
            try:
                await _Batches(BatchApi(client, self.options.timeout), subjects, sets, log, budget, receipts).run()
            except RequestError as error:
                are_open = open_receipts(log.out, self.address)
                waiting = " Batches go on there, and this command collects them." if are_open else ""
                raise EvalError(f"{self.address}: {error}.{waiting}") from error


class _Batches:
    def __init__(
        self,
        api: BatchApi,
        subjects: Sequence[Subject],
        files: Sequence[QuestionSet],
        log: AnswerLog,
        budget: Budget,
        receipts: Sequence[Receipt],
    ) -> None:
        self.api, self.log, self.budget, self.endpoint = api, log, budget, api.client.endpoint
        self.work = {
            key: (subject, rows.path, question)
            for subject in subjects
            for rows in files
            for question in rows.questions
            if (key := subject.key(question)) not in log
        }
        self.open = [receipt for receipt in receipts if receipt.subject in subjects]
        self.strikes: Counter[str] = Counter()
        self.failures = {subject: FailureSummary(subject.name) for subject in subjects}
        self.most_requests, self.one_at_a_time = MAX_REQUESTS, False
        self.stop: EvalError | None = None  # Nothing more is sent, but what is paid for is still collected.

    async def run(self) -> None:
        wait, shown, has_polled = FIRST_POLL_SECONDS, 0, False
        with progress("Rows answered", len(self.work)) as advance:
            while True:
                at_work = 0
                for receipt in list(self.open):
                    at_work += await self._poll(receipt, patiently=has_polled)
                    has_polled = True
                done = at_work + sum(key in self.log for key in self.work)
                advance(done - shown)
                shown = done
                if not self.stop and not (self.one_at_a_time and self.open) and await self._submit():
                    wait = FIRST_POLL_SECONDS
                elif not self.open:
                    break
                await asyncio.sleep(wait)
                wait = min(POLL_SECONDS, 2 * wait)
        for failures in self.failures.values():
            failures.sum_up()
        if self.stop:
            raise self.stop

    async def _submit(self) -> bool:
        with tempfile.TemporaryFile() as file:
            try:
                if not (items := self._write(file)):
                    return False
            except OverBudget as error:
                self.stop = None if self.open else error
                return False
            size = f"{len(items):,} requests for {items[0].asked.model} ({file.tell() / 1e6:,.1f} MB)"
            say(f"Uploading {size}")
            receipt = Receipt(url=self.endpoint.url, file=await self.api.upload(file), items=items)
        receipt.store(self.log.out)
        self.open.append(receipt)
        await self._start(receipt, may_exist=False)
        return True

    def _write(self, file: IO[bytes]) -> list[BatchRequest]:
        """As many of one model's requests as the limits on a file and on cost allow."""
        sent = {item.asked.key for receipt in self.open for item in receipt.items}
        left = [key for key in self.work if key not in self.log and key not in sent and self.strikes[key] < SUBMISSIONS]
        limit, items = self.budget.limit, list[BatchRequest]()
        committed = self.budget.spent + sum(self._reserve(key) for key in sent & self.work.keys())
        for key in left:
            subject, data, question = self.work[key]
            if subject != self.work[left[0]][0] or len(items) == self.most_requests:
                break
            committed += self._reserve(key)
            if limit is not None and committed > limit:
                likely = self.budget.likely(subject, data, question)
                if items:
                    break
                if sent or self.budget.spent + likely > limit:
                    raise self.budget.over(likely)
            line = self._line(key, subject, question)
            if file.tell() + len(line) > MAX_BYTES:
                if items:
                    break
                self._fail(key, RequestError(f"its request is over a batch's limit of {MAX_BYTES:,} bytes"))
                continue
            file.write(line)
            asked, settings = Asked.of(subject, data, question), self._settings(subject)
            items.append(BatchRequest(asked=asked, choices=question.choices, words=question.words, settings=settings))
        return items

    def _reserve(self, key: str) -> float:
        """Until replies have shown what a row costs, the worst case makes the first batch a small one."""
        if self.budget.limit is None:
            return 0
        subject, data, question = self.work[key]
        estimate = self.budget.likely if self.budget.is_measured(subject, data) else self.budget.at_worst
        return estimate(subject, data, question)

    def _line(self, key: str, subject: Subject, question: Question) -> bytes:
        client = self.api.client
        body = client.limits.fitted(client.body(subject.name, messages_of(question), question.reply_tokens))
        return as_jsonl([{"custom_id": key, "method": "POST", "url": ROUTE, "body": body}])

    def _settings(self, subject: Subject) -> dict[str, Any]:
        """As a request has them now."""
        return self.api.client.limits.fitted(self.api.client.body(subject.name, []))

    async def _start(self, receipt: Receipt, *, may_exist: bool) -> None:
        try:
            receipt.batch = (await self.api.start(receipt.file, may_exist=may_exist)).id
        except NotStarted as error:
            self.stop = error
            return await self._close(receipt)
        receipt.store(self.log.out)
        say(
            f"{self.endpoint.quote(receipt.batch)} may take 24 hours. It outlasts Ctrl-C, and this command collects it."
        )

    async def _poll(self, receipt: Receipt, *, patiently: bool) -> int:
        """Collects a batch that has ended. Of one that has not, gives the number of replies that are ready."""
        if not receipt.batch:
            await self._start(receipt, may_exist=True)
            return 0
        try:
            batch = await self.api.status(receipt.batch, patiently=patiently)
            if batch.status not in ENDED:
                return getattr(batch.request_counts, "completed", None) or 0
            await self._collect(receipt, batch)
        except EvalError as error:
            raise EvalError(f"{error} (To give this batch up, remove {receipt.path(self.log.out)}.)") from error
        self.log.sync()
        await self._close(receipt, batch.output_file_id, batch.error_file_id)
        return 0

    async def _close(self, receipt: Receipt, *outputs: str | None) -> None:
        """The outputs outlive the receipt, since a run that is killed in between would read them again."""
        await self.api.delete(receipt.file)
        receipt.path(self.log.out).unlink()
        self.open.remove(receipt)
        for file_id in filter(None, outputs):
            await self.api.delete(file_id)

    async def _collect(self, receipt: Receipt, batch: Batch) -> None:
        if batch.status == "failed":
            return self._turned_down(receipt, batch)
        self.most_requests = min(MAX_REQUESTS, math.ceil(1.25 * self.most_requests))  # The queue may have emptied.
        items = {item.asked.key: item for item in receipt.items}
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            async for line in self.api.lines(file_id):
                if (item := items.pop(str(line.get("custom_id")), None)) and item.asked.key not in self.log:
                    self._take(item, line)
        for key in items:
            self._fail(key, TransientError(f"its batch is {batch.status}, with no line for it"))
        if batch.status == "cancelled":
            self.stop = EvalError(f"{self.endpoint.quote(batch.id)} was cancelled; run this again to send the rest")

    def _take(self, item: BatchRequest, line: dict[str, Any]) -> None:
        response = line["response"] if isinstance(line.get("response"), dict) else {}
        status, body = response.get("status_code"), response.get("body") or line.get("error")
        if status == 200:
            try:
                reply = read_completion(self.endpoint, body, item.choices, item.words)
                reply = self.api.client.noted(reply, item.settings or self.endpoint.settings)
            except RequestError as error:
                return self._fail(item.asked.key, error)
        else:  # A request that expired has no status.
            problem = error_for(self.endpoint, status if isinstance(status, int) else 408, json.dumps(body), {})
            if isinstance(problem, FieldRefused):
                problem = self._give_way(item, problem)
            if not isinstance(problem, Blocked):
                return self._fail(item.asked.key, problem)
            reply = Reply.blocked(problem)
        if item.asked.key in self.work:
            reply = self.budget.charge(*self.work[item.asked.key], reply)
        elif price := self.budget.pricing.price(item.asked.model):
            reply = replace(reply, cost=price.of_reply(reply))
        self.log.append(item.asked, reply)

    def _give_way(self, item: BatchRequest, error: FieldRefused) -> Exception:
        """Gives the error by which the row is to be treated. A model may refuse several fields, one at a time."""
        try:
            self.api.client.give_way(item.settings or self.api.client.body(item.asked.model, []), error)
        except EvalError as fatal:
            return fatal
        except FieldRefused:
            return RequestError(str(error))
        return error

    def _fail(self, key: str, error: Exception) -> None:
        if isinstance(error, EvalError):
            self.stop = error
        elif key in self.work and isinstance(error, RequestError) and not isinstance(error, FieldRefused):
            subject, _, question = self.work[key]
            self.strikes[key] += 1 if isinstance(error, TransientError) else SUBMISSIONS
            if self.strikes[key] >= SUBMISSIONS:
                self.failures[subject].add(question, error)

    def _turned_down(self, receipt: Receipt, batch: Batch) -> None:
        """An account may queue only so many tokens, and no route says how many."""
        said = json.dumps(batch.errors.to_dict().get("data") if batch.errors else None)
        if "token_limit_exceeded" not in said or (self.one_at_a_time and len(receipt.items) == 1):
            self.stop = EvalError(self.endpoint.quote(f"{batch.id} was turned down: {said}"))
            return
        if len(self.open) == 1:
            self.most_requests = max(1, min(self.most_requests, len(receipt.items) // 2))
        self.one_at_a_time = True
        say("That is more than this account may queue, so smaller batches follow, one at a time.")
