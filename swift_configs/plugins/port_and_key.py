"""Makes `swift deploy` keep its port, and take its API key from VLLM_API_KEY as vLLM does.

swift moves to the next port without a word if its own is taken, or was in use a minute ago. Its `--api_key` flag would
show in the list of processes and in its log.
"""

import os
from typing import Any

from swift.arguments import deploy_args
from swift.pipelines.infer.deploy import SwiftDeploy

deploy_args.find_free_port = lambda port: port


def _run_with_key(self: Any) -> None:
    # The arguments have been logged by now.
    self.args.api_key = self.args.api_key or os.environ.get("VLLM_API_KEY") or None
    _run(self)


_run, SwiftDeploy.run = SwiftDeploy.run, _run_with_key
