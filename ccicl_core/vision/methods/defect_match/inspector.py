"""Defect-match at one resolution: from the examples' embeddings, and a picture's, to a prediction."""

from collections.abc import Mapping

import numpy as np
from scipy.special import softmax

from ccicl_core.grouping import seeded
from ccicl_core.parallel import map_all
from ccicl_core.vision.methods.defect_match.anomaly_map import COUNTED, AnomalyMap, AnomalyMapper, broad_level
from ccicl_core.vision.methods.defect_match.calibration import OFFSETS, VARIANTS, Fit, log_likelihood
from ccicl_core.vision.methods.defect_match.kinds import ENOUGH_EXAMPLES, Inspected, Kinds
from ccicl_core.vision.methods.defect_match.memory_bank import top_mean
from ccicl_core.vision.methods.defect_match.regions import PEAK, Suspect, find_suspects, marked_cells
from ccicl_core.vision.methods.protocol import UNFAMILIAR_DEFECT, UNLIKE_EXAMPLES, Prediction, Region
from ccicl_core.vision.pictures import Embeddings, Example, Floats

MOST_CALIBRATING = 200  # examples
VISIBLE = 0.35  # A region whose level is this far above the clean examples' may be a defect, even if it passes.
OUTSTANDING, DOUBTFUL = 0.5, 0.1  # a level, above every OK example's; and a score
FAMILIAR = 10.2  # No picture is unlike the examples below this image distance. Blank ones reach 10.25 or more.
LEEWAY = {"ok": 0.4, "reject": 0.1}  # Nor is one that is only so much further out than an example.
KNOWN = 0.25  # A defect whose descriptor has a lower cosine with every example's is of a new kind.


class Inspector:
    def __init__(self, embeddings: Mapping[Example, Embeddings], fit: Fit) -> None:
        def inspect(example: Example) -> Inspected:
            return self._inspect(self._mapper.of(embeddings[example], example.group), example)

        self._mapper = AnomalyMapper(embeddings)
        self.has_few = len(embeddings) < ENOUGH_EXAMPLES
        self._weights = fit.few if self.has_few else fit.many
        self.clean, others = (
            self._mapper.clean,
            [example for example in embeddings if example not in self._mapper.clean],
        )
        # The clean examples come first, as their levels say which cue leads in the others.
        self._usual: Floats | None = None
        self.inspected = dict(zip(self.clean, map_all(self.clean, inspect, COUNTED), strict=True))
        self._usual = np.mean([picture.suspects[0].levels for picture in self.inspected.values()], axis=0)
        self.inspected |= zip(others, map_all(others, inspect, COUNTED), strict=True)
        self.kinds = Kinds(self.inspected, self.clean)
        self._usual = self.kinds.usual()
        chosen = seeded(0, "calibration").sample(list(embeddings), min(len(embeddings), MOST_CALIBRATING))
        chosen = [] if self.has_few else chosen
        evidence = map_all(chosen, lambda own: self.kinds.evidence(self.inspected[own], own.group), COUNTED)
        self.left_out = dict(zip(chosen, evidence, strict=True))
        self._support = {
            own: log_likelihood(self._weights.chances(e), own.is_reject) for own, e in self.left_out.items()
        }

    def inspect(self, embeddings: Embeddings, without: str | None = None) -> tuple[AnomalyMap, Inspected]:
        return (anomaly_map := self._mapper.of(embeddings, without)), self._inspect(anomaly_map)

    def _inspect(self, anomaly_map: AnomalyMap, example: Example | None = None) -> Inspected:
        embeddings, compared, cues = anomaly_map.embeddings, anomaly_map.compared, anomaly_map.cues
        peaks = np.array([top_mean(cue, PEAK) for cue in cues])
        leading = 0 if self._usual is None else int((peaks - self._usual - OFFSETS).argmax())
        marked = marked_cells(example, cues.shape[1:])
        suspects = find_suspects(embeddings, compared, cues, leading, self._mapper.centre, marked)
        mean = embeddings.mean(axis=(0, 1)).astype(np.float32)
        return Inspected(embeddings, suspects, mean, max(broad_level(compared.fine), broad_level(compared.missing)))

    def predict(self, embeddings: Embeddings, size: tuple[int, int], without: str | None) -> Prediction:
        """Every region is judged, and the worst decides."""
        anomaly_map, picture = self.inspect(embeddings, without)
        evidence = self.kinds.evidence(picture, without)
        support = sum((one for own, one in self._support.items() if own.group != without), np.zeros(len(VARIANTS)))
        scores = self._weights.chances(evidence) @ softmax(support)
        is_unknown = (scores < 0.5) & [self.kinds.is_unlike_tolerated(suspect, without) for suspect in picture.suspects]
        if not self.has_few:  # Being unlike the rejects must not pass what stands out far more than any OK example.
            is_outstanding = evidence.levels[:, 0] > self.kinds.highest_ok_level(without) + OUTSTANDING
            is_unknown |= is_outstanding & (scores >= DOUBTFUL) & (scores < 0.5)
        scores[is_unknown] = 0.5
        is_defect = (scores >= 0.5) | (
            (evidence.levels - OFFSETS).max(axis=1) > max(VISIBLE, self.kinds.tolerated_rise / 3)
        )
        # In a picture that passes, a tolerated defect says more than a clean place that scored a little higher.
        order = [int(place) for place in np.argsort(-scores) if is_defect[place] or place == scores.argmax()]
        matches = {
            place: self.kinds.closest(
                picture, picture.suspects[place] if is_defect[place] else None, scores[place] >= 0.5, without
            )
            for place in order
        }
        regions = {place: _region(picture.suspects[place], size, scores[place], matches[place][0]) for place in order}
        score, (closest, cosine) = float(scores.max()), matches[next(filter(is_defect.__getitem__, order), order[0])]
        review = UNFAMILIAR_DEFECT if is_unknown[order[0]] or (score >= 0.5 and cosine < KNOWN) else ""
        limits = (one.image_distance + LEEWAY[own.side] for own, one in self.inspected.items() if own.group != without)
        if picture.image_distance > max([FAMILIAR, *limits]):
            score, review = 1.0, UNLIKE_EXAMPLES
        relative = np.moveaxis(anomaly_map.cues, 0, -1) - self.kinds.usual()
        return Prediction(
            score,
            closest,
            review,
            np.exp((relative - OFFSETS).max(axis=-1)).astype(np.float32),
            list(regions.values()),
            [region for place, region in regions.items() if is_defect[place]],
            None if closest in self.clean else self.inspected[closest].suspects[0].box(closest.picture.size),
        )


def _region(suspect: Suspect, size: tuple[int, int], score: float, closest: Example) -> Region:
    return Region(suspect.box(size), round(suspect.share * size[0] * size[1]), float(score), closest.kind)
