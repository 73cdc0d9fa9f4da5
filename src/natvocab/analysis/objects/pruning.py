"""Dropping objects whose box does not single one thing out (MN 4.2)."""

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import ratio
from natvocab.analysis.inputs.options import check_counts, check_shares
from natvocab.analysis.kinship.domains import Domains
from natvocab.analysis.names.responses import objects_of, references, responses, top_responses
from natvocab.formats import Source
from natvocab.ontology.lexicon import Lexicon, word_key
from natvocab.result import Result

# What a `flag` must contain, in any case.
_FLAGS = {"occluded": "(?i)occlu", "unclear": "(?i)box|unclear"}


def prune(
    result: Result,
    *,
    domains: Source | None = None,
    max_occluded: int = 0,
    max_unclear: int = 2,
    max_plural: float = 0.17,
) -> pl.DataFrame:
    """Every object with `keep`, those to drop first, and in `reason` each of the four rules that it breaks.

    Those are: flagged as occluded, flagged as unclear, too often named in the plural, and a top name outside
    the reference's domain. The last needs a reference with a domain; of tied top names, one in it is enough.
    """
    check_counts(0, max_occluded=max_occluded, max_unclear=max_unclear)
    check_shares(max_plural=max_plural)
    codes, known = result.codes, Domains(result, domains)
    things = pl.Series("thing", np.arange(len(codes.object_starts) - 1))
    flags = pl.DataFrame({"thing": codes.thing, "flag": result.marks["flag"]}).drop_nulls()
    flagged = flags.group_by("thing").agg(
        pl.col("flag").str.contains(word).sum().alias(name) for name, word in _FLAGS.items()
    )

    given = responses(result)
    plurals = [name for name in codes.names if _is_plural(name, result.ontology.lexicon)]
    count = pl.col("count")
    named = given.group_by("thing").agg(
        plural_share=ratio(count.filter(pl.col("name").is_in(plurals)).sum(), count.sum())
    )
    reference = references(result, "typed")
    reference = reference.select("thing", reference="name", domain=known.names(reference["entity"]))
    tops = given.filter("is_top")
    tops = tops.with_columns(top_domain=known.names(tops["entity"])).join(reference, on="thing", how="left")
    tops = top_responses(tops.sort("thing", pl.col("top_domain").ne_missing(pl.col("domain")), "key"))

    table = things.to_frame()
    for part in (flagged, named, reference, tops.select("thing", "top_domain", top="name")):
        table = table.join(part, on="thing", how="left", maintain_order="left")
    table = table.with_columns(pl.col(*_FLAGS).fill_null(0))
    rules = {
        "occluded": pl.col("occluded") > max_occluded,
        "unclear": pl.col("unclear") > max_unclear,
        "plural": pl.col("plural_share") > max_plural,
        "domain": pl.col("domain").is_not_null() & pl.col("top_domain").ne_missing(pl.col("domain")),
    }
    reason = pl.concat_str(
        [pl.when(rule).then(pl.lit(name)) for name, rule in rules.items()], separator=", ", ignore_nulls=True
    )
    return (
        objects_of(result, things)
        .hstack(
            table.select(
                (reason == "").alias("keep"),
                reason.replace("", None).alias("reason"),
                *(*_FLAGS, "plural_share", "top", "top_domain", "reference", "domain"),
            )
        )
        .sort("keep", maintain_order=True)
    )


def _is_plural(name: str, lexicon: Lexicon) -> bool:
    """By the whole name, else by its last word before any "of"."""
    words = word_key(name)
    entry = lexicon.noun(words) or lexicon.noun(words.partition(" of ")[0].rpartition(" ")[2])
    return entry is not None and entry.plural
