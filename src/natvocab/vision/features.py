"""The features of patches: a network's last two layers, and a histogram of colours."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.arrays import Flags, Ints, Longs
from natvocab.errors import InputError
from natvocab.vision.weights import Weights

HUES, SATURATIONS = 36, 4
Vectors = NDArray[np.float32]
Widths = tuple[int, int, int]
PROBLEM_SCHEMA = pl.Schema({"image_uri": pl.String(), "cause": pl.String(), "temporary": pl.Boolean()})
SKIPPED_SCHEMA = pl.Schema(
    {"image_uri": pl.String(), "points": pl.Int64(), "cause": pl.String(), "temporary": pl.Boolean()}
)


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
        """The paper's features of a patch, f(p)."""
        return self.vectors[:, : self.widths[0]].astype(np.float32)

    @property
    def parts(self) -> list[Vectors]:
        """The three parts, each of unit length."""
        parts = np.split(self.vectors.astype(np.float32), np.cumsum(self.widths[:-1]), axis=1)
        return [unit(part) for part in parts]


def widths_of(weights: Weights) -> Widths:
    config = weights.settings("config.json")
    if weights.reads_text:
        tokens = config["vision_config"].get("hidden_size", 768)  # a file leaves out what is the default
        return config.get("projection_dim", tokens), tokens, HUES * SATURATIONS
    if "hidden_sizes" in config:
        return config["hidden_sizes"][-1], config["hidden_sizes"][-2], HUES * SATURATIONS
    if {"hidden_size", "patch_size"} <= config.keys():
        return config["hidden_size"], config["hidden_size"], HUES * SATURATIONS
    raise InputError(
        f"The model {weights.name} is not a vision transformer or a convolutional network.\n"
        "Use one of the SigLIP, CLIP, DINOv2, ViT, ResNet or ConvNeXt families."
    )


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


@dataclass(frozen=True)
class Embeddings:
    """Both have a row for each mark. A mark whose image cannot be used has zeros, and a problem's `cause`."""

    features: Features
    problems: pl.DataFrame

    def __getitem__(self, rows: slice) -> "Embeddings":
        return Embeddings(self.features[rows], self.problems[rows])

    @property
    def found(self) -> Flags:
        return self.problems["cause"].is_null().to_numpy()

    @property
    def skipped(self) -> pl.DataFrame:
        return count_skipped(self.problems)


def count_skipped(problems: pl.DataFrame) -> pl.DataFrame:
    """A row for each image that could not be used."""
    counted = problems.drop_nulls("cause").group_by(pl.all()).len("points")
    return counted.select(SKIPPED_SCHEMA.names()).cast(SKIPPED_SCHEMA).sort("image_uri", "cause")


class Points(NamedTuple):
    """`entity` is a row of the ontology. `image` codes mean nothing but same or different."""

    features: Features
    entity: Ints
    image: Ints

    def at(self, rows: Longs | Flags) -> "Points":
        return Points(self.features[rows], self.entity[rows], self.image[rows])


def rows_by_value(values: Ints | Longs) -> dict[int, Longs]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
