"""Makes `swift deploy` keep its port, and take its API key from VLLM_API_KEY as vLLM does.

swift moves to the next port without a word if its own is taken, or was in use a minute ago. Its `--api_key` flag would
show in the list of processes and in its log.
"""

import os
from typing import Any

from swift.arguments import deploy_args
from swift.pipelines.infer.deploy import SwiftDeploy

deploy_args.find_free_port = lambda port: port


def _init_with_key(self: Any, *args: Any, **kwargs: Any) -> None:
    _init(self, *args, **kwargs)  # This logs the arguments, so the key comes after it.
    self.args.api_key = self.args.api_key or os.environ.get("VLLM_API_KEY") or None


_init, SwiftDeploy.__init__ = SwiftDeploy.__init__, _init_with_key
