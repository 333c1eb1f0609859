"""Defect-match as a `Method`. It chooses how closely to look, and leaves the rest to the inspector."""

import math
import statistics
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ccicl_core.cache import short_hash
from ccicl_core.grouping import grouped
from ccicl_core.parallel import map_all
from ccicl_core.vision.encoders.tiling import grid_for
from ccicl_core.vision.methods.defect_match.calibration import DESIGN, Fit
from ccicl_core.vision.methods.defect_match.design import (
    CLOSE_CALL,
    CLOSE_CALL_WITHOUT_REJECTS,
    CLOSER_SIDES,
    SEEN,
    SIDE,
    UNSEEN,
)
from ccicl_core.vision.methods.defect_match.features import Features
from ccicl_core.vision.methods.defect_match.inspector import Inspector
from ccicl_core.vision.methods.protocol import Method, Prediction
from ccicl_core.vision.pictures import Example, Picture

VERSION = 3  # Raise it when a change in this folder's code may change a score.
MOST_TRIED = 12  # examples of each side are encoded to try a closer look


class DefectMatch(Method):
    reads_clips = needs_rejects = False
    finds_regions = True

    @cached_property
    def _features(self) -> Features:
        return Features()

    @cached_property
    def weights(self) -> Fit:
        return Fit.shipped()

    @cached_property
    def fingerprint(self) -> str:
        return short_hash(VERSION, DESIGN, self._features.fingerprint, self.weights.model_dump_json())

    def fit(self, examples: Sequence[Example]) -> Self:
        examples = sorted(examples, key=lambda example: example.picture.digest)  # Their order must not matter.
        self._side = self.side or self._side_for_masks(examples)
        self.inspector = self._inspector(examples, self._side)
        if not self.side and _auroc(self.inspector) < UNSEEN:
            sample = [e for side in grouped(examples, lambda e: e.side).values() for e in side[:MOST_TRIED]]
            closer = (side for side in self._closer_sides(examples) if side > self._side)
            if side := next((side for side in closer if _auroc(self._inspector(sample, side)) >= SEEN), None):
                self._side, self.inspector = side, self._inspector(examples, side)
        self.close_call = CLOSE_CALL if any(e.is_reject for e in examples) else CLOSE_CALL_WITHOUT_REJECTS
        self.notes = list(self._notes(examples))
        return self

    def predict(self, picture: Picture, without: str | None = None) -> Prediction:
        return self.inspector.predict(self._features.of(picture, self._side), picture.size, without)

    def _inspector(self, examples: Sequence[Example], side: int) -> Inspector:
        embeddings = map_all(examples, lambda example: self._features.of(example.picture, side), "Examples encoded")
        return Inspector(dict(zip(examples, embeddings, strict=True)), self.weights)

    def _closer_sides(self, examples: Sequence[Example]) -> list[int]:
        """Those that show more, without enlarging the pictures."""
        size, patch = examples[0].picture.size, self._features.encoder.patch
        shown = math.prod(grid_for(size, SIDE, patch)) * patch**2
        return [side for side in CLOSER_SIDES if 2 * shown < side**2 <= math.prod(size)]

    def _side_for_masks(self, examples: Sequence[Example]) -> int:
        """The least at which the usual marked defect fills half a patch."""
        shares = [np.asarray(example.mask()).astype(bool).mean() for example in examples if example.mask]
        needed = self._features.encoder.patch / math.sqrt(2 * max(statistics.median(shares or [1]), 1e-9))
        sides = [SIDE, *self._closer_sides(examples)]
        return next((side for side in sides if side >= needed), sides[-1])

    def _notes(self, examples: Sequence[Example]) -> Iterator[str]:
        clean, patch = len(self.inspector.clean), self._features.encoder.patch
        width, height = examples[0].picture.size
        if marked := sum(not example.is_reject for example in examples) - clean:
            yield f"Of the OK examples, {clean:,} seem clean, and {marked:,} may show a tolerated defect."
        rows, columns = grid_for((width, height), self._side, patch)
        if width > columns * patch:
            yield (
                f"It looks at {width:,} x {height:,} px as {columns * patch:,} x {rows * patch:,}, so a defect "
                f"much under {width // columns} px across may go unseen. --crop and --image-size make it look closer."
            )


def _auroc(inspector: Inspector) -> float:
    """How often a reject has a higher level than a clean example. It is 1 if there are too few to tell."""
    levels = {example: picture.suspects[0].levels[0] for example, picture in inspector.inspected.items()}
    clean = np.array([levels[example] for example in inspector.clean])
    rejects = np.array([level for example, level in levels.items() if example.is_reject])
    return float((rejects[:, None] > clean).mean()) if min(len(clean), len(rejects)) >= 3 else 1.0
