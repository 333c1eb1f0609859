"""DINOv2-small (Oquab et al. 2023), run with numpy.

On a CPU that is about as quick as torch, whose wheel is several gigabytes. A test holds it to transformers' outputs.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from ccicl_core.errors import DataError
from ccicl_core.vision.weights import HUB_NAME

Floats = NDArray[np.float32]
SIDE, PATCH = 224, 14  # in pixels
GRID, TRAINED_GRID = SIDE // PATCH, 37
WIDTH, HEADS, DEPTH = 384, 6, 12
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class Dinov2:
    def __init__(self, file: Path) -> None:
        content = file.read_bytes()
        self.digest = hashlib.sha256(content).hexdigest()[:16]
        try:
            self._weights = {name: one.astype(np.float32) for name, one in safetensors.numpy.load(content).items()}
            places = self._weights["embeddings.position_embeddings"].reshape(1 + TRAINED_GRID**2, WIDTH)
            self._class_token = self._weights["embeddings.cls_token"][0] + places[:1]
        except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
            raise DataError(f"{file}: not the weights of {HUB_NAME}, or cut off; fetch it again") from error
        scale = _bicubic(TRAINED_GRID, GRID)
        self._places = np.kron(scale, scale) @ places[1:]

    def layers(self, image: Image.Image) -> Iterator[Floats]:
        """The patches' features after each layer, row by row. The last are normalised, as the model's output is."""
        pixels = np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC), np.float32)
        patches = ((pixels / 255 - _MEAN) / _SPREAD).reshape(GRID, PATCH, GRID, PATCH, 3).transpose(0, 2, 4, 1, 3)
        embedded = self._linear("embeddings.patch_embeddings.projection", patches.reshape(GRID**2, -1))
        tokens = np.vstack([self._class_token, embedded + self._places])
        for number in range(DEPTH):
            layer = f"encoder.layer.{number}"
            for step, branch in enumerate((self._attention, self._mlp), 1):
                change = branch(layer, self._norm(f"{layer}.norm{step}", tokens))
                tokens = tokens + change * self._weights[f"{layer}.layer_scale{step}.lambda1"]
            yield (self._norm("layernorm", tokens) if number == DEPTH - 1 else tokens)[1:]

    def _attention(self, layer: str, tokens: Floats) -> Floats:
        parts = (self._linear(f"{layer}.attention.attention.{name}", tokens) for name in ("query", "key", "value"))
        heads = []
        for query, key, value in zip(*(np.hsplit(part, HEADS) for part in parts), strict=True):
            scores = query / (WIDTH // HEADS) ** 0.5 @ key.T
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
            heads.append(scores @ value / scores.sum(axis=1, keepdims=True))
        return self._linear(f"{layer}.attention.output.dense", np.hstack(heads))

    def _mlp(self, layer: str, tokens: Floats) -> Floats:
        wide = self._linear(f"{layer}.mlp.fc1", tokens)
        wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU; numpy has no erf.
        return self._linear(f"{layer}.mlp.fc2", wide)

    def _linear(self, name: str, tokens: Floats) -> Floats:
        matrix = self._weights[f"{name}.weight"]
        return tokens @ matrix.reshape(len(matrix), -1).T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, tokens: Floats) -> Floats:
        centred = tokens - tokens.mean(axis=1, keepdims=True)
        scaled: Floats = centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-6)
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
