import numpy as np
import pytest


def test_a_zero_shot_model_opens_with_its_card_and_numbers(released):
    pytest.importorskip("safetensors")
    from natvocab.vision.zero_shot.model import ZeroShotModel

    model = ZeroShotModel.load("model.safetensors")

    assert (model.card.seen, model.card.cast, model.card.handicap) == (["n02084071"], ["n01322604"], 0.25)
    assert np.array_equal(model.tensors.projection, [[0, 1], [2, 3]])
    assert np.array_equal(model.tensors.lifting, np.arange(8).reshape(4, 2))
