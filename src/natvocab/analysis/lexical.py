"""Where variation in naming comes from (MN 5.2).

A *variant* is a name of an object other than its reference name, or without one, other than its top name.
"""

from collections.abc import Sequence

import polars as pl

from natvocab.analysis.aggregates import exact_sum, first_few, ratio
from natvocab.analysis.inputs import as_tuple
from natvocab.analysis.kinship import (
    ESTIMATES,
    RELATIONS,
    UNRELATED,
    curated_hierarchy,
    estimates,
    first_senses,
    plain_hierarchy,
)
from natvocab.analysis.lookups import remembered
from natvocab.analysis.responses import (
    DEFAULT_MIN_COUNT,
    NameForm,
    Where,
    references,
    responses,
    top_responses,
)
from natvocab.parts import summed
from natvocab.result import Tables


def variants(
    result: Tables, *, names: NameForm = "typed", min_count: int = DEFAULT_MIN_COUNT, where: Where = ()
) -> pl.DataFrame:
    """Each variant of each reference, most given first, with its relation by either kind of sense.

    `estimate` is for those that are unrelated even when resolved.
    """
    table = _pairs(result, names, min_count, as_tuple(where))
    return table.select(
        *("reference", "name", "objects", "answers", "first_sense", "resolved", "estimate"),
        reference_entity=result.ontology.column("entity", table["anchor"].to_numpy()),
        entity=result.ontology.column("entity", table["entity"].to_numpy()),
    )


def relations(
    result: Tables, *, names: NameForm = "typed", min_count: int = DEFAULT_MIN_COUNT, where: Where = ()
) -> pl.DataFrame:
    """MN Table 4: shares of variants (`types`) and of answers (`tokens`), averaged over reference entities.

    `senses` is `first` for the paper's way, each variant's first sense in plain WordNet, and `resolved`
    for the entities that natvocab gave the points, in its own ontology.
    """
    table = _pairs(result, names, min_count, as_tuple(where))
    return pl.concat(
        _averaged(table, column, RELATIONS)
        .select(pl.lit(senses).alias("senses"), pl.all())
        .rename({column: "relation"})
        for senses, column in (("first", "first_sense"), ("resolved", "resolved"))
    )


def variation(
    result: Tables, *, names: NameForm = "typed", min_count: int = DEFAULT_MIN_COUNT, where: Where = ()
) -> pl.DataFrame:
    """The variants that stay unrelated, by `estimate`, averaged as in `relations`."""
    return _averaged(
        _pairs(result, names, min_count, as_tuple(where)).drop_nulls("estimate"), "estimate", ESTIMATES
    )


@remembered
def _pairs(result: Tables, names: NameForm, min_count: int, where: tuple[str, ...]) -> pl.DataFrame:
    columns = {"object_row": "object_row", "reference": "name", "anchor_key": "key", "anchor": "entity"}
    pair, ontology = ("reference", "anchor", "name", "key", "entity"), result.ontology

    def counted(given: pl.DataFrame, referred: pl.DataFrame) -> pl.DataFrame:
        anchors = pl.concat([table.select(**columns) for table in (referred, top_responses(given))])
        return (
            given.join(anchors.unique("object_row", keep="first"), on="object_row")
            .filter(pl.col("key") != pl.col("anchor_key"), pl.col("anchor") >= 0)
            .group_by(pair)
            .agg(objects=pl.len(), answers=pl.sum("count"))
        )

    each = map(counted, responses(result, names, min_count, where), references(result, names))
    table = summed(each, *pair).sort(-pl.col("answers"), "reference", "name", "anchor", "entity", "key")
    entity, anchor = table["entity"].to_numpy(), table["anchor"].to_numpy()
    in_wordnet = ontology.rows(ontology.column("wordnet", anchor))
    resolved = curated_hierarchy(ontology).relations(entity, anchor)
    return table.with_columns(
        first_sense=plain_hierarchy(ontology, "parents").relations(first_senses(table["name"]), in_wordnet),
        resolved=resolved,
        estimate=estimates(ontology, entity, anchor, wanted=resolved == UNRELATED),
    )


def _averaged(pairs: pl.DataFrame, column: str, values: Sequence[str]) -> pl.DataFrame:
    anchors = pl.lit(pairs["anchor"].n_unique())
    table = (
        pairs.group_by("anchor", "key", column, maintain_order=True)
        .agg(pl.sum("answers"), example=pl.format("{} for {}", pl.first("name"), pl.first("reference")))
        .with_columns(
            types=1 / pl.len().over("anchor"), tokens=pl.col("answers") / pl.sum("answers").over("anchor")
        )
        .group_by(column)
        .agg(
            *(ratio(exact_sum(pl.col(name)), anchors).alias(name) for name in ("types", "tokens")),
            examples=first_few(pl.col("example")),
        )
    )
    every = pl.DataFrame({column: values}).join(table, on=column, how="left", maintain_order="left")
    return every.with_columns(pl.col("types", "tokens").fill_null(0)).head(len(values) if len(pairs) else 0)
