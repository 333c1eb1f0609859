"""Our DINOv2 against that of transformers."""

import numpy as np
import pytest
from PIL import Image

from ccicl_core.engines.environments import TRAIN
from ccicl_core.errors import EngineError
from ccicl_core.vision.encoders.dinov2 import Dinov2, dinov2
from ccicl_core.vision.encoders.runtime import precision
from ccicl_core.vision.encoders.weights import HUB_NAME, find_weights
from tests.real_engines.harness import run
from tests.support.plates import draw_plate

pytestmark = pytest.mark.slow
REFERENCE = f"""
import numpy as np, torch
from PIL import Image
from transformers import AutoModel
from torchvision.transforms.functional import normalize, to_tensor
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
model = AutoModel.from_pretrained("{HUB_NAME}")
for side in (224, 448):
    pixels = normalize(to_tensor(Image.open(f"{{side}}.png")), IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    with torch.no_grad():
        output = model(pixels[None], output_hidden_states=True)
    np.save(f"{{side}}.npy", torch.cat([*output.hidden_states[1:-1], output.last_hidden_state])[:, 1:])
"""


def test_every_patch_of_every_layer_agrees(tmp_path, monkeypatch):
    def errors(side, number_type):
        ours = dinov2(tuple(range(1, 13)), number_type).embed(images[side]).reshape(12, -1, 384)
        theirs = np.load(tmp_path / f"{side}.npy")
        return np.linalg.norm(ours - theirs, axis=2) / np.linalg.norm(theirs, axis=2)

    images = {side: draw_plate("stain", 0).resize((side, 448)) for side in (224, 448)}
    for side, image in images.items():
        image.save(tmp_path / f"{side}.png")
    status, log = run([TRAIN.build().with_name("python"), "-c", REFERENCE], tmp_path)
    assert status == 0, log
    assert errors(448, "f32").max() < 0.001
    assert errors(224, "f32").max() < 0.001
    monkeypatch.setenv("CCICL_BFLOAT16", "1")
    if precision() == "bf16":
        assert 0.001 < errors(448, "bf16").mean() < 0.03


def test_a_thread_that_gives_other_features_for_the_test_card_is_stopped():
    encoder = Dinov2(find_weights(), (2,), "f32")
    encoder._expected = encoder._expected[:, ::-1]
    with pytest.raises(EngineError, match="two results for one picture"):
        encoder.embed(Image.new("RGB", (28, 28)))
