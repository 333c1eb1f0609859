"""Asks a server which models it has, and tells the user's own server from a gateway to paid ones."""

import asyncio
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from urllib.parse import urlsplit

from ccicl_core.chat.addresses import is_loopback
from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.chat.client import Client, connect, retry_briefly
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.request_errors import RequestError, ServerDown, TransientError

LIST_SECONDS = 5
SHORT_LIST = 8
PROVIDERS = {"openai", "system", "google", "anthropic"}  # as a gateway names its models' owners


class _NotAList(TransientError):
    """A gateway may garble one reply, so only one that lasts means a wrong URL."""


@dataclass(frozen=True)
class ListedModel:
    """A model, as its servers describe it. Weights that were replaced in the same folder look the same here."""

    name: str
    servers: tuple[str, ...]
    base: str | None  # if it is an adapter


@dataclass(frozen=True)
class Listing:
    endpoint: Endpoint  # with the replicas that are up
    models: list[ListedModel]  # to ask
    is_own: bool  # If not, the images may leave the user's machines, and cost money.


@dataclass(frozen=True)
class _Card:
    weights: str  # what the server says of them
    owner: str = ""
    base: str | None = None


async def find_models(endpoint: Endpoint, names: Sequence[str], timeout: float | None) -> Listing:
    """With no names: a hosted API's default, or all that the user's own server lists."""
    if endpoint.default_model:
        offers = {endpoint.url: dict.fromkeys(names or [endpoint.default_model], _Card("hosted"))}
    else:
        offers = await _offers(endpoint, min(timeout or LIST_SECONDS, LIST_SECONDS))
    url, *others = offers
    is_own = not endpoint.is_hosted and _is_own(url, list(offers[url].values()))
    if not (names or is_own) and len(offers[url]) > 1:
        raise EvalError(
            f"{url} lists {len(offers[url]):,} models, and asking them may cost money. Choose with --model, as in "
            f"--model {next(iter(offers[url]))}. It lists {_some(offers[url])}."
        )
    names = list(dict.fromkeys(names or offers[url]))
    for where, cards in offers.items():
        if not cards:
            raise EvalError(f"{where} lists no models")
        if unknown := [name for name in names if name not in cards]:
            raise EvalError(f"{where} has no model '{unknown[0]}'; it lists {_some(cards, unknown[0])}")
    settings = json.dumps(endpoint.settings, sort_keys=True)
    models = [
        ListedModel(name, tuple(f"{at} {offers[at][name].weights} {settings}" for at in offers), offers[url][name].base)
        for name in names
    ]
    return Listing(replace(endpoint, url=url, other_urls=tuple(others)), models, is_own)


def _is_own(url: str, cards: Sequence[_Card]) -> bool:
    """vLLM and swift say who they are. Another counts if it is on this machine and has a few models of its own."""
    owners = {card.owner for card in cards}
    if all(owner.startswith(("vllm", "swift")) for owner in owners):
        return True
    return is_loopback(urlsplit(url).hostname or "") and len(cards) <= SHORT_LIST and not owners & PROVIDERS


def _some(names: Iterable[str], like: str = "") -> str:
    names = list(names)
    shown = names if len(names) <= SHORT_LIST or not like else get_close_matches(like, names, SHORT_LIST, cutoff=0)
    return ", ".join(shown[:SHORT_LIST]) + f" and {len(names) - SHORT_LIST:,} more" * (len(names) > SHORT_LIST)


async def _offer(client: Client, seconds: float) -> dict[str, _Card]:
    response, without_key = await client.models(seconds), client.endpoint.without_key
    try:
        listed, cards = response["data"], {}
        for card in listed:
            # Its adapters count too, since their image size is the size at which a base model is served.
            family = (other for other in listed if card["id"] in (other["id"], other.get("parent")))
            weights = " ".join(without_key(f"{other.get('owned_by')} {other.get('root')}") for other in family)
            owner = str(card.get("owned_by"))
            base = listed[0]["id"] if owner.startswith("swift") else card.get("parent")  # swift lists the base first.
            cards[without_key(card["id"])] = _Card(weights, owner, None if base == card["id"] else base)
        return cards
    except (LookupError, TypeError, AttributeError) as error:
        raise _NotAList(f"{client.endpoint.url}/models is not a list of models; is that the right URL?") from error


async def _offers(endpoint: Endpoint, seconds: float) -> dict[str, dict[str, _Card]]:
    async def offer(client: Client) -> dict[str, _Card] | ServerDown:
        try:
            return await retry_briefly()(_offer, client, seconds)
        except _NotAList as error:
            raise EvalError(str(error)) from error
        except RequestError as error:
            return ServerDown(f"{client.endpoint.url} does not answer: {error}. Is the server running?")

    async with connect(endpoint) as clients:
        found = await asyncio.gather(*map(offer, clients))
    offers = {
        client.endpoint.url: offer for client, offer in zip(clients, found, strict=True) if isinstance(offer, dict)
    }
    for error in found:
        if isinstance(error, ServerDown):
            if not offers:
                raise error
            say(f"Warning: {error} Going on without it.")
    return offers
