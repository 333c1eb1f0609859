"""Studies the examples once, and then judges pictures by them. docs/defect-match.md gives the method in words."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ccicl_core.vision.defects.clean import Each, find_clean, outside, spread_of
from ccicl_core.vision.defects.decision import Evidence, Numbers, Weights
from ccicl_core.vision.defects.encoder import GRID
from ccicl_core.vision.defects.kinds import LOOK, Kinds
from ccicl_core.vision.defects.suspects import Box, Shot, Suspect
from ccicl_core.vision.dinov2 import Floats
from ccicl_core.vision.embedder import Codes

METHOD = 1  # Raise it when a change in this folder's code may change a verdict.
MANY = 4  # clean examples show how much clean pictures vary
WIDEST = 5.0  # spreads above the clean level, where a defect is expected if no reject example is lower
FAMILIAR = 10.3  # No less strange picture is foreign. Blank ones reach 10.4 or more, against any product tried.
LEEWAY = {False: 0.4, True: 0.1}  # Nor is one that is only so much stranger than an OK example, or than a reject.
KNOWN = 0.25  # A defect whose look has a lower cosine with every example's is of a new kind, as far as it can tell.
LONE_LEVELS = (9.8, 9.2)  # One example shows no variation, so the levels of typical clean parts stand in.


@dataclass(frozen=True, eq=False)
class Finding:
    score: float  # from 0 for OK to 1 for reject
    has_defect: bool
    is_unfamiliar: bool  # as a whole, it is unlike every example
    is_new_kind: bool  # its defect is unlike every example's
    box: Box  # around the most suspect place
    map: Floats  # each patch's distance from the clean examples, where 1 is that of their own worst patches
    closest: Shot  # whose defect is most alike; or a clean one, if the picture seems clean or no example has a defect
    closest_box: Box | None

    @property
    def is_reject(self) -> bool:
        """A tie is a reject: passing a bad part is the worse mistake."""
        return self.score >= 0.5


@dataclass(frozen=True, eq=False)
class Comparison:
    suspect: Suspect
    nearest_clean: Shot
    usual: Floats  # the clean examples' levels
    candidates: list[Shot]  # the defective examples that the evidence is about
    evidence: Evidence


class Matcher:
    """At least one shot must be OK, and their order does not matter. `each` may share the work among cores."""

    def __init__(self, shots: Sequence[Shot], each: Each = map) -> None:
        shots = sorted(shots, key=lambda shot: (shot.is_reject, _checksum(shot.codes)))
        self._bank = find_clean(shots, each)
        self.clean = self._bank.shots
        self._suspects = dict(zip(shots, each(lambda shot: self._bank.study(shot, shots), shots), strict=True))
        self._by_checksum = {_checksum(shot.codes): shot for shot in shots}
        clean = set(self.clean)
        self._kinds = Kinds({shot: one for shot, one in self._suspects.items() if shot not in clean}, self.clean)

    def find(self, codes: Codes, weights: Weights, without: Hashable = None) -> Finding:
        """The examples of the group `without` take no part, unless no other is clean."""
        compared = self.compare(codes, without)
        suspect, evidence, closest = compared.suspect, compared.evidence, compared.nearest_clean
        score, has_defect = float(weights.of_reject(evidence)), bool(weights.of_defect(evidence) >= 0.5)
        is_unfamiliar = suspect.strangeness > self._familiar_up_to(without)
        if has_defect and compared.candidates:
            closest = compared.candidates[int(weights.of_kinds(evidence).argmax())]
        is_new_kind = has_defect and bool((evidence.likeness[:, LOOK] < KNOWN).all())
        if is_unfamiliar:
            score = 1.0
        copy = self._by_checksum.get(_checksum(codes))
        if copy and copy.group != without and np.array_equal(copy.codes, codes):
            closest, score, is_unfamiliar, is_new_kind = copy, float(copy.is_reject), False, False
        distances = (suspect.distances / np.exp(compared.usual[0])).reshape(GRID, GRID)
        closest_box = self._suspects[closest].box if closest in self._kinds.suspects else None
        return Finding(score, has_defect, is_unfamiliar, is_new_kind, suspect.box, distances, closest, closest_box)

    def compare(self, codes: Codes, without: Hashable = None) -> Comparison:
        """All that needs no fitted weights."""
        picture = Shot(codes, False, without)
        nearest = self._bank.nearest(picture) or self.clean[:1]
        suspect = Suspect.of(codes, [one.codes for one in nearest])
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

    def _levels(self, shots: Sequence[Shot]) -> Floats:
        return np.array([self._suspects[shot].levels for shot in shots])

    def _familiar_up_to(self, without: Hashable) -> float:
        others = [shot for shot in self._suspects if shot.group != without]
        return max([FAMILIAR, *(self._suspects[shot].strangeness + LEEWAY[shot.is_reject] for shot in others)])


def _checksum(codes: Codes) -> int:
    return zlib.crc32(codes.tobytes())
