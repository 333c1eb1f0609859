"""Decodes an image file into upright 8-bit RGB, whatever it was saved as."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from PIL import Image, ImageOps, UnidentifiedImageError

from ccicl_core.errors import DataError

SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")  # A file's extension may not tell the truth.
MAX_FILE_BYTES = 500_000_000
MAX_PIXELS = 80_000_000


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    deep: bool = False  # It had more than 8 bits.
    caveat: str | None = None  # what was guessed or lost


def decode_file(path: Path) -> Decoded:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DataError(f"{path}: over the limit of {MAX_FILE_BYTES:,} bytes")
        # Given a name, Pillow maps an uncompressed TIFF into memory, and then scrambles one that is to be turned.
        with path.open("rb") as file:
            return decode(file, str(path))
    except OSError as error:
        raise DataError(f"{path}: cannot be read: {error.strerror}") from error


def decode(source: IO[bytes], name: str) -> Decoded:
    with _named_errors(name), Image.open(source, formats=FORMATS) as image:
        return normalised(image, name)


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise DataError(f"{name}: over the limit of {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise DataError(f"{name}: not an image, or a damaged one") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:  # Pillow's decoders raise all of these
        raise DataError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def normalised(image: Image.Image, name: str) -> Decoded:
    """A copy. The image may be one that Pillow has only opened."""
    with _named_errors(name):
        if not all(image.size):
            raise ValueError("it has no pixels")
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        several = image.format != "MPO" and getattr(image, "is_animated", False)  # MPO is a JPEG with a preview
        # Of colour, Pillow keeps the upper 8 bits.
        wide = any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
        upright = ImageOps.exif_transpose(image)

    caveat = "has several pages or frames, of which only the first is used" if several else None
    if upright.mode.startswith(("I", "F")):
        shades, guess = _to_eight_bits(upright)
        return Decoded(shades.convert("RGB"), True, caveat or guess)
    if wide and not upright.convert("RGB").point(lambda value: value // 16).getbbox():
        caveat = "has 16 bits a colour but uses 12 at most, so it comes out nearly black; convert it to 8 bits"
    if upright.has_transparency_data:
        upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
    return Decoded(upright if upright.mode == "RGB" else upright.convert("RGB"), False, caveat)


def _to_eight_bits(image: Image.Image) -> tuple[Image.Image, str | None]:
    """Pillow would clip at 255. A fixed scale keeps a dim image dimmer than a bright one, which may be the defect."""
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    black, white = float(values.min()), float(values.max())
    caveat = None
    if black < 0 or white > 65535:
        caveat = "has more than 8 bits and no usual range, so it is stretched from its darkest value to its peak"
    elif image.mode == "F" and white <= 2:  # Filters overshoot 1 a little.
        black, white = 0, 1
    elif white <= 4095:
        bits = 8 if white <= 255 else 12
        black, white = 0, 2**bits - 1
        caveat = f"has more than 8 bits, but no value above {white:,}, which is therefore taken as white"
    else:
        black, white = 0, 65535
    values = (values - black) * (255 / ((white - black) or 1))
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8)), caveat
