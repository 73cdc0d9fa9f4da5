"""ManyNames' released TSV (Silberer et al. 2020): a row an object, with how often each name was given."""

import ast
import warnings

import numpy as np
import polars as pl

from natvocab.formats.sheet import Sheet

# The release has at most 36. The limit keeps a short row from standing for millions of marks.
_MAX_ANSWERS = 500
_COLUMNS = {
    "image": ("vg_image_id", "vg_object_id"),
    "object": ("vg_object_id", "vg_image_id"),
    "reference": ("vg_obj_name",),
    "domain": ("domain", "mn_domain"),
    "split": ("split",),
}
_MALFORMED = (
    f"the responses are not names with counts, as in {{'dog': 30}}, or are over {_MAX_ANSWERS}. Mend them."
)


def read_manynames(columns: dict[str, pl.Series], rows: pl.Series) -> Sheet:
    """A mark for each answer. The release does not say who gave it, so answers are numbered instead."""
    names: list[str] = []
    counts: list[int] = []
    totals, unreadable = [], []
    with warnings.catch_warnings(action="ignore"):  # of odd escapes
        for row, cell in zip(rows, columns["responses"].cast(pl.String), strict=True):
            responses = _counted(cell or "")
            if responses is None:
                unreadable.append((row, _MALFORMED))
            names += responses or ()
            counts += (responses or {}).values()
            totals.append(sum((responses or {}).values()))
    owners = np.repeat(np.arange(len(totals)), totals)
    numbers = np.arange(len(owners)) - (np.cumsum(totals, dtype=np.int64) - totals)[owners]
    cells = {
        "text": pl.Series(names, dtype=pl.String).gather(np.repeat(np.arange(len(names)), counts)),
        "annotator": pl.Series([f"answer-{number + 1}" for number in range(_MAX_ANSWERS)]).gather(numbers),
    }
    for name, headers in _COLUMNS.items():
        if header := next((header for header in headers if header in columns), None):
            cells[name] = columns[header].gather(owners)
    notes = ["read as ManyNames. It does not say who answered, so figures by annotator mean nothing."]
    if "incorrect" in columns:
        wrong = columns["incorrect"].cast(pl.String).str.contains(":", literal=True).sum()
        notes += [f"left out the names that its authors judged incorrect, on {wrong:,} objects."] * bool(
            wrong
        )
    return Sheet(list(cells), list(cells.values()), rows.gather(owners), unreadable, notes=notes)


def _counted(cell: str) -> dict[str, int] | None:
    try:
        responses = ast.literal_eval(cell.strip().removeprefix("Counter"))
        for name in responses:
            name.encode()  # a string, and with no half of a character
        counts = responses.values()
        is_sound = all(type(count) is int and count >= 0 for count in counts) and sum(counts) <= _MAX_ANSWERS
    except (ValueError, SyntaxError, TypeError, AttributeError, MemoryError, RecursionError):
        return None
    return dict(responses) if is_sound else None
