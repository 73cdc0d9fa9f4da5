"""Releases: class lists frozen under a name, whose class numbers never change."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import polars as pl

from natvocab.classes.model import ROW_SCHEMA, ClassList, name_key
from natvocab.errors import InputError
from natvocab.settings import DEFAULT_ALPHA
from natvocab.vocabulary import reduce_vocabulary

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_CLASS_SCHEMA = pl.Schema(
    {
        "number": pl.Int32(),
        **dict.fromkeys(("entity", "name", "parent"), pl.String()),
        "points": pl.Int64(),
        **dict.fromkeys(("wordnet", "gloss"), pl.String()),
    }
)

_Number = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class ReleasedClass(msgspec.Struct, frozen=True, kw_only=True):
    """`parent` is the entity of the class above it, and `points` all that were cast to the class."""

    number: _Number
    entity: str | None = None
    name: str
    parent: str | None = None
    points: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0
    wordnet: str | None = None
    gloss: str | None = None


class ReleasedRow(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A row of a class list."""

    number: _Number
    name: str
    entity: str | None = None
    parent: str | None = None
    synonyms: tuple[str, ...] = ()


class Release(msgspec.Struct, frozen=True, kw_only=True):
    """A vocabulary, which has an `alpha` if it is reduced; or in format 2 a user's list, which has `rows`."""

    format: Literal[1, 2] = 1
    name: str
    created_time: float
    alpha: float | None = None
    classes: list[ReleasedClass]
    rows: list[ReleasedRow] | msgspec.UnsetType = msgspec.UNSET

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(list(map(msgspec.structs.astuple, self.classes)), _CLASS_SCHEMA, orient="row")

    @property
    def class_list(self) -> ClassList:
        if not self.rows:
            return ClassList.of_vocabulary(self.table)
        rows = [(row.number, row.name, row.entity, row.parent, list(row.synonyms)) for row in self.rows]
        return ClassList(pl.DataFrame(rows, ROW_SCHEMA, orient="row"), has_own_numbers=True)

    @property
    def points(self) -> int:
        return sum(one.points for one in self.classes)

    def as_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def freeze(
    vocabulary: pl.DataFrame,
    name: str,
    *,
    earlier: Iterable[Release] = (),
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
) -> Release:
    """A vocabulary, or the best `size` of its classes. New ones are numbered by their points."""
    check_name(name)
    if vocabulary.is_empty():
        raise InputError("The vocabulary is empty, so there is nothing to release.\nAdd annotations first.")
    if size is not None:
        vocabulary = reduce_vocabulary(vocabulary, size=size, alpha=alpha).table.with_columns(
            points="cast_points"
        )
    ranked = vocabulary.sort("points", "entity", descending=[True, False])
    release = freeze_classes(ClassList.of_vocabulary(ranked), ranked, name, earlier=earlier)
    return msgspec.structs.replace(release, alpha=None if size is None else alpha)


def freeze_classes(
    classes: ClassList, counts: pl.DataFrame, name: str, *, earlier: Iterable[Release] = ()
) -> Release:
    """`counts` has a row for each class, in the list's order, with the columns of a release's table.

    A class keeps the number that any earlier release gave it. New ones follow, or have the list's own.
    """
    check_name(name)
    table = counts.with_columns(pl.col("gloss").replace("", None), number=classes.classes["number"])
    described = [ReleasedClass(**row) for row in table.select(_CLASS_SCHEMA.names()).iter_rows(named=True)]
    rows = [ReleasedRow(**row) for row in classes.rows.iter_rows(named=True)]
    draft = Release(
        format=1 if classes.by_tree else 2,
        name=name,
        created_time=time.time(),
        classes=described,
        rows=msgspec.UNSET if classes.by_tree else rows,
    )
    kept, taken = earlier_numbers(draft, earlier)
    if classes.has_own_numbers:
        _refuse_changed_numbers(draft, kept, taken)
        return msgspec.structs.replace(draft, classes=sorted(described, key=lambda one: one.number))
    free = count(max(taken, default=0) + 1)
    numbers = {one.number: kept[one.number] if one.number in kept else next(free) for one in described}
    described = [msgspec.structs.replace(one, number=numbers[one.number]) for one in described]
    rows = [msgspec.structs.replace(row, number=numbers[row.number]) for row in rows]
    return msgspec.structs.replace(
        draft, classes=sorted(described, key=lambda one: one.number), rows=draft.rows and rows
    )


