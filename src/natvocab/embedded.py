"""The whole method in one process, with no server."""

import json
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import polars as pl

from natvocab import pipeline
from natvocab.classes.entities import ontology_rows
from natvocab.classes.model import ClassList
from natvocab.classes.reading import Classes, read_classes
from natvocab.disambiguate import MEANING_SCHEMA
from natvocab.errors import InputError
from natvocab.formats import (
    BoxFormat,
    Corpus,
    ReadOptions,
    Source,
    Units,
    is_foreign,
    read_corpus,
    read_table,
)
from natvocab.formats.files.text import taking_encoding
from natvocab.formats.writers.csv import own_tables
from natvocab.formats.writers.folder import is_as_written
from natvocab.languages import AUTO
from natvocab.marks import EMPTY_IMAGE_SCHEMA
from natvocab.normalize import languages_of, normalize
from natvocab.normalize.multilingual.undeclared import check_undeclared
from natvocab.ontology import Ontology, builtin_ontology, extend_ontology
from natvocab.output import (
    EMPTY_IMAGES,
    USED_CLASSES,
    USED_ONTOLOGY,
    USED_OVERRIDES,
    Result,
    open_points,
    read_points,
    with_names,
)
from natvocab.parts import Parts, joined
from natvocab.progress import reported
from natvocab.result.overrides import OVERRIDE_COLUMNS, Overrides
from natvocab.settings import Method, Settings, Tagger
from natvocab.vocabulary import natural_vocabulary

STEPS = ("Reading", *pipeline.STEPS)


@taking_encoding
def build(
    sources: Source | Sequence[Source],
    *,
    method: Method = "default",
    tagger: Tagger = "lexicon",
    language: str | None = None,
    ontology: Source | Ontology | None = None,
    overrides: Source | None = None,
    classes: Classes | None = None,
    columns: Mapping[str, str] | None = None,
    units: Units | None = None,
    image_size: tuple[int, int] | None = None,
    skip_bad: bool = False,
    text_fields: Sequence[str] = (),
    match_file_names: bool = False,
    image_folders: Sequence[str | os.PathLike[str]] | None = None,
    box_format: BoxFormat | None = None,
    encoding: str | None = None,
    read_predictions: bool = False,
    min_score: float | None = None,
    on_step: Callable[[str], object] = lambda step: None,
) -> Result:
    """Find the objects, meanings and vocabulary of annotations: paths, or Polars or pandas frames.

    The options are those of `natvocab build`. `on_step` is called with each of STEPS as it begins.
    With `image_folders`, images' sizes are read only from there and from their input's own folder.
    Raises InputError, with the cause and the fix, for input that cannot be used.
    """
    settings = Settings(method=method, tagger=tagger, language=language or AUTO)
    options = ReadOptions(
        columns=columns or {},
        units=units,
        image_size=image_size,
        skip_bad=skip_bad,
        text_fields=text_fields,
        match_file_names=match_file_names,
        image_folders=image_folders,
        box_format=box_format,
        read_predictions=read_predictions,
        min_score=min_score,
    )
    on_step(STEPS[0])
    ontology = load_ontology(ontology)
    listed = None if classes is None else read_classes(classes, ontology)
    pinned = load_overrides(overrides, ontology, listed)
    given = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    loaded = while_loading(lambda: read_corpus(given, options), ontology, settings)
    return result_of(loaded, ontology, settings, pinned, listed, on_step)


def while_loading(read: Callable[[], Corpus], ontology: Ontology, settings: Settings) -> Corpus:
    """Polars works without the GIL, so the files are read while the lexicon, the speller and Numba load."""
    with ThreadPoolExecutor(1) as background:
        reading = background.submit(copy_context().run, read)
        normalize([], ontology, settings)
        return reading.result()


