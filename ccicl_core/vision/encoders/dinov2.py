"""DINOv2-small (Oquab et al. 2023), as an OpenVINO graph of its makers' weights. A test holds it to transformers."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from ccicl_core.cache import file_hash, short_hash
from ccicl_core.errors import DataError, EngineError
from ccicl_core.vision.encoders.runtime import Node, compile_graph, ops
from ccicl_core.vision.encoders.weights import HUB_NAME, find_weights
from ccicl_core.vision.pictures import Floats

PATCH, TRAINED_GRID = 14, 37  # pixels; patches
WIDTH, HEADS, DEPTH = 384, 6, 12
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_TEST_CARD = Image.radial_gradient("L").resize((3 * PATCH, 3 * PATCH)).convert("RGB")


class Dinov2:
    """Layers count from 1, and those after the last one named are not run. The twelfth's output is normalised."""

    patch = PATCH

    def __init__(self, file: Path, layers: Sequence[int], precision: str) -> None:
        self.fingerprint = short_hash(file_hash(file), layers, precision)
        try:
            graph = _Graph(safetensors.numpy.load_file(file))
            self._compiled = compile_graph(*graph.ends(layers), precision)
        except (safetensors.SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise DataError(f"{file}: not the weights of {HUB_NAME}, or cut off; fetch it again") from error
        self._positions = lru_cache(8)(graph.positions)
        self._thread = threading.local()
        self._expected = self._run(self._compiled.create_infer_request(), _TEST_CARD)

    def embed(self, image: Image.Image) -> Floats:
        """OpenVINO once gave wrong features, so each thread must first give the right ones for a test card."""
        if not hasattr(self._thread, "request"):
            request = self._compiled.create_infer_request()
            if not np.abs(self._run(request, _TEST_CARD) - self._expected).mean() <= 0.05 * self._expected.std():
                raise EngineError("OpenVINO gave two results for one picture, so none is used; run this again")
            self._thread.request = request
        return self._run(self._thread.request, image)

    def _run(self, request: Any, image: Image.Image) -> Floats:
        rows, columns = image.height // PATCH, image.width // PATCH
        pixels = (np.asarray(image, np.float32) / 255 - _MEAN) / _DEVIATION
        patches = pixels.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        tokens: Floats = request.infer([patches.reshape(1, rows * columns, -1), self._positions(rows, columns)])[0]
        return tokens[:, 1:].reshape(-1, rows, columns, WIDTH)


_loaded, _loading = cache(Dinov2), threading.Lock()


def dinov2(layers: tuple[int, ...], precision: str) -> Dinov2:
    """All its users in a process share one."""
    with _loading:
        return _loaded(find_weights().absolute(), layers, precision)


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._weights = {name: array.astype(np.float32, copy=False) for name, array in weights.items()}

    def ends(self, layers: Sequence[int]) -> tuple[list[Node], Node]:
        """The inputs and the output."""
        patches, positions = (ops.parameter([1, -1, size], np.float32) for size in (3 * PATCH**2, WIDTH))
        first = self._weights["embeddings.cls_token"] + self._weights["embeddings.position_embeddings"][0, 0]
        tokens = ops.concat([first, self._linear("embeddings.patch_embeddings.projection", patches) + positions], 1)
        kept = []
        for number in range(1, max(layers) + 1):
            layer = f"encoder.layer.{number - 1}"
            for step, branch in enumerate((self._attention, self._mlp), 1):
                change = branch(layer, self._norm(f"{layer}.norm{step}", tokens))
                tokens = tokens + change * self._weights[f"{layer}.layer_scale{step}.lambda1"]
            if number in layers:
                kept.append(self._norm("layernorm", tokens) if number == DEPTH else tokens)
        return [patches, positions], ops.concat(kept, 0)

    def positions(self, rows: int, columns: int) -> Floats:
        trained = self._weights["embeddings.position_embeddings"][0, 1:].reshape(TRAINED_GRID, TRAINED_GRID, WIDTH)
        scaled = _bicubic(TRAINED_GRID, columns) @ np.tensordot(_bicubic(TRAINED_GRID, rows), trained, 1)
        return scaled.reshape(1, -1, WIDTH)

    def _attention(self, layer: str, tokens: Node) -> Node:
        parts = (self._linear(f"{layer}.attention.attention.{name}", tokens) for name in ("query", "key", "value"))
        heads = (ops.transpose(ops.reshape(part, [0, 0, HEADS, -1], True), [0, 2, 1, 3]) for part in parts)
        mixed = ops.transpose(ops.scaled_dot_product_attention(*heads), [0, 2, 1, 3])
        return self._linear(f"{layer}.attention.output.dense", ops.reshape(mixed, [0, 0, -1], True))

    def _mlp(self, layer: str, tokens: Node) -> Node:
        return self._linear(f"{layer}.mlp.fc2", ops.gelu(self._linear(f"{layer}.mlp.fc1", tokens), "erf"))

    def _linear(self, name: str, tokens: Node) -> Node:
        matrix = self._weights[f"{name}.weight"]
        return ops.matmul(tokens, matrix.reshape(len(matrix), -1), False, True) + self._weights[f"{name}.bias"]

    def _norm(self, name: str, tokens: Node) -> Node:
        scaled = ops.mvn(tokens, np.array([-1]), True, 1e-6, "inside_sqrt")
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _bicubic(old: int, new: int) -> Floats:
    """The matrix that resamples as torch does. Pillow would smooth first, and has another kernel."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    apart = np.abs(centres[:, None] - np.arange(old))
    near, far = (1.25 * apart - 2.25) * apart**2 + 1, ((-0.75 * apart + 3.75) * apart - 6) * apart + 3
    weights: Floats = np.select([apart <= 1, apart < 2], [near, far]).astype(np.float32)
    weights[0, 0] += 1 - weights[0].sum()  # What falls outside the grid goes to its edge.
    weights[-1, -1] += 1 - weights[-1].sum()
    return weights
