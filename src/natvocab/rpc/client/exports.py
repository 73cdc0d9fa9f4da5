"""Sending what was read from files, in step with what earlier exports left in the dataset."""

import time
from collections.abc import Callable, Sequence

import polars as pl

from natvocab.errors import InputError
from natvocab.formats import Loaded, ReadOptions, Source, read_marks
from natvocab.formats.tables.versions import WORK_SCHEMA, current_works, from_rival_servers
from natvocab.rpc.client import Client, Sent
from natvocab.rpc.client.sending import SUBMISSION
from natvocab.v1.annotations_pb2 import OUTCOME_DELETED, OUTCOME_STALE, Deletion

_DATASET = -1  # as a file: it comes before all that are sent


def send_files(
    client: Client,
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    *,
    on_step: Callable[[str], object] = lambda step: None,
) -> tuple[Loaded, Sent]:
    """What `natvocab send` does. Names that a platform gives go as the dataset's pseudonyms."""
    client.dataset_info()  # a wrong address or name fails before a large file is read
    on_step("Reading")
    loaded = read_marks(
        sources,
        options or ReadOptions(),
        pseudonyms=lambda names: {who: one.pseudonym for who, one in client.identify(names).items()},
    )
    on_step("Sending")
    return loaded, _send_loaded(client, loaded)


def _send_loaded(client: Client, loaded: Loaded) -> Sent:
    """An export's submissions replace their own earlier versions, and withdraw those that were deleted."""
    now = time.time_ns() // 1000
    given = loaded.works.drop_nulls("key").with_columns(pl.col("version").replace(0, now))
    if given.is_empty():
        return client.send(loaded.marks)
    held = _held(client, set(given["key"].str.extract("^([^/]*/)")))
    both = pl.concat([held, given])
    _refuse_merged_exports(given)
    _refuse_rival_servers(both)
    _refuse_namesakes(held, given, loaded)

    current = current_works(both)
    ours = current.filter(pl.col("file") != _DATASET).group_by("key").agg(pl.col("version").max())
    # One version may be sent again, read with other options, so it has to pass what is held.
    above_held = held.select("key", above=pl.col("version") + 1)
    ours = ours.join(above_held, on="key", how="left")
    has_marks = pl.col("key").is_in(loaded.keys.drop_nulls().unique().implode())
    versions = ours.filter(has_marks).select("key", version=pl.max_horizontal("version", "above"))
    emptied = ours.filter(~has_marks).select("key", version=pl.max_horizontal(pl.col("version") - 1, "above"))
    gone = above_held.join(current, on="key", how="anti")

    submissions = loaded.keys.to_frame().join(versions, on="key", how="left", maintain_order="left")
    is_outdated = submissions["key"].is_not_null() & submissions["version"].is_null()
    sent = client.send(loaded.marks.with_columns(submissions.to_struct(SUBMISSION)).filter(~is_outdated))
    deleted = client.delete(
        Deletion(key=key, version=version) for key, version in gone.rows() + emptied.rows()
    )
    sent.outcomes += [OUTCOME_STALE] * submissions.filter(is_outdated)["key"].n_unique()
    sent.outcomes += [outcome for outcome in deleted.outcomes if outcome == OUTCOME_DELETED]
    sent.position = max(sent.position, deleted.position)
    return sent


def _held(client: Client, prefixes: set[str]) -> pl.DataFrame:
    held = (one for prefix in prefixes for one in client.submissions(key_prefix=prefix))
    names = ("key", "version", "image", "annotator")
    rows = [{name: getattr(one, name) for name in names} | {"file": _DATASET} for one in held]
    return pl.DataFrame(rows, schema=WORK_SCHEMA)


def _refuse_merged_exports(given: pl.DataFrame) -> None:
    distinct = given.unique(["file", "key", "image", "annotator"])
    if len(shared := distinct.filter(pl.len().over("file", "key") > 1)):
        raise InputError(
            f"One export gives the id {shared['key'][0][:120]!r} to work on two images or by two people. "
            "Nothing was sent.\nSend exports as the platform wrote them, not merged."
        )


def _refuse_rival_servers(works: pl.DataFrame) -> None:
    if len(rivals := from_rival_servers(works).filter(pl.col("file") != _DATASET)):
        raise InputError(
            f"Label Studio's annotation {rivals['number'][0][:20]} is another one in the dataset or in "
            "another file. They come from two servers, whose account numbers would pass for the same people. "
            "Nothing was sent.\nSend each server's exports to a dataset of its own, with --dataset."
        )


def _refuse_namesakes(held: pl.DataFrame, given: pl.DataFrame, loaded: Loaded) -> None:
    """Where a file's name stands in for the annotator, another file of that name could be anyone's."""
    stem = pl.col("annotator").str.extract("([^/]*)$")
    unsigned = loaded.marks.select("image", stem, key=loaded.keys).join(
        given.filter("unsigned"), on="key", how="semi"
    )
    others = held.join(given, on="key", how="anti").select("image", stem)
    if len(shared := others.join(unsigned, on=["image", "annotator"], how="semi")):
        image, name = shared.row(0)
        raise InputError(
            f"The file {name[:80]!r} names no annotator, and the dataset has marks on {image[:80]!r} from "
            "another file of that name. Nothing was sent.\nIf this is someone else's work, rename the "
            "file. If it is a later version of the same work, send it from the earlier one's folder."
        )
