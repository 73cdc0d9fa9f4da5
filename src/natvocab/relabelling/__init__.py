"""The user's own file again, with only its labels changed. A module a format does the editing."""

import glob
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from natvocab import embedded
from natvocab.classes.model import ROW_SCHEMA, ClassList
from natvocab.classes.reading import Classes, read_classes
from natvocab.classes.releases import Release
from natvocab.errors import InputError
from natvocab.formats import BoxFormat, Content, Corpus, Output, ReadOptions, Source, Units
from natvocab.formats.files.text import taking_encoding
from natvocab.formats.files.yolo_layout import YAML
from natvocab.formats.messages import shown
from natvocab.formats.reading import ROW
from natvocab.languages import AUTO
from natvocab.ontology import Ontology
from natvocab.output import Result
from natvocab.parts import Sorter, Sum
from natvocab.relabelling.mapping import TALLIED, mapping_table, tally
from natvocab.relabelling.opening import open_labels
from natvocab.relabelling.samples import representatives, sample
from natvocab.relabelling.tables import ByRow, Table
from natvocab.settings import DEFAULT_ALPHA, Method, Settings, Tagger
from natvocab.vocabulary import natural_vocabulary, reduce_vocabulary

_KINDS = {
    ".csv": "CSV or TSV", ".tsv": "CSV or TSV", ".json": "JSON", ".jsonl": "JSON", ".parquet": "Parquet",
    ".xlsx": "a workbook", ".xml": "XML", ".yaml": "YAML",
}  # fmt: skip


@dataclass(frozen=True)
class Relabelled:
    """`mapping` has each `text` with its `cast_name`, `cast_relation`, `cast_confidence` and `annotations`.

    The `cast_name` is null where no class fitted, and a text that went to several classes has a row for each.
    `format` is COCO, Pascal VOC, YOLO, labelme JSON, CreateML or table. `rejected` has a table's bad rows,
    which are left unchanged.
    """

    path: Path
    format: str
    classes: ClassList
    mapping: pl.DataFrame
    rejected: pl.DataFrame
    notes: tuple[str, ...]

    @property
    def without_class(self) -> int:
        """The number of annotations that no class fitted."""
        return int(self.mapping.filter(pl.col("cast_name").is_null())["annotations"].sum())


