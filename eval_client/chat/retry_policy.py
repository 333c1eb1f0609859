"""Sorts a server's errors into those to try again, those that fail one row, and those that end the run."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ccicl_core.errors import EvalError
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.request_errors import (
    Blocked,
    FieldRefused,
    RequestError,
    ServerDown,
    TooLong,
    TooManyImages,
    TransientError,
)

MAX_RETRY_AFTER_SECONDS = 900

# Gemini's passing rate limit also says "check your plan and billing details", so those words tell nothing.
_NO_BALANCE = re.compile("insufficient_quota|billing_hard_limit|billing_not_active|credits are depleted|spending cap")
_NO_QUOTA = re.compile(r"PerDay|limit: 0\b")
_NO_MODEL = re.compile("model_not_found|not in the model_list|invalid model|unexpected model name", re.IGNORECASE)
_TOO_LONG = re.compile(
    "context_length_exceeded|maximum context length|maximum model length|larger than the max_length"
    "|exceeds the maximum number of tokens|request too large|input tokens exceed",
    re.IGNORECASE,
)
_NUMBER = r"(\d[\d,]{0,11})"
_TOKENS = re.compile(
    rf"(?:prompt \(length |Input length \(|row\(|token count \(|Requested |resulted in ){_NUMBER}"
    rf"|{_NUMBER} (?:input tokens|in the messages)"
)
_LIMIT = re.compile(
    rf"(?:context length (?:is |\()|model length of |max_length\(|allowed \(?|Limit |limit of ){_NUMBER}"
)
_AT_LEAST = r"at least \d+ input tokens"
# As Azure, vLLM and others word it
_MOST_IMAGES = re.compile(
    r"(?:number of images \(|(?:At most|maximum of) (?=\d+ image)|images.{0,40}allowed(?: is|:) )(\d{1,6})"
)
_OPTIONAL_FIELD = re.compile(r"logprobs|cache_salt|\bstore\b|\btemperature\b", re.IGNORECASE)
_BLOCKED = re.compile("content_policy_violation|content_filter|invalid_prompt|moderation|was flagged")


def error_for(endpoint: Endpoint, status: int, body: str, headers: Mapping[str, str]) -> Exception:
    said = endpoint.quote(_message(body))
    line = f"HTTP {status}: {said}"
    if status in (400, 403, 422):
        if _BLOCKED.search(said):  # OpenRouter answers 403 to a moderated input, as to a bad key.
            return Blocked(said)
        if field := _OPTIONAL_FIELD.search(said):
            return FieldRefused(line, field[0].lower(), names_a_cap=bool(re.search(r"\s\d{1,2}\b", said)))
        if most := _count(_MOST_IMAGES, said):
            return TooManyImages(line, most)
    if status == 402 or _NO_BALANCE.search(body):
        return EvalError(f"{endpoint.url}: the balance is empty; add credit and run this again. {line}")
    if status == 404 or _NO_MODEL.search(said):
        return ServerDown(f"{endpoint.url} has no such model or route; check --model and the URL. {line}")
    # swift and Gemini both answer a bad key with 400.
    if status in (401, 403) or (status == 400 and "API key" in said):
        return EvalError(f"{endpoint.url} did not accept the key; check {endpoint.key_variable}. {line}")
    if re.search(r"not (support|a) (chat|image|vision|multimodal)", said, re.IGNORECASE):
        return EvalError(f"{endpoint.url} has a model that cannot be asked; choose the others with --model. {line}")
    if status < 400 or status == 405:
        return EvalError(f"{endpoint.url}: {line}")
    if _TOO_LONG.search(said):
        return TooLong(line, _count(_TOKENS, said), _count(_LIMIT, said), at_least=bool(re.search(_AT_LEAST, said)))
    if status == 429 and _NO_QUOTA.search(body):
        return EvalError(f"{endpoint.url}: the quota is used up for today, or this key has none. {line}")
    if status in (408, 409, 429) or status >= 500:
        if (wait := retry_after(headers, body)) > MAX_RETRY_AFTER_SECONDS:
            return EvalError(f"{endpoint.url} asks for a wait of {wait / 60:,.0f} minutes; run this again then. {line}")
        return TransientError(line, wait, status)
    if "'max_completion_tokens' instead" in said:
        return EvalError(f"{endpoint.url} leads to OpenAI, which needs other settings; add --provider openai. {line}")
    return Blocked(said) if _BLOCKED.search(said) else RequestError(line)


def retry_after(headers: Mapping[str, str], body: str) -> float:
    """In seconds. OpenAI says it in headers, and Gemini in the body."""
    in_body = re.search(r'(?:"retryDelay": ?"|retry in )([\d.]+)s', body)
    header = headers.get("retry-after", "")
    for text, scale in ((headers.get("retry-after-ms", ""), 1e-3), (header, 1), (in_body[1] if in_body else "", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(text) * scale):
                return max(0, seconds)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0


def _message(body: str) -> str:
    """The sentence in an error, and its code.

    Gemini wraps the error in a list, and swift leaves it unwrapped. OpenRouter's holds the provider's own as text.
    """
    try:
        error = json.loads(body)
        error = error[0] if isinstance(error, list) else error
        error = error.get("error", error)
        if isinstance(error, str):
            return error
        code, details = error.get("code"), error.get("metadata")
        said = str(error.get("message") or json.dumps(error)) + (f" ({code})" if isinstance(code, str) else "")
        raw = details.get("raw") if isinstance(details, dict) else None
        return f"{said}: {_message(raw if isinstance(raw, str) else json.dumps(raw))}" if raw else said
    except (ValueError, LookupError, AttributeError, RecursionError):
        return body


def _count(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[match.lastindex or 0].replace(",", "")) if match else None
