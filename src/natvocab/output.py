"""The output folder: writing a result's files and its report, and reading its points back."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from natvocab.classes.model import CAST_SCHEMA
from natvocab.classes.releases import Release
from natvocab.disambiguate import Reason
from natvocab.errors import InputError
from natvocab.formats import Content, Output
from natvocab.formats.writers.csv import own_tables
from natvocab.marks import MARK_SCHEMA
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import grown
from natvocab.parts import Parts, Sorter, in_order_of, joined
from natvocab.result import Tables
from natvocab.result.casts import making_room
from natvocab.result.codes import object_numbers
from natvocab.settings import DEFAULT_ALPHA
from natvocab.submissions.rules import ADDED_COLUMNS

USED_ONTOLOGY, USED_OVERRIDES, USED_CLASSES = "used-ontology.csv", "used-overrides.csv", "used-classes.csv"
CLASS_COUNTS, EMPTY_IMAGES = "class-counts.csv", "empty-images.csv"


class Cast(NamedTuple):
    """Data under a release. Points and objects gain `cast` and `class_number`, null if none covers them."""

    classes: pl.DataFrame
    points: pl.DataFrame
    objects: pl.DataFrame


_CAST_FILES = tuple(f"release-{table}.csv" for table in Cast._fields)
_NEVER_EMPTY = ("id", "image", "annotator", "object", "confidence", "reason")
_ALWAYS_WRITTEN = (
    "points.csv", "objects.csv", "vocabulary.csv", "review.csv", "draft-ontology.csv", "report.html",
    "summary.json",
)  # fmt: skip


class Result(Tables):
    """The tables of a build, a folder or an export, which can also be cast to a release and written."""

    def __repr__(self) -> str:
        return f"<natvocab.Result: {self.mark_count:,} points, {len(self.vocabulary):,} classes>"

    def cast(self, release: Release) -> Cast:
        """The points and objects under a release's frozen classes and numbers."""
        classes, points, objects = cast_in_parts(self, release)
        return Cast(classes(), joined(list(points)), joined(list(objects)))

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        sizes: Iterable[int] = (),
        alpha: float = DEFAULT_ALPHA,
        keep: Iterable[str | os.PathLike[str]] = (),
        release: Release | None = None,
        extra: Mapping[str, Content] | None = None,
    ) -> list[Path]:
        """Write the output files and any `extra` ones, all or none, and return the outdated ones that went.

        Raises InputError rather than replace or remove a file that is not as natvocab wrote it, or replace
        one in `keep`, such as an input.
        """
        from natvocab.report import render_report  # here, so that only writing waits for the analyses

        if self.dataset and not self.mark_count:
            raise InputError(
                f"The dataset {self.dataset!r} has no computed annotations, so {folder} was left alone.\n"
                "If you meant another dataset, name it with --dataset; `natvocab status` shows its state.\n"
                f"If its work was erased or deleted, any earlier results in {folder} still hold that work: "
                "delete them yourself."
            )
        reduced = {size: self.reduce(size, alpha) for size in sorted(set(sizes))}
        scores = {
            str(size): {"alpha": float(alpha), "coverage": best.coverage, "specificity": best.specificity}
            for size, best in reduced.items()
        }
        files: dict[str, Content | Callable[[], Content] | None] = {
            "points.csv": map(attrgetter("points"), self.parts()),
            "objects.csv": map(attrgetter("objects"), self.parts()),
            "vocabulary.csv": self.vocabulary,
            **{f"vocabulary-{size}.csv": best.table for size, best in reduced.items()},
            "review.csv": lambda: self.review,
            "draft-ontology.csv": lambda: self.draft_ontology,
            "rejected.csv": self.rejected if len(self.rejected) else None,
            EMPTY_IMAGES: self.empty_images if len(self.empty_images) else None,
            USED_ONTOLOGY: self.ontology.custom,
            USED_OVERRIDES: self.overrides.as_table() if self.overrides else None,
            USED_CLASSES: self.classes.table if self.classes else None,
            CLASS_COUNTS: (lambda: self.class_counts) if self.classes else None,
            "report.html": lambda: render_report(self, sizes=list(reduced), alpha=alpha),
            "summary.json": lambda: json.dumps({**self.summary, "reduced": scores}, indent=2) + "\n",
        }
        if release:
            files |= dict(zip(_CAST_FILES, cast_in_parts(self, release), strict=True))
        present = {name: content for name, content in files.items() if content is not None}
        return Output(Path(folder), "result", keep=list(keep)).write({**present, **(extra or {})})


