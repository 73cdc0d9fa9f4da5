"""The Python client: all that the commands do, in plain Python and tables.

Methods import what is slow to load when they run, so that `natvocab status` waits for no Polars.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natvocab.errors import InputError, naming_arguments
from natvocab.plurals import counted
from natvocab.rpc.channels import natvocab_errors
from natvocab.rpc.client import exports, offers
from natvocab.rpc.client.connection import STREAM_SECONDS, log
from natvocab.rpc.client.writing import Writing
from natvocab.rpc.defaults import ANNOTATOR
from natvocab.rpc.errors import Busy, TimedOut, Unavailable
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.rpc.messages.records import Record, as_record
from natvocab.settings import DEFAULT_ALPHA

if TYPE_CHECKING:
    import polars as pl

    from natvocab.classes.model import ClassList
    from natvocab.classes.reading import Classes
    from natvocab.formats import Source
    from natvocab.ontology import Ontology
    from natvocab.result import Tables
    from natvocab.rpc.client.gateway import Gateway
    from natvocab.rpc.messages.snapshot import Snapshot
    from natvocab.series import Series

__all__ = ["Client"]

_BACKUP_SECONDS = 86_400
_NAMES_A_CALL = 5_000
_POLL_SECONDS, _QUIET_SECONDS = 0.25, 15


class Client(Writing):
    """One dataset on one server. It may be shared between threads.

    An answer is a data frame, or a record with the fields that its message has in `protos/`. Once the server
    has answered, an outage or a full backlog is waited out for `patience` seconds; a server that has never
    answered gets a minute at most, since the address may be wrong. What it waits for is logged as a warning.
    Errors are those of `rpc.errors`. Without `credentials`, it takes NATVOCAB_TOKEN and the NATVOCAB_TLS_
    variables. `gateway` is for one that is not where `natvocab up` puts it.
    """

    # Datasets

    def create_dataset(
        self,
        *,
        ontology: "Source | Ontology | None" = None,
        classes: "Classes | None" = None,
        **settings: str,
    ) -> Record:
        """`settings` are `language`, `method` and `tagger`, as for `build`."""
        entries, listed = _checked(ontology, classes, is_whole=True)
        made = self.call("CreateDataset", settings=settings, ontology=entries).dataset
        if listed:
            self.set_classes(listed)
        return Record(made)

    def configure_dataset(
        self, *, ontology: "Source | Ontology | None" = None, builtin_ontology: bool = False,
        classes: "Classes | None" = None, drop_classes: bool = False, **settings: str,
    ) -> Record:  # fmt: skip
        """What is not given stays as it is. `builtin_ontology` and `drop_classes` drop the dataset's own."""
        if builtin_ontology and ontology is not None:
            raise InputError("Give an ontology or builtin_ontology, not both.")
        if drop_classes and classes is not None:
            raise InputError("Give classes or drop_classes, not both.")
        entries, listed = _checked(ontology, classes, is_whole=False)
        entries = {} if builtin_ontology else entries
        configured = self.call("ConfigureDataset", settings=settings, ontology=entries).dataset
        if listed or drop_classes:
            self.set_classes(listed)
        return Record(configured)

    def set_classes(self, classes: "Classes | None") -> None:
        """Give the dataset a class list, or none. It applies at once."""
        from natvocab.classes.reading import read_classes
        from natvocab.rpc.messages.classes import encode_classes

        self.call("SetClasses", classes=None if classes is None else encode_classes(read_classes(classes)))

    def class_counts(self) -> Record:
        """The list's `classes` with their `points` now, and the `points_without_class`."""
        return self.call("CountClasses")

    def dataset_info(self) -> Record:
        return Record(self.call("GetDataset").dataset)

    def list_datasets(self) -> list[Record]:
        return list(self.items("ListDatasets"))

    def delete_dataset(self) -> None:
        self.call("DeleteDataset")

    # Files and people

    send_files = exports.send_files

    def identify(self, names: Iterable[str]) -> dict[str, Record]:
        """Each name's `pseudonym`, and whether its owner was `erased`."""
        distinct = list(set(names))
        parts = (distinct[start : start + _NAMES_A_CALL] for start in range(0, len(distinct), _NAMES_A_CALL))
        found = (one for part in parts for one in self.call("Identify", names=part).identities)
        return dict(zip(distinct, found, strict=True))

    @naming_arguments
    def erase(self, annotator: str, *, origin: str = "") -> Record:
        """One step of `erase_wholly`. Until it is `complete`, wait for its position and call again."""
        return self.call("Erase", annotator=annotator, origin=origin)

    def erase_wholly(
        self, annotator: str, wait: Callable[[int], object] | None = None, *, origin: str = ""
    ) -> tuple[int, int]:
        """Erase until complete, and count the submissions and versions. `wait` replaces `self.wait`."""
        steps = [self.erase(annotator, origin=origin)]
        try:
            while not steps[-1].complete:
                (wait or self.wait)(steps[-1].position)
                steps.append(self.erase(annotator, origin=origin))
        except TimedOut:
            raise TimedOut(
                "The work is deleted, but its earlier versions stay until the vocabulary catches up.\n"
                "Check that the workers are running, and run this again."
            ) from None
        return sum(step.submissions for step in steps), sum(step.versions for step in steps)

    # What has been computed

    def status(self) -> Record:
        return self.call("GetStatus")

    def wait(self, position: int | None = None, *, timeout: float | None = None) -> Record:
        """Return once the vocabulary reflects a position, by default the latest. Check `parked`."""
        request = self._request("Wait", position=self.status().position if position is None else position)
        deadline = _deadline(timeout)

        def poll() -> Record | None:
            if (seconds := min(deadline - time.monotonic(), _QUIET_SECONDS)) > 0:
                with suppress(TimedOut), natvocab_errors(self.server):
                    return as_record(self._rpcs["Wait"](request, timeout=seconds))
            return None

        while (reflected := self._retried(poll)) is None:
            if time.monotonic() >= deadline:
                raise TimedOut(
                    f"The vocabulary has not caught up after {timeout:g} s. Nothing is lost.\n"
                    "Check that the workers and services are running. `natvocab status` shows the backlog."
                )
            log.warning("Waiting for %s to be computed", counted(self.status().stale_images, "image"))
        return reflected

    def vocabulary(self) -> Record:
        return self.call("GetVocabulary")

    def reduce(self, size: int, *, alpha: float | None = None) -> Record:
        return self.call("Reduce", size=size, alpha=alpha)

    def image(self, image: str) -> Record:
        return self.call("GetImage", image=image)

    def watch(self, cursor: str = "") -> Iterator[Record]:
        """Changes to the counts, for ever. After an outage it carries on from the last one."""
        request = self._request("Watch", cursor=cursor)

        def until_an_outage() -> Iterator[Record]:
            try:
                with natvocab_errors(self.server):
                    for change in self._rpcs["Watch"](request):
                        request.cursor = change.cursor
                        yield as_record(change)
            except Busy:
                raise
            except Unavailable:
                time.sleep(_POLL_SECONDS)

        def opened() -> Iterator[Record]:
            """Takes the first change, since that is when a server that has no room refuses."""
            changes = until_an_outage()
            return chain(list(islice(changes, 1)), changes)

        while True:
            self._reach()
            yield from self._retried(opened)

    def analyze(self, analysis: str, **options: Any) -> "pl.DataFrame":
        """The table of an analysis in `natvocab.analysis.ANALYSES`. Any files are read here, and sent."""
        from natvocab.analysis.catalog import find
        from natvocab.analysis.inputs import READERS

        find(analysis).check(options)
        options |= {name: READERS[name](given) for name, given in options.items() if name in READERS}
        table: pl.DataFrame = self.call("Analyze", analysis=analysis, **options).table
        return table

    def snapshot(self) -> "Snapshot":
        """All that has been computed, at one moment. Call `wait` first to include the latest writes."""
        from natvocab.rpc.messages.snapshot import read_snapshot

        read = partial(read_snapshot, dataset=self.dataset, points=self.status().points)
        return self._streamed("Export", read, STREAM_SECONDS)

    def export(
        self, folder: str | Path, *, sizes: Sequence[int] = (), alpha: float = DEFAULT_ALPHA,
        overrides: "Source | None" = None, release: str | None = None, classes: "Classes | None" = None,
        wait: bool = True, suggestions: bool = False, timeout: float | None = None,
        on_step: Callable[[str], object] = lambda step: None,
    ) -> Record:  # fmt: skip
        """Write what `build` would, with any suggestions of the embedder. `suggestions` waits for those.

        Gives the `result`, its `release`, the `parked` images that it lacks, the outdated files that were
        `removed`, the `refinements` if there is an embedder, and whether that `is_behind`.
        """
        from natvocab.output import check_folder
        from natvocab.vision import REFINEMENTS_FILE

        position = self.status().position
        frozen = None if release is None else self.series.find(release)
        inputs = [Path(given) for given in (overrides, classes) if isinstance(given, str | Path)]
        check_folder(Path(folder), sizes=sizes, keep=inputs, release=frozen, has_classes=classes is not None)
        on_step("Waiting")
        if wait:
            self.wait(position, timeout=timeout)
        if suggestions:
            self._wait_for_suggestions(position, timeout)
        on_step("Fetching")
        snapshot = self.snapshot()
        on_step("Writing")
        result, parked = snapshot.result(overrides=overrides, classes=classes), snapshot.parked
        if not result.mark_count and parked.count:
            raise InputError(
                f"Every image is parked, such as {parked.images[0].image!r}: {parked.images[0].cause}\n"
                "Change them, or retry them with `natvocab dataset configure`."
            )
        state = self.suggestion_round()
        extra = {} if state.position is None else self._suggestion_files(result, state.skipped)
        removed = result.write(folder, sizes=sizes, alpha=alpha, keep=inputs, release=frozen, extra=extra)
        written = Record(result=result, release=frozen, parked=parked, removed=removed)
        is_behind = bool(extra) and state.position < state.now.position
        return Record(written, refinements=extra.get(REFINEMENTS_FILE), is_behind=is_behind)

    @property
    def series(self) -> "Series":
        """The dataset's releases: `create`, `every`, `get`, `save` and `diff`."""
        from natvocab.rpc.client.series import ServerSeries

        return ServerSeries(self)

    # Review, and the embedder's suggestions

    def list_doubts(self) -> list[Record]:
        return list(self.items("ListDoubts"))

    def decide(self, entity: str = "", *, by: str, **target: str) -> Record:
        """Pin a `text`, or an `image`'s `point`, to an entity, "none", or a new `name` and `parent`.

        Or pin its class, with `class_name`.
        """
        return Record(self.call("Decide", decision={"entity": entity, "decided_by": by, **target}).decision)

    def undo(self, number: int, *, by: str) -> Record:
        return Record(self.call("Undo", number=number, undone_by=by).decision)

    def list_decisions(self) -> list[Record]:
        return list(self.items("ListDecisions"))

    def suggestion_round(self) -> Record:
        """How far the embedder has come, and the images that it skipped."""
        return self.call("GetRound")

    def suggestions(self, *, image: str = "", findings: bool = False) -> "pl.DataFrame":
        """The embedder's refinements that stand now, or else its audit's `findings`."""
        from natvocab.rpc.messages.suggestions import SUGGESTION_SCHEMA, as_table

        pages = self._streamed("ListSuggestions", list, STREAM_SECONDS, image=image, findings=findings)
        return as_table((as_record(one) for page in pages for one in page.suggestions), SUGGESTION_SCHEMA)

    def _wait_for_suggestions(self, position: int, timeout: float | None) -> None:
        deadline, quiet_until = _deadline(timeout), _deadline(_QUIET_SECONDS)
        while (self.suggestion_round().position or 0) < position:
            if time.monotonic() > deadline:
                raise TimedOut(
                    f"The suggestions have not caught up after {timeout:g} s.\n"
                    "Check that the embedder is running: `natvocab up` starts it when given --images."
                )
            if time.monotonic() > quiet_until:
                log.warning("Waiting for the embedder, which `natvocab up` starts when given --images")
                quiet_until = _deadline(_QUIET_SECONDS)
            time.sleep(_POLL_SECONDS)

    def _suggestion_files(self, result: "Tables", skipped: list[Record]) -> dict[str, "pl.DataFrame"]:
        """A point that an override changed has no suggestion."""
        from natvocab.rpc.messages.suggestions import as_table
        from natvocab.vision import REFINEMENT_COLUMNS, REFINEMENTS_FILE, SKIPPED_FILE
        from natvocab.vision.features import SKIPPED_SCHEMA

        points = result.points.select("id", "image", "entity")
        table = points.join(self.suggestions(), on=points.columns, maintain_order="left")
        files = {REFINEMENTS_FILE: table.select(REFINEMENT_COLUMNS)}
        return files | ({SKIPPED_FILE: as_table(skipped, SKIPPED_SCHEMA)} if skipped else {})

    # The console

    add_images = offers.add_images

    def add_link(
        self, name: str, *, role: str = ANNOTATOR, language: str = "", console_url: str | None = None
    ) -> str:
        """A person's address of the console, in place of any that they had. It is given only now."""
        url = console_url or self._gateway.url
        token = self.call("CreateLink", name=name, role=role, language=language).token
        return f"{url}/#/join?token={token}"

    def list_links(self) -> list[Record]:
        return list(self.items("ListLinks"))

    def revoke_link(self, name: str) -> None:
        self.call("RevokeLink", name=name)

    # Connections to platforms

    def connect(
        self, platform: str, url: str | None = None, *,
        webhook: bool = True, public_url: str | None = None, **fields: Any,
    ) -> Record:  # fmt: skip
        """Follow "label-studio" or "cvat", and then `sync` to back-fill; or give "caesar" the `webhook_url`.

        `fields` are `token`, `project`, `title`, `name`, `every`, `text_fields`, and for Caesar the
        `workflows`: the path of Zooniverse's export of them.
        """
        if path := fields.pop("workflows", None):
            from natvocab.formats.reading import read_workflows

            fields["workflows"] = read_workflows(path)
        gateway = self._gateway
        public_url = (public_url or gateway.url).rstrip("/")
        fields |= {"platform": platform, "url": url, "public_url": public_url if webhook and url else None}
        made = gateway.call("POST", json=fields)
        return Record(made, webhook_url=public_url + made.webhook_path)

    def list_connections(self) -> list[Record]:
        return list(self._gateway.call("GET"))

    def sync(self, *names: str, check: bool = False) -> dict[str, Record]:
        """Reconcile these connections, or all, and give each one's report. With `check`, nothing changes."""
        names = names or tuple(one.name for one in self.list_connections() if one.platform != "caesar")
        if not names:
            raise InputError(
                f"The dataset {self.dataset!r} has no platform to pull from.\n"
                "Add one with `natvocab connect`."
            )
        return {name: self._gateway.sync(name, check=check) for name in names}

    def disconnect(self, name: str) -> Record:
        """Its submissions stay. The answer has a `warning` if the webhook could not be removed."""
        return Record(self._gateway.call("DELETE", name))

    @property
    def _gateway(self) -> "Gateway":
        from natvocab.rpc.client.gateway import Gateway

        return Gateway.at(self.server, self._gateway_address, self.dataset, self.credentials)

    # Tokens

    def create_token(
        self, name: str, scope: str, *, expires_in: int = 0, all_datasets: bool = False
    ) -> Record:
        """`scope` is "read", "write" or "admin", `expires_in` is seconds. Only this gives the `secret`."""
        made = self.of("" if all_datasets else self.dataset).call(
            "CreateToken", name=name, scope=scope, lifetime_seconds=expires_in, all_datasets=all_datasets
        )
        return Record(made.token, secret=made.secret)

    def list_tokens(self) -> list[Record]:
        return list(self.items("ListTokens"))

    def revoke_token(self, name: str, *, all_datasets: bool = False) -> None:
        self.of("" if all_datasets else self.dataset).call(
            "RevokeToken", name=name, all_datasets=all_datasets
        )

    # Backups and upkeep

    @naming_arguments
    def backup(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write the dataset to a file, whole or not at all. In a folder, it is named by dataset and time."""
        from natvocab.rpc.backup_file import save

        file = Path(path)
        if file.is_dir():
            file /= f"{self.dataset}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.jsonl.gz"

        def chunks() -> Iterator[bytes]:
            """As a generator, it starts the call only once `save` has checked the path."""
            for response in self._rpcs["Backup"](self._request("Backup"), timeout=_BACKUP_SECONDS):
                yield response.data

        self._reach()
        self._retried(lambda: save(chunks(), file, overwrite=overwrite))
        return file

    @naming_arguments
    def restore(
        self, path: str | Path, *, with_credentials: bool = False, keep_settings: bool = False
    ) -> Record:
        """Into this client's dataset, which must be new or empty. Then `wait` for the answer's position."""
        from natvocab.rpc.backup_file import header_of

        header = header_of(Path(path))  # gRPC would hide why a file cannot be read

        def requests() -> Iterator[object]:
            yield self._request("Restore", with_credentials=with_credentials, keep_settings=keep_settings)
            with Path(path).open("rb") as file:
                for data in iter(partial(file.read, PART_BYTES // 4), b""):
                    yield self._request("Restore", data=data)

        self._reach()
        restored = self._retried(lambda: self._rpcs["Restore"](requests(), timeout=_BACKUP_SECONDS))
        return Record(as_record(restored), time=header.time)

    def verify(self, *, timeout: float | None = None) -> Record:
        """Have the server compute the dataset again, and give the `drifts` from what it serves."""
        if (status := self.status()).recomputing:
            self.wait(status.position, timeout=timeout)
        return as_record(self._streamed("Verify", lambda reports: deque(reports, 1)[0], _BACKUP_SECONDS))

    def recompute(self) -> int:
        """Compute every image again, which repairs any drift. Gives the position to `wait` for."""
        return int(self.call("Recompute").position)

    def purge(self) -> None:
        """Rewrite the server's database files, so that nothing that was deleted is left in them."""
        self._retried(lambda: self._rpcs["Purge"](self._request("Purge"), timeout=_BACKUP_SECONDS))


def _deadline(timeout: float | None) -> float:
    return time.monotonic() + (float("inf") if timeout is None else timeout)


def _checked(
    ontology: "Source | Ontology | None", classes: "Classes | None", *, is_whole: bool
) -> "tuple[object, ClassList | None]":
    """Files are checked here, where a message can name them and the row, and before anything changes.

    Unless `is_whole`, a list may have ids from the ontology that the dataset has already.
    """
    if ontology is None and classes is None:
        return None, None
    from natvocab.classes.reading import read_classes
    from natvocab.embedded import load_ontology
    from natvocab.rpc.messages.recipes import encode_ontology

    loaded = load_ontology(ontology)
    listed = None if classes is None else read_classes(classes, loaded if is_whole else None)
    return None if ontology is None else encode_ontology(loaded), listed
