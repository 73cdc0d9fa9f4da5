"""What every reader of a class file returns: the classes as the file has them, not yet checked."""

import re
from typing import NamedTuple

from natvocab.errors import InputError
from natvocab.ontology.custom import WORDNET_ID

_LARGEST_NUMBER = 2_000_000_000  # which leaves room in 32 bits for classes that follow


class Entry(NamedTuple):
    """`place` is for messages, such as `row 3`. `key` is the file's own id, by which a `parent` may go."""

    place: str
    name: str | None
    entity: str | None = None
    parent: str | None = None
    number: str | None = None
    key: str | None = None
    synonyms: tuple[str, ...] = ()
    vocabulary: str | None = None  # which list it is of, in a table of several

    @property
    def has_several_ids(self) -> bool:
        """An id of the user's own may hold a space or a comma, but then no WordNet id."""
        cell = self.entity or ""
        return bool(re.search(WORDNET_ID, cell) and re.search(r"[\s,;|]", cell))


class Listing(NamedTuple):
    """`is_ours` says that natvocab wrote the table, so that a name on two rows is a person's merge.

    But in one that `is_vocabulary`, two entities can have one name of their own.
    """

    source: str
    entries: list[Entry]
    is_ours: bool = False
    is_vocabulary: bool = False
    is_plain: bool = False  # a name a line
    by_tree: bool = False

    @property
    def is_draft(self) -> bool:
        """Whether this is a table of natvocab's that names each parent, as a person reads it."""
        ids = {entry.entity for entry in self.entries}
        parents = [entry.parent for entry in self.entries if entry.parent]
        is_id = re.compile(rf"{WORDNET_ID}|.*:.*").fullmatch
        return self.is_ours and any(parent not in ids and not is_id(parent) for parent in parents)

    def error(self, entry: Entry, cause: str) -> InputError:
        return InputError(f"{self.source}, {entry.place}: {cause}")

    def number_of(self, entry: Entry) -> int | None:
        if entry.number is None:
            return None
        if not is_number(entry.number) or int(entry.number.partition(".")[0]) > _LARGEST_NUMBER:
            raise self.error(
                entry,
                f"the number is {entry.number[:40]!r}.\nUse a whole number from 0 to {_LARGEST_NUMBER:,}.",
            )
        return int(entry.number.partition(".")[0])


def is_number(cell: str) -> bool:
    """A spreadsheet may save 3 as 3.0."""
    return re.fullmatch(r"[0-9]{1,18}(\.0*)?", cell) is not None