def cast_in_parts(
    result: Result, release: Release
) -> tuple[Callable[[], pl.DataFrame], Iterator[pl.DataFrame], Iterator[pl.DataFrame]]:
    """The tables of `Cast`, each made when it is read."""
    listed = release.class_list
    under = result.with_classes(listed)
    numbers = listed.classes.select(cast_name="name", class_number=pl.col("number").cast(pl.Int32))
    # A vocabulary's class is told by its entity alone.
    needless = CAST_SCHEMA.names()[1:] if listed.by_tree else []

    def numbered(table: pl.DataFrame) -> pl.DataFrame:
        roomy = making_room(table, ["class_number"])
        return roomy.join(numbers, on="cast_name", how="left", maintain_order="left").drop(needless)

    def classes() -> pl.DataFrame:
        now = pl.col("number").replace_strict(*under.class_counts.select("number", "points"))
        return release.table.with_columns(points=now)

    points = map(numbered, map(attrgetter("points"), under.parts()))
    return classes, points, map(numbered, map(attrgetter("objects"), under.parts()))


def check_folder(
    folder: Path,
    *,
    sizes: Iterable[int],
    keep: Sequence[Path],
    release: Release | None = None,
    has_classes: bool = False,
) -> None:
    """Raise any error that `Result.write` is sure to raise, before the time to build a result is spent."""
    names = [
        *_ALWAYS_WRITTEN,
        *(f"vocabulary-{size}.csv" for size in sizes),
        *(_CAST_FILES if release else ()),
        *((USED_CLASSES, CLASS_COUNTS) if has_classes else ()),
    ]
    Output(folder, "result", keep=keep).check(names)


class Points(NamedTuple):
    """A points.csv: its marks, a final verdict for each, and the name of each entity."""

    marks: Parts
    verdicts: Parts
    names: dict[str, str]


def read_points(file: IO[bytes], path: Path, *, is_cast: bool) -> Points:
    read = Points(Parts(), Parts(), {})
    try:
        # A spreadsheet may have sorted the rows another way.
        for cells in Sorter("image", own_tables(file)):
            points = in_order_of(cells, "image").drop(CAST_SCHEMA.names() if is_cast else [], strict=False)
            del cells
            if any(points[name].has_nulls() for name in _NEVER_EMPTY):
                raise _unusable(path, "a cell that every point has is empty")
            _add_points(points.with_columns(pl.col("text", "phrase").fill_null("")), read)
            del points  # before the next ones are read
    except (OSError, pl.exceptions.PolarsError) as error:
        raise _unusable(path, str(error).partition("\n")[0]) from None
    file.close()
    return read


def _add_points(points: pl.DataFrame, read: Points) -> None:
    marks = points.select(
        *(
            (pl.col(name) if name in points else pl.lit(None).alias(name)).cast(kind)
            for name, kind in MARK_SCHEMA.items()
        ),
        *(points[name] for name in points.columns if name not in (*MARK_SCHEMA, *ADDED_COLUMNS)),
    )
    read.marks.append(marks)
    read.verdicts.append(
        points.select(
            "phrase",
            "entity",
            pl.col("confidence").cast(pl.Float64),
            pl.col("reason").cast(pl.Enum(reason.label for reason in Reason)).to_physical(),
            object=object_numbers(marks),
            vertex=pl.lit(0, pl.Int64),
            follows=False,
            match=pl.lit(0, pl.UInt8),
        )
    )
    named = points.select("entity", "name").drop_nulls("entity").unique(maintain_order=True)
    read.names.update((entity, name or read.names.get(entity, "")) for entity, name in named.iter_rows())


def with_names(ontology: Ontology, names: Mapping[str, str], path: Path) -> Ontology:
    """With the compounds and names of the file at `path`."""
    used = grown(ontology, names, {entity: name for entity, name in names.items() if name})
    if any(used.row(entity) < 0 for entity in names):
        raise _unusable(path, "it has an entity that the ontology lacks")
    return used


def open_points(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise _unusable(path, str(error)) from None


def _unusable(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is not as natvocab wrote it: {cause}.\nRun `natvocab build` again.")
