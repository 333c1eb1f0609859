"""Runs in vLLM's worker, and adds a byte to the file $PASSES for each image that SmolVLM's vision encoder is given."""

import importlib
import os
from pathlib import Path
from typing import Any

from vllm.model_executor.models.idefics3 import Idefics3Model

importlib.import_module("ccicl_smolvlm")  # vLLM takes one extension, and this one stands in for that.
_features = Idefics3Model.image_pixels_to_features


def _counted(self: Any, pixel_values: Any, *args: Any, **kwargs: Any) -> Any:
    with Path(os.environ["PASSES"]).open("ab") as file:
        file.write(b"." * len(pixel_values))
    return _features(self, pixel_values, *args, **kwargs)


Idefics3Model.image_pixels_to_features = _counted


class Counting:
    """For --worker-extension-cls, which is what makes each worker import this file."""
