"""Small videos whose frames show their own number."""

import hashlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from data_prep import build
from tests.support.trees import SPEC

BITS = 16


def write_video(path, frames=20, rate=10, codec="libx264", times=None, rotation=0, key_every=30):
    """The top half shows the frame's number in bits, and the bottom half differs with the file's name."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = np.zeros((32, 4 * BITS), np.uint8)
    picture[16:] = np.frombuffer(hashlib.sha512(path.name.encode()).digest(), np.uint8)
    with av.open(str(path), "w") as container:
        quick = {"preset": "superfast"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate=rate, options={"g": str(key_every), "threads": "1", **quick})
        stream.codec_context.height, stream.codec_context.width = picture.shape
        stream.set_display_rotation(rotation) if rotation else None
        tick = stream.codec_context.time_base = Fraction(1, 1000) if times else Fraction(1, rate)
        for number in range(len(times) if times else frames):
            picture[:16] = np.repeat([255 * (number >> bit & 1) for bit in range(BITS)], 4)
            frame = av.VideoFrame.from_ndarray(picture, "gray")
            frame.pts, frame.time_base = round(times[number] / tick) if times else number, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def build_clips(out, **options):
    """Rows of 64 frames, in both splits."""
    if not Path("clips.yaml").exists():
        Path("clips.yaml").write_text(SPEC)
        for category in ("bolt", "nut"):
            for name in ("good", "stain", "scratch", "crack"):
                for number in range(2):
                    write_video(f"clips/{category}/{name}/{category}-{name}{number}.mp4")
    return build("clips.yaml", **{"root": "clips", "out": out, "episodes": 1, **options})


def frame_number(image):
    """Of a decoded frame, or of one that was padded square."""
    grey, step = image.convert("L"), image.width / BITS
    return sum((grey.getpixel(((bit + 0.5) * step, image.height / 2 - 2 * step)) > 127) << bit for bit in range(BITS))
