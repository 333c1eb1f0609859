"""Decodes an image file into upright 8-bit RGB, whatever it was saved as."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from ccicl_core.errors import DataError
from ccicl_core.files import check_plain_file

SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp gif heic heif hif jfif jpe jpeg jpg pgm png ppm tif tiff webp".split()  # noqa: SIM905
)
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "HEIF", "PPM")  # An extension may not tell the truth.
MAX_FILE_BYTES = 500_000_000
MAX_PIXELS, MAX_PHOTO_PIXELS = 80_000_000, 210_000_000  # The second is for the formats of phones' cameras.
HDR_TRANSFERS = (16, 18)  # PQ and HLG, by their numbers in ITU-T H.273
OUTLIERS = 1e-4  # This share of the pixels may be hot or dead, and does not set the scale.
NARROW = 0.1  # of the usual range. Values in a narrower band are stretched.
Levels = tuple[float, float]  # the values that are black and white, in an image of more than 8 bits

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS)


@dataclass(frozen=True)
class Decoded:
    image: Image.Image
    levels: Levels | None = None  # as its own values suggest them
    caveat: str | None = None  # what was lost
    is_partial: bool = False  # So much was lost that a defect could be in it.


def decode_file(path: Path, levels: Levels | None = None) -> Decoded:
    check_plain_file(path, MAX_FILE_BYTES)
    # Given a name, Pillow maps an uncompressed TIFF into memory, and then scrambles one that is to be turned.
    with _named_errors(str(path)), path.open("rb") as file:
        return decode(file, str(path), levels)


def decode(source: IO[bytes], name: str, levels: Levels | None = None) -> Decoded:
    """`levels` are those of the image's set, so that equal values come out equally bright in all of it."""
    with _named_errors(name):
        try:
            image = Image.open(source, formats=FORMATS)
        except UnidentifiedImageError as error:
            raise DataError(f"{name}: {_why_unknown(source)}") from error
        with image:
            return normalised(image, name, levels)


def levels_of_file(path: Path) -> Levels | None:
    """Only an image of more than 8 bits is decoded. One that cannot be read has none."""
    with suppress(DataError), _named_errors(str(path)):
        check_plain_file(path, MAX_FILE_BYTES)
        with Image.open(path, formats=FORMATS) as image:
            return decode_file(path).levels if image.mode.startswith(("I", "F")) else None
    return None


def shared_levels(each: Iterable[Levels | None]) -> Levels | None:
    known = [levels for levels in each if levels]
    return (min(black for black, _ in known), max(white for _, white in known)) if known else None


def _why_unknown(source: IO[bytes]) -> str:
    with suppress(Exception):  # It is no TIFF either.
        source.seek(0)
        tags = TiffImagePlugin.ImageFileDirectory_v2(source.read(8))
        source.seek(tags.next)
        tags.load(source)
        if 3 in tags[TiffImagePlugin.SAMPLEFORMAT]:
            return "is a floating-point TIFF in colour or not of 32 bits, which is not read; save it with 8 or 16 bits"
    return "not an image, or a damaged one"


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        limits = f"{MAX_PIXELS:,} pixels, or {MAX_PHOTO_PIXELS:,} for JPEG and HEIC"
        raise DataError(f"{name}: over the limit of {limits}") from error
    except DataError:
        raise
    except Exception as error:  # Pillow's decoders raise all sorts on an odd file.
        raise DataError(f"{name}: cannot be read: {getattr(error, 'strerror', None) or error}") from error


def normalised(image: Image.Image, name: str, levels: Levels | None = None) -> Decoded:
    """A copy. The image may be one that Pillow has only opened."""
    with _named_errors(name):
        if not all(image.size):
            raise ValueError("it has no pixels")
        if image.width * image.height > (MAX_PHOTO_PIXELS if image.format in ("JPEG", "MPO", "HEIF") else MAX_PIXELS):
            raise Image.DecompressionBombError
        if image.info.get("nclx_profile", {}).get("transfer_characteristics") in HDR_TRANSFERS:
            raise ValueError("it has HDR colour (PQ or HLG); export it as an ordinary JPEG")
        several = image.format != "MPO" and getattr(image, "is_animated", False)  # MPO is a JPEG with a preview
        # Of colour, Pillow keeps the upper 8 bits.
        wide = any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
        upright = _upright(image)

    caveat = "has several pages or frames, of which only the first is used" if several else None
    if upright.mode.startswith(("I", "F")):
        shades, own = _to_eight_bits(upright, levels)
        return Decoded(shades.convert("RGB"), own, caveat, several)
    if wide and not upright.convert("RGB").point(lambda value: value // 16).getbbox():
        caveat = "has 16 bits a colour but uses 12 at most, so it comes out nearly black; convert it to 8 bits"
    if upright.has_transparency_data and not _has_unused_alpha(upright.convert("RGBA")):
        upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
    return Decoded(upright if upright.mode == "RGB" else upright.convert("RGB"), None, caveat, bool(caveat))


def _has_unused_alpha(image: Image.Image) -> bool:
    """Some cameras save 0 for all of it, which would blank the picture."""
    return not image.getchannel("A").getbbox() and bool(image.convert("RGB").getbbox())


def _upright(image: Image.Image) -> Image.Image:
    """Pillow writes all EXIF tags again when it turns a picture, and fails on an odd one. So it gets only the turn."""
    copy = image.copy()
    copy.info = {key: value for key, value in image.info.items() if key == "transparency"}
    with suppress(Exception):  # EXIF that cannot be read says nothing.
        copy.getexif()[ExifTags.Base.Orientation] = image.getexif()[ExifTags.Base.Orientation]
    ImageOps.exif_transpose(copy, in_place=True)
    return copy


def _to_eight_bits(image: Image.Image, levels: Levels | None) -> tuple[Image.Image, Levels]:
    """Pillow would clip at 255. A fixed scale keeps a dim image dimmer than a bright one, which may be the defect."""
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    low, high = own = (
        float(np.quantile(values, OUTLIERS, method="lower")),
        float(np.quantile(values, 1 - OUTLIERS, method="higher")),
    )
    if image.mode == "F" and low >= 0 and high <= 2:  # Filters overshoot 1 a little.
        own = 0, 1
    elif low >= 0 and high <= 65535:
        own = 0, next(2**bits - 1 for bits in (8, 12, 14, 16) if high <= 2**bits - 1)
    if 0 < high - low < NARROW * (own[1] - own[0]):  # as from a thermal camera. A defect may lie outside the band.
        own = low - (high - low) / 2, high + (high - low) / 2
    black, white = levels or own
    values = (values - black) * (255 / ((white - black) or 1))
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8)), own


def scaled(image: Image.Image, long_side: int, resampling: Image.Resampling = Image.Resampling.LANCZOS) -> Image.Image:
    scale = long_side / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    return image.resize((width, height), resampling)


def padded(image: Image.Image, side: int, resampling: Image.Resampling = Image.Resampling.LANCZOS) -> Image.Image:
    """Scaled to fit a square, in the middle of which it lies on black."""
    image, square = scaled(image, side, resampling), Image.new("RGB", (side, side))
    square.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
    return square


def as_jpeg(image: Image.Image, quality: int = 95) -> bytes:
    image.save(content := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
    return content.getvalue()
