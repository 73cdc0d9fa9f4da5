import io

import numpy as np
import pytest
from PIL import Image

from natvocab.vision.patches import WHOLE_IMAGE, cut, decode
from natvocab.vision.sources import UnusableImage

NOISE = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def patch(region, pixels=NOISE):
    [(_, stack)] = cut(Image.fromarray(pixels), [region], point_size=120, input_size=224)
    return stack[0]


@pytest.mark.parametrize(
    ("x", "y", "left", "top"), [(0.5, 0.5, 140, 90), (0, 0, 0, 0), (1, 1, 280, 180), (1, 0.5, 280, 90)]
)
def test_a_point_gives_the_square_around_it_which_slides_in_at_an_edge(x, y, left, top):
    assert (patch((x, y, x, y)) == NOISE[top : top + 120, left : left + 120]).all()


def test_a_box_gives_its_own_pixels_and_no_others():
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[25:50, 100:150] = 255

    assert (patch((0.5, 0.25, 0.75, 0.5), pixels) == np.full((224, 224, 3), 255)).all()


def test_a_box_takes_every_pixel_that_it_touches():
    assert (patch((0.101, 0.101, 0.501, 0.501)) == patch(WHOLE_IMAGE, NOISE[30:151, 40:201].copy())).all()


def test_boxes_and_points_of_one_image_each_get_their_own_patch():
    regions = [(0, 0, 0.5, 0.5), (1, 1, 1, 1), WHOLE_IMAGE, (0.5, 0.5, 0.5, 0.5)]

    stacks = cut(Image.fromarray(NOISE), regions, point_size=120, input_size=224)

    found = {place: one for places, stack in stacks for place, one in zip(places, stack, strict=True)}
    assert all((found[place] == patch(region)).all() for place, region in enumerate(regions))


def test_a_point_on_a_tiny_image_gives_all_of_it():
    assert (patch((0.9, 0.9, 0.9, 0.9), NOISE[:30, :50]) == patch(WHOLE_IMAGE, NOISE[:30, :50])).all()


def test_a_flat_box_on_the_edge_still_has_pixels():
    assert (patch((1, 0, 1, 1)) == patch(WHOLE_IMAGE, NOISE[:, -1:].copy())).all()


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
