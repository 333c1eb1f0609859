"""Turns a question into chat messages, and a chat completion into a reply."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from typing import Any

from ccicl_core.chat.probe import Messages, image_part
from data_prep.rows import IMAGE_TAG, ROLES
from data_prep.specs.wording import Words
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.request_errors import TransientError
from eval_client.questions.images import media_type
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply

_AROUND_A_WORD = " \t\r\n*_`\"'.,:!()[]{}Ġ▁"  # The last two are how tokenizers write a space.


def messages_of(question: Question) -> Messages:
    """The same text and the same image bytes, in the same order, for every provider."""
    images = map(image_part, map(media_type, question.images), question.read_images())

    def parts_of(turn: str) -> list[dict[str, Any]]:
        texts = filter(None, re.split(f"({IMAGE_TAG})", turn))
        return [next(images) if text == IMAGE_TAG else {"type": "text", "text": text} for text in texts]

    system = [{"role": "system", "content": question.system}] if question.system else []
    turns = zip(cycle(ROLES), [*question.earlier_turns, question.prompt])
    return [*system, *({"role": role, "content": parts_of(turn) if role == "user" else turn} for role, turn in turns)]


def read_completion(
    endpoint: Endpoint, response: Any, choices: Sequence[str] | None = None, words: Words | None = None
) -> Reply:
    def kept(text: str) -> str:
        return endpoint.without_key(text).encode(errors="replace").decode()  # JSON can carry half a surrogate pair.

    try:
        choice = response["choices"][0]
        reason = str(choice.get("finish_reason"))
        if reason in ("abort", "error"):
            raise TransientError(f"the server gave up on the reply ({reason})")
        filtered, cut_off = reason.startswith("content_filter"), reason == "length"
        # Gemini leaves the message out after a safety block, or when thinking has used up the cap.
        message = (choice.get("message") or {}) if filtered or cut_off else choice["message"]
        content = message.get("content") or message.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        reasoning = message.get("reasoning") or message.get("reasoning_content")
        if not (content.strip() or cut_off) and isinstance(reasoning, str):  # A parser took all of it for thinking.
            content, reasoning = reasoning, None
        input_tokens, output_tokens = _usage(response)
        reply = Reply(
            kept(content.strip()),
            refused=filtered or bool(message.get("refusal")),
            cut_off=cut_off,
            model=kept(str(response["model"])) if response.get("model") else None,
            reasoning=kept(reasoning) if isinstance(reasoning, str) else None,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_write_tokens=_cache_writes(response),
        )
        if choice.get("logprobs") and (answer := reply.answer(choices, words)):
            return replace(reply, logprobs=_answer_logprobs(choice, reply.text, answer, choices, words))
        return reply
    except (LookupError, TypeError, AttributeError) as error:
        raise TransientError(f"not a chat completion: {endpoint.quote(json.dumps(response))}") from error


def _usage(response: Any) -> tuple[int | None, int | None]:
    with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError):
        usage = response["usage"]
        prompt, completion = int(usage["prompt_tokens"]), int(usage.get("completion_tokens") or 0)
        if prompt > 0:  # Gemini counts thinking in the total alone.
            return prompt, max(0, completion, int(usage.get("total_tokens") or 0) - prompt)
    return None, None


def _cache_writes(response: Any) -> int | None:
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        return max(0, int(response["usage"]["prompt_tokens_details"]["cache_write_tokens"]))
    return None


def _answer_logprobs(
    choice: Any, text: str, answer: str, choices: Sequence[str] | None, words: Words | None
) -> dict[str, float] | None:
    """Spellings of one answer are summed. One that is not among the likeliest tokens is left out."""

    said = dict(zip(("Yes", "No"), words or (), strict=False))

    def word(token: Any) -> str:
        bare = str(token["token"]).strip(_AROUND_A_WORD)
        if words:  # A longer word takes several tokens, of which the first must tell which it is.
            begun = [label for label, word in said.items() if bare and word.lower().startswith(bare.lower())]
            return begun[0] if len(begun) == 1 else ""
        return bare if choices else bare.capitalize()

    with suppress(LookupError, TypeError, ValueError, OverflowError):
        # A server may list the tokens of the thinking too. Those of the reply are the last.
        listed, length = list[Any](), len(re.sub(r"\s", "", text.rpartition("</think>")[2]))
        for token in reversed(choice["logprobs"]["content"]):
            listed.insert(0, token)
            if (length := length - len(re.sub(r"[\sĠ▁Ċ]|<\|.*\|>|<end_of_\w+>|</s>", "", str(token["token"])))) <= 0:
                break
        places = [token for token in listed if word(token) == answer]
        opening = text.rpartition("</think>")[2].lstrip(_AROUND_A_WORD).lower()
        opens = opening.startswith(said.get(answer, answer).lower()) and "final answer" not in opening
        place = places[0 if opens else -1]
        tokens = {token["token"]: token for token in (place, *(place.get("top_logprobs") or ()))}
        chances = dict.fromkeys(choices or ("Yes", "No"), 0.0)
        for token in tokens.values():
            if word(token) in chances:
                chances[word(token)] += math.exp(token["logprob"])
        return {name: round(math.log(chance), 6) for name, chance in chances.items() if 0 < chance < 2} or None
    return None
