"""AnomalyDINO (Damm et al. 2025) on transformers and torch, without masks or turned copies, as anomalib runs it.

Reads a JSON list of [examples, pictures] from standard input. Prints each list's scores, and the seconds they took.
"""

import json
import sys
import time

import torch
from PIL import Image
from torchvision.transforms.functional import normalize, to_tensor
from transformers import AutoModel

SIDE, BATCH, WORST_SHARE = 448, 4, 0.01
MEAN, SPREAD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def main() -> None:
    model, answers = AutoModel.from_pretrained("facebook/dinov2-small"), []
    known: dict[str, torch.Tensor] = {}

    def patches(paths: list[str]) -> list[torch.Tensor]:
        new = [path for path in paths if path not in known]
        for start in range(0, len(new), BATCH):
            images = (Image.open(path).convert("RGB").resize((SIDE, SIDE)) for path in new[start : start + BATCH])
            tokens = model(
                torch.stack([normalize(to_tensor(image), MEAN, SPREAD) for image in images])
            ).last_hidden_state
            known.update(zip(new[start:], torch.nn.functional.normalize(tokens[:, 1:], dim=2), strict=False))
        return [known[path] for path in paths]

    for examples, pictures in json.load(sys.stdin):
        bank, start = torch.cat(patches(examples)), time.perf_counter()
        distances = (1 - (features @ bank.T).amax(dim=1) for features in patches(pictures))
        scores = [float(distance.topk(int(WORST_SHARE * len(distance))).values.mean()) for distance in distances]
        answers.append({"scores": scores, "seconds": time.perf_counter() - start})
    print(json.dumps(answers))


if __name__ == "__main__":
    with torch.inference_mode():
        main()
