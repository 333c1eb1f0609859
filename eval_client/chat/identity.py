"""Finds which of the logged answers are those of the models that are served now."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

from ccicl_core.chat.probe import Probe, TopTokens, adapter_effects, distance
from ccicl_core.errors import EvalError
from ccicl_core.grouping import grouped
from ccicl_core.terminal import say
from eval_client.chat.client import Client, connect
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.listing import ListedModel
from eval_client.chat.probing import calibrate, read_name, read_probe, still_fits
from eval_client.chat.request_errors import RequestError, ServerDown, Unreachable
from eval_client.log.answer_log import AnswerLog, Subject, WeightsRecord
from eval_client.log.doubts import like_its_base


def unprobed(model: ListedModel, log: AnswerLog) -> Subject:
    """Of the weights that have been seen under this name on these servers, those with the most answers."""
    seen = [Subject(model.name, record.identity) for record in reversed(_seen_before(model, log))]
    return max([*seen, *(Subject(model.name, server) for server in model.servers)], key=log.counts.__getitem__)


def _unmixed(model: ListedModel, log: AnswerLog) -> Subject:
    """Like `unprobed`, but never weights that changed while they were being asked."""
    earlier = _seen_before(model, log)
    if not any(record.changed for record in earlier):
        return unprobed(model, log)
    return Subject(
        model.name,
        next((record.identity for record in earlier if not record.changed), f"{model.servers[0]} {len(earlier)}"),
    )


async def identify(
    endpoint: Endpoint, models: Sequence[ListedModel], log: AnswerLog, *, probe: bool, timeout: float | None
) -> list[Subject]:
    for model in models:
        others = sum(count for subject, count in log.counts.items() if subject.name == model.name)
        if others and not _seen_before(model, log) and not log.counts[unprobed(model, log)]:
            say(f"{others:,} answers of {model.name} are from another server, weights or settings: not reused.")
        if retirement := unprobed(model, log).retirement:
            say(f"Warning: {retirement.in_words(model.name)}")
    if endpoint.is_hosted:
        found = [unprobed(model, log) for model in models]
        await _pass_over_strays(endpoint, found if probe else [], log, timeout)
        return found
    if probe:
        say(f"Probing the weights of {', '.join(model.name for model in models)}")
    async with connect(endpoint) as clients:
        found = [await _probed(clients, model, log, timeout) if probe else unprobed(model, log) for model in models]
        probed = [model for model, subject in zip(models, found, strict=True) if subject.probe]
        idle = await _idle_adapters(clients[0], probed, timeout)
    for model, subject in zip(models, found, strict=True):
        known = log.weights.get(subject)
        servers = list(dict.fromkeys([*(known.servers if known else ()), *model.servers]))
        kept = subject.probe or (known.probe if known else None)
        same_as = idle.get(model.name) if subject.probe or not known else known.same_as
        record = WeightsRecord(
            model=model.name, identity=subject.identity, servers=servers, probe=kept, same_as=same_as
        )
        if known:  # A probe that fits the logged one is the check that was lacking.
            record.changed, record.unchecked = known.changed, known.unchecked and not (subject.probe and known.probe)
        log.add_weights(record)
    await _pass_over_strays(endpoint, found if probe else [], log, timeout)
    return found


async def _pass_over_strays(
    endpoint: Endpoint, subjects: Sequence[Subject], log: AnswerLog, timeout: float | None
) -> None:
    """Replies that named another model are used again only while the server still gives that name, as for an alias."""
    for subject in (subject for subject in subjects if log.strays[subject]):
        async with connect(endpoint) as clients:
            with suppress(RequestError, ServerDown):
                now = await read_name(clients[0], subject.name, timeout)
                if keys := [key for key, named in log.strays[subject].items() if named != now]:
                    say(
                        f"{len(keys):,} answers of {subject.name} named {log.strays[subject][keys[0]]}, which no "
                        "longer answers for it, so they are asked again. --no-probe keeps them."
                    )
                    log.pass_over(keys)


async def _idle_adapters(client: Client, models: Sequence[ListedModel], timeout: float | None) -> dict[str, str]:
    """Those that answer exactly as their base does, each with that base. Plain `vllm serve` does not check this."""
    idle: dict[str, str] = {}
    for base, adapters in grouped((model for model in models if model.base), lambda model: str(model.base)).items():
        with suppress(RequestError, ServerDown):  # The rows' replies are compared too.
            effects = await adapter_effects(
                lambda name, shots: read_probe(client, name, timeout, shots),
                base,
                [model.name for model in adapters],
                0,
            )
            idle |= {name: base for name, effect in effects.items() if effect is None}
    for name, base in idle.items():
        say(f"Warning: {name}: {like_its_base(base)}")
    return idle


def _seen_before(model: ListedModel, log: AnswerLog) -> list[WeightsRecord]:
    return [
        record for record in log.weights.values() if record.model == model.name and {*record.servers} & {*model.servers}
    ]


async def _probed(clients: Sequence[Client], model: ListedModel, log: AnswerLog, timeout: float | None) -> Subject:
    first, *others = clients
    probed = [record for record in _seen_before(model, log) if record.probe]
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
        return _unmixed(model, log)


async def _recognised(
    client: Client, reading: TopTokens, earlier: Sequence[WeightsRecord], timeout: float | None
) -> Subject | None:
    usable = [(record, record.probe) for record in earlier if record.probe and not record.changed]
    if not usable:
        return None
    nearest, probe = min(usable, key=lambda pair: distance(pair[1].reading, reading))
    if probe.fits(reading) or await still_fits(client, nearest.model, probe, timeout):
        return Subject(nearest.model, nearest.identity, probe)
    return None


def _first_seen(model: ListedModel, probe: Probe, earlier: Sequence[WeightsRecord], log: AnswerLog) -> Subject:
    if not earlier and (answers := log.counts[unprobed(model, log)]):
        say(
            f"The {answers:,} logged answers of {model.name} have no probe, so nothing shows that they are from these "
            "weights, and it is asked afresh. If they are, pass --no-probe to use them."
        )
    if answers := sum(log.counts[Subject(model.name, record.identity)] for record in earlier):
        say(
            f"{model.name} answers the probe differently than before, so it has other weights and is asked afresh. "
            f"Its {answers:,} earlier answers stay in the log. If nothing has changed, pass --no-probe to use them."
        )
    mark = hashlib.sha256(f"{len(earlier)} {probe.model_dump_json()}".encode()).hexdigest()[:8]
    return Subject(model.name, f"{model.servers[0]} probe {mark}", probe)


async def check_unchanged(clients: Sequence[Client], subject: Subject, log: AnswerLog, timeout: float | None) -> None:
    """vLLM can load another adapter under a name while it serves."""
    is_checked = False
    for client in clients if subject.probe else ():
        with suppress(RequestError, ServerDown):
            if subject.probe and not await still_fits(client, subject.name, subject.probe, timeout):
                raise weights_changed(subject, client.endpoint.url, log)
            is_checked = True
    if is_checked:
        log.mark(subject, unchecked=False)


def weights_changed(subject: Subject, url: str, log: AnswerLog) -> EvalError:
    log.mark(subject, changed=True)
    return EvalError(
        f"the weights of {subject.name} on {url} changed while it was being asked, so its answers may be mixed. "
        "The same command asks afresh; --no-probe keeps them."
    )
