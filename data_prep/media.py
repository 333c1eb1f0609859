"""Reads source images, and writes each once at its final size, so that no engine needs to turn or resize it."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from data_prep.errors import DataError

SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_FILE_BYTES = 500_000_000
MAX_PIXELS = 80_000_000
RENDERING = 1  # Part of each file's name. Raise it when `render` changes, so that older files are not reused.


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_many_pixels = f"{path}: over the limit of {MAX_PIXELS:,} pixels"
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DataError(f"{path}: over the limit of {MAX_FILE_BYTES:,} bytes")
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise DataError(too_many_pixels)
            yield image
    except Image.DecompressionBombError as error:
        raise DataError(too_many_pixels) from error
    except UnidentifiedImageError as error:
        raise DataError(f"{path}: not an image, or a damaged one") from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three
        raise DataError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


@dataclass(frozen=True)
class Inspected:
    digest: str  # the file's SHA-256
    loss: str | None  # what `render` cannot keep


def inspect(path: Path) -> Inspected:
    """Check from its header that the file is an image within the limits."""
    with _opened(path) as image, path.open("rb") as file:
        loss = None
        if _is_deep(image):
            loss = "have more than 8 bits. Each is scaled to its own peak, so their brightness cannot be compared"
        elif image.format != "MPO" and getattr(image, "is_animated", False):  # MPO is a JPEG with a preview
            loss = "have several pages or frames, of which only the first is used"
        return Inspected(hashlib.file_digest(file, "sha256").hexdigest(), loss)


def media_name(digest: str, size: int) -> str:
    """A name that follows from the content, and so tells nothing of the label."""
    return hashlib.sha256(f"{RENDERING}/{size}/{digest}".encode()).hexdigest()[:16] + ".jpg"


def render(path: Path, size: int) -> bytes:
    """An upright RGB JPEG with its long side at `size`, padded square with black."""
    with _opened(path) as source:
        image = _to_rgb(ImageOps.exif_transpose(source))
    scale = size / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    square = Image.new("RGB", (size, size))
    square.paste(image.resize((width, height), Image.Resampling.LANCZOS), ((size - width) // 2, (size - height) // 2))
    buffer = io.BytesIO()
    square.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _to_rgb(image: Image.Image) -> Image.Image:
    if _is_deep(image):
        # Pillow would clip these at 255. Cameras fill 10 to 16 of the bits, so the image's own peak is taken as white.
        deep = image.convert("F")
        peak = deep.getextrema()[1]
        factor = 255 / peak if isinstance(peak, float) and peak > 0 else 1
        image = deep.point(lambda value: value * factor)
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
