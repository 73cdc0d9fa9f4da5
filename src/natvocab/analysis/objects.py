"""Which objects to collect names for, and which to keep afterwards (MN 4)."""

from functools import reduce
from hashlib import blake2b

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import ratio
from natvocab.analysis.inputs import check_counts, check_shares
from natvocab.analysis.kinship import Domains
from natvocab.analysis.lookups import typed_names
from natvocab.analysis.responses import references, responses, top_responses
from natvocab.analysis.sources import long_table, objects_of, stored
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.marks import BOX
from natvocab.ontology.lexicon import Lexicon, word_key
from natvocab.parts import Parts, compacted
from natvocab.result import Tables
from natvocab.result.part import Part

_LARGE_SEED = 800 / 500  # in a sample, a name with this many times the cap in objects gets twice the cap
# For each reason to prune, what a `flag` must contain, in upper or lower case.
_FLAGS = {"occluded": "(?i)occlu", "unclear": "(?i)box|unclear"}
_GROUNDS = (*_FLAGS, "plural_share", "top", "top_domain", "reference", "domain")


def sample(
    result: Tables,
    *,
    domains: Source | None = None,
    min_area: float = 0.2,
    max_area: float = 0.9,
    cap: int = 500,
    seed: int = 0,
) -> pl.DataFrame:
    """Objects whose top name is a singular one-word noun at or below a seed entity, at most one an image.

    A box covers `min_area` to `max_area` of its image. A name gives at most `cap` objects, or twice that
    if it has over 1.6 times as many. The same `seed` gives the same draw.
    """
    check_shares(min_area=min_area, max_area=max_area)
    check_counts(cap=cap)
    if min_area > max_area:
        raise InputError(f"--min-area is {min_area}, above --max-area, {max_area}.\nSwap them.")
    if BOX[0] not in result.filled_columns:
        raise InputError(
            "Sampling goes by the area of boxes, and there are none.\nGive annotations with boxes."
        )
    area = ((pl.col("x_max") - pl.col("x_min")) * (pl.col("y_max") - pl.col("y_min"))).round(5)
    known, place = Domains(result, domains), pl.int_range(pl.len()).over("name")

    def drawn(part: Part, given: pl.DataFrame) -> pl.DataFrame:
        top = top_responses(given)
        table = (
            part.objects.select("image", "object", *BOX)[top["object_row"]]
            .with_columns(top["name"], top["entity"], area=area)
            .filter(pl.col("area").is_between(min_area, max_area))
        )
        seeds = [name for name in table["name"].unique() if _is_singular_noun(name, result.ontology.lexicon)]
        table = table.with_columns(domain=known.seeded(table["entity"]))
        table = table.filter(pl.col("name").is_in(seeds), pl.col("domain").is_not_null())
        lots = [
            blake2b(repr((seed, *key)).encode(), digest_size=8).digest()
            for key in table.select("image", "object").iter_rows()
        ]
        table = table.with_columns(lot=pl.Series(lots, dtype=pl.Binary)).sort("lot")
        return table.filter(pl.col("image").is_first_distinct())

    def best(held: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
        """Twice the cap is the most that a name gives, and enough to tell that it is a common one."""
        return compacted(pl.concat([held, more]).sort("lot").filter(place < 2 * cap))

    table = reduce(best, map(drawn, result.parts(), responses(result)))
    allowed = pl.when(pl.len().over("name") > _LARGE_SEED * cap).then(2 * cap).otherwise(cap)
    table = table.filter(place < allowed).sort("domain", "name", "image")
    entity = result.ontology.column("entity", table["entity"].to_numpy())
    return table.select("image", "object", "domain", "name", entity, "area", *BOX)


def _is_singular_noun(name: str, lexicon: Lexicon) -> bool:
    entry = lexicon.noun(name) if name.isalpha() else None
    return entry is not None and not entry.plural


@long_table
def prune(
    result: Tables,
    *,
    domains: Source | None = None,
    max_occluded: int = 0,
    max_unclear: int = 2,
    max_plural: float = 0.17,
) -> Parts:
    """Every object with `keep`, those to drop first, and in `reason` each of the four rules that it breaks.

    Those are: flagged as occluded, flagged as unclear, too often named in the plural, and a top name outside
    the reference's domain. The last needs a reference with a domain; of tied top names, one in it is enough.
    """
    check_counts(0, max_occluded=max_occluded, max_unclear=max_unclear)
    check_shares(max_plural=max_plural)
    known = Domains(result, domains)
    rules = {
        "occluded": pl.col("occluded") > max_occluded,
        "unclear": pl.col("unclear") > max_unclear,
        "plural": pl.col("plural_share") > max_plural,
        "domain": pl.col("domain").is_not_null() & pl.col("top_domain").ne_missing(pl.col("domain")),
    }
    reason = pl.concat_str(
        [pl.when(rule).then(pl.lit(name)) for name, rule in rules.items()], separator=", ", ignore_nulls=True
    )
    reasons = (reason == "").alias("keep"), reason.replace("", None).alias("reason")
    plurals = [name for name in typed_names(result) if _is_plural(name, result.ontology.lexicon)]
    each = zip(result.parts(), responses(result), references(result, "typed"), strict=True)
    tables = stored(
        result,
        (
            _grounds(*of_part, known, plurals).select("image", "object", *reasons, *_GROUNDS)
            for of_part in each
        ),
    )
    return stored(result, (table.filter(keep=keep) for keep in (False, True) for table in tables))


def _grounds(
    part: Part, given: pl.DataFrame, reference: pl.DataFrame, known: Domains, plurals: list[str]
) -> pl.DataFrame:
    """Each object with what the rules for pruning go by."""
    codes = part.codes
    object_rows = pl.Series("object_row", np.arange(codes.object_count))
    flags = pl.DataFrame(
        {"object_row": codes.object_row, "flag": part.marks_with("flag")["flag"]}
    ).drop_nulls()
    flagged = flags.group_by("object_row").agg(
        pl.col("flag").str.contains(word).sum().alias(name) for name, word in _FLAGS.items()
    )

    count = pl.col("count")
    named = given.group_by("object_row").agg(
        plural_share=ratio(count.filter(pl.col("name").is_in(plurals)).sum(), count.sum())
    )
    reference = reference.select("object_row", reference="name", domain=known.names(reference["entity"]))
    tops = given.filter("is_top")
    tops = tops.with_columns(top_domain=known.names(tops["entity"])).join(
        reference, on="object_row", how="left"
    )
    tops = top_responses(tops.sort("object_row", pl.col("top_domain").ne_missing(pl.col("domain")), "key"))

    table = object_rows.to_frame()
    for some in (flagged, named, reference, tops.select("object_row", "top_domain", top="name")):
        table = table.join(some, on="object_row", how="left", maintain_order="left")
    table = table.with_columns(pl.col(*_FLAGS).fill_null(0))
    return objects_of(part, object_rows).hstack(table)


def _is_plural(name: str, lexicon: Lexicon) -> bool:
    """By the whole name, else by its last word before any "of"."""
    words = word_key(name)
    entry = lexicon.noun(words) or lexicon.noun(words.partition(" of ")[0].rpartition(" ")[2])
    return entry is not None and entry.plural
