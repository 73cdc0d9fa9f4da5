"""Real weights on the CPU."""

import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image

from natvocab.errors import InputError, NatvocabError
from natvocab.vision import IMAGE_MODELS, LOOK_MODEL
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import unit
from natvocab.vision.pairing import paired, partner_of
from natvocab.vision.sources import ImageSources
from tests.vision.pictures import KINDS, at, needs_extra, tile

pytestmark = needs_extra


@pytest.fixture
def open_embedder(tmp_path):
    return partial(Embedder, ImageSources([tmp_path]), model=LOOK_MODEL, cache=tmp_path / "cache")


@pytest.fixture
def photo(tmp_path):
    """Stripes on the left, and dots on the right."""
    Image.fromarray(np.hstack([tile(kind, 0, (200, 200)) for kind in KINDS])).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize("model", [*IMAGE_MODELS.values(), LOOK_MODEL])
def test_features_are_those_of_the_plain_model_on_pillows_patches(open_embedder, photo, model):
    import torch
    import transformers

    marks = at(
        photo, photo, photo, x=[0.25, None, None], y=[0.5, None, None],
        x_min=[None, 0.5, None], y_min=[None, 0.0, None], x_max=[None, 1.0, None], y_max=[None, 0.8, None],
    )  # fmt: skip
    windows = [(40, 40, 160, 160), (200, 0, 400, 160), (0, 0, 400, 200)]
    with Image.open(photo) as image:
        pixels = np.stack(
            [image.crop(window).resize((224, 224), Image.Resampling.BICUBIC) for window in windows]
        )

    with open_embedder(model=model, patch_size=120) as embedder, torch.inference_mode():
        ours = embedder.embed(marks).features.last_layer
        settings = embedder.weights.settings("preprocessor_config.json")
        inputs = torch.tensor((pixels / 255 - settings["image_mean"]) / settings["image_std"]).float()
        network = transformers.AutoModel.from_pretrained(embedder.weights.folder)
        plain = getattr(network, "vision_model", network)(inputs.permute(0, 3, 1, 2))

    cosines = unit(ours) @ unit(plain.pooler_output.flatten(1).numpy()).T
    assert cosines.diagonal().min() > 0.99
    assert cosines[0, 1] < 0.9


def test_a_points_patch_grows_with_its_photo_and_is_smaller_for_a_small_thing(open_embedder, tmp_path):
    small, large = tmp_path / "small.png", tmp_path / "large.png"
    tile(KINDS[1], 0, (800, 800)).save(small)
    Image.open(small).resize((2400, 2400), Image.Resampling.BICUBIC).save(large)
    clicks = at(small, large, small, small, x=[0.5] * 4, y=[0.5] * 4, extent=[None, None, 0.9, 0.03])
    low, high = [0.375] * 3 + [0.4375], [0.625] * 3 + [0.5625]

    with open_embedder() as embedder:
        clicked = embedder.embed(clicks).features.parts[0]
        boxed = embedder.embed(at(*[small] * 4, x_min=low, y_min=low, x_max=high, y_max=high)).features.parts[
            0
        ]

    assert (clicked * boxed).sum(axis=1).min() > 0.99 > clicked[0] @ clicked[3]


def test_two_networks_share_one_reading_of_an_image(open_embedder, photo, monkeypatch):
    reads, read = [], ImageSources.read
    monkeypatch.setattr(ImageSources, "read", lambda sources, uri: reads.append(uri) or read(sources, uri))

    with open_embedder(model=IMAGE_MODELS["default"]) as embedder:
        partner = partner_of(embedder)
        embedded = paired(embedder, partner)(at(photo, photo, x=[0.2, 0.8], y=[0.5, 0.5]))

    assert (len(reads), embedder.computed, partner.computed) == (1, 2, 2)
    assert all(part[0] @ part[1] < 0.95 and part.any() for part in embedded.features.parts[:2])


def test_a_bad_image_skips_only_its_own_points(open_embedder, photo, tmp_path):
    (tmp_path / "broken.png").write_bytes(photo.read_bytes()[:200])
    uris = [tmp_path / "broken.png", photo, tmp_path / "gone.png", tmp_path / "gone.png"]

    with open_embedder() as embedder:
        embedded = embedder.embed(at(*uris))

    assert embedded.found.tolist() == [False, True, False, False]
    assert embedded.skipped.select("image_uri", "points").rows() == [(str(uris[0]), 1), (str(uris[2]), 2)]


def test_a_second_run_needs_no_network_even_for_a_renamed_image(open_embedder, photo, tmp_path):
    with open_embedder() as embedder:
        first = embedder.embed(at(photo))

    with open_embedder(device="none-at-all") as embedder:
        second = embedder.embed(at(photo.rename(tmp_path / "renamed.png")))

    assert (first.features.vectors == second.features.vectors).all()


def test_a_new_point_or_new_pixels_are_computed_and_nothing_else(open_embedder, photo):
    with open_embedder() as embedder:
        embedder.embed(at(photo, photo, x=[0.2, 0.2], y=[0.5, 0.5]))
        assert embedder.computed == 1
        embedder.embed(at(photo, photo, x=[0.2, 0.8], y=[0.5, 0.5]))
        assert embedder.computed == 2
        tile(KINDS[0], 5).save(photo)
        embedder.embed(at(photo, x=[0.2], y=[0.5]))
        assert embedder.computed == 3


def test_an_interrupted_run_keeps_what_it_finished(open_embedder, photo):
    marks = at(*[photo] * 30, x=np.linspace(0, 1, 30), y=[0.5] * 30)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with open_embedder(device="cpu", on_progress=interrupt) as interrupted, pytest.raises(KeyboardInterrupt):
        interrupted.embed(marks)
    with open_embedder() as resumed:
        resumed.embed(marks)

    assert 0 < resumed.computed == 30 - interrupted.computed < 30


def test_weights_load_from_a_folder_and_share_the_cache_of_their_hub_name(open_embedder, photo, tmp_path):
    with open_embedder() as named:
        named.embed(at(photo))
        folder = shutil.copytree(named.weights.folder, tmp_path / "model")

    with open_embedder(model=str(folder)) as copied:
        copied.embed(at(photo, photo, x=[None, 0.5], y=[None, 0.5]))

    assert copied.computed == 1


def test_a_wrong_model_device_or_cache_earns_a_message(open_embedder, photo, tmp_path):
    with pytest.raises(InputError, match=r"no config\.json"):
        open_embedder(model=str(tmp_path))
    with pytest.raises(InputError, match="not a folder"):
        open_embedder(model=str(tmp_path / "absent"))
    with open_embedder(device="cuda:99") as embedder, pytest.raises(InputError, match="cannot be used here"):
        embedder.embed(at(photo))
    next((tmp_path / "cache").glob("*.sqlite")).write_bytes(b"not a database" * 100)
    with pytest.raises(NatvocabError, match="Delete the file"):
        open_embedder()