def result_of(
    loaded: Corpus,
    ontology: Ontology,
    settings: Settings,
    overrides: Overrides | None,
    classes: ClassList | None,
    on_step: Callable[[str], object] = lambda step: None,
) -> Result:
    """The rest of `build`, once everything has been read."""
    languages = Parts(
        languages_of(marks, ontology, settings.language).to_frame("language")
        for marks in reported(loaded.marks, len(loaded.marks))
    )
    notes = check_undeclared(loaded.marks, languages, ontology) if settings.language == AUTO else []
    marks, verdicts, meanings = pipeline.find_meanings(loaded.marks, ontology, settings, on_step, languages)
    result = Result(
        marks,
        verdicts,
        meanings,
        ontology=ontology,
        settings=settings,
        overrides=overrides,
        classes=classes,
        rejected=loaded.rejected,
        empty_images=loaded.empty_images,
        notes=[*loaded.notes, *notes],
    )
    result.note_unused_overrides()
    return result


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that a build's folder holds, with every point's object and meaning as they were written."""
    folder = Path(folder)
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        settings = Settings(**summary["settings"])
        if about := summary.get("class_list"):
            about = {"has_own_numbers": about["own_numbers"], "by_tree": about["by_tree"]}
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} has no summary.json from natvocab.\nGive the folder that `natvocab build --out` wrote."
        ) from None
    paths = (folder / USED_ONTOLOGY, folder / USED_OVERRIDES, folder / EMPTY_IMAGES)
    used = {path.name: path for path in paths if path.exists() and not is_foreign(path)}
    ontology = load_ontology(used.get(USED_ONTOLOGY))
    listed = replace(read_classes(folder / USED_CLASSES), **about) if about else None
    pinned = load_overrides(used.get(USED_OVERRIDES), ontology)
    empty = None
    if EMPTY_IMAGES in used:
        empty = read_table(used[EMPTY_IMAGES], required=EMPTY_IMAGE_SCHEMA.names()).drop("row")

    # The file stays open, so a later build in the folder does not change what this result has.
    path = folder / "points.csv"
    points = cache(partial(read_points, file := open_points(path), path, is_cast=listed is not None))
    weakref.finalize(points, file.close)
    counts = _written_vocabulary(folder) if is_as_written(path, file) else None
    names = points().names if counts is None else dict(counts.select("entity", "name").iter_rows())
    result = Result(
        lambda: points().marks,
        lambda: points().verdicts,
        MEANING_SCHEMA.to_frame(),
        ontology=ontology,
        used=with_names(ontology, names, path),
        is_final=True,
        settings=settings,
        overrides=pinned,
        classes=listed,
        empty_images=empty,
    )
    if counts is not None:  # so whatever needs only this never parses the points
        result.vocabulary = natural_vocabulary(
            counts.select("entity", pl.col("points").cast(pl.Int64)), result.ontology
        )
    return result


def _written_vocabulary(folder: Path) -> pl.DataFrame | None:
    """The folder's vocabulary.csv, unless somebody has changed it."""
    path = folder / "vocabulary.csv"
    with suppress(OSError), path.open("rb") as file:
        if is_as_written(path, file):
            return joined(list(own_tables(file)))
    return None


@taking_encoding
def load_ontology(source: Source | Ontology | None = None, *, encoding: str | None = None) -> Ontology:
    """The built-in ontology, with `entity,name,parent,synonyms` or any other class list laid over it."""
    if source is None or isinstance(source, Ontology):
        return source or builtin_ontology()
    return extend_ontology(builtin_ontology(), ontology_rows(source), source=_name_of(source, "the ontology"))


def load_overrides(
    source: Source | None, ontology: Ontology, classes: ClassList | None = None
) -> Overrides | None:
    if source is None:
        return None
    try:
        table = read_table(source, required=["entity"], optional=[*OVERRIDE_COLUMNS[:-1], "class"])
    except InputError:
        table = read_table(source, required=[], optional=[*OVERRIDE_COLUMNS, "class"])
        if not table["class"].count():
            raise
    return Overrides.check(table, ontology, classes, source=_name_of(source, "the overrides"))


def _name_of(source: Source, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise
