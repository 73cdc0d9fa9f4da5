"""Work that is plainly in another language, but that its images alone do not show to be.

Detection sees one image, where "Boot" by itself is English. Whoever reads whole files can see more, and stops
instead of guessing, so that a result never depends on which marks came together.
"""

import polars as pl

from natvocab.errors import InputError
from natvocab.languages import AUTO, ENGLISH, LANGUAGES
from natvocab.normalize import NO_ENTITY, normalize
from natvocab.normalize.multilingual.detection import CODES, declared_languages, leads
from natvocab.ontology import Ontology
from natvocab.parts import Parts, summed
from natvocab.plurals import counted
from natvocab.settings import Settings

_CLEAR_LEAD = 150  # of all that someone typed, in tenths of a nat
_PLAINLY_ENGLISH = -25  # a text with less of a lead is English, whoever typed it
_TOLERATED = 0.005  # a smaller share of misread points gets a note
_OTHER_SCRIPTS = ("ar", "hi", "ja", "ko", "ru", "uk", "zh")  # which nobody takes for English
_EXAMPLES = 5


def check_undeclared(parts: Parts, languages: Parts, ontology: Ontology) -> list[str]:
    """Notes on each mark's detected `language`. Raises InputError if many marks would be misread."""
    if all((one["language"] == ENGLISH).all() for one in languages):
        return []
    marks = summed(map(_undeclared, parts, languages), "annotator", "text", "language")
    if (detected := marks.filter(pl.col("language") != ENGLISH)).is_empty():
        return []
    counts = _most_first(detected, "language")
    named = ", ".join(f"{count:,} as {LANGUAGES[code]}" for code, count in counts.head(_EXAMPLES).rows())
    notes = [f"Of the points with no language, these were not read as English: {named}."]
    misread = _misread(marks, detected, ontology)
    if misread.is_empty():
        return notes
    code = _most_first(misread, "own")["own"][0]
    texts = misread.filter(own=code)["text"].unique().sort().head(_EXAMPLES)
    cause = (
        f"Some of the text looks like {LANGUAGES[str(code)]}, and nothing says so. "
        f"{counted(_points(misread), 'point')} would be taken for English, "
        f"such as {', '.join(repr(text[:30]) for text in texts)}.\n"
        f"Pass --language {code!s}, or --language {ENGLISH} if it is English, or add a `language` column."
    )
    if _points(misread) > _TOLERATED * _points(marks):
        raise InputError(cause)
    return [*notes, *cause.splitlines()]


def _undeclared(table: pl.DataFrame, languages: pl.DataFrame) -> pl.DataFrame:
    marks = (
        table.select("annotator", "text").hstack(languages).filter(declared_languages(table, AUTO) == AUTO)
    )
    return marks.group_by(marks.columns).agg(points=pl.len().cast(pl.Int64))


def _points(marks: pl.DataFrame) -> int:
    return int(marks["points"].sum())


def _most_first(marks: pl.DataFrame, column: str) -> pl.DataFrame:
    return marks.group_by(column).agg(pl.sum("points")).sort("points", column, descending=[True, False])


def _misread(marks: pl.DataFrame, detected: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """The marks left in English that mean something else in their annotator's `own` language."""
    # Where people have typed too little to tell, the collection as a whole may show it.
    writers = detected.group_by("annotator").agg(pl.col("text").n_unique()).filter(pl.col("text") > 1)
    is_widespread = 10 * _points(detected) > _points(marks) and detected["text"].n_unique() > 1
    if not is_widespread:
        marks = marks.join(writers, on="annotator", how="semi")
    texts = marks["text"].unique()
    lead = pl.DataFrame(leads(texts, ontology), CODES, orient="row").with_columns(texts)
    by_person = marks.select("annotator", "text").unique().join(lead, on="text").group_by("annotator")
    sums = by_person.agg(pl.col(CODES).sum()).with_columns(own=_clearly_ahead())
    everyone = lead.select(pl.col(CODES).sum()).select(_clearly_ahead()).item() if is_widespread else None
    is_english = pl.max_horizontal(CODES) < -_CLEAR_LEAD
    sums = sums.select("annotator", own=pl.coalesce("own", pl.when(~is_english).then(pl.lit(everyone))))
    left = marks.filter(language=ENGLISH).join(sums.drop_nulls(), on="annotator")
    strings = left.select("text", "own").unique()
    strings = strings.join(lead.unpivot(index="text", variable_name="own"), on=["text", "own"])
    strings = strings.filter(pl.col("value") > _PLAINLY_ENGLISH, ~pl.col("own").is_in(_OTHER_SCRIPTS))
    english, own = (
        normalize(strings["text"].to_list(), ontology, Settings(), codes).candidates.likeliest()
        for codes in (None, strings["own"].to_list())
    )
    return left.join(strings.filter((english != own) & (english != NO_ENTITY)), on=["text", "own"])


def _clearly_ahead() -> pl.Expr:
    best = pl.concat_list(CODES).list.arg_max().replace_strict(dict(enumerate(CODES)), return_dtype=pl.String)
    return pl.when(pl.max_horizontal(CODES) > _CLEAR_LEAD).then(best)