def earlier_numbers(
    release: Release, earlier: Iterable[Release]
) -> tuple[dict[int, int], dict[int, ReleasedClass]]:
    """From each number in a release to that of the same class in the earlier ones; and all their classes."""
    known: dict[tuple[object, ...], int] = {}
    taken: dict[int, ReleasedClass] = {}
    for other in earlier:
        known |= {sign: number for number, sign, _ in _signs(other)}
        taken |= {one.number: one for one in other.classes}
    kept: dict[int, int] = {}
    claimed: set[int] = set()
    for number, _, sought in sorted(_signs(release), key=lambda signs: str(signs[2][0])):
        if number not in kept and (found := known.get(sought)) is not None and found not in claimed:
            kept[number] = found
            claimed.add(found)
    return kept, taken


def _signs(release: Release) -> Iterator[tuple[int, tuple[object, ...], tuple[object, ...]]]:
    """What shows two classes to be one, as a number, a sign that it bears, and a sign to seek for it.

    The surest is 1, name and meaning together; then 2, an id that both were given, as after a renaming; then
    3, the name alone, unless both were given ids; then 4, an earlier name that is now a synonym.
    """
    given = [(one.number, one.entity) for one in release.rows or release.classes if one.entity]
    for number, entity in given:
        yield number, (2, entity), (2, entity)
    has_id = {number for number, _ in given}
    for one in release.classes:
        name = name_key(one.name)
        yield one.number, (1, name, one.entity), (1, name, one.entity)
        yield one.number, (3, name, one.number in has_id), (3, name, False)
        if one.number not in has_id:
            yield one.number, (3, name, False), (3, name, True)
    names = {one.number: name_key(one.name) for one in release.classes}
    for number, name in names.items():
        yield number, (4, name), (4, None)  # nothing bears the second
    for row in release.rows or ():
        for synonym in row.synonyms:
            yield row.number, (4, names[row.number]), (4, name_key(synonym))


def _refuse_changed_numbers(release: Release, kept: dict[int, int], taken: dict[int, ReleasedClass]) -> None:
    for one in release.classes:
        other = taken.get(one.number)
        if other and one.entity and other.entity == one.entity and one.number not in kept:
            continue  # renamed
        if other and name_key(other.name) == name_key(one.name):
            continue
        if kept.get(one.number, one.number) != one.number:
            cause = f"gave it {kept[one.number]}"
        elif other and one.number not in kept:
            cause = f"gave that to {other.name!r}"
        else:
            continue
        raise InputError(
            f"The list gives {one.name!r} the number {one.number}, but an earlier release {cause}, and "
            "numbers never change.\nCorrect the list's numbers or leave them out, or start another series: "
            "in a folder of its own with --releases, or in another dataset."
        )


def check_choice(size: int | None, has_classes: bool) -> None:
    if size is not None and has_classes:
        raise InputError("A class list has its own size.\nGive a size or a class list, not both.")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name.endswith(".json"):  # which --release takes for a file
        raise InputError(
            f"A release cannot be named {name[:80]!r}.\n"
            "Use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit."
        )


def is_release(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():  # and not a pipe, which can be read only once
            with path.open("rb") as file:
                start = file.read(1_000)
            return bool(re.match(rb'\s*\{[^{[]*"created_time"[^{[]*"classes"', start))
    return False


def read_release(path: Path) -> Release:
    try:
        release = msgspec.json.decode(path.read_bytes(), type=Release)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} cannot be read as a release: {getattr(error, 'strerror', error)}.\n"
            "Give a file that `natvocab release` wrote, or a name from `natvocab release list`."
        ) from None
    check_name(release.name)
    table = release.table
    if release.rows:
        is_sound = sorted(table.select("number", "name").rows()) == sorted(
            {(row.number, row.name) for row in release.rows}
        )
    else:
        is_sound = not table["entity"].has_nulls()
    distinct = ("number", "name" if release.rows else "entity")
    if table.is_empty() or not is_sound or any(table[column].is_duplicated().any() for column in distinct):
        raise InputError(
            f"{path} has no classes, or has a number or a class twice.\nUse the file as it was written."
        )
    return release
