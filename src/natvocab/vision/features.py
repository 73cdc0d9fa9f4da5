"""What is known of a patch: a network's last two layers, and its colours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natvocab.errors import InputError
from natvocab.vision.weights import Weights

HUES, SATURATIONS = 36, 4
Vectors = NDArray[np.float32]
Widths = tuple[int, int, int]


@dataclass(frozen=True)
class Features:
    """A row a patch. `widths` says how a row divides into last layer, layer before it and colours."""

    vectors: NDArray[np.float16]
    widths: Widths

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Any) -> "Features":
        return Features(self.vectors[rows], self.widths)

    @property
    def last_layer(self) -> Vectors:
        """NV's f(p)."""
        return self.vectors[:, : self.widths[0]].astype(np.float32)

    @property
    def parts(self) -> list[Vectors]:
        """The three parts, each of unit length."""
        parts = np.split(self.vectors.astype(np.float32), np.cumsum(self.widths[:-1]), axis=1)
        return [unit(part) for part in parts]


def widths_of(weights: Weights) -> Widths:
    config = weights.settings("config.json")
    if "hidden_sizes" in config:
        return config["hidden_sizes"][-1], config["hidden_sizes"][-2], HUES * SATURATIONS
    if {"hidden_size", "patch_size"} <= config.keys():
        return config["hidden_size"], config["hidden_size"], HUES * SATURATIONS
    raise InputError(
        f"The model {weights.name} is not a vision transformer or a convolutional network.\n"
        "Use one of the DINOv2, ViT, ResNet or ConvNeXt families."
    )


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
