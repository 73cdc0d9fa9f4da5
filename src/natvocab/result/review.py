"""What a person should look at: doubtful strings, discovered words and words that the ontology lacks."""

import polars as pl

from natvocab.disambiguate import Reason
from natvocab.marks import weighed
from natvocab.normalize import NO_ENTITY, languages_of, normalize
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of
from natvocab.result.harm import FULL, harms
from natvocab.result.overrides import text_keys
from natvocab.settings import DOUBTFUL, Settings

_ROWS_WITH_CANDIDATES = 300


def _commonest(column: str) -> pl.Expr:
    return pl.col(column).drop_nulls().mode().min()


def errors_in_thousandths() -> pl.Expr:
    """A point's chance of being wrong, as an integer, so that sums are exact."""
    return 1000 - (1000 * pl.col("confidence")).round().cast(pl.Int64)


def with_harm(doubts: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """Rows of `phrase`, `entity` and `errors`, with those weighed as `harm`. A wrong class counts in full."""
    base = base_of(ontology)
    return doubts.with_columns(
        harm=pl.col("errors") * pl.when("is_by_cast").then(FULL).otherwise(harms(doubts, base))
    )


def review_table(
    points: pl.DataFrame, ontology: Ontology, settings: Settings, casts: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Strings with doubtful points, by the harm that a decision is expected to put right.

    `casts` has each point's `cast_name` and `cast_confidence`, and whether its class `is_decided`.
    """
    marks = points
    points = weighed(points, "id", "text", "phrase", "entity", "status", "confidence")
    if casts is None:
        points = points.with_columns(cast_name=pl.lit(None, pl.String), is_by_cast=False)
    else:
        lower = pl.min_horizontal("confidence", "cast_confidence")
        points = (
            points.hstack(casts)
            .filter(~pl.col("is_decided"))
            .with_columns(confidence=lower, is_by_cast=lower < pl.col("confidence"))
        )
    doubtful = points.filter(pl.col("confidence") < DOUBTFUL, pl.col("status") != "no-answer")
    errors = (errors_in_thousandths() * pl.col("weight")).sum()
    reading = ("text", "entity", "status", "cast_name", "phrase", "is_by_cast")
    by_meaning = doubtful.group_by(reading).agg(
        points=pl.sum("weight"), errors=errors, example=pl.first("id")
    )
    by_meaning = with_harm(by_meaning, ontology)
    table = (
        by_meaning.sort(-pl.col("points").cast(pl.Int64), *reading)
        .with_columns(typed="text", text=pl.col("text").map_batches(text_keys, pl.String))
        .group_by("text")
        .agg(
            pl.sum("points", "errors", "harm"),
            pl.first("typed", "status", "example", "cast_name"),
            current=pl.first("entity"),
        )
        .sort("harm", "text", descending=[True, False])
    )
    undecided = pl.lit(None, pl.String)
    return table.select(
        "text",
        entity=undecided,
        **({} if casts is None else {"class": undecided, "current_class": pl.col("cast_name")}),
        points="points",
        expected_errors=(pl.col("errors") / 1000).round(1),
        harm=(pl.col("harm") / (1000 * FULL)).round(1),
        status="status",
        current="current",
        current_name=ontology.column("name", ontology.rows(table["current"])),
        candidates=_candidates(
            table["typed"], _languages(marks, table["example"], ontology), ontology, settings
        ),
        example="example",
    )


def _languages(points: pl.DataFrame, examples: pl.Series, ontology: Ontology) -> list[str]:
    """The language that each of the first examples was read in."""
    shown = examples.head(_ROWS_WITH_CANDIDATES)
    images = points["image"].filter(points["id"].is_in(shown.implode()))
    around = points.filter(pl.col("image").is_in(images.implode()))
    found = dict(zip(around["id"].to_list(), languages_of(around, ontology).to_list(), strict=True))
    return [found[example] for example in shown]


def _candidates(texts: pl.Series, languages: list[str], ontology: Ontology, settings: Settings) -> pl.Series:
    found = normalize(
        texts.head(_ROWS_WITH_CANDIDATES).to_list(), ontology, Settings(method=settings.method), languages
    ).candidates
    ids, names, glosses = (ontology.column(name, found.entity) for name in ("entity", "name", "gloss"))
    described = (
        ids + " " + names + ": " + glosses.str.extract(r"^(.{0,50})(?:\s|$)").fill_null("")
    ).to_list()
    rows = [
        " | ".join([described[slot] for slot in range(first, stop) if found.entity[slot] != NO_ENTITY][:4])
        or None
        for first, stop in zip(found.starts, found.starts[1:], strict=False)
    ]
    return pl.Series(rows, dtype=pl.String).extend_constant(None, len(texts) - len(rows))


def discovered_table(points: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Words that no list has and that took a meaning from their objects' other names (NV 3.5)."""
    discovered = points.select(*by, "phrase", "entity", "name", "reason").filter(
        pl.col("reason") == Reason.DISCOVERED.label
    )
    counted = discovered.group_by(*by, word="phrase", entity="entity", name="name").agg(points=pl.len())
    return counted.sort(-pl.col("points").cast(pl.Int64), "word", "entity", *by)


def draft_ontology(points: pl.DataFrame, objects: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """The unknown words as an ontology file, each under the label that its objects most often have."""
    unknown = weighed(points, "image", "object", "phrase", "reason").filter(
        pl.col("reason").is_in([Reason.UNKNOWN_WORD.label, Reason.DISCOVERED.label])
    )
    labels = objects.select("image", "object", "entity").join(unknown, on=["image", "object"])
    # Spacing and number do not make another word. The commonest spelling is the name.
    spellings = labels.with_columns(
        stem=pl.col("phrase").str.replace_all(" ", "").str.replace("([^s])s$", "${1}")
    )
    words = spellings.group_by("stem").agg(
        name=_commonest("phrase"),
        forms=pl.col("phrase").unique().sort(),
        points=pl.sum("weight"),
        parent=_commonest("entity"),
    )
    words = words.sort("points", "name", descending=[True, False])
    return words.select(
        entity="draft:" + pl.col("name").str.replace_all(" ", "_"),
        name="name",
        parent="parent",
        synonyms=pl.col("forms")
        .list.set_difference(pl.concat_list("name"))
        .list.sort()
        .list.join("|")
        .replace("", None),
        parent_name=ontology.column("name", ontology.rows(words["parent"])),
        points="points",
    )
