"""An image gives the same picture, whatever it was saved as."""

import io

import av
import numpy as np
import pytest
from PIL import Image

from ccicl_core import images
from data_prep import DataError
from data_prep.media.crop import Crop
from data_prep.media.rendering import Rendering

RAMP = np.tile(np.arange(32, dtype=np.uint8) * 4, (32, 1))  # dim, so that stretching it to white would show


def rendered(path, crop=None):
    rendering = Rendering(32, crop and Crop.parse(crop))
    return Image.open(io.BytesIO(rendering.square(images.decode_file(path).image)))


def test_an_image_is_turned_upright_and_padded_square(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn a quarter to the right
    Image.new("RGB", (80, 40), "white").save(tmp_path / "wide.jpg", exif=exif)
    image = rendered(tmp_path / "wide.jpg")
    assert image.size == (32, 32)
    assert image.mode == "RGB"
    assert dict(image.getexif()) == {}
    assert [image.getpixel(point) for point in [(2, 16), (16, 2)]] == [(0, 0, 0), (255, 255, 255)]


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.BMP", Image.fromarray(RAMP)),
        ("palette.gif", Image.fromarray(RAMP).convert("P")),
        ("sixteen.png", Image.fromarray(RAMP.astype(np.uint16) * 257)),
        ("big-endian.tif", Image.fromarray((RAMP.astype(np.uint16) * 257).astype(">u2"))),
        ("twelve.TIFF", Image.fromarray((RAMP * (4095 / 255)).round().astype(np.uint16))),
        ("float.tiff", Image.fromarray(RAMP.astype(np.float32) / 255)),
        ("print.tiff", Image.fromarray(RAMP).convert("CMYK")),
        ("alpha.png", Image.fromarray(RAMP).convert("RGBA")),
        ("web.webp", Image.fromarray(RAMP)),
    ],
)
def test_every_mode_and_format_gives_the_same_pixels(tmp_path, name, image):
    image.save(tmp_path / name, lossless=True)
    assert images.decode_file(tmp_path / name).image.tobytes() == Image.fromarray(RAMP).convert("RGB").tobytes()


@pytest.mark.parametrize("name", ["turned.tif", "turned.png", "turned.webp"])
def test_a_turn_is_applied_once_in_every_format(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RAMP[:8]).rotate(90, expand=True).save(tmp_path / name, exif=exif, lossless=True)
    assert np.array_equal(images.decode_file(tmp_path / name).image.convert("L"), RAMP[:8])


def test_transparency_becomes_white(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "clear.png")
    assert rendered(tmp_path / "clear.png").getpixel((4, 4)) == (255, 255, 255)


@pytest.mark.parametrize(("peak", "has_caveat"), [(4095, True), (30_000, False)])
def test_colour_with_few_of_its_16_bits_in_use_has_a_caveat(tmp_path, peak, has_caveat):
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 4, 4, "rgb48be"
    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(np.full((4, 4, 3), peak, np.uint16), "rgb48be"))
    (tmp_path / "wide.png").write_bytes(bytes(packet))
    decoded = images.decode_file(tmp_path / "wide.png")
    assert decoded.image.getpixel((0, 0)) == (peak >> 8,) * 3
    assert bool(decoded.caveat) == has_caveat


def test_values_in_no_usual_range_are_stretched(tmp_path):
    Image.fromarray(RAMP.astype(np.float32) - 1000).save(tmp_path / "hounsfield.tif")
    decoded = images.decode_file(tmp_path / "hounsfield.tif")
    assert decoded.image.getextrema()[0] == (0, 255)
    assert decoded.levels == (-1000, int(RAMP.max()) - 1000)


@pytest.mark.parametrize(("limit", "unit"), [("MAX_PIXELS", "pixels"), ("MAX_FILE_BYTES", "bytes")])
def test_an_image_past_a_limit_is_refused_from_its_header(tmp_path, monkeypatch, limit, unit):
    Image.new("RGB", (10, 10)).save(tmp_path / "big.bmp")
    (tmp_path / "big.bmp").write_bytes((tmp_path / "big.bmp").read_bytes()[:60])
    monkeypatch.setattr(images, limit, 20)
    with pytest.raises(DataError, match=f"big.bmp: over the limit of 20 {unit}"):
        images.decode_file(tmp_path / "big.bmp")


@pytest.mark.parametrize("box", ["768,0,800,32", "75%,0%,78.125%,6.25%", "0.75 0 .78125 0.0625"])
def test_a_crop_keeps_a_small_defect_visible(tmp_path, box):
    image = Image.new("L", (1024, 512), 255)
    image.paste(0, (780, 12, 784, 16))
    image.save(tmp_path / "speck.png")
    assert rendered(tmp_path / "speck.png").crop((0, 8, 32, 24)).getextrema()[0][0] > 240
    assert rendered(tmp_path / "speck.png", box).getpixel((13, 13))[0] < 10


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("1,2,3", "expected LEFT"),
        ("100,100,50,50", "not a width"),
        ("10%,0,200,200", "mixes"),
        ("-1,0,5,5", "expected"),
    ],
)
def test_a_bad_crop_is_refused(box, cause):
    with pytest.raises(DataError, match=cause):
        Crop.parse(box)


@pytest.mark.parametrize("values", [29_500 + 4 * np.arange(200), np.r_[16 * np.arange(199), 65_535]])
def test_a_narrow_band_or_a_hot_pixel_leaves_the_contrast(tmp_path, values):
    pixels = np.tile(np.minimum(values, values[-2]), (200, 1)).astype(np.uint16)
    pixels[0] = values
    Image.fromarray(pixels).save(tmp_path / "a.png")
    row = np.asarray(images.decode_file(tmp_path / "a.png").image)[1, :, 0]
    assert row.max() - row.min() > 100


def test_a_picture_whose_alpha_is_unused_is_not_blank(tmp_path):
    Image.new("RGBA", (4, 4), (200, 0, 0, 0)).save(tmp_path / "a.png")
    assert images.decode_file(tmp_path / "a.png").image.getpixel((0, 0)) == (200, 0, 0)
