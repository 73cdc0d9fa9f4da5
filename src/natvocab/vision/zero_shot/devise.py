"""DeViSE (Frome et al. 2013) as NV 5 trains it: a matrix that takes features to their class's word vector."""

import numpy as np

from natvocab.arrays import Longs
from natvocab.vision.features import Vectors

_MARGIN = 0.1
_RATE = 0.5
_BATCH = 64
_STEPS = 2_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 50


def fit_projection(inputs: Vectors, label: Longs, texts: Vectors) -> Vectors:
    """Gradient descent on the hinge rank loss, against one random class that violates the margin."""
    random = np.random.default_rng(0)
    projection = np.zeros((inputs.shape[1], texts.shape[1]), np.float32)
    epoch = 1 + len(inputs) // _BATCH
    for _ in range(np.clip(_STEPS, _FEWEST_EPOCHS * epoch, _MOST_EPOCHS * epoch)):
        rows = random.integers(len(inputs), size=_BATCH)
        batch, own = inputs[rows], label[rows]
        scores = batch @ projection @ texts.T
        violates = scores + _MARGIN > scores[np.arange(_BATCH), own, None]
        violates[np.arange(_BATCH), own] = False
        rival = (violates * random.random(violates.shape)).argmax(axis=1)
        has_loss = violates.any(axis=1)
        projection += _RATE / _BATCH * batch[has_loss].T @ (texts[own] - texts[rival])[has_loss]
    return projection
