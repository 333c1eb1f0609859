"""Works out which examples are clean, and how unusual each patch of a picture is beside those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ccicl_core.parallel import map_all
from ccicl_core.vision.methods.defect_match.memory_bank import (
    FINE_BLUR,
    NEAREST,
    Cells,
    Comparison,
    MemoryBank,
    flat,
    split,
    top_mean,
)
from ccicl_core.vision.methods.defect_match.regions import PEAK, marked_cells
from ccicl_core.vision.pictures import Embeddings, Example, Floats

BROAD = 0.2  # A picture's broad level is that of this share of its patches, the worst.
PLAINEST, MARGIN = 0.25, 0.1  # This share of the OK examples is taken for clean, and any that is hardly odder.
ADMITTED, USUAL_SPREAD = 2.5, 0.15  # So is any whose levels are within so many standard deviations of theirs.
ENOUGH_CLEAN = 4  # With fewer clean examples, the others lend the bank their sound patches.
TELLING_PATCHES, DISCRIMINANT_WEIGHT, SHRINKAGE = 5, 0.07, 0.05
MOST_FOR_COVARIANCE = 32
COUNTED = "Examples compared"


@dataclass(frozen=True, eq=False)
class AnomalyMap:
    embeddings: Embeddings
    compared: Comparison
    cues: Floats  # by cue, row and column: the three maps of the comparison, with what the defective examples taught


class AnomalyMapper:
    def __init__(self, embeddings: Mapping[Example, Embeddings]) -> None:
        self._embeddings, self.clean = embeddings, _find_clean(embeddings)
        self._bank = self._bank_of_examples()
        self._telling = dict(zip(embeddings, map_all(list(embeddings), self._telling_patch, COUNTED), strict=True))
        patches = np.concatenate(
            [
                flat(embeddings[example])[:: 1 + embeddings[example].size // 400_000]
                for example in self.clean[:MOST_FOR_COVARIANCE]
            ]
        )
        self.centre, covariance = patches.mean(axis=0).astype(np.float32), np.cov(patches.T)
        ridge = SHRINKAGE * covariance.diagonal().mean() + 1
        self._precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))

    def of(self, embeddings: Embeddings, without: str | None, compared: Comparison | None = None) -> AnomalyMap:
        compared = compared or self._bank.compare(embeddings, without)
        taught = ndimage.gaussian_filter((embeddings - self.centre) @ self._discriminant(without), FINE_BLUR)
        cues = np.stack([compared.fine + DISCRIMINANT_WEIGHT * taught, compared.layout, compared.missing])
        return AnomalyMap(embeddings, compared, cues)

    def _bank_of_examples(self) -> MemoryBank:
        """A lone clean example is compared with the defective ones, as nothing else shows how pictures vary."""
        tiles = [tile for example in self.clean for tile in split(self._embeddings[example], example.group)]
        if len({example.group for example in self.clean}) < ENOUGH_CLEAN:
            bank = MemoryBank(tiles.copy())
            for example in [example for example in self._embeddings if example not in self.clean][:NEAREST]:
                distances = np.exp(bank.compare(self._embeddings[example], None).fine)
                is_defect = distances > (np.median(distances) + distances.max()) / 2
                usable = ~ndimage.binary_dilation(is_defect | marked_cells(example, distances.shape), np.ones((3, 3)))
                tiles += split(self._embeddings[example], example.group, usable)
        return MemoryBank(tiles)

    def _telling_patch(self, example: Example) -> Floats:
        """The mean of its oddest few."""
        fine = self._bank.compare(self._embeddings[example], example.group).fine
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
            return np.zeros(len(self.centre), np.float32)
        difference = np.mean(sides[0], axis=0) - np.mean(sides[1] or [self.centre], axis=0)
        direction = self._precision @ difference
        return np.array(direction / (float(direction @ difference) ** 0.5 + 1e-9), np.float32)


def broad_level(distances: Floats) -> float:
    return float(np.log(top_mean(np.exp(distances), max(1, int(BROAD * distances.size)))))


def _find_clean(embeddings: Mapping[Example, Embeddings]) -> list[Example]:
    """The plainest quarter of the OK examples, and those in which a comparison with that quarter finds nothing."""

    def levels_beside(examples: Sequence[Example], agreeing: int) -> Floats:
        def levels(example: Example) -> tuple[float, float]:
            has_other = any(other.group != example.group for other in examples)
            fine = (bank if has_other else everyone).compare(embeddings[example], example.group, agreeing).fine
            return top_mean(fine, PEAK), broad_level(fine)

        bank = bank_of(examples)
        return np.array(map_all(ok, levels, COUNTED))

    def bank_of(examples: Sequence[Example]) -> MemoryBank:
        return MemoryBank([tile for example in examples for tile in split(embeddings[example], example.group)])

    ok = [example for example in embeddings if not example.is_reject]
    ok, everyone = [example for example in ok if not example.mask] or ok, bank_of(list(embeddings))
    if len(ok) == 1:
        return ok
    # A patch is ordinary if several other pictures have one like it, even where they are defective elsewhere.
    oddness = levels_beside(list(embeddings), int(np.clip(len(embeddings) // 3, 1, 3))) @ [0.7, 0.3]
    is_plain = oddness <= np.quantile(oddness, PLAINEST, method="lower") + MARGIN * (len(ok) > 2)
    if len(ok) > 2:
        levels = levels_beside([example for example, kept in zip(ok, is_plain, strict=True) if kept], 1)
        plain = levels[is_plain]
        spread = np.sqrt((plain.var(axis=0) * len(plain) + 2 * USUAL_SPREAD**2) / (len(plain) + 1))
        is_plain |= (levels <= plain.mean(axis=0) + ADMITTED * spread).all(axis=1)
    return [example for example, kept in zip(ok, is_plain, strict=True) if kept]
