"""Works out which examples are clean, and how unusual each patch of a picture is beside those."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress

import numpy as np
from scipy import ndimage

from ccicl_core.parallel import map_all
from ccicl_core.vision.encoders.tiling import tiles_of
from ccicl_core.vision.methods.defect_match.design import (
    ADMITTED,
    BROAD,
    DISCOUNT,
    DISCRIMINANT_WEIGHT,
    ENOUGH_CLEAN,
    FINE_BLUR,
    MARGIN,
    NEAREST,
    PEAK,
    PLAINEST,
    RARITY_BLUR,
    SHRINKAGE,
    TELLING_PATCHES,
    USUAL_SPREAD,
)
from ccicl_core.vision.methods.defect_match.memory_bank import (
    Cells,
    Comparison,
    MemoryBank,
    blurred,
    flat,
    split,
    top_mean,
)
from ccicl_core.vision.methods.defect_match.regions import AnomalyMap, marked_cells
from ccicl_core.vision.pictures import Embeddings, Example, Floats

MOST_FOR_COVARIANCE = 20_000  # patches
COUNTED = "Examples compared"


class AnomalyMapper:
    def __init__(self, embeddings: Mapping[Example, Embeddings]) -> None:
        def compare(example: Example) -> Comparison:
            return self._bank.compare(embeddings[example], example.group)

        self._embeddings, self.clean = embeddings, _find_clean(embeddings)
        members = self._members()
        self._bank = _bank_of(embeddings, members)
        self._compared = dict(zip(embeddings, map_all(list(embeddings), compare, COUNTED), strict=True))
        self._rarity = np.zeros(len(self._bank.patches), np.float32)
        if len(members) == len(self.clean):  # So few that they need lent patches cannot tell what is rare.
            maps = [self._compared[example].fine for example in members]
            self._rarity = np.concatenate([fine[at].ravel() for fine in maps for at in chain(*tiles_of(fine.shape))])
            self._rarity -= self._rarity.mean()
        self._telling = {example: self._telling_patch(example) for example in embeddings}
        patches = self._bank.patches[:: 1 + len(self._bank.patches) // MOST_FOR_COVARIANCE]
        self._centre, covariance = patches.mean(axis=0).astype(np.float32), np.cov(patches.T)
        ridge = SHRINKAGE * covariance.diagonal().mean() + 1
        self._precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))

    def of(self, embeddings: Embeddings, without: str | None) -> AnomalyMap:
        return self._mapped(embeddings, self._bank.compare(embeddings, without), without)

    def of_example(self, example: Example) -> AnomalyMap:
        """Without its own group."""
        return self._mapped(self._embeddings[example], self._compared[example], example.group)

    def _mapped(self, embeddings: Embeddings, compared: Comparison, without: str | None) -> AnomalyMap:
        taught = blurred((embeddings - self._centre) @ self._discriminant(without), FINE_BLUR)
        cues = np.stack([self._discounted(compared) + DISCRIMINANT_WEIGHT * taught, compared.layout, compared.missing])
        return AnomalyMap(embeddings, compared, cues, self._bank.patches, self._centre)

    def _discounted(self, compared: Comparison) -> Floats:
        """A distance counts for less where the nearest clean patch is itself far from the other clean pictures."""
        return compared.fine - DISCOUNT * blurred(self._rarity[compared.nearest[..., 0]], RARITY_BLUR)

    def _members(self) -> dict[Example, Cells | None]:
        """Of the bank. With few clean examples, the others lend their sound patches, to show how pictures vary."""
        members = dict[Example, Cells | None].fromkeys(self.clean)
        if len({example.group for example in self.clean}) < ENOUGH_CLEAN:
            bank = _bank_of(self._embeddings, members)
            for example in [example for example in self._embeddings if example not in members][:NEAREST]:
                distances = np.exp(bank.compare(self._embeddings[example], None).fine)
                is_defect = distances > (np.median(distances) + distances.max()) / 2
                is_defect |= marked_cells(example, distances.shape)
                members[example] = ~ndimage.binary_dilation(is_defect, np.ones((3, 3)))
        return members

    def _telling_patch(self, example: Example) -> Floats:
        """The mean of its oddest few."""
        fine = self._discounted(self._compared[example])
        marked: Cells = marked_cells(example, fine.shape)
        places = np.argsort(-(fine + 100 * marked), axis=None)[: min(TELLING_PATCHES, marked.sum() or TELLING_PATCHES)]
        mean: Floats = flat(self._embeddings[example])[places].mean(axis=0, dtype=np.float32)
        return mean

    def _discriminant(self, without: str | None) -> Floats:
        """Fisher's, between the oddest patches of the defective examples and those of the clean ones."""
        clean, sides = set(self.clean), (list[Floats](), list[Floats]())
        for example, patch in self._telling.items():
            if example.group != without:
                sides[example in clean].append(patch)
        if not sides[0]:
            return np.zeros(len(self._centre), np.float32)
        difference = np.mean(sides[0], axis=0) - np.mean(sides[1] or [self._centre], axis=0)
        direction = self._precision @ difference
        return np.array(direction / (float(direction @ difference) ** 0.5 + 1e-9), np.float32)


def broad_level(distances: Floats) -> float:
    return float(np.log(top_mean(np.exp(distances), max(1, int(BROAD * distances.size)))))


def _bank_of(embeddings: Mapping[Example, Embeddings], usable: Mapping[Example, Cells | None]) -> MemoryBank:
    return MemoryBank([tile for e, cells in usable.items() for tile in split(embeddings[e], e.group, cells)])


def _find_clean(embeddings: Mapping[Example, Embeddings]) -> list[Example]:
    """The plainest quarter of the OK examples, and those in which a comparison with that quarter finds nothing."""

    def levels_beside(examples: Sequence[Example], agreeing: int) -> Floats:
        def levels(example: Example) -> tuple[float, float]:
            has_other = any(other.group != example.group for other in examples)
            fine = (bank if has_other else everyone).compare(embeddings[example], example.group, agreeing).fine
            return top_mean(fine, PEAK), broad_level(fine)

        bank = _bank_of(embeddings, dict.fromkeys(examples))
        return np.array(map_all(ok, levels, COUNTED))

    ok = [example for example in embeddings if not example.is_reject]
    ok = [example for example in ok if not example.mask] or ok
    everyone = _bank_of(embeddings, dict.fromkeys(embeddings))
    if len(ok) == 1:
        return ok
    # A patch is ordinary if several other pictures have one like it, even where they are defective elsewhere.
    oddness = levels_beside(list(embeddings), int(np.clip(len(embeddings) // 3, 1, 3))) @ [0.7, 0.3]
    is_plain = oddness <= np.quantile(oddness, PLAINEST, method="lower") + MARGIN * (len(ok) > 2)
    if len(ok) > 2:
        levels = levels_beside(list(compress(ok, is_plain)), 1)
        plain = levels[is_plain]
        spread = np.sqrt((plain.var(axis=0) * len(plain) + 2 * USUAL_SPREAD**2) / (len(plain) + 1))
        is_plain |= (levels <= plain.mean(axis=0) + ADMITTED * spread).all(axis=1)
    return list(compress(ok, is_plain))
