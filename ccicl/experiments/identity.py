"""The identity under which a model that we serve ourselves is logged. It names the weights, as the port changes."""

import json
from pathlib import Path

from ccicl.experiments.plans.parts import Runner
from ccicl_core.engines.models import Model
from ccicl_core.engines.weights import find_folder, fingerprint
from eval_client.chat.endpoints import SELF_HOSTED_SETTINGS, Endpoint
from eval_client.log.answer_log import AnswerLog
from serve.adapters import Adapter


def base_identity(engine: str, model: Model, runner: Runner, log: AnswerLog) -> str:
    """An identity in the log is kept if it stands for the same weights, so that its answers are not asked again."""
    settings, dtype = Endpoint("", "", SELF_HOSTED_SETTINGS).with_request(runner.request).settings, runner.dtype
    served = [engine, model.weights, model.swift["model_kwargs"], settings]
    typed, weights = [*served, dtype or model.swift["torch_dtype"]], fingerprint(find_folder(model.weights))
    current, logged = json.dumps([*typed, weights]), [one.identity for one in reversed(log.evaluations)]
    if current in logged:
        return current
    if not Path(model.weights).is_dir():  # Weights on the Hub have no fingerprint until they are downloaded.
        for identity in logged:
            stored = json.loads(identity) if identity.startswith("[") and identity.endswith("]") else []
            if stored[:-1] == typed and None in (stored[-1], weights):
                return identity
    if (short := json.dumps(served)) in logged and not dtype and _adapters_fit(short, weights, log):
        return short
    return current


def _adapters_fit(identity: str, weights: str | None, log: AnswerLog) -> bool:
    """Some stored runs have an identity with no fingerprint. Their adapters' records tell which weights it means."""
    logged = {one.identity.rpartition(" ")[2] for one in log.evaluations if one.identity.startswith(f"{identity} ")}
    adapters = (Adapter("stored", folder) for folder in log.out.glob("*/adapter"))
    return logged <= {one.digest for one in adapters if one.record and weights in (None, one.record.base.fingerprint)}
