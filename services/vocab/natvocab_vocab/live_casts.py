"""A dataset's points under a class list, from its tallies of strings.

The cost grows with the distinct strings and not with the points. A tally knows of its points' confidences
only how many are doubtful, which is all that the choice of a class may depend on.
"""

import threading
from functools import lru_cache

import polars as pl

from natvocab.classes.model import ClassList
from natvocab.ontology import Ontology
from natvocab.result.casts import Casts
from natvocab.result.overrides import NO_CLASS, NONE
from natvocab.result.review import with_harm
from natvocab.settings import DOUBTFUL
from natvocab_vocab.live import Live

_STRINGS_SHOWN = 6
_WORD = ("text", "entity", "confidence", "status")
# These stand for the confidences of a tally's points.
_DOUBTFUL, _SURE, _PINNED = DOUBTFUL - 0.001, 0.99, 1.0


class LiveCasts:
    """Making one reads the database, and its methods do not."""

    def __init__(self, live: Live, classes: ClassList) -> None:
        self._ontology = live.ontology
        self._known = _known_casts(classes, live.ontology)
        rows = live.tallies
        if not (live.classes and live.classes.has_same_names(classes)):
            rows = rows.with_columns(class_pin=pl.lit(None, pl.String))
        pin, unpinned = pl.col("pin"), pl.col("pin").is_null()
        self._rows = rows.with_columns(
            meant="entity",
            entity=pl.coalesce("compound", "entity"),
            confidence=pl.when(~unpinned).then(_PINNED).when("is_doubtful").then(_DOUBTFUL).otherwise(_SURE),
            status=pl.when(pin == NONE)
            .then(pl.lit("excluded"))
            .when(unpinned & pl.col("is_blank"))
            .then(pl.lit("no-answer"))
            .otherwise(pl.lit("")),
            errors=pl.col("errors") * unpinned,
        )

    def counts(self) -> pl.DataFrame:
        """The table of class-counts.csv, without objects."""
        return self._known.casts.counted(points=self._cast().select("cast_name", count="points"))

    def points_without_class(self) -> int:
        return int(self._cast().filter(pl.col("cast_name").is_null())["points"].sum())

    def of_class(self, name: str) -> pl.DataFrame:
        """Rows of tallies for `groups_of`: what goes to a class, by meaning."""
        return _grouped(self._cast().filter(cast_name=name), by=pl.coalesce("meant", "key"))

    def outside(self) -> pl.DataFrame:
        """Likewise for the answers that have no class, unless a person decided so."""
        is_open = (pl.col("status") == "") & pl.col("class_pin").is_null()
        rows = self._cast().filter(is_open, pl.col("cast_name").is_null())
        return _grouped(rows, by=pl.coalesce("meant", "key"))

    def doubtful(self) -> pl.DataFrame:
        """Likewise for what has a class in doubt, by string, since that is what a person decides."""
        is_open = (pl.col("cast_confidence") < DOUBTFUL) & pl.col("class_pin").is_null()
        rows = self._cast().with_columns(all_points=pl.sum("points").over("key"))
        return _grouped(rows.filter(is_open, pl.col("cast_name").is_not_null()), by=pl.col("key"))

    def doubts(self) -> pl.DataFrame:
        """As `doubts_of`, with those whose cast is doubtful, and each one's commonest `cast_name`."""
        lower = pl.min_horizontal("confidence", "cast_confidence")
        by_cast = (1000 - (1000 * lower).round().cast(pl.Int64)) * pl.col("points")
        rows = self._cast().filter(
            lower < DOUBTFUL, pl.col("status") != "no-answer", pl.col("class_pin").is_null()
        )
        is_by_cast = by_cast.abs() > pl.col("errors").abs()
        larger = pl.when(is_by_cast).then(by_cast).otherwise("errors")
        return _ranked(rows.with_columns(errors=larger, is_by_cast=is_by_cast), self._ontology)

    def _cast(self) -> pl.DataFrame:
        if "cast_name" not in self._rows:
            found = self._known.of(self._rows.select(_WORD).unique())
            self._rows = self._rows.join(found, on=_WORD, nulls_equal=True).with_columns(
                cast_name=pl.coalesce("class_pin", "cast_name").replace(NO_CLASS, None)
            )
        return self._rows


