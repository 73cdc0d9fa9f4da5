"""Sending annotation files."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from natvocab.errors import InputError, naming_arguments
from natvocab.languages import AUTO, checked_code
from natvocab.submissions.sends import Outcome, Overlap, Receipt

if TYPE_CHECKING:
    from natvocab.formats import ReadOptions, Source
    from natvocab.rpc.client import Client
    from natvocab.rpc.messages.records import Record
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
    language: str | None = None,
    on_step: Callable[[str], object] = lambda step: None,
) -> tuple["Submissions", Receipt]:
    """What `natvocab send` does, with its flags. Gives what was read, and what became of it."""
    from natvocab.formats import read_marks
    from natvocab.rpc.messages.submissions import takes_several_requests

    if replace and add:
        raise InputError("Marks cannot both replace others and be added to them.\nChoose one.")
    language = checked_code(language)
    recipe = client.dataset_info().recipe  # a wrong address or name fails before a large file is read
    on_step("Reading")
    read = read_marks(sources, options, for_dataset=True)
    if complete and len(read.rejected):
        raise InputError("Files with bad rows are not complete, so nothing was sent.\nMend the rows first.")
    if language != AUTO:
        read = read.in_language(language)
    elif recipe.settings.language == AUTO:
        read = read.noting(*_undeclared(read, recipe))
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


def _undeclared(read: "Submissions", recipe: "Record") -> list[str]:
    """What `build` would say of text that has no language."""
    from natvocab.normalize import languages_of
    from natvocab.normalize.multilingual.undeclared import check_undeclared
    from natvocab.parts import Parts
    from natvocab.rpc.messages.recipes import decode_ontology
    from natvocab.rpc.messages.records import as_message
    from natvocab.v1.common_pb2 import Ontology

    ontology = decode_ontology(as_message(Ontology, recipe.ontology or {}))
    languages = languages_of(read.marks, ontology).to_frame("language")
    return check_undeclared(Parts([read.marks]), Parts([languages]), ontology)
