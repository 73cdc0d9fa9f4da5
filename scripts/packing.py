"""Embeddings as the package stores them: a few dimensions, a byte each."""

import numpy as np

from natvocab.ontology.graph import VECTOR_SCALE


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def as_bytes(centred: np.ndarray, typical: np.ndarray, dimensions: int) -> np.ndarray:
    """Unit vectors on the leading axes of the `typical` ones, times VECTOR_SCALE."""
    _, axes = np.linalg.eigh(typical.T @ typical)
    # A random rotation spreads the leading axes' variance, so that no component overflows a byte.
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(dimensions, dimensions)))
    scaled = unit(centred @ axes[:, -dimensions:] @ rotation) * VECTOR_SCALE
    return np.clip(np.round(scaled), -127, 127).astype(np.int8)
