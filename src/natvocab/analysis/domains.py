"""Domains of things, each given by its seed entities (MN 4.1, Table 2)."""

from pathlib import Path

import polars as pl

from natvocab.analysis.kinship import curated_hierarchy, tree_roots
from natvocab.analysis.lists import name_of, read_domains
from natvocab.analysis.senses import meanings_of
from natvocab.formats import Source
from natvocab.formats.sheet import row_error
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
        self._root = tree_roots(result.ontology)
        self._hierarchy = curated_hierarchy(result.ontology)
        self._seeds = list(zip(seeds.tolist(), table["domain"], strict=True))

    def seeded(self, entities: pl.Series) -> pl.Series:
        """The domain of the nearest seed at or above each entity, or null."""
        return self._each(entities, {entity: self._by_seed(entity) for entity in entities.unique()})

    def names(self, entities: pl.Series) -> pl.Series:
        """As `seeded`; else that of a seed in the same tree, so that `person` has a domain too."""
        by_root = {self._root[seed]: domain for seed, domain in reversed(self._seeds)}
        found = {
            entity: self._by_seed(entity) or by_root.get(self._root[entity])
            for entity in entities.unique()
            if entity >= 0
        }
        return self._each(entities, found)

    def _by_seed(self, entity: int) -> str | None:
        steps = self._hierarchy.ancestors(entity)
        above = [(seed, domain) for seed, domain in self._seeds if seed in steps]
        return min(above, key=lambda found: steps[found[0]])[1] if above else None

    @staticmethod
    def _each(entities: pl.Series, domains: dict[int, str | None]) -> pl.Series:
        return pl.Series([domains.get(entity) for entity in entities], dtype=pl.String)
