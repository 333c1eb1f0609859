"""Defect-match at one resolution: from the examples' embeddings, and a picture's, to a prediction."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from ccicl_core.grouping import seeded
from ccicl_core.parallel import map_all
from ccicl_core.vision.methods.defect_match.anomaly_map import COUNTED, AnomalyMapper, broad_level
from ccicl_core.vision.methods.defect_match.calibration import VARIANTS, Fit, log_likelihood
from ccicl_core.vision.methods.defect_match.design import ENOUGH_EXAMPLES, FAMILIAR, KNOWN, LEAD, LEEWAY, PEAK, VISIBLE
from ccicl_core.vision.methods.defect_match.kinds import Inspected, Kinds, joint_level
from ccicl_core.vision.methods.defect_match.memory_bank import top_mean
from ccicl_core.vision.methods.defect_match.regions import AnomalyMap, Suspect, find_suspects, marked_cells
from ccicl_core.vision.methods.protocol import UNFAMILIAR_DEFECT, UNLIKE_EXAMPLES, Prediction, Region
from ccicl_core.vision.pictures import Embeddings, Example, Floats

MOST_CALIBRATING = 200  # examples


class Inspector:
    def __init__(self, embeddings: Mapping[Example, Embeddings], fit: Fit) -> None:
        def inspect_all(examples: Sequence[Example], usual: Floats | None) -> dict[Example, Inspected]:
            found = map_all(examples, lambda own: _inspected(self._mapper.of_example(own), usual, own), COUNTED)
            return dict(zip(examples, found, strict=True))

        self._mapper, self.has_few = AnomalyMapper(embeddings), len(embeddings) < ENOUGH_EXAMPLES
        self.clean, self._weights = self._mapper.clean, fit.few if self.has_few else fit.many
        # The clean examples come first, as their levels say which cue leads in the others.
        self.inspected = inspect_all(self.clean, None)
        usual = np.mean([picture.suspects[0].levels for picture in self.inspected.values()], axis=0)
        self.inspected |= inspect_all([example for example in embeddings if example not in self.inspected], usual)
        self.kinds = Kinds(self.inspected, self.clean)
        self._usual = self.kinds.usual()
        # OK examples alone would favour whichever variant passes most.
        calibrating = 0 if self.has_few or not any(example.is_reject for example in embeddings) else MOST_CALIBRATING
        chosen = seeded(0, "calibration").sample(list(embeddings), min(len(embeddings), calibrating))
        evidence = map_all(chosen, lambda own: self.kinds.evidence(self.inspected[own], own.group), COUNTED)
        self.left_out = dict(zip(chosen, evidence, strict=True))
        self._support = {
            own: log_likelihood(self._weights.chances(e), own.is_reject) for own, e in self.left_out.items()
        }

    def inspect(self, embeddings: Embeddings, without: str | None = None) -> tuple[AnomalyMap, Inspected]:
        return (anomaly_map := self._mapper.of(embeddings, without)), _inspected(anomaly_map, self._usual)

    def predict(self, embeddings: Embeddings, size: tuple[int, int], without: str | None) -> Prediction:
        """Every region is judged, and the worst decides."""
        anomaly_map, picture = self.inspect(embeddings, without)
        evidence = self.kinds.evidence(picture, without)
        support = sum((one for own, one in self._support.items() if own.group != without), np.zeros(len(VARIANTS)))
        scores = self._weights.chances(evidence) @ softmax(support)
        is_unknown = (scores < 0.5) & self.kinds.is_unlike_tolerated(evidence, without)
        scores[is_unknown] = 0.5
        is_defect = (scores >= 0.5) | (evidence.presence[:, 0] > max(VISIBLE, self.kinds.tolerated_rise / 3))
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
        return Prediction(
            score,
            closest,
            review,
            np.exp(joint_level(np.moveaxis(anomaly_map.cues, 0, -1) - self._usual)).astype(np.float32),
            list(regions.values()),
            [region for place, region in regions.items() if is_defect[place]],
            None if closest in self.clean else self.inspected[closest].suspects[0].box(closest.picture.size),
        )


def _inspected(anomaly_map: AnomalyMap, usual: Floats | None, example: Example | None = None) -> Inspected:
    embeddings, compared, cues = anomaly_map.embeddings, anomaly_map.compared, anomaly_map.cues
    peaks = np.array([top_mean(cue, PEAK) for cue in cues])
    leading = 0 if usual is None else int((peaks - usual - [0, LEAD, LEAD]).argmax())
    suspects = find_suspects(anomaly_map, leading, marked_cells(example, cues.shape[1:]))
    mean = embeddings.mean(axis=(0, 1)).astype(np.float32)
    return Inspected(embeddings, suspects, mean, max(broad_level(compared.fine), broad_level(compared.missing)))


def _region(suspect: Suspect, size: tuple[int, int], score: float, closest: Example) -> Region:
    return Region(suspect.box(size), round(suspect.share * size[0] * size[1]), float(score), closest.kind)
