"""The natural vocabulary, its hierarchy, and its reduction to a wanted size (NV 3.6)."""

from natvocab.vocabulary.natural import VOCABULARY_SCHEMA, natural_vocabulary
from natvocab.vocabulary.reduction import Reduced, frontier, reduce_vocabulary

__all__ = ["VOCABULARY_SCHEMA", "Reduced", "frontier", "natural_vocabulary", "reduce_vocabulary"]
