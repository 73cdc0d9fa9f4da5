"""A model's names for objects, judged by what people called them (MN 6)."""

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import mean
from natvocab.analysis.inputs import check_counts, name_of, read_predictions
from natvocab.analysis.kinship import (
    CO_HYPONYM,
    HYPERNYM,
    HYPONYM,
    SAME_THING,
    SYNONYM,
    UNRELATED,
    curated_hierarchy,
    estimates,
    tree_roots,
)
from natvocab.analysis.responses import (
    DEFAULT_MIN_COUNT,
    NameForm,
    Where,
    objects_of,
    responses,
    with_keys,
)
from natvocab.errors import InputError
from natvocab.formats import Source, row_error
from natvocab.result import Tables
from natvocab.result.codes import as_typed

TOP_NAME, ALTERNATIVE, PLAUSIBLE, WRONG = VERDICTS = ("top_name", "alternative", "plausible", "wrong")
_GRADE = pl.col("verdict").cast(pl.Enum(VERDICTS)).to_physical()
_MOST_K = 100


def evaluate(
    result: Tables,
    *,
    predictions: Source,
    names: NameForm = "typed",
    min_count: int = DEFAULT_MIN_COUNT,
    where: Where = (),
    k: int = 5,
) -> pl.DataFrame:
    """For each k up to `k`, the shares of objects by the best verdict among their first k predictions.

    `valid_predictions` is the share of all those predictions that are the top name or an alternative.
    Objects without a prediction are counted in `unpredicted`, and in no share.
    """
    check_counts(k=k)
    if k > _MOST_K:
        raise InputError(f"--k is {k}.\nUse at most {_MOST_K}.")
    judged = verdicts(result, predictions=predictions, names=names, min_count=min_count, where=where)
    judged = judged.select("image", "object", "rank", grade=_GRADE)
    named, grade = responses(result, names, 1, where)["object_row"].n_unique(), pl.col("grade")
    rows = []
    for first in range(1, min(k, judged["rank"].to_numpy().max(initial=1)) + 1):
        leading = judged.filter(pl.col("rank") <= first)
        rows.append(
            leading.group_by("image", "object")
            .agg(grade.min())
            .select(
                k=first,
                objects=pl.len(),
                **{verdict: mean(grade == place) for place, verdict in enumerate(VERDICTS)},
                valid_predictions=leading.select(mean(grade <= VERDICTS.index(ALTERNATIVE))).to_series(),
                unpredicted=named - pl.len(),
            )
        )
    return pl.concat(rows)


def verdicts(
    result: Tables,
    *,
    predictions: Source,
    names: NameForm = "typed",
    min_count: int = DEFAULT_MIN_COUNT,
    where: Where = (),
) -> pl.DataFrame:
    """Each prediction for an object that people named, with its `verdict` and its `relation` to the top name.

    - top_name: no name was given more often.
    - alternative: it means the top name or something broader, or enough people gave it for the same thing.
    - plausible: people gave it, but too few, or for a part or another object; or it is a kind or a sibling.
    - wrong: anything else.

    Where top names tie, the one that gives the best verdict counts.
    """
    check_counts(min_count=min_count)
    given = responses(result, names, 1, where)
    tops = given.filter("is_top").select("object_row", top="name", anchor="entity")
    table = _located(result, predictions).join(tops, on="object_row", maintain_order="left_right")
    table = with_keys(result, table, names)
    by_entity = (
        given.filter(pl.col("entity") >= 0).group_by("object_row", "entity").agg(alike=pl.sum("count"))
    )
    table = table.join(
        given.select("object_row", "key", "count", "is_top"),
        on=["object_row", "key"],
        how="left",
        maintain_order="left",
    )
    table = table.join(by_entity, on=["object_row", "entity"], how="left", maintain_order="left")
    entity, anchor, root = table["entity"].to_numpy(), table["anchor"].to_numpy(), tree_roots(result.ontology)
    relation = curated_hierarchy(result.ontology).relations(entity, anchor)
    people = table.select(pl.max_horizontal("count", "alike", 0)).to_series()
    is_common = people >= min_count
    estimate = estimates(result.ontology, entity, anchor, wanted=is_common & (relation == UNRELATED))
    is_same_thing = is_common & (estimate.fill_null(SAME_THING) == SAME_THING)
    # Vague words such as "object" are above everything in WordNet, but are in no tree with the top name.
    is_broader = (relation == HYPERNYM) & pl.Series(root[entity] == root[anchor])
    verdict = (
        pl.when("is_top")
        .then(pl.lit(TOP_NAME))
        .when((relation == SYNONYM) | is_broader | is_same_thing)
        .then(pl.lit(ALTERNATIVE))
        .when((people > 0) | relation.is_in([HYPONYM, CO_HYPONYM, HYPERNYM]))
        .then(pl.lit(PLAUSIBLE))
        .otherwise(pl.lit(WRONG))
    )
    judged = (
        table.select(
            "object_row",
            "rank",
            "name",
            verdict.alias("verdict"),
            people.alias("people"),
            "top",
            relation=relation,
        )
        .sort("object_row", "rank", _GRADE, pl.col("relation") != SYNONYM, maintain_order=True)
        .filter(pl.struct("object_row", "rank").is_first_distinct())
    )
    return objects_of(result, judged["object_row"]).hstack(judged.drop("object_row"))


def _located(result: Tables, predictions: Source) -> pl.DataFrame:
    """Each prediction's `object_row`, `name` and `rank`: as given, else by falling score, else by row."""
    table = read_predictions(predictions)
    object_rows = pl.Series("object_row", np.arange(result.codes.object_count))
    objects = objects_of(result, object_rows).with_columns(object_rows)
    alone = objects.filter(pl.col("image").is_unique()).with_columns(object=pl.lit(None, pl.String))
    table = table.join(
        pl.concat([objects, alone]),
        on=["image", "object"],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    if len(lost := table.filter(pl.col("object_row").is_null())):
        image, name, row = lost.select("image", "object", "row").row(0)
        if not (objects["image"] == image).any():
            cause = f"the image {image[:40]!r} is not annotated.\nCorrect its name, or leave it out."
        else:
            cause = "has several objects" if name is None else f"has no object {name[:40]!r}"
            cause = f"the image {image[:40]!r} {cause}.\nGive the `object` as objects.csv does."
        raise row_error(name_of(predictions), row, cause)
    table = table.with_columns(as_typed(table["name"])).sort("object_row", "rank", -pl.col("score"), "row")
    return table.select("object_row", "name", rank=pl.int_range(1, pl.len() + 1).over("object_row"))
