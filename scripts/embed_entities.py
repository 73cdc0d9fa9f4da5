"""Embed each depictable entity's words and gloss, and pack the vectors as bytes. Takes a few minutes.

Usage: python -m scripts.embed_entities [WORDNET_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from natvocab.ontology import builtin_ontology
from natvocab.ontology.model import DATA
from scripts import wordnet_files
from scripts.packing import as_bytes, unit

MODEL = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
DIMENSIONS = 128
BATCH = 128


def embed(texts: list[str]) -> np.ndarray:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(40)
    encoded = [encoding.ids for encoding in tokenizer.compile().encode_batch(texts)]
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    by_length = np.argsort([len(ids) for ids in encoded])
    batches = []
    for first in range(0, len(texts), BATCH):
        batch = [encoded[row] for row in by_length[first : first + BATCH]]
        ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
        mask = (ids > 0).astype(np.int64)
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        batches.append((tokens * mask[..., None]).sum(axis=1))
    return np.concatenate(batches)[np.argsort(by_length)]


def main() -> None:
    synsets = wordnet_files.read_synsets(
        Path(sys.argv[1]) if len(sys.argv) > 1 else wordnet_files.DEFAULT_FOLDER
    )
    entities = builtin_ontology().entities.filter("depictable")
    texts = []
    for entity, name, gloss in entities.select("entity", "name", "gloss").iter_rows():
        words = dict.fromkeys([name, *(synsets[entity].words[:3] if entity in synsets else [])])
        texts.append(f"{', '.join(words)}: {gloss}")
    vectors = unit(embed(texts))
    centred = vectors - vectors.mean(axis=0)
    packed = as_bytes(centred, centred, DIMENSIONS)
    partial = DATA / "vectors.partial"
    pl.DataFrame({"entity": entities["entity"], "vector": packed}).write_ipc(partial)
    partial.replace(DATA / "vectors.arrow")


if __name__ == "__main__":
    main()