@taking_encoding
def relabel(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    classes: Classes | None = None,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    release: Release | None = None,
    other: str | None = None,
    mapping: str | os.PathLike[str] | None = None,
    method: Method = "default",
    tagger: Tagger = "lexicon",
    language: str | None = None,
    ontology: Source | Ontology | None = None,
    overrides: Source | None = None,
    columns: Mapping[str, str] | None = None,
    units: Units | None = None,
    image_size: tuple[int, int] | None = None,
    skip_bad: bool = False,
    box_format: BoxFormat | None = None,
    encoding: str | None = None,
    on_step: Callable[[str], object] = lambda step: None,
) -> Relabelled:
    """Write a dataset's labels or a table again, under `classes`, a `release` or the best `size`.

    An annotation that no class fits goes to the class called `other`. Without one it is left out, or in a
    table gets an empty label. `mapping` is a file for the table of that name, which can be filled in as
    overrides. The remaining options are those of `build`, and `columns` to `box_format` are for tables.
    """
    if sum(one is not None for one in (classes, size, release)) != 1:
        raise InputError("Relabelling needs one list of classes.\nGive one of classes, size and release.")
    if other is not None and not other.strip():
        raise InputError("The class for the others has no name.\nGive it one, such as other.")
    settings = Settings(method=method, tagger=tagger, language=language or AUTO)
    options = ReadOptions(
        columns=columns or {}, units=units, image_size=image_size, skip_bad=skip_bad, box_format=box_format
    )
    path, out = _paths(Path(source), Path(out))
    on_step("Reading")
    opened = open_labels(path, out.name, options, are_lasting=release is not None)
    given = [one for one in (classes, ontology, overrides) if isinstance(one, str | os.PathLike)]
    inputs = [path] if isinstance(opened, Table) else opened.inputs
    output = Output(out if path.is_dir() else out.parent, "lasting", keep=[*inputs, *given])
    output.check([] if path.is_dir() else [out.name])
    if mapping is not None:
        if (mapping := Path(mapping)).resolve() == out.resolve():
            raise InputError(f"The mapping and the new file are both {shown(out)}.\nName them differently.")
        (beside := replace(output, folder=mapping.parent)).check([mapping.name])

    ontology = embedded.load_ontology(ontology)
    listed = release.class_list if release else None if classes is None else read_classes(classes, ontology)
    pinned = embedded.load_overrides(overrides, ontology, listed)
    if isinstance(opened, Table):
        corpus = embedded.while_loading(opened.read, ontology, settings)
        result = embedded.result_of(corpus, ontology, settings, pinned, listed, on_step)
        del corpus
    else:
        result = embedded.result_of(Corpus.of(sample(opened, pinned)), ontology, settings, pinned, listed)
        of_labels, points = representatives(opened, result)
    if size is not None:
        vocabulary = result.vocabulary if isinstance(opened, Table) else _vocabulary(result, points)
        listed = ClassList.of_vocabulary(reduce_vocabulary(vocabulary, size=size, alpha=alpha).table)
        result = result.with_classes(listed)
    assert listed is not None
    listed, fallback = (listed, None) if other is None else _with_class(listed, other.strip())
    names = listed.classes["name"]

    def places(casts: pl.DataFrame) -> pl.Series:
        return casts["cast_name"].fill_null(pl.lit(fallback, pl.String)).cast(pl.Enum(names)).to_physical()

    on_step("Relabelling")
    files: Mapping[str, Content]
    if isinstance(opened, Table):
        labels, tallies = Sorter("row"), Sum(*TALLIED)
        for part in result.parts():
            marks = part.marks_with(ROW, "text").hstack(part.casts)
            is_typed = marks["text"].str.strip_chars() != ""
            label = places(marks).cast(pl.Int64).fill_null(len(names))
            labels.add(marks.select(row=ROW, label=label).filter(is_typed))
            tallies.add(tally(marks, is_typed.to_numpy(), part.weights))
        tallied, files = tallies.total(), {out.name: opened.rewritten(ByRow(labels), [*names, None])}
    else:
        casts = result.points.select(TALLIED)
        tallied = tally(casts, np.bincount(points.to_numpy(), minlength=len(casts)), result.whole.weights)
        placed = places(casts)
        files = opened.rewritten(listed, placed.gather(points).to_list(), placed.gather(of_labels).to_list())
    if out.name.lower().endswith(".gz") and isinstance(content := files.get(out.name), bytes | Iterator):
        files = {**files, out.name: _gzipped([content] if isinstance(content, bytes) else content)}
    on_step("Writing")
    # A label file that the dataset no longer has would stay under the numbers of an earlier list.
    subfolders = {name.partition("/")[0] for name in files if "/" in name}
    replace(output, stale=[f"{glob.escape(name)}/*" for name in subfolders]).write(files)
    table = mapping_table(tallied)
    if mapping is not None:
        beside.write(
            {mapping.name: table.select("text", pl.lit(None, pl.String).alias("class"), pl.exclude("text"))}
        )
    kind = "table" if isinstance(opened, Table) else opened.format
    return Relabelled(out, kind, listed, table, result.rejected, (*result.notes, *opened.notes))


def _paths(path: Path, out: Path) -> tuple[Path, Path]:
    """A YOLO dataset goes by its data.yaml, which either path may leave off."""
    if path.is_dir() and len(found := [one for one in path.iterdir() if one.suffix.lower() in YAML]):
        if len(found) > 1 and path / "data.yaml" not in found:
            raise InputError(
                f"{shown(path)} has several YAML files.\nGive the one that describes the dataset."
            )
        path = found[0] if len(found) == 1 else path / "data.yaml"
    if path.suffix.lower() in YAML and out.suffix.lower() not in YAML:
        out /= path.name
    if path.is_dir() and out.resolve().is_relative_to(path.resolve()):
        raise InputError(f"{shown(out)} is the folder to read, or lies in it.\nWrite to a folder beside it.")
    old, new = (_KINDS.get(Path(one.name.lower().removesuffix(".gz")).suffix) for one in (path, out))
    if old and new and old != new:
        raise InputError(
            f"{shown(out)} is named like {new}, but the file stays {old}.\nGive it the old ending."
        )
    return path, out


def _vocabulary(result: Result, points: pl.Series) -> pl.DataFrame:
    """The result is of a sample, so entities are counted by the annotations that its points stand for."""
    counts = result.points["entity"].gather(points).drop_nulls().value_counts(name="points").sort("entity")
    return natural_vocabulary(counts.cast({"points": pl.Int64}), result.ontology)


def _with_class(listed: ClassList, name: str) -> tuple[ClassList, str]:
    if spelled := listed.spelled(name):
        return listed, spelled
    row = pl.DataFrame([(max(listed.rows["number"]) + 1, name, None, None, [])], ROW_SCHEMA, orient="row")
    return replace(listed, rows=listed.rows.vstack(row)), name


def _gzipped(pieces: Iterable[Any]) -> Iterator[bytes]:
    packer = zlib.compressobj(6, wbits=31)  # with gzip's header, and no time in it
    yield from map(packer.compress, pieces)
    yield packer.flush()
