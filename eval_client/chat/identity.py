"""Finds which models to ask, and which of the logged answers are theirs."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ccicl_core.chat.probe import Probe, TopTokens, distance
from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.chat.client import Client, connect, retry_briefly
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.probing import calibrate, read_probe, still_fits
from eval_client.chat.request_errors import RequestError, ServerDown, TransientError, Unreachable
from eval_client.log.answer_log import AnswerLog, Subject, WeightsRecord

LIST_SECONDS = 5


class _NotAList(TransientError):
    """A gateway may garble one reply, so only one that lasts means a wrong URL."""


@dataclass(frozen=True)
class ListedModel:
    """A model, as its servers describe it. Weights that were replaced in the same folder look the same here."""

    name: str
    servers: tuple[str, ...]


async def find_models(
    endpoint: Endpoint, names: Sequence[str], timeout: float | None
) -> tuple[Endpoint, list[ListedModel]]:
    """The replicas that are up, and the named models: with no names, a hosted API's default or all that are listed."""
    if endpoint.default_model:
        offers = {endpoint.url: dict.fromkeys(names or [endpoint.default_model], "hosted")}
    else:
        offers = await _offers(endpoint, min(timeout or LIST_SECONDS, LIST_SECONDS))
    url, *others = offers
    names = list(dict.fromkeys(names or offers[url]))
    for where, weights in offers.items():
        if not weights:
            raise EvalError(f"{where} lists no models")
        if unknown := [name for name in names if name not in weights]:
            raise EvalError(f"{where} has no model '{unknown[0]}'; it lists {', '.join(weights)}")
    settings = json.dumps(endpoint.settings, sort_keys=True)
    models = [ListedModel(name, tuple(f"{at} {offers[at][name]} {settings}" for at in offers)) for name in names]
    return replace(endpoint, url=url, other_urls=tuple(others)), models


async def _offer(client: Client, seconds: float) -> dict[str, str]:
    response, without_key = await client.models(seconds), client.endpoint.without_key
    try:
        # Its adapters count too, since their image size is the size at which a base model is served.
        return {
            without_key(card["id"]): " ".join(
                without_key(f"{other.get('owned_by')} {other.get('root')}")
                for other in response["data"]
                if card["id"] in (other["id"], other.get("parent"))
            )
            for card in response["data"]
        }
    except (LookupError, TypeError, AttributeError) as error:
        raise _NotAList(f"{client.endpoint.url}/models is not a list of models; is that the right URL?") from error


async def _offers(endpoint: Endpoint, seconds: float) -> dict[str, dict[str, str]]:
    async def offer(client: Client) -> dict[str, str] | ServerDown:
        try:
            return await retry_briefly()(_offer, client, seconds)
        except _NotAList as error:
            raise EvalError(str(error)) from error
        except RequestError as error:
            return ServerDown(f"{client.endpoint.url} does not answer: {error}. Is the server running?")

    async with connect(endpoint) as clients:
        found = await asyncio.gather(*map(offer, clients))
    offers = {client.endpoint.url: one for client, one in zip(clients, found, strict=True) if isinstance(one, dict)}
    for error in found:
        if isinstance(error, ServerDown):
            if not offers:
                raise error
            say(f"Warning: {error} Going on without it.")
    return offers


def unprobed(model: ListedModel, log: AnswerLog) -> Subject:
    """Of the weights that have been seen under this name on these servers, those with the most answers."""
    seen = [Subject(model.name, one.identity) for one in reversed(_seen_before(model, log))]
    return max([*seen, *(Subject(model.name, server) for server in model.servers)], key=log.counts.__getitem__)


