"""Embed the common words and the names of visible things, and pack the vectors as bytes. Takes ten minutes.

Usage: python -m scripts.embed_words

It needs the `vision` extra, for PyTorch and Transformers.
"""

import numpy as np
import polars as pl
import torch
from transformers import AutoModel, AutoTokenizer

from natvocab.ontology import builtin_ontology
from natvocab.ontology.lexicon import Role
from natvocab.ontology.word_vectors import WORD_VECTORS
from scripts.packing import as_bytes, unit

MODEL = "sentence-transformers/all-mpnet-base-v2"
TEMPLATES = ("a photo of a {}", "a {}")  # which draw a word toward its sense as a visible thing
DIMENSIONS = 192
BATCH = 128
RARE, FAMILIAR = 140, 110  # costs in the lexicon


def embed(texts: list[str]) -> np.ndarray:
    encoded = AutoTokenizer.from_pretrained(MODEL)(texts)["input_ids"]
    model = AutoModel.from_pretrained(MODEL).eval().to(torch.bfloat16)
    vectors = np.zeros((len(texts), model.config.hidden_size), np.float32)
    lengths = np.array([len(ids) for ids in encoded])
    with torch.inference_mode():
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
                tokens = model(torch.tensor([encoded[row] for row in batch])).last_hidden_state
                vectors[batch] = tokens.float().mean(dim=1).numpy()
    return unit(vectors)


def main() -> None:
    is_thing = pl.col("penalties").list.len() > 0
    is_wanted = (pl.col("cost") < RARE) | (pl.col("roles") & Role.LABELLED != 0)
    words = builtin_ontology().words.filter(
        pl.col("spaced").is_null(),
        is_wanted | (is_thing & ~pl.col("word").str.contains(" ")),
        is_thing | pl.col("singular").is_null(),
    )
    # The axes are those of the familiar words, or thousands of rare plants and fish would take them.
    is_familiar = (words["cost"] <= FAMILIAR).to_numpy()
    views = (embed([template.format(word) for word in words["word"]]) for template in TEMPLATES)
    vectors = unit(sum(unit(view - view[is_familiar].mean(axis=0)) for view in views))
    packed = as_bytes(vectors, vectors[is_familiar], DIMENSIONS)
    partial = WORD_VECTORS.with_suffix(".partial")
    pl.DataFrame({"word": words["word"], "vector": packed}).write_ipc(partial)
    partial.replace(WORD_VECTORS)


if __name__ == "__main__":
    main()
