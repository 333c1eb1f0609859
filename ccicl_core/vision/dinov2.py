"""DINOv2-small (Oquab et al. 2023), as an OpenVINO graph of its makers' weights. A test holds it to transformers."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from ccicl_core.errors import DataError
from ccicl_core.vision.runtime import Node, compile_graph, ops
from ccicl_core.vision.weights import HUB_NAME, find_weights

Floats = NDArray[np.float32]
Gelu = Literal["erf", "tanh"]
PATCH, TRAINED_GRID = 14, 37  # pixels; patches
WIDTH, HEADS, DEPTH = 384, 6, 12
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Dinov2:
    """Layers count from 1, and those after the last one named are not run."""

    def __init__(self, side: int, layers: Sequence[int], precision: str = "f32", gelu: Gelu = "erf") -> None:
        file = find_weights()
        content = file.read_bytes()
        self.digest, self._side = hashlib.sha256(content).hexdigest()[:16], side
        try:
            ends = _Graph(safetensors.numpy.load(content), gelu).ends(side // PATCH, layers)
        except (safetensors.SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise DataError(f"{file}: not the weights of {HUB_NAME}, or cut off; fetch it again") from error
        self._compiled = compile_graph(*ends, precision)
        self._thread, self._first, self._has_run = threading.local(), threading.Lock(), False

    def features(self, image: Image.Image) -> Floats:
        """By layer, patch and feature. The twelfth layer's are normalised, as the model's output is."""
        grid = self._side // PATCH
        pixels = np.asarray(image.convert("RGB").resize((self._side,) * 2, Image.Resampling.BICUBIC), np.float32)
        patches = ((pixels / 255 - _MEAN) / _SPREAD).reshape(grid, PATCH, grid, PATCH, 3).transpose(0, 2, 4, 1, 3)
        patches = patches.reshape(1, grid**2, -1)
        # The first picture runs alone, as a precaution: one of two streams that start at once has given wrong features.
        with self._first:
            if not self._has_run:
                features, self._has_run = self._run(patches), True
                return features
        return self._run(patches)

    def _run(self, patches: Floats) -> Floats:
        if not hasattr(self._thread, "request"):
            self._thread.request = self._compiled.create_infer_request()
        tokens: Floats = self._thread.request.infer([patches])[0]
        return tokens[:, 1:]


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[Any]], gelu: Gelu) -> None:
        self._weights, self._gelu = {name: one.astype(np.float32, copy=False) for name, one in weights.items()}, gelu

    def ends(self, grid: int, layers: Sequence[int]) -> tuple[Node, Node]:
        """The input and the output."""
        patches = ops.parameter([1, grid**2, 3 * PATCH**2], np.float32)
        tokens, kept = self._embedded(patches, grid), []
        for number in range(1, max(layers) + 1):
            layer = f"encoder.layer.{number - 1}"
            for step, branch in enumerate((self._attention, self._mlp), 1):
                change = branch(layer, self._norm(f"{layer}.norm{step}", tokens))
                tokens = tokens + change * self._weights[f"{layer}.layer_scale{step}.lambda1"]
            if number in layers:
                kept.append(self._norm("layernorm", tokens) if number == DEPTH else tokens)
        return patches, ops.concat(kept, 0)

    def _embedded(self, patches: Node, grid: int) -> Node:
        trained, scale = self._weights["embeddings.position_embeddings"][0], _bicubic(TRAINED_GRID, grid)
        places = scale @ np.tensordot(scale, trained[1:].reshape(TRAINED_GRID, TRAINED_GRID, WIDTH), 1)
        embedded = self._linear("embeddings.patch_embeddings.projection", patches) + places.reshape(1, -1, WIDTH)
        return ops.concat([self._weights["embeddings.cls_token"] + trained[0], embedded], 1)

    def _attention(self, layer: str, tokens: Node) -> Node:
        parts = (self._linear(f"{layer}.attention.attention.{name}", tokens) for name in ("query", "key", "value"))
        heads = (ops.transpose(ops.reshape(part, [0, 0, HEADS, -1], True), [0, 2, 1, 3]) for part in parts)
        mixed = ops.transpose(ops.scaled_dot_product_attention(*heads), [0, 2, 1, 3])
        return self._linear(f"{layer}.attention.output.dense", ops.reshape(mixed, [0, 0, -1], True))

    def _mlp(self, layer: str, tokens: Node) -> Node:
        return self._linear(f"{layer}.mlp.fc2", ops.gelu(self._linear(f"{layer}.mlp.fc1", tokens), self._gelu))

    def _linear(self, name: str, tokens: Node) -> Node:
        matrix = self._weights[f"{name}.weight"]
        return ops.matmul(tokens, matrix.reshape(len(matrix), -1), False, True) + self._weights[f"{name}.bias"]

    def _norm(self, name: str, tokens: Node) -> Node:
        scaled = ops.mvn(tokens, np.array([-1]), True, 1e-6, "inside_sqrt")
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _bicubic(old: int, new: int) -> Floats:
    """The matrix that resamples as torch does. Pillow would smooth first, and has another kernel."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    gaps = np.abs(centres[:, None] - np.arange(old))
    near, far = (1.25 * gaps - 2.25) * gaps**2 + 1, ((-0.75 * gaps + 3.75) * gaps - 6) * gaps + 3
    weights: Floats = np.select([gaps <= 1, gaps < 2], [near, far]).astype(np.float32)
    weights[0, 0] += 1 - weights[0].sum()  # What falls outside the grid goes to its edge.
    weights[-1, -1] += 1 - weights[-1].sum()
    return weights
