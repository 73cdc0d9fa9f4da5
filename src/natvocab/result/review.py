"""What a person should look at: doubtful strings, discovered words and words that the ontology lacks."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from natvocab.disambiguate import Reason
from natvocab.normalize import NO_ENTITY, languages_of, normalize
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of
from natvocab.parts import summed
from natvocab.result.harm import FULL, harms
from natvocab.result.overrides import text_keys
from natvocab.result.part import Part
from natvocab.settings import DOUBTFUL, Settings

_ROWS_WITH_CANDIDATES = 300
_READING = ("text", "entity", "status", "cast_name", "phrase", "is_by_cast")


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
    parts: Callable[[], Iterable[Part]], ontology: Ontology, settings: Settings, *, is_cast: bool
) -> pl.DataFrame:
    """Strings with doubtful points, by the harm that a decision is expected to put right."""
    each = (_doubts(part, is_cast=is_cast) for part in parts())
    by_meaning = with_harm(summed(each, *_READING, example=pl.first("example")), ontology)
    table = (
        by_meaning.sort(-pl.col("points").cast(pl.Int64), *_READING)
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
        **({"class": undecided, "current_class": pl.col("cast_name")} if is_cast else {}),
        points="points",
        expected_errors=(pl.col("errors") / 1000).round(1),
        harm=(pl.col("harm") / (1000 * FULL)).round(1),
        status="status",
        current="current",
        current_name=ontology.column("name", ontology.rows(table["current"])),
        candidates=_candidates(
            table["typed"], _languages(parts(), table["example"], ontology), ontology, settings
        ),
        example="example",
    )


def _doubts(part: Part, *, is_cast: bool) -> pl.DataFrame:
    points = part.meanings.hstack([*part.marks_with("id", "text"), part.phrases])
    points = points.with_columns(weight=pl.lit(1, pl.Int64) if part.weights is None else part.weights)
    if is_cast:
        lower = pl.min_horizontal("confidence", "cast_confidence")
        points = points.hstack(part.casts)
        points = points if part.decided is None else points.filter(part.decided.is_null())
        points = points.with_columns(confidence=lower, is_by_cast=lower < pl.col("confidence"))
    else:
        points = points.with_columns(cast_name=pl.lit(None, pl.String), is_by_cast=False)
    doubtful = points.filter(pl.col("confidence") < DOUBTFUL, pl.col("status") != "no-answer")
    errors = (errors_in_thousandths() * pl.col("weight")).sum()
    return doubtful.group_by(_READING).agg(points=pl.sum("weight"), errors=errors, example=pl.first("id"))


def _languages(parts: Iterable[Part], examples: pl.Series, ontology: Ontology) -> list[str]:
    """The language that each of the first examples was read in."""
    shown = examples.head(_ROWS_WITH_CANDIDATES)
    found: dict[str, str] = {}
    for part in parts:
        if found.keys() >= set(shown):
            break
        if (is_shown := part.marks_with("id")["id"].is_in(shown.implode())).any():
            around = part.marks.filter(pl.col("image").is_in(part.marks["image"].filter(is_shown).implode()))
            read = around.select("id", languages_of(around, ontology).alias("language"))
            found |= dict(read.filter(pl.col("id").is_in(shown.implode())).iter_rows())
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


def discovered_table(parts: Iterable[Part], group: Callable[[Part], pl.Series] | None = None) -> pl.DataFrame:
    """Words that no list has and that took a meaning from their objects' other names (NV 3.5).

    With `group`, which gives a value for each mark, they are counted apart in a column of that name.
    """
    by = ["group"] if group else []

    def counted(part: Part) -> pl.DataFrame:
        rows = np.flatnonzero(part.final.reason == Reason.DISCOVERED)
        named = (part.ontology.column(name, part.entity_rows[rows]) for name in ("entity", "name"))
        groups = [group(part).alias("group").gather(rows)] if group else []
        discovered = pl.DataFrame([*groups, part.phrases.gather(rows).alias("word"), *named])
        return discovered.group_by(discovered.columns).agg(points=pl.len())

    counts = summed(map(counted, parts), *by, "word", "entity", "name")
    return counts.sort(-pl.col("points").cast(pl.Int64), "word", "entity", *by)


def _unknown_words(part: Part) -> pl.DataFrame:
    """The `marks` and `points` of each `phrase`, by the `entity` of their objects."""
    rows = np.flatnonzero(np.isin(part.final.reason, (Reason.UNKNOWN_WORD, Reason.DISCOVERED)))
    labels = part.objects["entity"].gather(part.codes.object_row[rows])
    weight = np.ones(len(rows), np.int64) if part.weights is None else part.weights[rows]
    unknown = pl.DataFrame([part.phrases.gather(rows), labels, pl.Series("weight", weight)])
    return unknown.group_by("phrase", "entity").agg(marks=pl.len().cast(pl.Int64), points=pl.sum("weight"))


def draft_ontology(parts: Iterable[Part], ontology: Ontology) -> pl.DataFrame:
    """The unknown words as an ontology file, each under the label that its objects most often have."""
    # Spacing and number do not make another word. The commonest spelling is the name.
    spellings = summed(map(_unknown_words, parts), "phrase", "entity").with_columns(
        stem=pl.col("phrase").str.replace_all(" ", "").str.replace("([^s])s$", "${1}")
    )

    def commonest(column: str, name: str) -> pl.DataFrame:
        counts = spellings.drop_nulls(column).group_by("stem", column).agg(pl.sum("marks"))
        ranked = counts.sort("marks", column, descending=[True, False])
        return ranked.unique("stem", keep="first").select("stem", pl.col(column).alias(name))

    words = spellings.group_by("stem").agg(forms=pl.col("phrase").unique().sort(), points=pl.sum("points"))
    words = words.join(commonest("phrase", "name"), on="stem")
    words = words.join(commonest("entity", "parent"), on="stem", how="left")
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
