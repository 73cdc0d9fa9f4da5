"""The natural vocabulary, its hierarchy, and its reduction to a wanted size (NV 3.6)."""

from natvocab.vocabulary.natural import VOCABULARY_SCHEMA, natural_vocabulary, nearest_classes
from natvocab.vocabulary.reduction import Reduced, frontier, reduce_vocabulary

__all__ = [
    "VOCABULARY_SCHEMA",
    "Reduced",
    "frontier",
    "natural_vocabulary",
    "nearest_classes",
    "reduce_vocabulary",
]
