"""A GPU's failures, played by stand-ins around a small network with seeded weights."""

import numpy as np
import pytest

from natvocab.errors import InputError, NatvocabError
from natvocab.vision.embedder import Embedder
from natvocab.vision.sources import ImageSources
from tests.vision.pictures import KINDS, at, tile

torch = pytest.importorskip("torch", reason="needs the vision extra")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from transformers import ViTConfig, ViTModel

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("model")
    shape = ViTConfig(hidden_size=16, intermediate_size=16, num_hidden_layers=2, num_attention_heads=2)
    ViTModel(shape).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def look(model, tmp_path_factory):
    """Gives 20 points' features, after `prepare` has had its way with the network."""
    folder = tmp_path_factory.mktemp("photos")
    tile(KINDS[1], 0, (600, 300)).save(folder / "photo.png")
    marks = at(*[folder / "photo.png"] * 20, x=np.linspace(0.2, 0.8, 20), y=[0.5] * 20)

    def features(prepare=lambda network: None, **options):
        cache = tmp_path_factory.mktemp("cache")
        with Embedder(ImageSources([folder]), model=model, cache=cache, **options) as embedder:
            prepare(embedder.network)
            return embedder.embed(marks).features.last_layer

    return features


def with_room_for(patches):
    def prepare(network):
        def check(module, inputs):
            if len(inputs[0]) > patches:
                raise torch.OutOfMemoryError("CUDA out of memory.")

        network._model.register_forward_pre_hook(check)

    return prepare


def lost_while_working(network):
    """As a GPU does, it takes batches, and reports the loss when each is waited for."""
    launch, network.device = network._launch, torch.device("meta")

    def wait():
        raise RuntimeError("CUDA error: unspecified launch failure\nMany lines of advice")

    network._launch = lambda stacks: wait if network.device.type == "meta" else launch(stacks)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that does not work")
def test_a_gpu_that_is_listed_and_does_not_work_gives_way_to_the_cpu(look, monkeypatch, caplog):
    expected = look()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)

    assert look() == pytest.approx(expected)
    assert "The GPU cannot be used" in caplog.text
    with pytest.raises(InputError, match=r"'cuda' cannot be used here: .*(CUDA|NVIDIA)"):
        look(device="cuda")


def test_batches_shrink_until_they_fit_in_memory(look, caplog):
    assert look(with_room_for(3)) == pytest.approx(look(), abs=0.05)
    assert "shrink to 2 patches" in caplog.text
    with pytest.raises(NatvocabError, match="too little memory"):
        look(with_room_for(0), device="cpu")


def test_a_network_that_fails_to_compile_runs_as_it_is(look, monkeypatch, caplog):
    def compiled(patches):
        raise OSError("gcc: cannot find -lcuda")

    monkeypatch.setattr(torch, "compile", lambda function, dynamic: compiled)

    assert look(lambda network: network.compile()) == pytest.approx(look())
    assert "uncompiled: gcc: cannot find -lcuda" in caplog.text


def test_the_cpu_takes_over_from_a_lost_gpu_unless_that_was_asked_for(look, caplog):
    assert look(lost_while_working) == pytest.approx(look(device="cpu"))
    assert caplog.text.count("unspecified launch failure") == 1
    with pytest.raises(InputError, match="unspecified launch failure"):
        look(lost_while_working, device="cpu")
