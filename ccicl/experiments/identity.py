"""The identity under which a model that we serve ourselves is logged. It names the weights, as the port changes."""

import json
from pathlib import Path

from ccicl.experiments.plans.parts import Runner
from ccicl_core.engines.models import Model
from ccicl_core.engines.weights import find_folder, fingerprint
from eval_client.chat.endpoints import SELF_HOSTED_SETTINGS, Endpoint
from eval_client.log.answer_log import AnswerLog


def base_identity(engine: str, model: Model, runner: Runner, log: AnswerLog) -> str:
    """An identity in the log is kept if it stands for the same weights, so that its answers are not asked again."""
    settings, dtype = Endpoint("", "", SELF_HOSTED_SETTINGS).with_request(runner.request).settings, runner.dtype
    typed = [engine, model.weights, model.swift["model_kwargs"], settings, dtype or model.swift["torch_dtype"]]
    weights = fingerprint(find_folder(model.weights))
    current, logged = json.dumps([*typed, weights]), [record.identity for record in reversed(log.evaluations)]
    # Weights on the Hub have no fingerprint until they are downloaded.
    if current not in logged and not Path(model.weights).is_dir():
        for identity in logged:
            stored = json.loads(identity) if identity.startswith("[") and identity.endswith("]") else []
            if stored[:-1] == typed and None in (stored[-1], weights):
                return identity
    return current
