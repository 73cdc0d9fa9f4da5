"""Analysing annotation files, which are built only if the table needs it."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import polars as pl

from natvocab import embedded
from natvocab.analysis.catalog import Analysis
from natvocab.analysis.responses import Annotations, Unbuilt
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import left_out, warn
from natvocab.formats import ReadOptions, read_marks
from natvocab.result import Result

_UNPLACED = (
    "Some marks have neither a position nor an `object`, so they were grouped by their names, which "
    "overstates agreement.\nIf an image shows one object, add an `object` column with any one value."
)


class Files:
    """`building` has the options of `natvocab.build`."""

    def __init__(self, paths: Sequence[Path], building: Mapping[str, Any]) -> None:
        self._paths, self._building = paths, building

    def table(self, analysis: Analysis, options: Mapping[str, Any]) -> pl.DataFrame:
        is_typed = analysis.home == "responses" and options.get("names", "typed") == "typed"
        source = self._for_typed_names if is_typed else self.result
        if analysis.command in ("naming", "evaluate") and _has_unplaced(source.marks):
            click.echo(_UNPLACED, err=True)
        return analysis.run(source, options)

    @cached_property
    def result(self) -> Result:
        with progress_bar(len(embedded.STEPS)) as on_step:
            result = embedded.build(self._paths, on_step=on_step, **self._building)
        _warn(result.notes, result.rejected)
        return result

    @cached_property
    def _for_typed_names(self) -> Annotations:
        reading = {field.name for field in fields(ReadOptions)} & self._building.keys()
        loaded = read_marks(self._paths, ReadOptions(**{name: self._building[name] for name in reading}))
        if loaded.marks["object"].has_nulls():
            return self.result
        _warn(loaded.notes, loaded.rejected)
        return Unbuilt(loaded.marks, lambda: self.result)


def _has_unplaced(marks: pl.DataFrame) -> bool:
    return bool((marks["object"].is_null() & marks["x"].is_null() & (marks["text"] != "")).any())


def _warn(notes: Sequence[str], rejected: pl.DataFrame) -> None:
    warn(*notes, *left_out(rejected))
