"""New words, and words that one group of annotators prefers: specks in India, specs in the USA (NV 4.2)."""

import polars as pl

from natvocab.analysis.aggregates import ratio, z_score
from natvocab.analysis.classes.numbering import point_classes
from natvocab.analysis.inputs.options import check_counts, column_of
from natvocab.result import Result
from natvocab.result.review import discovered_table


def discovered_words(result: Result, *, by: str | None = None) -> pl.DataFrame:
    """Words in no list that took a meaning from their objects' other names, in all or in each group."""
    if by is None:
        return result.discovered
    return discovered_table(result.points.with_columns(group=column_of(result.marks, by)), "group")


def word_choice(result: Result, *, by: str, min_count: int = 2) -> pl.DataFrame:
    """Each word that a group uses for a class more than the others do, the surest difference first.

    `share` is of the group's points of that class. `score` is the difference in standard errors; it takes
    points as independent, so read it beside the number of `annotators` who typed the word.
    """
    check_counts(min_count=min_count)
    codes, points = result.codes, pl.col("points")
    typed = pl.DataFrame(
        {
            "row": point_classes(result),
            "word": codes.name,
            "group": column_of(result.marks, by),
            "who": codes.annotator,
        }
    )
    counted = (
        typed.filter(pl.col("row") >= 0, pl.col("word") >= 0)
        .group_by("row", "word", "group")
        .agg(points=pl.len().cast(pl.Int64), annotators=pl.n_unique("who"))
    )
    sums = {"in_group": ["row", "group"], "of_word": ["row", "word"], "in_all": ["row"]}
    in_group, of_word, in_all = map(pl.col, sums)
    table = (
        counted.with_columns(points.sum().over(key).alias(name) for name, key in sums.items())
        .with_columns(
            share=ratio(points, in_group),
            others_share=ratio(of_word - points, in_all - in_group),
            score=z_score(points, in_group, of_word, in_all),
        )
        .filter(points >= min_count, pl.col("score") > 0)
        .sort("score", "row", "group", "word", descending=[True, False, False, False])
    )
    return table.select(
        *result.vocabulary.select("entity", "name")[table["row"]],
        "group",
        codes.names.gather(table["word"]).alias("word"),
        *("points", "annotators", "share", "others_share", "score"),
    )
