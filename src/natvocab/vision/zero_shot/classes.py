"""What is known of a class without any picture of it: its words, their vectors, and its ancestors."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Ints, starts_of
from natvocab.ontology import Ontology
from natvocab.ontology.graph import NO_PARENT
from natvocab.vision import TEXT_MODEL, require_extra
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Vectors, unit
from natvocab.vision.weights import find_weights

_BATCH = 64
_MAX_TOKENS = 64


class Class(NamedTuple):
    """`key` is an entity's id, or a name that the ontology lacks.

    `ancestors` maps each ancestor's id to its information content. `prompts` are for an image-text model.
    """

    key: str
    name: str
    description: str
    ancestors: dict[str, float]
    prompts: tuple[str, ...]


def classes_of(entities: Ints, ontology: Ontology) -> list[Class]:
    return [described(entity, ontology) for entity in entities.tolist()]


def classes_named(names: Iterable[str], ontology: Ontology) -> list[Class]:
    """An id is its entity, and a word its usual sense. Any other text is a class known by its words alone."""
    given = pl.Series(list(names), dtype=pl.String)
    classes = {}
    for name, row in zip(given, ontology.rows(given).tolist(), strict=True):
        if row >= 0:
            found = described(row, ontology)
        elif senses := ontology.named(name):
            found = described(senses[0], ontology, called=name)
        else:
            found = Class(name, name, name, {}, _prompts(name))
        classes[found.key] = found
    return list(classes.values())


def described(entity: int, ontology: Ontology, *, called: str | None = None) -> Class:
    """The prompts say what the user has `called` it, which the ontology may know by a rarer name."""
    graph = ontology.graph
    ids, names, glosses = (ontology.entities[column] for column in ("entity", "name", "gloss"))
    broader: list[str] = []
    above = entity
    while len(broader) < 2 and (above := int(graph.parent[above])) != NO_PARENT:
        broader.append(names[above])
    description = names[entity] + (f" ({', '.join(broader)})" if broader else "")
    description += f": {glosses[entity]}" if glosses[entity] else ""
    ancestors = graph.ancestors[graph.ancestor_starts[entity] : graph.ancestor_starts[entity + 1]].tolist()
    prompts = _prompts(
        called or names[entity], f"a kind of {broader[0]}" if broader else None, glosses[entity]
    )
    return Class(
        ids[entity],
        names[entity],
        description,
        {ids[row]: graph.information[row] for row in ancestors},
        prompts,
    )


def _prompts(name: str, *details: str | None) -> tuple[str, ...]:
    said = (f"a photo of a {name}, {detail}" for detail in details if detail)
    return name, f"a photo of a {name}", *said


class SentenceEncoder:
    """The mean of a text's token vectors, as sentence-transformers' models are trained to give."""

    def __init__(self, model: str = TEXT_MODEL) -> None:
        require_extra()
        self.weights = find_weights(model)

    def encode(self, texts: Sequence[str]) -> Vectors:
        tokenizer, model = self._loaded
        sums = []
        for first in range(0, len(texts), _BATCH):
            batch = list(texts[first : first + _BATCH])
            tokens = tokenizer(
                batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
            )
            states = model(**tokens).last_hidden_state
            sums.append((states * tokens["attention_mask"][..., None]).sum(1).numpy())
        return unit(np.concatenate(sums))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from natvocab.vision.network import load_model, load_tokenizer

        return load_tokenizer(self.weights), load_model(self.weights).requires_grad_(False)


Encoder = SentenceEncoder | Embedder


def prompted(classes: Sequence[Class], encoder: Encoder) -> Vectors:
    """Each class's mean prompt, as a unit vector."""
    read = encoder.encode([prompt for one in classes for prompt in one.prompts])
    return unit(np.add.reduceat(read, starts_of(np.array([len(one.prompts) for one in classes]))[:-1]))
