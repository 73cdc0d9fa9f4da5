"""Domains of things, each given by its seed entities (MN 4.1, Table 2)."""

from pathlib import Path

import numpy as np
import polars as pl

from natvocab.analysis.inputs.senses import meanings_of
from natvocab.analysis.inputs.tables import name_of, read_domains
from natvocab.analysis.kinship.hierarchy import curated_hierarchy, tree_roots
from natvocab.formats import Source, row_error
from natvocab.result import Result

MANYNAMES_DOMAINS = Path(__file__).parent / "domains.csv"


class Domains:
    """Entities are rows of the ontology. Of two seeds that are equally near, the earlier row wins."""

    def __init__(self, result: Result, source: Source | None = None) -> None:
        source = MANYNAMES_DOMAINS if source is None else source
        table = read_domains(source).with_columns(seed=pl.coalesce("entity", "name"))
        seeds = meanings_of(result, table["seed"])
        if len(unknown := table.filter(seeds < 0)):
            cause = f"{unknown['seed'][0][:40]!r} is no entity.\nUse an id from `natvocab explain WORD`."
            raise row_error(name_of(source), unknown["row"][0], cause)
        self._domains = table["domain"].extend_constant(None, 1)
        self._nearest = curated_hierarchy(result.ontology).nearest(seeds)
        self._seeds, self._root = seeds, tree_roots(result.ontology)

    def seeded(self, entities: pl.Series) -> pl.Series:
        """The domain of the nearest seed at or above each entity, or null."""
        return self._domains.gather(self._nearest[entities.to_numpy()])

    def names(self, entities: pl.Series) -> pl.Series:
        """As `seeded`; else that of the first seed in the same tree, so that `person` has a domain too."""
        first = np.full(len(self._root), len(self._seeds))
        np.minimum.at(first, self._root[self._seeds], np.arange(len(self._seeds)))
        in_tree = np.append(first[self._root], len(self._seeds))
        return self.seeded(entities).fill_null(self._domains.gather(in_tree[entities.to_numpy()]))
