"""Studies the examples once, and then judges pictures by them. docs/defect-match.md gives the method in words."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ccicl_core.cache import short_hash
from ccicl_core.parallel import map_all
from ccicl_core.vision.methods.defect_match.anomaly_map import AnomalyMap, Encoded, RelativeBox
from ccicl_core.vision.methods.defect_match.calibration import Evidence, Numbers, Weights
from ccicl_core.vision.methods.defect_match.features import GRID, Features
from ccicl_core.vision.methods.defect_match.kinds import LOOK, Kinds
from ccicl_core.vision.methods.defect_match.memory_bank import find_clean, outside, spread_of
from ccicl_core.vision.methods.protocol import UNFAMILIAR_DEFECT, UNLIKE_EXAMPLES, Method, Prediction, Region
from ccicl_core.vision.pictures import Box, Embeddings, Example, Floats, Picture

METHOD = 1  # Raise it when a change in this folder's code may change a verdict.
MANY = 4  # clean examples show how much clean pictures vary
WIDEST = 5.0  # spreads above the clean level, where a defect is expected if no reject example is lower
FAMILIAR = 10.3  # No less strange picture is foreign. Blank ones reach 10.4 or more, against any product tried.
LEEWAY = {False: 0.4, True: 0.1}  # Nor is one that is only so much stranger than an OK example, or than a reject.
KNOWN = (
    0.25  # A defect whose descriptor has a lower cosine with every example's is of a new kind, as far as it can tell.
)
LONE_LEVELS = (9.8, 9.2)  # One example shows no variation, so the levels of typical clean parts stand in.


@dataclass(frozen=True, eq=False)
class Comparison:
    suspect: AnomalyMap
    nearest_clean: Encoded
    usual: Floats  # the clean examples' levels
    candidates: list[Encoded]  # the defective examples that the evidence is about
    evidence: Evidence


class DefectMatch(Method):
    reads_clips = needs_rejects = False

    @cached_property
    def _features(self) -> Features:
        return Features()

    @cached_property
    def weights(self) -> Weights:
        return Weights.shipped()

    @cached_property
    def fingerprint(self) -> str:
        return short_hash(METHOD, self._features.fingerprint, self.weights.presence, self.weights.likeness)

    def fit(self, examples: Sequence[Example]) -> Self:
        embedded = map_all([example.picture for example in examples], self._features.of, "Examples encoded")
        self._example_of = {
            Encoded(embeddings, example.is_reject, example.group): example
            for example, embeddings in zip(examples, embedded, strict=True)
        }
        shots = sorted(self._example_of, key=lambda shot: (shot.is_reject, _checksum(shot.embeddings)))
        self._bank = find_clean(shots)
        self.clean = self._bank.shots
        maps = map_all(shots, lambda shot: self._bank.study(shot, shots), "Examples compared")
        self._suspects = dict(zip(shots, maps, strict=True))
        self._kinds = Kinds({shot: one for shot, one in self._suspects.items() if shot not in self.clean}, self.clean)
        if marked := sum(not shot.is_reject for shot in shots) - len(self.clean):
            self.notes = [
                f"Of the OK examples, {len(self.clean):,} seem clean, and {marked:,} may show a tolerated defect."
            ]
        return self

    def predict(self, picture: Picture, without: str | None = None) -> Prediction:
        compared, weights = self.compare(self._features.of(picture), without), self.weights
        suspect, evidence, closest = compared.suspect, compared.evidence, compared.nearest_clean
        score, has_defect = float(weights.of_reject(evidence)), bool(weights.of_defect(evidence) >= 0.5)
        if has_defect and compared.candidates:
            closest = compared.candidates[int(weights.of_kinds(evidence).argmax())]
        review = UNFAMILIAR_DEFECT if has_defect and (evidence.likeness[:, LOOK] < KNOWN).all() else ""
        if suspect.image_distance > self._familiar_up_to(without):
            score, review = 1.0, UNLIKE_EXAMPLES
        distances = (suspect.distances / np.exp(compared.usual[0])).reshape(GRID, GRID)
        example, box = self._example_of[closest], _in_pixels(suspect.box, picture.size)
        is_defective = closest in self._kinds.suspects
        return Prediction(
            score,
            example,
            review,
            _unpadded(distances, picture.size),
            [Region(box, (box[2] - box[0]) * (box[3] - box[1]), score, example.kind)],
            has_defect,
            _in_pixels(self._suspects[closest].box, example.picture.size) if is_defective else None,
        )

    def compare(self, embeddings: Embeddings, without: Hashable = None) -> Comparison:
        """All that needs no fitted weights."""
        picture = Encoded(embeddings, False, without)
        nearest = self._bank.nearest(picture) or self.clean[:1]
        suspect = AnomalyMap.of(embeddings, [one.embeddings for one in nearest])
        levels = self._levels(outside(without, self.clean, len(self.clean)) or nearest)
        usual = levels.mean(axis=0) if len(self._suspects) > 1 else np.array(LONE_LEVELS, np.float32)
        presence = np.array([1, *(suspect.levels - usual), *self._expected_rise(levels, without)])
        candidates, likeness = self._kinds.compare(picture, suspect)
        evidence = Evidence(presence, likeness, np.array([one.is_reject for one in candidates], bool))
        return Comparison(suspect, nearest[0], usual, candidates, evidence)

    def _expected_rise(self, clean: Floats, without: Hashable) -> Numbers:
        """How far above the clean examples' levels those of a defect lie."""
        defective = [one for one in self._kinds.suspects if one.group != without]
        if defective and len(clean) < MANY:
            return np.asarray(self._levels(defective).mean(axis=0) - clean.mean(axis=0))
        rise = WIDEST * spread_of(clean)
        if rejects := [one for one in defective if one.is_reject]:
            rise = np.minimum(rise, self._levels(rejects).mean(axis=0) - clean.mean(axis=0))
        return np.asarray(rise)

    def _levels(self, shots: Sequence[Encoded]) -> Floats:
        return np.array([self._suspects[shot].levels for shot in shots])

    def _familiar_up_to(self, without: Hashable) -> float:
        others = [shot for shot in self._suspects if shot.group != without]
        return max([FAMILIAR, *(self._suspects[shot].image_distance + LEEWAY[shot.is_reject] for shot in others)])


def _checksum(embeddings: Embeddings) -> int:
    return zlib.crc32(embeddings.tobytes())


def _in_pixels(box: RelativeBox, size: tuple[int, int]) -> Box:
    """From the padded square. None of it is outside the picture, nor is it empty."""
    end = np.array(size)
    corners = end / 2 + (np.reshape(box, (2, 2)) - 0.5) * max(size)
    left, top = np.clip(corners[0].round(), 0, end - 1).astype(int).tolist()
    right, bottom = np.clip(corners[1].round(), (left + 1, top + 1), end).astype(int).tolist()
    return left, top, right, bottom


def _unpadded(grid: Floats, size: tuple[int, int]) -> Floats:
    columns, rows = np.minimum(np.round(GRID * (1 - np.array(size) / max(size)) / 2), GRID // 2 - 1).astype(int)
    return grid[rows : GRID - rows, columns : GRID - columns]
