"""From sources to checked submissions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import Origin, Source, open_sources
from natvocab.formats.files.text import noting_guesses, using_encoding
from natvocab.formats.messages import row_error
from natvocab.formats.options import INPUT_COLUMNS, ReadOptions
from natvocab.formats.table import Table
from natvocab.formats.tables.from_table import strings_from_table, submissions_from_table
from natvocab.formats.tables.name_lists import with_images
from natvocab.marks import COUNT, LISTED
from natvocab.parts import Parts, Sorter, part_points
from natvocab.progress import report
from natvocab.submissions.blocks import Rejected, SubmissionBlocks
from natvocab.submissions.collection import collected
from natvocab.submissions.ids import with_mark_ids
from natvocab.submissions.model import Submissions, empty_images

if TYPE_CHECKING:
    from natvocab.formats.platforms.work import Export

OnOpen = Callable[["Table | Export"], object]

ROW = " row"  # a mark's number in its file. No attribute of a table starts with a space.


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


def read_corpus(
    sources: Sequence[Source], options: ReadOptions | None = None, *, on_open: OnOpen | None = None
) -> Corpus:
    """Read and check files and data frames as one collection. A table of any length takes little memory.

    For a caller that edits its source, `on_open` is given each as it is opened, and the marks then have ROW.
    """
    blocks, names = read_blocks(sources, options, on_open=on_open)
    empty, rejected, notes = blocks.empty_images(), _named(blocks.rejected.table(), names), blocks.notes
    by_image, count = Sorter("image", blocks.marks(ROW if on_open else None)), blocks.mark_count
    del blocks  # and with it its working files
    marks = Parts(on_disk=count > part_points())
    for part in by_image:
        marks.append(part.with_columns(with_mark_ids(part.drop(ROW, strict=False))["id"]))
        del part  # before the next one is read
        if count > part_points():
            report(sum(marks.heights) / count)
    return Corpus(marks, empty, rejected, notes)


def read_marks(
    sources: Sequence[Source], options: ReadOptions | None = None, *, for_dataset: bool = False
) -> Submissions:
    """The same in memory, and in the files' order. In `rejected`, each `file` is a name.

    A dataset gives annotators their pseudonyms and marks their ids itself, so for one those stay as given.
    """
    blocks, names = read_blocks(sources, options, for_dataset=for_dataset)
    whole = blocks.whole()
    if not for_dataset:
        whole = whole.with_marks(with_mark_ids(whole.marks)["id"])
    return replace(whole, rejected=_named(whole.rejected, names))


def read_blocks(
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    *,
    for_dataset: bool = False,
    on_open: OnOpen | None = None,
) -> tuple[SubmissionBlocks, list[str]]:
    """The checked submissions, which may lack ids, and the inputs' names."""
    if not sources:
        raise InputError("There is nothing to read. Give at least one file or data frame.")
    options, origins = options or ReadOptions(), list[Origin]()
    rejected = Rejected(are_listed=options.skip_bad)

    def each_block(guesses: Callable[[], list[str]]) -> Iterator[Submissions]:
        for origin, read in open_sources(sources, Wanted(("image", "text"), INPUT_COLUMNS, options.columns)):
            origins.append(origin)
            if on_open:
                on_open(read)
            some = _submissions(read, origin, options, alone=len(sources) == 1 and not for_dataset)
            del read  # before the next one is decoded
            for block in some:
                if for_dataset and (block.headers["annotator"] == LISTED).any():
                    raise InputError(
                        f"{origin.name} is a list of names, and a dataset holds annotations of images.\n"
                        "Give the list to `natvocab build`, or add an image column."
                    )
                yield block.noting(*(f"{origin.name}: {note}" for note in guesses()))
                del block
            del some
            if not options.skip_bad:
                _refuse_bad_rows(rejected, [one.name for one in origins])

    with using_encoding(options.encoding), noting_guesses() as guesses:
        blocks = SubmissionBlocks(each_block(guesses), rejected)
    names, stand_ins = [one.name for one in origins], [one.stand_in for one in origins]
    blocks = collected(
        blocks, names, stand_ins, match_file_names=options.match_file_names, for_dataset=for_dataset
    )
    if not options.skip_bad or not blocks.mark_count:
        _refuse_bad_rows(rejected, names, skippable=bool(blocks.mark_count))
    if not blocks.mark_count and options.min_score and not for_dataset:
        raise InputError(f"No mark scores {options.min_score} or more. Lower --min-score.")
    if not blocks.mark_count and not for_dataset:
        raise InputError(f"{names[-1]}: no mark is left. Give an export in which people have drawn shapes.")
    return blocks, names


def _submissions(
    read: "Table | Export", origin: Origin, options: ReadOptions, *, alone: bool
) -> Iterable[Submissions]:
    if isinstance(read, Table):
        renamed = {name: one for name, one in options.columns.items() if name != COUNT}
        wanted = Wanted(("image", "text"), INPUT_COLUMNS, renamed)
        return submissions_from_table(with_images(read, origin, options.columns), origin, wanted, options)
    from natvocab.formats.tables.from_export import submissions_from_file

    return [submissions_from_file(read, origin, options, alone=alone)]


def _named(rejected: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return rejected.with_columns(file=pl.Series(names).gather(rejected["file"]))


def read_table(
    source: Source, *, required: Sequence[str], optional: Sequence[str] = (), short_rows: bool = False
) -> pl.DataFrame:
    """The named columns as trimmed strings, null where empty or absent, and each row's number in `row`."""
    wanted = Wanted(required, optional, short_rows=short_rows)
    ((origin, table),) = open_sources([source], wanted)
    if not isinstance(table, Table):
        raise InputError(f"{origin.name} holds annotations. Give a table of {', '.join(required)}.")
    return strings_from_table(table, origin.name, wanted)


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


def _refuse_bad_rows(rejected: Rejected, names: Sequence[str], *, skippable: bool = True) -> None:
    if not (count := rejected.count):
        return
    file, row, cause = rejected.table().row(0)
    if not skippable:
        cause += "\nNo row can be used."
    elif count == 1:
        cause += "\nTo go on without this row, pass --skip-bad."
    else:
        cause += f"\n{count:,} rows are bad. To go on without them and list them, pass --skip-bad."
    raise row_error(names[file], row, cause)