def doubts_of(live: Live) -> pl.DataFrame:
    """Each doubtful string's `key`, commonest `text`, `points`, `errors` and `harm`, the most harm first."""
    if live.classes:
        return LiveCasts(live, live.classes).doubts()
    rows = live.tallies.filter("is_doubtful", pl.col("pin").is_null())
    return _ranked(rows.with_columns(cast_name=pl.lit(None, pl.String), is_by_cast=False), live.ontology)


def groups_of(rows: pl.DataFrame, ontology: Ontology, containing: str = "") -> pl.DataFrame:
    """A row for each `group`, with the fields of a CastGroup, the most points first."""
    typed = rows.group_by("group", "text", "cast_name").agg(pl.sum("points")).filter(pl.col("points") > 0)
    has_text = pl.col("text").str.to_lowercase().str.contains(containing.lower(), literal=True)
    groups = (
        typed.sort(-pl.col("points"), "text", "cast_name")
        .with_columns(has_text=has_text)
        .group_by("group")
        .agg(
            pl.sum("points"),
            pl.any("has_text"),
            pl.first("text"),
            class_name=pl.first("cast_name"),
            strings=pl.col("text").unique(maintain_order=True).head(_STRINGS_SHOWN),
        )
    )
    if "all_points" in rows:
        groups = groups.join(rows.select("group", "all_points").unique(), on="group")
    found = ontology.rows(groups["group"])  # a string's key is in quotes, and so never an id
    groups = groups.with_columns(ontology.column(name, found) for name in ("entity", "name", "gloss"))
    groups = groups.with_columns(name=pl.coalesce("name", "text"))
    has_name = pl.col("name").str.to_lowercase().str.contains(containing.lower(), literal=True)
    return groups.filter(has_name | pl.col("has_text")).sort(-pl.col("points"), "name", "group")


def _grouped(rows: pl.DataFrame, by: pl.Expr) -> pl.DataFrame:
    """With `entity` as in the result again."""
    rows = rows.with_columns(entity="meant", group=by)
    return rows.filter(pl.sum("points").over("group") > 0)


def _ranked(rows: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """A row for each `key`, with its sums and the cells of its largest row."""
    return (
        with_harm(rows, ontology)
        .sort(-pl.col("points"), "text", "cast_name")
        .group_by("key")
        .agg(pl.first("text", "cast_name"), pl.sum("points", "errors", "harm"))
        .filter(pl.col("points") > 0)
        .sort("harm", "key", descending=[True, False])
    )


class _KnownCasts:
    """The casts of the strings that were last asked for, so that a read casts only those that are new."""

    def __init__(self, classes: ClassList, ontology: Ontology) -> None:
        self.casts = Casts(classes, ontology)
        self._last: pl.DataFrame | None = None
        self._lock = threading.Lock()

    def of(self, words: pl.DataFrame) -> pl.DataFrame:
        with self._lock:  # every open page asks at once after an edit
            return self._with_new(words)

    def _with_new(self, words: pl.DataFrame) -> pl.DataFrame:
        last, kept = self._last, []
        if last is not None:
            kept = [last.join(words, on=_WORD, how="semi", nulls_equal=True)]
            words = words.join(last, on=_WORD, how="anti", nulls_equal=True)
        if len(words) or not kept:
            kept.append(words.hstack(self.casts.of_points(words).select("cast_name", "cast_confidence")))
        self._last = found = pl.concat(kept, rechunk=True)
        return found


_known_casts = lru_cache(maxsize=8)(_KnownCasts)
