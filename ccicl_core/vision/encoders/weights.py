"""Finds DINOv2-small's weights: in a folder of the user's, in the Hub's cache, or on the Hub."""

import os
from pathlib import Path

from ccicl_core.errors import DataError
from ccicl_core.terminal import say

HUB_NAME, FILE, MEGABYTES = "facebook/dinov2-small", "model.safetensors", 88
VARIABLE = "CCICL_DINOV2"


def find_weights() -> Path:
    if given := os.environ.get(VARIABLE):
        if not (path := Path(given, FILE)).is_file():
            raise DataError(f"{path}: is missing; {VARIABLE} must name a folder with the {FILE} of {HUB_NAME}")
        return path
    import huggingface_hub  # slow to import

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(HUB_NAME, FILE), str):
        return Path(cached)
    say(f"Downloading {HUB_NAME}: {MEGABYTES} MB, once.")
    try:
        return Path(huggingface_hub.hf_hub_download(HUB_NAME, FILE))
    except Exception as error:  # Each release of the Hub's client has its own.
        raise DataError(
            f"{HUB_NAME}: cannot be downloaded ({type(error).__name__}). Without a network, put its {FILE} in a "
            f"folder, and name that in {VARIABLE}."
        ) from error
