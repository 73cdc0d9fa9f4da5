"""Marks' features, and what kept some marks from having any."""

from dataclasses import dataclass

import polars as pl

from natvocab.arrays import Flags
from natvocab.vision.features import Features

PROBLEM_SCHEMA = pl.Schema({"image_uri": pl.String(), "cause": pl.String(), "temporary": pl.Boolean()})
SKIPPED_SCHEMA = pl.Schema(
    {"image_uri": pl.String(), "points": pl.Int64(), "cause": pl.String(), "temporary": pl.Boolean()}
)


@dataclass(frozen=True)
class Embedded:
    """A row a mark in both: features and a problem of nulls, or zeros and a problem."""

    features: Features
    problems: pl.DataFrame

    def __getitem__(self, rows: slice) -> "Embedded":
        return Embedded(self.features[rows], self.problems[rows])

    @property
    def found(self) -> Flags:
        return self.problems["cause"].is_null().to_numpy()

    @property
    def skipped(self) -> pl.DataFrame:
        """A row for each image that could not be used."""
        counted = self.problems.drop_nulls("cause").group_by(pl.all()).len("points")
        return counted.select(SKIPPED_SCHEMA.names()).cast(SKIPPED_SCHEMA).sort("image_uri", "cause")
