"""What can be told of a model's weights from their files, without loading them."""

import functools
import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccicl_core.errors import EngineError, first_cause

LARGE_GIGABYTES = 3  # Larger weights take days to train on a CPU.
MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit
_FIRST_QUERY = re.compile(r"(?!.*(visual|vision)).*layers\.0\.self_attn\.q_proj\.weight")
_NAMING_CODE = [
    f"{part}config.json" for part in ("", "tokenizer_", "processor_", "preprocessor_", "video_preprocessor_")
]
_CACHED = re.compile(r"models--([^/]+?)--([^/]+)/snapshots/")


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    start: int  # in the file
    end: int


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The header of a safetensors file. That format's library would need torch for bfloat16, and hides the offsets."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(min(length, MAX_HEADER_BYTES)))
        tensors = {
            name: Tensor(tuple(entry["shape"]), *(8 + length + offset for offset in entry["data_offsets"]))
            for name, entry in header.items()
            if name != "__metadata__"
        }
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise EngineError(f"{path}: not a safetensors file; it may be cut off, or a Git LFS pointer") from error
    if any(tensor.end > path.stat().st_size for tensor in tensors.values()):
        raise EngineError(f"{path}: is cut off; copy it again")
    return tensors


@dataclass(frozen=True)
class Shape:
    """The sizes of a language model."""

    layers: int
    hidden: int
    mlp: int
    queries: int  # the width of all query heads
    keys: int
    vocabulary: int
    context: int

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Shape":
        text = {**config, **(config.get("text_config") or {})}
        heads = text["num_attention_heads"]
        head = text.get("head_dim") or text["hidden_size"] // heads
        return cls(
            layers=text["num_hidden_layers"],
            hidden=text["hidden_size"],
            mlp=text["intermediate_size"],
            queries=heads * head,
            keys=(text.get("num_key_value_heads") or heads) * head,
            vocabulary=text["vocab_size"],
            context=text["max_position_embeddings"],
        )

    @property
    def projections(self) -> dict[str, tuple[int, int]]:
        """The widths into and out of each linear module of a layer."""
        return {
            "self_attn.q_proj": (self.hidden, self.queries),
            "self_attn.k_proj": (self.hidden, self.keys),
            "self_attn.v_proj": (self.hidden, self.keys),
            "self_attn.o_proj": (self.queries, self.hidden),
            "mlp.gate_proj": (self.hidden, self.mlp),
            "mlp.up_proj": (self.hidden, self.mlp),
            "mlp.down_proj": (self.mlp, self.hidden),
        }

    @property
    def parameters(self) -> int:
        layer = sum(into * out for into, out in self.projections.values())
        return self.layers * layer + 2 * self.vocabulary * self.hidden


def hub_name(weights: str) -> str | None:
    """The Hub name that `weights` is, or that its folder in the Hub's cache stands for."""
    if cached := _CACHED.search(weights):
        return "/".join(cached.groups())
    return weights if re.fullmatch(r"\w[\w.-]*/[\w.-]+", weights) and not Path(weights).is_dir() else None


def find_folder(weights: str, *, download: bool = False) -> Path | None:
    """The folder with the weights' config.json, if this machine has one. `download` fetches that one small file."""
    if Path(weights, "config.json").is_file():
        return Path(weights)
    if not (name := hub_name(weights)):
        return None
    import huggingface_hub  # slow to import, and seldom needed

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(name, "config.json"), str):
        return Path(cached).parent
    return _download_config(name) if download else None


def download_weights(name: str) -> None:
    """Into the Hub's cache, without the copies in other formats that some models have."""
    import huggingface_hub

    try:
        huggingface_hub.snapshot_download(name, ignore_patterns=["onnx/*", "*.gguf", "*.h5", "*.msgpack"])
    except Exception as error:  # Each Hub release has its own.
        raise EngineError(f"{name}: cannot be downloaded: {first_cause(str(error))}") from error


def code_of(weights: str) -> list[str]:
    """The Python code that they bring or name, which swift runs without asking."""
    if not (folder := find_folder(weights, download=True)):
        return []
    if not Path(weights).is_dir():
        for file in _NAMING_CODE[1:]:
            _download_config(weights, file)
    naming = [file for file in _NAMING_CODE if (folder / file).is_file() and "auto_map" in read_config(folder, file)]
    return sorted(path.name for path in folder.glob("*.py")) or [f"the auto_map of its {file}" for file in naming]


@functools.cache
def _download_config(name: str, file: str = "config.json") -> Path | None:
    import huggingface_hub

    with suppress(Exception):  # Each Hub release has its own. The engine will say why it cannot have the model.
        return Path(huggingface_hub.hf_hub_download(name, file)).parent
    return None


def read_config(folder: Path | None, file: str = "config.json") -> dict[str, Any]:
    try:
        return dict(json.loads((folder / file).read_bytes())) if folder else {}
    except (ValueError, TypeError) as error:
        raise EngineError(f"{folder}: its {file} is damaged: {error}") from error


def read_shape(folder: Path | None) -> Shape | None:
    """None if there is no folder, or its config leaves the sizes to the model's code."""
    try:
        return Shape.from_config(read_config(folder))
    except (LookupError, TypeError):
        return None


def gigabytes_on_disk(folder: Path | None) -> float:
    files = [*folder.glob("*.safetensors")] or [*folder.glob("pytorch_model*.bin")] if folder else []
    return sum(path.stat().st_size for path in files) / 1e9


def gigabytes_of(folder: Path | None) -> float:
    """In 16 bits, by the config if it tells, as the weights may not all be downloaded. 0 if nothing tells."""
    return 2 * shape.parameters / 1e9 if (shape := read_shape(folder)) else gigabytes_on_disk(folder)


def fingerprint(folder: Path | None) -> str | None:
    """Tells weights apart by the start of the first layer's query matrix, however they are named or sharded."""
    for path in sorted(folder.glob("*.safetensors")) if folder else []:
        for name, tensor in read_tensors(path).items():
            if _FIRST_QUERY.fullmatch(name):
                with path.open("rb") as file:
                    file.seek(tensor.start)
                    return hashlib.sha256(file.read(min(tensor.end - tensor.start, 1 << 20))).hexdigest()[:16]
    return None
