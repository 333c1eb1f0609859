"""Runs in vLLM's worker, and adds a line to $PASSES for each call of SmolVLM's vision encoder: images and seconds."""

import importlib
import os
import time
from pathlib import Path
from typing import Any

from vllm.model_executor.models.idefics3 import Idefics3Model

importlib.import_module("ccicl_smolvlm")  # vLLM takes one extension, and this one stands in for that.
_features = Idefics3Model.image_pixels_to_features


def _counted(self: Any, pixel_values: Any, *args: Any, **kwargs: Any) -> Any:
    start = time.perf_counter()
    features = _features(self, pixel_values, *args, **kwargs)
    with Path(os.environ["PASSES"]).open("a") as file:
        print(len(pixel_values), time.perf_counter() - start, file=file)
    return features


Idefics3Model.image_pixels_to_features = _counted


class Counting:
    """For --worker-extension-cls, which is what makes each worker import this file."""
