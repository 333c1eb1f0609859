import io

import pytest
from PIL import Image

from data_prep import DataError, media


def rendered(path, size=32):
    return Image.open(io.BytesIO(media.render(path, size)))


def test_an_image_is_turned_upright_and_padded_square(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn a quarter to the right
    Image.new("RGB", (80, 40), "white").save(tmp_path / "wide.jpg", exif=exif)
    image = rendered(tmp_path / "wide.jpg")
    assert (image.size, image.mode, dict(image.getexif())) == ((32, 32), "RGB", {})
    assert [image.getpixel(point) for point in [(2, 16), (16, 2)]] == [(0, 0, 0), (255, 255, 255)]


@pytest.mark.parametrize(
    ("mode", "left", "right", "name"),
    [
        ("L", 128, 255, "grey.bmp"),
        ("I;16", 2048, 4095, "twelve-bit.png"),
        ("F", 0.5, 1.0, "float.tiff"),
        ("CMYK", (0, 0, 0, 127), (0, 0, 0, 0), "print.tiff"),
        ("RGBA", (128, 128, 128, 255), (0, 0, 0, 0), "cut-out.png"),
    ],
)
def test_every_mode_keeps_its_shades(tmp_path, mode, left, right, name):
    image = Image.new(mode, (32, 32), right)
    image.paste(Image.new(mode, (16, 32), left))
    image.save(tmp_path / name)
    result = rendered(tmp_path / name)
    assert [*result.getpixel((4, 4)), *result.getpixel((28, 4))] == pytest.approx([128] * 3 + [255] * 3, abs=2)


@pytest.mark.parametrize(("limit", "unit"), [("MAX_PIXELS", "pixels"), ("MAX_FILE_BYTES", "bytes")])
def test_an_image_past_a_limit_is_refused_from_its_header(tmp_path, monkeypatch, limit, unit):
    Image.new("RGB", (10, 10)).save(tmp_path / "big.png")
    monkeypatch.setattr(media, limit, 20)
    with pytest.raises(DataError, match=f"big.png: over the limit of 20 {unit}"):
        media.inspect(tmp_path / "big.png")