async def identify(
    endpoint: Endpoint, models: Sequence[ListedModel], log: AnswerLog, *, probe: bool, timeout: float | None
) -> list[Subject]:
    for model in models:
        others = sum(count for subject, count in log.counts.items() if subject.name == model.name)
        if others and not _seen_before(model, log) and not log.counts[unprobed(model, log)]:
            say(f"{others:,} answers of {model.name} are from another server, weights or settings: not reused.")
    if endpoint.is_hosted:
        return [unprobed(model, log) for model in models]
    if probe:
        say(f"Probing the weights of {', '.join(model.name for model in models)}")
    async with connect(endpoint) as clients:
        found = [await _probed(clients, model, log, timeout) if probe else unprobed(model, log) for model in models]
    for model, subject in zip(models, found, strict=True):
        known = log.weights.get(subject)
        servers = list(dict.fromkeys([*(known.servers if known else ()), *model.servers]))
        kept = subject.probe or (known.probe if known else None)
        log.add_weights(WeightsRecord(model=model.name, identity=subject.identity, servers=servers, probe=kept))
    return found


def _seen_before(model: ListedModel, log: AnswerLog) -> list[WeightsRecord]:
    return [one for one in log.weights.values() if one.model == model.name and {*one.servers} & {*model.servers}]


async def _probed(clients: Sequence[Client], model: ListedModel, log: AnswerLog, timeout: float | None) -> Subject:
    first, *others = clients
    probed = [one for one in _seen_before(model, log) if one.probe]
    try:
        reading = await read_probe(first, model.name, timeout)
        if not reading:
            raise RequestError("it gives no log-probabilities")
        subject = await _recognised(first, reading, probed, timeout) or _first_seen(
            model, await calibrate(first, model.name, reading, timeout), probed, log
        )
        for other in others:
            if subject.probe and not await still_fits(other, model.name, subject.probe, timeout):
                raise EvalError(
                    f"{first.endpoint.url} and {other.endpoint.url} answer a probe of {model.name} differently, so "
                    "they are no replicas. If they differ only in rounding, pass --no-probe."
                )
        return subject
    except RequestError as error:
        if isinstance(error, Unreachable):
            raise ServerDown(f"the server has stopped answering: {error}") from error
        if probed or others:
            raise EvalError(
                f"cannot check the weights of {model.name}: {error}. If they are unchanged and the same on every "
                "replica, pass --no-probe."
            ) from error
        say(f"{model.name} cannot be probed ({error}), so a resume cannot tell if its weights were replaced.")
        return unprobed(model, log)


async def _recognised(
    client: Client, reading: TopTokens, earlier: Sequence[WeightsRecord], timeout: float | None
) -> Subject | None:
    usable = [(one, one.probe) for one in earlier if one.probe and not one.changed]
    if not usable:
        return None
    nearest, probe = min(usable, key=lambda pair: distance(pair[1].reading, reading))
    if probe.fits(reading) or await still_fits(client, nearest.model, probe, timeout):
        return Subject(nearest.model, nearest.identity, probe)
    return None


def _first_seen(model: ListedModel, probe: Probe, earlier: Sequence[WeightsRecord], log: AnswerLog) -> Subject:
    if not earlier and log.counts[old := unprobed(model, log)]:
        say(f"The logged answers of {model.name} have no probe. They are taken to be from the weights served now.")
        return replace(old, probe=probe)
    if answers := sum(log.counts[Subject(model.name, one.identity)] for one in earlier):
        say(
            f"{model.name} answers the probe differently than before, so it has other weights and is asked afresh. "
            f"Its {answers:,} earlier answers stay in the log. If nothing has changed, pass --no-probe to use them."
        )
    mark = hashlib.sha256(f"{len(earlier)} {probe.model_dump_json()}".encode()).hexdigest()[:8]
    return Subject(model.name, f"{model.servers[0]} probe {mark}", probe)


async def check_unchanged(clients: Sequence[Client], subject: Subject, log: AnswerLog, timeout: float | None) -> None:
    """vLLM can load another adapter under a name while it serves."""
    for client in clients:
        try:
            if not subject.probe or await still_fits(client, subject.name, subject.probe, timeout):
                continue
        except (RequestError, ServerDown):
            continue
        log.add_weights(log.weights[subject].model_copy(update={"changed": True}))
        raise EvalError(
            f"the weights of {subject.name} on {client.endpoint.url} changed while it was being asked, so its answers "
            "may be mixed. The same command asks afresh; --no-probe keeps them."
        )
