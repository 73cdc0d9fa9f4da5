import io

import numpy as np
import pytest
from PIL import Image

from natvocab.vision.patches import WHOLE_IMAGE, cut, decode
from natvocab.vision.sources import UnusableImage
from tests.vision.pictures import needs_extra

NOISE = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def patch(box, pixels=NOISE, *, share=0.0, point_size=120, **saving):
    [(_, stack)] = cut(saved(Image.fromarray(pixels), **saving), [(*box, share)], point_size=point_size)
    return stack[0]


def whole(pixels, **options):
    return patch(WHOLE_IMAGE[:4], pixels.copy(), **options)


@pytest.mark.parametrize(
    ("x", "y", "left", "top"), [(0.5, 0.5, 140, 90), (0, 0, 0, 0), (1, 1, 280, 180), (1, 0.5, 280, 90)]
)
def test_a_point_gives_the_square_around_it_which_slides_in_at_an_edge(x, y, left, top):
    assert (patch((x, y, x, y)) == NOISE[top : top + 120, left : left + 120]).all()


@needs_extra
@pytest.mark.parametrize(("share", "half"), [(0.289, 50), (0.01, 32), (2.0, 150)])
def test_a_points_square_is_a_share_of_the_image_between_a_few_pixels_and_all_that_fit(share, half):
    expected = whole(NOISE[150 - half : 150 + half, 200 - half : 200 + half], point_size=None)

    assert (patch((0.5, 0.5, 0.5, 0.5), share=share, point_size=None) == expected).all()


@needs_extra
@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("box", [(0.3, 0.6, 0.3, 0.6), (0.5, 0.1, 0.9, 0.7), (0.5, 0.5, 0.52, 0.52)])
def test_a_large_photo_shows_the_same_at_whatever_scale_it_is_decoded(box, orientation, monkeypatch):
    upright = np.asarray(Image.fromarray(NOISE[:15, :20]).resize((2001, 1499), Image.Resampling.BICUBIC))
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.rot90(upright) if orientation == 6 else upright
    exact = patch(box, upright, share=0.5, point_size=None, kind="BMP")
    sizes, crop = [], Image.Image.crop
    monkeypatch.setattr(Image.Image, "crop", lambda image, to: sizes.append(image.width) or crop(image, to))

    quick = patch(box, stored, share=0.5, point_size=None, kind="JPEG", quality=95, exif=exif)

    assert np.abs(quick.astype(int) - exact).mean() < 4
    assert sizes == [{0.3: 501, 0.9: 501, 0.52: 2001}[box[2]]]


@needs_extra
def test_a_box_gives_its_own_pixels_and_no_others():
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[25:50, 100:150] = 255

    assert (patch((0.5, 0.25, 0.75, 0.5), pixels) == np.full((224, 224, 3), 255)).all()


@needs_extra
def test_a_box_takes_every_pixel_that_it_touches():
    assert (patch((0.101, 0.101, 0.501, 0.501)) == whole(NOISE[30:151, 40:201])).all()


@needs_extra
def test_boxes_and_points_of_one_image_each_get_their_own_patch():
    boxes = [(0, 0, 0.5, 0.5), (1, 1, 1, 1), (0, 0, 1, 1), (0.5, 0.5, 0.5, 0.5)]

    stacks = cut(saved(Image.fromarray(NOISE)), [(*box, 0) for box in boxes], point_size=120)

    found = {place: one for places, stack in stacks for place, one in zip(places, stack, strict=True)}
    assert all((found[place] == patch(box)).all() for place, box in enumerate(boxes))


@needs_extra
def test_a_point_on_a_tiny_image_gives_all_of_it():
    assert (patch((0.9, 0.9, 0.9, 0.9), NOISE[:30, :50]) == whole(NOISE[:30, :50])).all()


@needs_extra
def test_a_flat_box_on_the_edge_still_has_pixels():
    assert (patch((1, 0, 1, 1)) == whole(NOISE[:, -1:])).all()


def test_with_a_fixed_size_a_large_photos_patch_is_the_first_releases_to_the_last_bit():
    large = Image.fromarray(NOISE).resize((1600, 1200))
    expected = decode(saved(large, "JPEG")).resize((224, 224), Image.Resampling.BICUBIC, reducing_gap=3)

    assert (patch(WHOLE_IMAGE[:4], np.asarray(large), kind="JPEG") == np.asarray(expected)).all()


def test_a_turned_photo_is_set_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = Image.fromarray(np.rot90(NOISE))

    assert (np.asarray(decode(saved(stored, exif=exif))) == NOISE).all()


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("L", 90, "JPEG", (90, 90, 90)),
        ("I;16", 90 * 256, "PNG", (90, 90, 90)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("RGBA", (0, 0, 255, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("P", (0, 200, 0), "GIF", (0, 200, 0)),
    ],
)
def test_every_mode_shows_as_in_a_browser(mode, colour, kind, expected):
    image = decode(saved(Image.new(mode, (8, 8), colour), kind))

    assert image.getpixel((4, 4)) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    "content", [b"", b"<html>", saved(Image.fromarray(NOISE), "JPEG")[:2_000], b"%!PS-Adobe-3.0"]
)
def test_a_broken_file_is_unusable(content):
    with pytest.raises(UnusableImage, match="damaged"):
        decode(content)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9_000, 10_000, 20_000])
def test_a_small_file_of_very_many_pixels_is_refused(side):
    header = bytearray(saved(Image.new("L", (1, 1)), "BMP"))
    header[18:26] = 2 * side.to_bytes(4, "little")

    with pytest.raises(UnusableImage, match="million pixels"):
        decode(bytes(header))
