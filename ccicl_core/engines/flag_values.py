"""The values that flags take. It loads no library, so that --help is quick."""

from typing import Literal

from ccicl_core.commands import PACKAGES

Engine = Literal["auto", "vllm", "swift"]
Zero = Literal["zero2", "zero3"]

MODEL_NAMES = sorted(path.stem for path in (PACKAGES / "serve").glob("*.yaml"))
ANY_MODEL = f"{', '.join(MODEL_NAMES)}, a Hub name, a folder or a model file"
VLLM_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
LOOPBACK = "127.0.0.1"
