"""Knowing natvocab's files by their content, in a folder of format 1 that has no record of them.

Edits show where they make the files disagree with each other. Nothing is recomputed, so that a change of
the method or the ontology cannot make an untouched folder look edited.
"""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from natvocab.formats.formulas import unguarded

_POINTS = "id,image,annotator,text,x,y,object,entity,wordnet,name,status,confidence,reason,phrase"
_OBJECTS = "image,object,x,y,entity,wordnet,name,support,annotators,points,names"
_CLASSES = "entity,name,parent,points,total_points,depth,wordnet,gloss"
_RELEASED = "number,entity,name,parent,points,wordnet,gloss"
_REVIEW = "text,entity,points,expected_errors,(harm,)?status,current,current_name,candidates,example"
_REPORT = r"(?s)<!doctype html>.*<title>Natural vocabulary report</title>"

# Patterns for a file's name and for its start. `~` is the size or release that `convert` adds to a name.
_RESULTS = {
    "points.csv": _POINTS + ".*\n",
    "objects.csv": _OBJECTS + "(,[xy]_m..)*\n",
    "vocabulary.csv": _CLASSES + "\n",
    r"vocabulary-\d+.csv": _CLASSES + ",cast_points\n",
    "review.csv": _REVIEW + "\n",
    "draft-ontology.csv": "entity,name,parent,synonyms,parent_name,points\n",
    "rejected.csv": "file,row,cause\n",
    "empty-images.csv": "image,image_width,image_height,image_uri\n",
    "report.html": _REPORT,
    "summary.json": "{",
    "used-ontology.csv": "entity,name,parent,synonyms\n",
    "used-overrides.csv": "text,image,id,entity\n",
    "release-classes.csv": _RELEASED + "\n",
    "release-points.csv": _POINTS + ".*,cast,class_number\n",
    "release-objects.csv": _OBJECTS + ".*,cast,class_number\n",
}
_DERIVED = {
    "(points|objects|vocabulary)~.parquet": "PAR1",
    "coco~.json": r'{\s*"info":\s*{\s*"description":\s*"Objects found by natvocab',
    "vocabulary~.ttl": r"@prefix skos: .*\s+<urn:natvocab:vocabulary>",
    "label-studio~.xml": r'<View>\n  <Image .*\n  <Filter name="filter" toName="label" minlength="1" />',
    "cvat-labels~.json": r'\[\n  {\n    "name": .*\n    "color": .*\n    "type": "any",',
    "refinements.csv": "id,entity,suggested,confidence,accepted\n",
    "refinements-explained.csv": "id,entity,suggested,confidence,accepted,image,text,name,suggested_name,",
    "refinement-evaluation.csv": "share,accuracy,baseline\n",
    "refinement-evaluation.json": r'{\n  "method": .*\n  "points": .*\n  "parents":',
    "refinement-evaluation.svg": '<svg .*class="marks"',
    "predictions.csv": "id,rank,class,name,score\n",
    "(skipped-images|predictions-skipped).csv": "image_uri,points,cause,temporary\n",
}
_ENDS = {".html": b"</html>\n", ".csv": b"\n", ".ttl": b" .\n", ".xml": b"</View>\n"}

_Rule = tuple[tuple[str, ...], Callable[..., Any]]


def recognize(folder: Path) -> tuple[set[str], set[str], set[str]]:
    """The names of the results, of the files derived from results, and of those of both that show edits."""
    files = {path.name for path in folder.iterdir() if is_plain(path)}
    summary = _summary(folder / "summary.json") if "summary.json" in files else {}
    sizes = summary.get("reduced", {})
    # A longer number is more likely a year, in the name of somebody's copy.
    suffixes = [r"\d{1,3}", *sizes, *(re.escape(path.stem) for path in folder.glob("releases/*.json"))]

    def named(starts: dict[str, str]) -> dict[str, str]:
        patterns = {
            name.replace(".", r"\.").replace("~", f"(-({'|'.join(suffixes)}))?"): start
            for name, start in starts.items()
        }
        return {name: start for name in files for each, start in patterns.items() if re.fullmatch(each, name)}

    candidates = named(_RESULTS) if summary else {}
    starts = candidates | named(_DERIVED)
    fitting = {name for name, start in starts.items() if _starts(folder / name, start)}
    listed = {f"vocabulary-{size}.csv" for size in sizes}
    listed |= {"rejected.csv"} if summary and summary["counts"]["rejected"] else set()
    results = {
        name
        for name in candidates
        if name in listed or (name in fitting and not name.startswith(("vocabulary-", "rejected")))
    }
    derived = {name for name in fitting - candidates.keys() if _has_our_columns(folder / name)}
    ours = results | derived
    edited = {name for name in ours if name not in fitting or not _is_well_formed(folder / name)}
    return results, derived, edited | _disagreeing(folder, ours - edited, summary)


