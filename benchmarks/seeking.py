"""The frames of a clip late in a long video, beside decoding that video from its start."""

import random
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks import generated
from benchmarks.measure import Measurement, ratios
from ccicl_core.video import frame_times, read_frames

SECONDS, RATE, WIDTH, HEIGHT = 600, 30, 320, 240  # The last three are UCF-Crime's.
CLIP = (571.0, 581.0)
REPEATS = 5


def findings(folder: Path) -> Iterator[Measurement]:
    _write_video(path := folder / "long.mp4")
    times, seeking, decoding, unlike = frame_times(CLIP), [], [], []
    for _ in range(REPEATS):
        start = time.perf_counter()
        ours = list(read_frames(path, times))
        seeking.append((middle := time.perf_counter()) - start)
        plain = _from_the_start(path, times)
        decoding.append(time.perf_counter() - middle)
        unlike.append(sum(one != other for one, other in zip(ours, plain, strict=True)))
    yield Measurement("Decoding from the start, against our seek", ratios(decoding, seeking), at_least=10)
    yield Measurement("  seconds for ours", seeking)
    yield Measurement("  frames that differ, over all repeats", [sum(unlike)], at_most=0)


def _from_the_start(path: Path, times: Sequence[float]) -> list[Image.Image]:
    """Only the wanted frames are made into images, and it stops at the last."""
    found: list[Image.Image] = []
    with av.open(path) as container:
        for shown, following in pairwise(container.decode(video=0)):
            if (following.time or 0) > times[len(found)] + 1e-6:
                found.append(shown.to_image())
                if len(found) == len(times):
                    break
    return found


def _write_video(path: Path) -> None:
    """A pan, in H.264 with a key frame every 250 frames at most, which is x264's default."""
    scene = np.asarray(generated.blobs(random.Random(0), 1024, 64))
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for number in range(SECONDS * RATE):
            top, left = (round(350 * (1 + np.sin(number / period))) for period in (311, 197))
            view = np.ascontiguousarray(scene[top : top + HEIGHT, left : left + WIDTH])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "rgb24")))
        container.mux(stream.encode())
