"""`ccicl doctor`: the checks that come before training and serving, each with its result."""

import argparse

from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.machine import Workload
from ccicl_core.engines.models import load_model
from ccicl_core.engines.nvidia import has_gpu
from serve.engine_command import ServeOptions, serving_command


def run(options: argparse.Namespace) -> int:
    model = load_model(options.model or ("qwen25" if has_gpu() else "smolvlm"), options.weights)
    server = serving_command(model, [], ServeOptions(options.engine))
    states = set()
    for title, workload in (
        ("Training with swift", Workload(model, TRAIN)),
        (f"Serving with {server.engine}", Workload(model, server.program)),
    ):
        print(f"{title}: {model.weights}")
        for finding in workload.findings():
            states.add(finding.state)
            print(f"  {finding.state:8}{finding.subject}: {finding.text}", flush=True)
    return int("problem" in states)
