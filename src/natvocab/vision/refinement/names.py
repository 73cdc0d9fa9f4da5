"""What an image-text model expects of a parent's kinds from their names, used or not."""

import numpy as np

from natvocab.arrays import Ints
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.graph import NO_PARENT
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Vectors, rows_by_value, unit
from natvocab.vision.refinement.kinds import Hierarchy, Names
from natvocab.vocabulary.forest import nearest_kept, subtree_sums

_MOST_OTHERS = 30  # reading a name costs a third of a patch


def names_of_kinds(hierarchy: Hierarchy, ontology: Ontology, embedder: Embedder) -> dict[int, Names]:
    """For each parent."""
    name = ontology.entities["name"]

    def vectors(entities: Ints, parent: int) -> Vectors:
        prompts = [prompt for one in entities.tolist() for prompt in _prompts(name[one], name[parent])]
        read = embedder.encode(prompts).reshape(len(entities), 2, embedder.widths[0])
        return unit(read.mean(axis=1)) * np.float32(embedder.logit_scale)

    kinds, parents = (np.fromiter(side, np.int32) for side in (hierarchy, hierarchy.values()))
    others = _other_kinds(np.union1d(kinds, parents), ontology)
    return {
        parent: Names(
            np.sort(kinds[rows]),
            vectors(np.sort(kinds[rows]), parent),
            vectors(np.array([parent]), parent)[0],
            vectors(others.get(parent, kinds[:0]), parent),
        )
        for parent, rows in rows_by_value(parents).items()
    }


def _prompts(kind: str, parent: str) -> tuple[str, str]:
    if kind == parent:
        return f"a photo of a {parent}", parent
    says_parent = parent.casefold() in kind.casefold()
    return f"a photo of a {kind}, a kind of {parent}", kind if says_parent else f"{kind} {parent}"


def _other_kinds(used: Ints, ontology: Ontology) -> dict[int, Ints]:
    """For each used entity, the likeliest of its kinds that are neither above nor below a used one.

    Those are the user's own entities, then the ones with everyday names.
    """
    is_used = np.isin(np.arange(len(ontology.entities)), used)
    is_above = subtree_sums(ontology.parent, is_used.astype(np.int64)) > 0
    nearest = nearest_kept(ontology.parent, is_used)
    can_show = ontology.entities["depictable"].to_numpy()
    others = np.flatnonzero((nearest != NO_PARENT) & ~is_above & can_show).astype(np.int32)
    is_own = others >= len(builtin_ontology().entities)
    is_child = ontology.parent[others] == nearest[others]
    others = others[np.lexsort((~is_child, ~ontology.is_everyday[others], ~is_own))]
    return {parent: others[rows[:_MOST_OTHERS]] for parent, rows in rows_by_value(nearest[others]).items()}
