"""A model's names for objects, judged by what people called them (MN 6)."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import mean_of, moments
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
    responses,
    with_keys,
)
from natvocab.analysis.sources import long_table, objects_of, stored
from natvocab.errors import InputError
from natvocab.formats import Source, row_error
from natvocab.parts import Parts, summed
from natvocab.result import Tables
from natvocab.result.codes import as_typed
from natvocab.result.part import Part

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
    each = _verdicts(result, predictions, names, min_count, where)
    judged = Parts(table.select("object_row", "rank", grade=_GRADE) for table in each)
    named = sum(table["object_row"].n_unique() for table in responses(result, names, 1, where))
    grade, most = pl.col("grade"), max(table["rank"].to_numpy().max(initial=1) for table in judged)

    def sums(table: pl.DataFrame, first: int) -> pl.DataFrame:
        leading = table.filter(pl.col("rank") <= first)
        shares = chain(*(moments(verdict, grade == place) for place, verdict in enumerate(VERDICTS)))
        valid = leading.select(moments("valid_predictions", grade <= VERDICTS.index(ALTERNATIVE)))
        return leading.group_by("object_row").agg(grade.min()).select(*shares, objects=pl.len()).hstack(valid)

    return pl.concat(
        summed(sums(table, first) for table in judged).select(
            pl.lit(first).alias("k"),
            "objects",
            *map(mean_of, (*VERDICTS, "valid_predictions")),
            unpredicted=named - pl.col("objects"),
        )
        for first in range(1, min(k, most) + 1)
    )


@long_table
def verdicts(
    result: Tables,
    *,
    predictions: Source,
    names: NameForm = "typed",
    min_count: int = DEFAULT_MIN_COUNT,
    where: Where = (),
) -> Parts:
    """Each prediction for an object that people named, with its `verdict` and its `relation` to the top name.

    - top_name: no name was given more often.
    - alternative: it means the top name or something broader, or enough people gave it for the same thing.
    - plausible: people gave it, but too few, or for a part or another object; or it is a kind or a sibling.
    - wrong: anything else.

    Where top names tie, the one that gives the best verdict counts.
    """
    each = zip(_verdicts(result, predictions, names, min_count, where), result.parts(), strict=True)
    return stored(
        result,
        (objects_of(part, table["object_row"]).hstack(table.drop("object_row")) for table, part in each),
    )


def _verdicts(
    result: Tables, predictions: Source, names: NameForm, min_count: int, where: Where
) -> Iterator[pl.DataFrame]:
    """For each part, with `object_row` in place of the image and the object."""
    check_counts(min_count=min_count)
    given = responses(result, names, 1, where)

    def with_tops(located: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
        tops = given.filter("is_top").select("object_row", top="name", anchor="entity")
        return located.join(tops, on="object_row", maintain_order="left_right")

    tables = with_keys(result, map(with_tops, _located(result, predictions), given), names)
    return map(partial(_judged, result, min_count), tables, given)


def _judged(result: Tables, min_count: int, table: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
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
    return (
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


def _located(result: Tables, predictions: Source) -> Parts:
    """For each part, `object_row`, `name` and `rank`: as given, else by falling score, else by row."""
    table = read_predictions(predictions).with_row_index()
    is_annotated, is_found = np.zeros((2, len(table)), np.bool_)

    def located(part: Part) -> pl.DataFrame:
        object_rows = pl.Series("object_row", np.arange(part.codes.object_count))
        objects = objects_of(part, object_rows).with_columns(object_rows)
        alone = objects.filter(pl.col("image").is_unique()).with_columns(object=pl.lit(None, pl.String))
        own = table.join(objects, on="image", how="semi")
        found = own.join(pl.concat([objects, alone]), on=["image", "object"], nulls_equal=True)
        is_annotated[own["index"].to_numpy()] = is_found[found["index"].to_numpy()] = True
        found = found.with_columns(as_typed(found["name"])).sort(
            "object_row", "rank", -pl.col("score"), "row"
        )
        return found.select("object_row", "name", rank=pl.int_range(1, pl.len() + 1).over("object_row"))

    tables = stored(result, map(located, result.parts()))
    if not is_found.all():
        lost = int(is_found.argmin())
        image, name, row = table.select("image", "object", "row").row(lost)
        if not is_annotated[lost]:
            cause = f"the image {image[:40]!r} is not annotated.\nCorrect its name, or leave it out."
        else:
            cause = "has several objects" if name is None else f"has no object {name[:40]!r}"
            cause = f"the image {image[:40]!r} {cause}.\nGive the `object` as objects.csv does."
        raise row_error(name_of(predictions), row, cause)
    return tables
