"""What each provider takes and replies. vLLM's and swift's forms were seen; OpenAI's and Gemini's are as documented."""

import email
import itertools
import json
import re

from tests.support.fake_server import completion, with_logprobs

COMMON = {"model", "messages", "temperature"}
FIELDS = {
    "vllm": {*COMMON, "max_tokens", "logprobs", "top_logprobs", "cache_salt"},
    "swift": {*COMMON, "max_tokens", "logprobs", "top_logprobs", "cache_salt"},
    "openai": {*COMMON, "store", "reasoning_effort", "max_completion_tokens", "logprobs", "top_logprobs"},
    "gemini": {*COMMON, "reasoning_effort", "max_tokens"},
}
PROMPT_TOKENS, THINKING_TOKENS = 1000, 300
OPENAI_ROW_COST = (PROMPT_TOKENS * 2.5 + 2 * 10) / 1e6  # gpt-4o's list price


def error(provider, status, message, code=None, **more):
    if provider == "gemini":
        return status, [{"error": {"code": status, "message": message, "status": code, **more}}]
    if provider == "swift":
        return status, {"message": message, "object": "error"}
    return status, {"error": {"message": message, "type": "error", "param": None, "code": code or status}}


def rate_limit(provider, seconds):
    if provider == "gemini":
        details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}]
        message = "You exceeded your current quota, please check your plan and billing details."
        return error(provider, 429, message, "RESOURCE_EXHAUSTED", details=details)
    header = {"retry-after-ms": seconds * 1000} if provider == "openai" else {"Retry-After": seconds}
    return *error(provider, 429, "Rate limit reached", "rate_limit_exceeded"), header


def reply(provider, body, text):
    """None is a refusal, which a self-hosted model can only put in words."""
    if unknown := body.keys() - FIELDS[provider]:
        return error(provider, 400, f'Unknown name "{min(unknown)}": Cannot find field.')
    response = completion(text if text is not None else "I cannot help with that.")
    if text is None and provider == "openai":
        response = completion(None, refusal="No, I can't help with that.")
    if text is None and provider == "gemini":
        response = 200, {"choices": [{"finish_reason": "content_filter: SAFETY", "index": 0}]}
    total = PROMPT_TOKENS + 2 + (THINKING_TOKENS if provider == "gemini" else 0)
    response[1]["usage"] = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": 2, "total_tokens": total}
    response[1]["model"] = {"openai": f"{body['model']}-2024-08-06", "swift": "Base"}.get(provider, body["model"])
    if body.get("logprobs") and text in ("Yes", "No"):
        with_logprobs(response, {text: -0.25, {"Yes": "No", "No": "Yes"}[text]: -1.5})
    return response


class BatchApi:
    """OpenAI's files and batches, as a FakeServer's `route`. A batch ends at its second look."""

    def __init__(self, respond):
        self.respond = respond  # to a request's body; None lets it expire
        self.files, self.batches, self.asked = {}, {}, []
        self.queue_limit = None  # in requests
        self._numbers = itertools.count()

    def __call__(self, method, path, content):
        kind, name = re.match(r".*?/(files|batches)/?([\w-]*)", path).groups()
        if kind == "files" and method == "POST":
            return 200, {"id": self._store(_uploaded(content)), "object": "file"}
        if method == "POST":
            return self._start(json.loads(content))
        if kind == "batches" and not name:
            after, newest = path.partition("after=")[2], list(reversed(self.batches))
            left = newest[newest.index(after) + 1 :] if after else newest
            return 200, {"data": [self.batches[one] for one in left[:2]], "has_more": len(left) > 2}
        if name not in getattr(self, kind):
            return error("openai", 404, f"No such object: {name}")
        if method == "DELETE":
            del self.files[name]
            return 200, {"id": name, "deleted": True}
        return 200, self.files[name] if kind == "files" else self._advance(self.batches[name])

    def _store(self, content):
        self.files[name := f"file-{next(self._numbers)}"] = content
        return name

    def _start(self, request):
        assert request["endpoint"] == "/v1/chat/completions"
        assert request["completion_window"] == "24h"
        content = self.files[request["input_file_id"]]
        batch = {**request, "id": f"batch_{next(self._numbers)}", "object": "batch", "status": "validating"}
        batch |= {"bytes": len(content), "request_counts": {"total": content.count(b"\n"), "completed": 0, "failed": 0}}
        self.batches[batch["id"]] = batch
        return 200, dict(batch)

    def _advance(self, batch):
        if batch["status"] == "validating":
            running = [one for one in self.batches.values() if one["status"] == "in_progress"]
            batch["status"] = "in_progress"
            if self.queue_limit and sum(one["request_counts"]["total"] for one in [*running, batch]) > self.queue_limit:
                problem = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached for gpt-4o"}
                batch |= {"status": "failed", "errors": {"object": "list", "data": [problem]}}
        elif batch["status"] == "in_progress":
            self._finish(batch)
        return batch

    def _finish(self, batch):
        requests = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
        assert len({one["body"]["model"] for one in requests}) == 1
        assert len({one["custom_id"] for one in requests}) == len(requests)
        batch["status"], files = "completed", {}
        for request in reversed(requests):  # OpenAI keeps no order.
            self.asked.append(request["body"])
            line = {"custom_id": request["custom_id"], "response": None, "error": None}
            if response := self.respond(request["body"]):
                line["response"] = {"status_code": response[0], "body": response[1]}
            else:
                batch["status"], line["error"] = "expired", {"code": "batch_expired", "message": "Not run in time."}
            name = "output_file_id" if response and response[0] == 200 else "error_file_id"
            files[name] = files.get(name, "") + json.dumps(line) + "\n"
        batch |= {name: self._store(text.encode()) for name, text in files.items()}


def _uploaded(form):
    boundary = form.partition(b"\r\n")[0].removeprefix(b"--")
    message = email.message_from_bytes(b"Content-Type: multipart/form-data; boundary=" + boundary + b"\r\n\r\n" + form)
    parts = {part.get_param("name", header="content-disposition"): part for part in message.get_payload()}
    assert parts["purpose"].get_payload() == "batch"
    assert parts["file"].get_filename().endswith(".jsonl")
    return parts["file"].get_payload(decode=True)
