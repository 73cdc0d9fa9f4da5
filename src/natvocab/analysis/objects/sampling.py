"""Choosing boxes to collect many names for (MN 4.1)."""

from hashlib import blake2b

import polars as pl

from natvocab.analysis.inputs.options import check_counts, check_shares
from natvocab.analysis.kinship.domains import Domains
from natvocab.analysis.names.responses import responses, top_responses
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.marks import BOX
from natvocab.ontology.lexicon import Lexicon
from natvocab.result import Result

_LARGE_SEED = 800 / 500  # a name with this many times the cap in objects may have twice the cap


def sample(
    result: Result,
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
    if BOX[0] not in result.objects:
        raise InputError(
            "Sampling goes by the area of boxes, and there are none.\nGive annotations with boxes."
        )
    top = top_responses(responses(result))
    area = ((pl.col("x_max") - pl.col("x_min")) * (pl.col("y_max") - pl.col("y_min"))).round(5)
    table = (
        result.objects.select("image", "object", *BOX)[top["thing"]]
        .with_columns(top["name"], top["entity"], area=area)
        .filter(pl.col("area").is_between(min_area, max_area))
    )
    seeds = [name for name in table["name"].unique() if _is_singular_noun(name, result.ontology.lexicon)]
    table = table.with_columns(domain=Domains(result, domains).seeded(table["entity"]))
    table = table.filter(pl.col("name").is_in(seeds), pl.col("domain").is_not_null())
    lots = [
        blake2b(repr((seed, *key)).encode(), digest_size=8).digest()
        for key in table.select("image", "object").iter_rows()
    ]
    table = (
        table.with_columns(lot=pl.Series(lots, dtype=pl.Binary))
        .sort("lot")
        .filter(pl.col("image").is_first_distinct())
    )
    allowed = pl.when(pl.len().over("name") > _LARGE_SEED * cap).then(2 * cap).otherwise(cap)
    table = table.filter(pl.int_range(pl.len()).over("name") < allowed).sort("domain", "name", "image")
    entity = result.ontology.column("entity", table["entity"].to_numpy())
    return table.select("image", "object", "domain", "name", entity, "area", *BOX)


def _is_singular_noun(name: str, lexicon: Lexicon) -> bool:
    entry = lexicon.noun(name) if name.isalpha() else None
    return entry is not None and not entry.plural
