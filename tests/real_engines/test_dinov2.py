"""Our DINOv2 against that of transformers."""

import numpy as np
import pytest

from ccicl_core.engines.environments import TRAIN
from ccicl_core.vision.dinov2 import SIDE, Dinov2
from ccicl_core.vision.weights import HUB_NAME, find_weights
from tests.real_engines.harness import run
from tests.support.plates import draw_plate

pytestmark = pytest.mark.slow
REFERENCE = f"""
import numpy as np, torch
from PIL import Image
from transformers import AutoModel
from torchvision.transforms.functional import normalize, to_tensor
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
pixels = normalize(to_tensor(Image.open("plate.png")), IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
with torch.no_grad():
    output = AutoModel.from_pretrained("{HUB_NAME}")(pixels[None], output_hidden_states=True)
np.save("layers.npy", torch.cat([*output.hidden_states[1:-1], output.last_hidden_state])[:, 1:])
"""


def test_every_patch_of_every_layer_is_within_what_the_approximate_gelu_costs(tmp_path):
    image = draw_plate("stain", 0).resize((SIDE, SIDE))
    image.save(tmp_path / "plate.png")
    status, log = run([TRAIN.build().with_name("python"), "-c", REFERENCE], tmp_path)
    assert status == 0, log
    ours, theirs = np.stack(list(Dinov2(find_weights()).layers(image))), np.load(tmp_path / "layers.npy")
    errors = np.linalg.norm(ours - theirs, axis=2) / np.linalg.norm(theirs, axis=2)
    print(f"Largest relative error of a patch: {errors.max():.5f}")
    assert errors.max() < 0.015
