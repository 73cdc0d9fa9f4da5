"""Sending annotation files."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from natvocab.errors import InputError, naming_arguments
from natvocab.submissions.sends import Outcome, Overlap, Receipt

if TYPE_CHECKING:
    from natvocab.formats import ReadOptions, Source
    from natvocab.rpc.client import Client
    from natvocab.submissions.model import Submissions


@naming_arguments
def send_files(
    client: "Client",
    sources: Sequence["Source"],
    options: "ReadOptions | None" = None,
    *,
    replace: bool = False,
    add: bool = False,
    complete: bool = False,
    on_step: Callable[[str], object] = lambda step: None,
) -> tuple["Submissions", Receipt]:
    """What `natvocab send` does, with its flags. Gives what was read, and what became of it."""
    from natvocab.formats import read_marks
    from natvocab.rpc.messages.submissions import takes_several_requests

    if replace and add:
        raise InputError("Marks cannot both replace others and be added to them.\nChoose one.")
    client.dataset_info()  # a wrong address or name fails before a large file is read
    on_step("Reading")
    read = read_marks(sources, options, for_dataset=True)
    if complete and len(read.rejected):
        raise InputError("Files with bad rows are not complete, so nothing was sent.\nMend the rows first.")
    on_step("Sending")
    given = read.grouped()
    overlap = Overlap.REPLACE if replace else Overlap.ADD if add else Overlap.REFUSE
    started = client.start_send(read.sources, overlap, several=takes_several_requests(given))
    if started.check_first:
        client.store(given, started, check=True)
    receipt = client.store(given, started)
    receipt.add(client.finish_send(started, complete=complete and not receipt.refusals))
    # Exports also list work that has no marks, which matters only where it withdraws some.
    shown = (Outcome.DELETED, Outcome.REFUSED)
    receipt.outcomes = [
        one for one, marks in zip(receipt.outcomes, given.counts, strict=True) if marks or one in shown
    ]
    return read, receipt
