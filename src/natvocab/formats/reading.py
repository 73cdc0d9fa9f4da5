"""From sources to checked submissions."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import Source, open_sources
from natvocab.formats.files.text import noting_guesses, using_encoding
from natvocab.formats.messages import row_error
from natvocab.formats.options import INPUT_COLUMNS, ReadOptions
from natvocab.formats.sheet import Sheet
from natvocab.formats.tables.from_sheet import strings_from_sheet, submissions_from_sheet
from natvocab.formats.tables.name_lists import with_images
from natvocab.marks import COUNT, LISTED
from natvocab.parts import Parts, Sorter
from natvocab.submissions.collection import collected
from natvocab.submissions.ids import with_mark_ids
from natvocab.submissions.model import Submissions, empty_images


@dataclass(frozen=True)
class Corpus:
    """What a build reads. Each part of `marks` has whole images, which follow those of the part before.

    Every part has the same columns, as `Submissions.marks` gives them, and there is at least one.
    """

    marks: Parts
    empty_images: pl.DataFrame
    rejected: pl.DataFrame
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, read: Submissions) -> "Corpus":
        return cls(
            Parts(Sorter("image", [read.marks])), empty_images(read.headers), read.rejected, read.notes
        )


def read_corpus(sources: Sequence[Source], options: ReadOptions | None = None) -> Corpus:
    return Corpus.of(read_marks(sources, options))


def read_marks(
    sources: Sequence[Source], options: ReadOptions | None = None, *, for_dataset: bool = False
) -> Submissions:
    """Read and check files and data frames as one collection. In `rejected`, each `file` is a name.

    A dataset gives annotators their pseudonyms and marks their ids itself, so for one those stay as given.
    """
    if not sources:
        raise InputError("There is nothing to read. Give at least one file or data frame.")
    options = options or ReadOptions()
    with using_encoding(options.encoding), noting_guesses() as guesses:
        return _read_marks(sources, options, guesses, for_dataset=for_dataset)


def _read_marks(
    sources: Sequence[Source], options: ReadOptions, guesses: Callable[[], list[str]], *, for_dataset: bool
) -> Submissions:
    wanted = Wanted(("image", "text"), INPUT_COLUMNS, options.columns)
    columns = replace(wanted, renamed={name: one for name, one in options.columns.items() if name != COUNT})
    names, stand_ins, parts = [], [], []
    for origin, read in open_sources(sources, wanted):
        names.append(origin.name)
        stand_ins.append(origin.stand_in)
        if isinstance(read, Sheet):
            read = with_images(read, origin, options.columns)
            parts.append(submissions_from_sheet(read, origin, columns, options))
        else:
            from natvocab.formats.tables.from_export import submissions_from_file

            alone = len(sources) == 1 and not for_dataset
            parts.append(submissions_from_file(read, origin, options, alone=alone))
        parts[-1] = parts[-1].noting(*(f"{origin.name}: {note}" for note in guesses()))
        del read  # before the next one is decoded
        if for_dataset and (parts[-1].headers["annotator"] == LISTED).any():
            raise InputError(
                f"{origin.name} is a list of names, and a dataset holds annotations of images.\n"
                "Give the list to `natvocab build`, or add an image column."
            )
        if not options.skip_bad:
            _refuse_bad_rows(parts[-1].rejected, names)

    whole = collected(
        parts, names, stand_ins, match_file_names=options.match_file_names, for_dataset=for_dataset
    )
    if not options.skip_bad or whole.marks.is_empty():
        _refuse_bad_rows(whole.rejected, names, skippable=not whole.marks.is_empty())
    if whole.marks.is_empty() and options.min_score and not for_dataset:
        raise InputError(f"No mark scores {options.min_score} or more. Lower --min-score.")
    if whole.marks.is_empty() and not for_dataset:
        raise InputError(f"{names[-1]}: no mark is left. Give an export in which people have drawn shapes.")
    if not for_dataset:
        whole = whole.with_marks(with_mark_ids(whole.marks)["id"])
    rejected = whole.rejected.sort("file", "row")
    return replace(whole, rejected=rejected.with_columns(file=pl.Series(names).gather(rejected["file"])))


def read_table(
    source: Source, *, required: Sequence[str], optional: Sequence[str] = (), short_rows: bool = False
) -> pl.DataFrame:
    """The named columns as trimmed strings, null where empty or absent, and each row's number in `row`."""
    wanted = Wanted(required, optional, short_rows=short_rows)
    ((origin, sheet),) = open_sources([source], wanted)
    if not isinstance(sheet, Sheet):
        raise InputError(f"{origin.name} holds annotations. Give a table of {', '.join(required)}.")
    return strings_from_sheet(sheet, origin.name, wanted)


def read_workflows(source: Source) -> list[dict[str, object]]:
    """Zooniverse's export of a project's workflows, as a connection to Caesar takes them."""
    from natvocab.formats.platforms import zooniverse_workflows

    table = read_table(source, required=zooniverse_workflows.COLUMNS, optional=["minor_version"])
    try:
        rows = table.select(*zooniverse_workflows.COLUMNS, "minor_version").rows()
        return [asdict(workflow) for workflow in zooniverse_workflows.read_workflows(rows)]
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The workflows are not as Zooniverse writes them: {str(error)[:200]}. Export them again."
        ) from None


def _refuse_bad_rows(rejected: pl.DataFrame, names: Sequence[str], *, skippable: bool = True) -> None:
    if not (count := len(rejected)):
        return
    file, row, cause = rejected.sort("file", "row").row(0)
    if not skippable:
        cause += "\nNo row can be used."
    elif count == 1:
        cause += "\nTo go on without this row, pass --skip-bad."
    else:
        cause += f"\n{count:,} rows are bad. To go on without them and list them, pass --skip-bad."
    raise row_error(names[file], row, cause)
