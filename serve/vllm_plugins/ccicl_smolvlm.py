"""Lets vLLM run SmolVLM below its native 512 px. `python -m serve` loads it into vLLM's workers when that is needed.

The vision tower takes any size, but a shape check before it allows 512 only and kills the engine on the first request.
"""

from typing import Any

from vllm.model_executor.models.idefics3 import Idefics3ImagePixelInputs

_init = Idefics3ImagePixelInputs.__init__


def _init_at_any_size(self: Any, *, resolve_bindings: Any = None, **fields: Any) -> None:
    _init(self, **fields)


Idefics3ImagePixelInputs.__init__ = _init_at_any_size


class AnyImageSize:
    """For --worker-extension-cls, which is what makes each worker import this file."""