def is_report_or_model(path: Path) -> bool:
    """These are written under any name."""
    return _starts(path, '(?s).{7,8}{"__metadata__":{"natvocab-zero-shot-1"') or (
        _starts(path, _REPORT) and path.read_bytes().endswith(_ENDS[".html"])
    )


def may_be_a_plot(path: Path) -> bool:
    """Nothing in a plot or a graph says who made it. It is natvocab's if the run gives the same bytes."""
    return _starts(path, r'<svg .*class="marks"|\x89PNG|<\?xml .*\n<graphml ')


def is_staging(folder: Path) -> bool:
    """Whether a folder has only drafts of results, as a killed run left them."""
    draft = rf"({'|'.join([*_RESULTS, *_DERIVED]).replace('~', '(-.+)?')})\.(new|old)"
    names = [path.name for path in folder.iterdir()] if folder.is_dir() else []
    return bool(names) and all(re.fullmatch(draft, name) for name in names)


def is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _starts(path: Path, pattern: str) -> bool:
    """Even if a spreadsheet has saved it since."""
    with path.open("rb") as file:
        start = file.readline(2**22) + file.read(1024)
    return bool(re.match(pattern.encode(), start.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")))


class _Summary(msgspec.Struct):
    counts: dict[str, int]
    status: dict[str, int]
    funnel: list[Any]
    discovered: list[Any]
    settings: dict[str, Any]
    versions: dict[str, Any]
    reduced: dict[int, dict[str, float]]


def _summary(path: Path) -> dict[str, Any]:
    """Empty unless it is natvocab's."""
    try:
        typed = msgspec.json.decode(content := path.read_bytes(), type=_Summary)
    except (msgspec.DecodeError, UnicodeError):
        return {}
    return json.loads(content) if "natvocab" in typed.versions and "rejected" in typed.counts else {}


def _has_our_columns(path: Path) -> bool:
    """A Parquet file has those of a result, and with a size or a release in its name, what they add."""
    if path.suffix != ".parquet":
        return True
    try:
        with path.open("rb") as file:
            columns = ",".join(pl.read_parquet_schema(file))
    except pl.exceptions.PolarsError:
        return False
    is_cast = re.search(",cast(_points|,class_number)?$|^number,", columns)
    return columns.startswith((_POINTS, _OBJECTS, _CLASSES, _RELEASED)) and bool(
        is_cast or "-" not in path.name
    )


def _is_well_formed(path: Path) -> bool:
    content = path.read_bytes()
    if path.suffix == ".parquet":
        return b"Polars" in content  # the footer names the program that wrote it
    if path.suffix != ".json":
        is_resaved = content.startswith(BOM_UTF8) or (path.suffix == ".csv" and content.endswith(b"\r\n"))
        return content.endswith(_ENDS.get(path.suffix, b"")) and not is_resaved
    try:
        if path.name.startswith("coco"):
            return content == msgspec.json.format(content, indent=-1)
        document = json.loads(content)
    except (ValueError, msgspec.DecodeError):
        return False
    if path.name == "summary.json" and tuple(document) != _Summary.__struct_fields__:
        return False
    return content.decode() == json.dumps(document, indent=2, ensure_ascii="labels" not in path.name) + "\n"


def _disagreeing(folder: Path, names: set[str], summary: dict[str, Any]) -> set[str]:
    """Where two tables disagree, either may be the edited one, so both are named."""

    @cache
    def table(name: str) -> pl.DataFrame:
        with (folder / name).open("rb") as file:
            return (
                pl.read_parquet(file) if name.endswith(".parquet") else pl.read_csv(file, infer_schema=False)
            )

    edited: set[str] = set()
    for compared, agree in _rules(folder, names, summary):
        try:
            if set(compared) <= names - edited and not agree(*map(table, compared)):
                edited |= set(compared)
        except (pl.exceptions.PolarsError, KeyError):
            edited |= set(compared)
    return edited


def _rules(folder: Path, names: set[str], summary: dict[str, Any]) -> Iterator[_Rule]:
    """Tables, and what holds of them as they were written. Rules for a single table come first."""
    yield ("review.csv",), lambda rows: rows["entity"].is_null().all() and not rows["example"].has_nulls()
    yield ("used-overrides.csv",), lambda rows: rows.equals(rows.sort(pl.all()).drop_nulls("entity"))
    yield ("refinements-explained.csv", "refinements.csv"), lambda long, short: long[:, :5].equals(short)
    if not summary:
        return
    counts = summary["counts"]
    lengths = {"vocabulary": "classes", "release-points": "points", "release-objects": "objects"}
    for name in ("points", "objects", "rejected", *lengths):
        yield (f"{name}.csv",), partial(lambda n, rows: len(rows) == n, counts[lengths.get(name, name)])
    yield (
        ("points.csv",),
        lambda rows: _tally(rows, "status") == {(s,): n for s, n in summary["status"].items()},
    )
    yield ("points.csv",), lambda rows: rows["annotator"].n_unique() == counts["annotators"]
    yield ("vocabulary.csv",), _is_a_hierarchy
    yield ("points.csv", "vocabulary.csv"), partial(_counts_points, ("entity", "name", "wordnet"))
    yield ("points.csv", "objects.csv"), partial(_counts_points, ("image", "object"))
    yield ("vocabulary.csv", "objects.csv"), partial(_describe_alike, ("name", "wordnet"))
    yield ("points.csv", "review.csv"), _lists_the_doubtful
    yield ("points.csv", "objects.csv", "draft-ontology.csv"), _is_a_draft
    for size, scores in summary["reduced"].items():
        yield ("vocabulary.csv", f"vocabulary-{size}.csv"), partial(_is_reduced, scores["coverage"])
    for name in ("points", "objects"):
        yield (f"{name}.csv", f"release-{name}.csv"), _same_answers
    # A copy that differs from the results is an edited one, unless it was made from earlier results.
    written = (folder / "summary.json").stat().st_mtime_ns
    for name in sorted(names):
        copied = re.fullmatch(r"(points|objects|vocabulary(?=\.)).*parquet", name)
        if copied and (folder / name).stat().st_mtime_ns > written:
            yield (f"{copied[1]}.csv", name), _same_answers


def _tally(rows: pl.DataFrame, *by: str) -> dict[tuple[str, ...], int]:
    return {row[:-1]: row[-1] for row in rows.group_by(by).len().iter_rows()}


def _counts_points(by: tuple[str, ...], points: pl.DataFrame, rows: pl.DataFrame) -> bool:
    counted = dict(zip(rows.select(by).iter_rows(), rows["points"].cast(int), strict=True))
    return _tally(points.drop_nulls(by[0]), *by) == counted


def _describe_alike(columns: tuple[str, ...], first: pl.DataFrame, second: pl.DataFrame) -> bool:
    described = pl.concat(rows.select("entity", *columns) for rows in (first, second)).unique()
    return described["entity"].is_unique().all()


def _is_a_hierarchy(classes: pl.DataFrame) -> bool:
    own, total = pl.col("points").cast(int), pl.col("total_points").cast(int)
    below = classes.group_by(entity="parent").agg(below=total.sum())
    adds_up = total == own + pl.col("below").fill_null(0)
    return bool(classes.join(below, on="entity", how="left").select(adds_up.all()).item())


def _is_reduced(coverage: float, classes: pl.DataFrame, best: pl.DataFrame) -> bool:
    covered = best["cast_points"].cast(int).sum()
    return (
        covered == round(coverage * int(classes["points"].cast(int).sum()))
        and best["entity"].is_in(classes["entity"].implode()).all()
        and _describe_alike(("name", "wordnet", "gloss"), classes, best)
    )


def _lists_the_doubtful(points: pl.DataFrame, review: pl.DataFrame) -> bool:
    doubtful = points.filter(pl.col("confidence").cast(float) < 0.8, pl.col("status") != "no-answer")
    examples = review.select("status", id="example", entity="current", name="current_name")
    unmatched = examples.join(doubtful, on=examples.columns, how="anti", nulls_equal=True)
    return review["points"].cast(int).sum() == len(doubtful) and unmatched.is_empty()


def _is_a_draft(points: pl.DataFrame, objects: pl.DataFrame, draft: pl.DataFrame) -> bool:
    unknown = points.filter(pl.col("reason").is_in(["unknown-word", "discovered"]))
    spellings = pl.concat([draft["name"], draft["synonyms"].str.split("|").explode()]).drop_nulls()
    parents = draft.select(entity="parent", name="parent_name").drop_nulls("entity")
    return (
        draft["points"].cast(int).sum() == len(unknown)
        and set(spellings) == set(unknown["phrase"].drop_nulls())
        and draft["entity"].str.starts_with("draft:").all()
        and parents.join(objects, on=["entity", "name"], how="anti").is_empty()
    )


def _same_answers(rows: pl.DataFrame, copy: pl.DataFrame) -> bool:
    compared = [name for name in ("entity", "name", "annotator", "text") if name in rows]
    return all(
        unguarded(rows[name]).fill_null("").equals(cells.fill_null(""))
        or rows[name].equals(cells)  # a copy that is CSV is guarded too
        for name in compared
        for cells in [copy[name].cast(pl.String)]
    )
