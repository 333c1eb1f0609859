"""An encoder turns an image into a grid of patch embeddings."""

from typing import Protocol

from PIL import Image

from ccicl_core.vision.pictures import Floats


class Encoder(Protocol):
    patch: int  # a patch's side, in pixels

    @property
    def fingerprint(self) -> str:
        """Differs whenever the embeddings may: with the weights, the layers and the precision."""

    def embed(self, image: Image.Image) -> Floats:
        """By layer, row, column and feature. The image's sides are any multiples of `patch`."""
