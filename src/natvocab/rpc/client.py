"""The Python client of the vocab service."""

import copy
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import tenacity

from natvocab.errors import InputError
from natvocab.rpc.channels import open_channel, sending_token
from natvocab.rpc.defaults import DEFAULT_DATASET, MAX_REQUEST_BYTES, default_address
from natvocab.rpc.errors import Busy, RateLimited, TimedOut, Unavailable, natvocab_errors
from natvocab.rpc.parts import PART_BYTES, in_parts
from natvocab.rpc.security.credentials import Credentials
from natvocab.v1 import (
    annotations_pb2,
    annotators_pb2,
    backups_pb2,
    datasets_pb2,
    suggestions_pb2,
    vocabulary_pb2,
)
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.annotators_pb2_grpc import AnnotatorsServiceStub
from natvocab.v1.backups_pb2_grpc import BackupsServiceStub
from natvocab.v1.browse_pb2_grpc import BrowseServiceStub
from natvocab.v1.common_pb2 import Ontology, Settings, Submission
from natvocab.v1.connections_pb2_grpc import ConnectionsServiceStub
from natvocab.v1.datasets_pb2_grpc import DatasetsServiceStub
from natvocab.v1.releases_pb2_grpc import ReleasesServiceStub
from natvocab.v1.review_pb2_grpc import ReviewServiceStub
from natvocab.v1.suggestions_pb2_grpc import SuggestionsServiceStub
from natvocab.v1.tasks_pb2_grpc import TasksServiceStub
from natvocab.v1.tokens_pb2_grpc import TokensServiceStub
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceStub

if TYPE_CHECKING:
    import polars as pl
    from grpc import Channel, UnaryUnaryMultiCallable

    from natvocab.rpc.snapshot import Snapshot

R = TypeVar("R")
T = TypeVar("T")
Versioned = TypeVar("Versioned", Submission, annotations_pb2.Deletion)

_CALL_SECONDS = 120
_EXPORT_SECONDS = 3_600
_BACKUP_SECONDS = 86_400
_WAIT_SECONDS = 20
_FIRST_CONTACT_SECONDS = 3
_ITEMS_PER_REQUEST = 5_000
_FRAMING_BYTES = 128
_TOO_LARGE = annotations_pb2.Receipt(
    outcomes=[annotations_pb2.OUTCOME_REFUSED],
    refusals=[annotations_pb2.Refusal(cause=f"it is over {MAX_REQUEST_BYTES >> 20} MB. Send it as a table.")],
)


@dataclass
class Sent:
    """What became of each submission or deletion, in order. `position` is for `Client.wait`."""

    outcomes: list[annotations_pb2.Outcome.ValueType] = field(default_factory=list)
    refusals: dict[int, str] = field(default_factory=dict)
    position: int = 0

    @property
    def counts(self) -> Counter[str]:
        """How many were new, replaced, unchanged, stale, refused, deleted and erased."""
        names = {
            number: name.removeprefix("OUTCOME_").lower() for name, number in annotations_pb2.Outcome.items()
        }
        return Counter({names[outcome]: count for outcome, count in Counter(self.outcomes).items()})

    def add(self, receipt: annotations_pb2.Receipt) -> None:
        self.refusals |= {len(self.outcomes) + refusal.index: refusal.cause for refusal in receipt.refusals}
        self.outcomes += receipt.outcomes
        self.position = max(self.position, receipt.position)


class Client:
    """One dataset on one server. It may be shared between threads.

    Writes are cut into requests and stamped once, so that repeating them is safe. Once the server has
    answered, an outage or a full backlog is waited out for `patience` seconds; a server that has never
    answered is given up on quickly, since the address is probably wrong. Errors are those of `rpc.errors`.
    Without `credentials`, it takes NATVOCAB_TOKEN and the NATVOCAB_TLS_ variables.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        dataset: str = DEFAULT_DATASET,
        patience: float = 300,
        credentials: Credentials | None = None,
    ) -> None:
        self.server, self.dataset = server or default_address("vocab"), dataset
        self._patience, self._has_answered = patience, False
        self._credentials = credentials or Credentials.from_environment()
        self._use(open_channel(self.server, self._credentials))

    def _use(self, channel: "Channel") -> None:
        self._channel = channel
        self._annotations = AnnotationsServiceStub(self._channel)
        self._annotators = AnnotatorsServiceStub(self._channel)
        self._backups = BackupsServiceStub(self._channel)
        self._vocabulary = VocabularyServiceStub(self._channel)
        self._suggestions = SuggestionsServiceStub(self._channel)
        self._datasets = DatasetsServiceStub(self._channel)
        # For `ask`.
        self.browse = BrowseServiceStub(self._channel)
        self.connections = ConnectionsServiceStub(self._channel)
        self.releases = ReleasesServiceStub(self._channel)
        self.review = ReviewServiceStub(self._channel)
        self.tasks = TasksServiceStub(self._channel)
        self.tokens = TokensServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def of(self, dataset: str) -> Self:
        """A client of another dataset on the same connection."""
        other = copy.copy(self)
        other.dataset = dataset
        return other

    def with_token(self, token: str) -> Self:
        """A client with another token on the same connection. Give its `ask` its own stubs."""
        needs_tls = Credentials(token, self._credentials.tls).encrypts(self.server)
        if needs_tls and not self._credentials.encrypts(self.server):
            raise InputError(f"The connection to {self.server} is not encrypted.\nOpen one with the token.")
        other = copy.copy(self)
        other._use(sending_token(self._channel, token))
        return other

    def ask(self, method: "UnaryUnaryMultiCallable[R, T]", request: R) -> T:
        """Make a call of `browse`, `releases`, `review` or `tasks`, on this client's dataset."""
        if hasattr(request, "dataset"):
            request.dataset = self.dataset
        return self._call(method, request)

    def submit(self, submissions: Iterable[Submission]) -> Sent:
        """Those without a version get the present time."""

        def send(batch: list[Submission]) -> annotations_pb2.Receipt:
            request = annotations_pb2.SubmitRequest(dataset=self.dataset, submissions=batch)
            return self._call(self._annotations.Submit, request).receipt

        return _in_requests(submissions, send)

    def delete(self, deletions: Iterable[annotations_pb2.Deletion]) -> Sent:
        def send(batch: list[annotations_pb2.Deletion]) -> annotations_pb2.Receipt:
            request = annotations_pb2.DeleteRequest(dataset=self.dataset, deletions=batch)
            return self._call(self._annotations.Delete, request).receipt

        return _in_requests(deletions, send)

    def send(self, marks: "pl.DataFrame", *, version: int | None = None) -> Sent:
        """Submit a table like `read_marks` gives, far faster than `submit`.

        Each image and annotator makes one submission, and outcomes are in their sorted order.
        """
        from natvocab.rpc.sending import table_requests

        sent = Sent()
        for request in table_requests(marks, self.dataset, _now() if version is None else version):
            sent.add(self._submit_table(request))
        return sent

    def submissions(self, *, image: str = "", key: str = "", key_prefix: str = "") -> Iterator[Submission]:
        request = annotations_pb2.ListSubmissionsRequest(
            dataset=self.dataset, image=image, key=key, key_prefix=key_prefix
        )
        while True:
            page = self._call(self._annotations.ListSubmissions, request)
            yield from page.submissions
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def identify(self, names: Iterable[str]) -> dict[str, annotators_pb2.Identity]:
        """Each name's pseudonym, and whether its owner was erased."""
        distinct = list(set(names))
        found: list[annotators_pb2.Identity] = []
        for start in range(0, len(distinct), _ITEMS_PER_REQUEST):
            part = distinct[start : start + _ITEMS_PER_REQUEST]
            request = annotators_pb2.IdentifyRequest(dataset=self.dataset, names=part)
            found += self._call(self._annotators.Identify, request).identities
        return dict(zip(distinct, found, strict=True))

    def erased_keys(self, keys: Sequence[str]) -> set[str]:
        """Those under which an erased person's work was stored."""
        found: set[str] = set()
        for start in range(0, len(keys), _ITEMS_PER_REQUEST):
            part = keys[start : start + _ITEMS_PER_REQUEST]
            request = annotators_pb2.IdentifyRequest(dataset=self.dataset, keys=part)
            found.update(self._call(self._annotators.Identify, request).erased_keys)
        return found

    def erase(self, annotator: str) -> annotators_pb2.EraseResponse:
        """Until the answer is `complete`, wait for its position and call again."""
        request = annotators_pb2.EraseRequest(dataset=self.dataset, annotator=annotator)
        return self._call(self._annotators.Erase, request)

    def status(self) -> annotations_pb2.GetStatusResponse:
        return self._call(self._annotations.GetStatus, annotations_pb2.GetStatusRequest(dataset=self.dataset))

    def wait(
        self, position: int | None = None, *, timeout: float = float("inf")
    ) -> annotations_pb2.WaitResponse:
        """Return once the vocabulary reflects a position, by default the latest. Check `parked`."""
        request = annotations_pb2.WaitRequest(
            dataset=self.dataset, position=self.status().position if position is None else position
        )
        deadline = time.monotonic() + timeout

        def poll() -> annotations_pb2.WaitResponse | None:
            seconds = min(deadline - time.monotonic(), _WAIT_SECONDS)
            try:
                with natvocab_errors(self.server):
                    return self._annotations.Wait(request, timeout=seconds) if seconds > 0 else None
            except TimedOut:
                return None

        while (reflected := self._retried(poll)) is None:
            if time.monotonic() >= deadline:
                raise TimedOut(f"The vocabulary has not caught up after {timeout:g} s. Nothing is lost.")
        return reflected

    def vocabulary(self) -> vocabulary_pb2.GetVocabularyResponse:
        return self._call(
            self._vocabulary.GetVocabulary, vocabulary_pb2.GetVocabularyRequest(dataset=self.dataset)
        )

    def reduce(self, size: int, *, alpha: float | None = None) -> vocabulary_pb2.ReduceResponse:
        return self._call(
            self._vocabulary.Reduce,
            vocabulary_pb2.ReduceRequest(dataset=self.dataset, size=size, alpha=alpha),
        )

    def image(self, image: str) -> vocabulary_pb2.GetImageResponse:
        return self._call(
            self._vocabulary.GetImage, vocabulary_pb2.GetImageRequest(dataset=self.dataset, image=image)
        )

    def watch(self, cursor: str = "") -> Iterator[vocabulary_pb2.WatchResponse]:
        """Changes to the counts, for ever. After an outage it carries on from the last one."""
        request = vocabulary_pb2.WatchRequest(dataset=self.dataset, cursor=cursor)
        while True:
            self.dataset_info()  # waits out an outage
            try:
                with natvocab_errors(self.server):
                    for change in self._vocabulary.Watch(request):
                        request.cursor = change.cursor
                        yield change
            except Unavailable:
                time.sleep(0.2)

    def snapshot(self) -> "Snapshot":
        """All that has been computed, at one moment. Call `wait` first to include the latest writes."""
        from natvocab.rpc.snapshot import read_snapshot

        request = vocabulary_pb2.ExportRequest(dataset=self.dataset)
        return self._retried(lambda: read_snapshot(self._vocabulary.Export(request, timeout=_EXPORT_SECONDS)))

    def suggestion_round(self) -> suggestions_pb2.GetRoundResponse:
        """How far the embedder has come, and the images that it skipped."""
        return self._call(self._suggestions.GetRound, suggestions_pb2.GetRoundRequest(dataset=self.dataset))

    def suggestions(self, *, image: str = "") -> "pl.DataFrame":
        """The embedder's suggestions that stand now."""
        from natvocab.rpc.suggestions import SUGGESTION_SCHEMA, as_table

        request = suggestions_pb2.ListSuggestionsRequest(dataset=self.dataset, image=image)
        pages = self._retried(
            lambda: list(self._suggestions.ListSuggestions(request, timeout=_EXPORT_SECONDS))
        )
        return as_table((one for page in pages for one in page.suggestions), SUGGESTION_SCHEMA)

    def store_round(
        self, basis: suggestions_pb2.Basis, suggestions: "pl.DataFrame", skipped: "pl.DataFrame"
    ) -> None:
        """For the embedder."""
        from natvocab.rpc.tables import encode_table

        request = suggestions_pb2.StoreRoundRequest(
            dataset=self.dataset,
            basis=basis,
            suggestions=encode_table(suggestions),
            skipped=encode_table(skipped),
        )
        self._retried(lambda: self._suggestions.StoreRound(in_parts(request), timeout=_EXPORT_SECONDS))

    def analyze(self, analysis: str, **options: Any) -> "pl.DataFrame":
        """The table of an analysis in `natvocab.analysis.ANALYSES`. Any files are read here, and sent."""
        from natvocab.rpc.analyses import encode_request
        from natvocab.rpc.tables import decode_table

        request = encode_request(self.dataset, analysis, options)
        response = self._retried(lambda: self._vocabulary.Analyze(in_parts(request), timeout=_EXPORT_SECONDS))
        return decode_table(response.table)

    def create_dataset(
        self, *, settings: Settings | None = None, ontology: Ontology | None = None
    ) -> datasets_pb2.Dataset:
        request = datasets_pb2.CreateDatasetRequest(
            dataset=self.dataset, settings=settings, ontology=ontology
        )
        return self._call(self._datasets.CreateDataset, request).dataset

    def configure_dataset(
        self, *, settings: Settings | None = None, ontology: Ontology | None = None
    ) -> datasets_pb2.Dataset:
        """What is not given stays as it is."""
        request = datasets_pb2.ConfigureDatasetRequest(
            dataset=self.dataset, settings=settings, ontology=ontology
        )
        return self._call(self._datasets.ConfigureDataset, request).dataset

    def dataset_info(self) -> datasets_pb2.Dataset:
        return self._call(
            self._datasets.GetDataset, datasets_pb2.GetDatasetRequest(dataset=self.dataset)
        ).dataset

    def list_datasets(self) -> list[datasets_pb2.Dataset]:
        return list(self._call(self._datasets.ListDatasets, datasets_pb2.ListDatasetsRequest()).datasets)

    def delete_dataset(self) -> None:
        self._call(self._datasets.DeleteDataset, datasets_pb2.DeleteDatasetRequest(dataset=self.dataset))

    def backup(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one snapshot of all that was stored in the dataset to a file, whole or not at all."""
        from natvocab.rpc.backups import save

        def responses() -> Iterator[backups_pb2.BackupResponse]:
            request = backups_pb2.BackupRequest(dataset=self.dataset)
            yield from self._backups.Backup(request, timeout=_BACKUP_SECONDS)

        self._retried(lambda: save(responses(), Path(path), overwrite=overwrite))

    def restore(
        self, path: str | Path, *, with_credentials: bool = False, keep_settings: bool = False
    ) -> backups_pb2.RestoreResponse:
        """Into this client's dataset, which must be new or empty. Then `wait` for the answer's position."""
        from natvocab.rpc.backups import header_of, restore_requests

        header_of(Path(path))  # gRPC would hide why a file cannot be read
        first = backups_pb2.RestoreRequest(
            dataset=self.dataset, with_credentials=with_credentials, keep_settings=keep_settings
        )
        return self._retried(
            lambda: self._backups.Restore(restore_requests(Path(path), first), timeout=_BACKUP_SECONDS)
        )

    def verify(self) -> backups_pb2.VerifyResponse:
        """Have the server compute one snapshot again, and say what differs from the rows that it serves."""
        request = backups_pb2.VerifyRequest(dataset=self.dataset)
        return self._retried(lambda: deque(self._backups.Verify(request, timeout=_BACKUP_SECONDS), 1)[0])

    def recompute(self) -> int:
        """Compute every image again, which repairs any drift. Gives the position to `wait` for."""
        request = backups_pb2.RecomputeRequest(dataset=self.dataset)
        return self._call(self._backups.Recompute, request).position

    def _submit_table(self, request: annotations_pb2.SubmitTableRequest) -> annotations_pb2.Receipt:
        return self._retried(
            lambda: self._annotations.SubmitTable(in_parts(request), timeout=_CALL_SECONDS)
        ).receipt

    def _call(self, method: "UnaryUnaryMultiCallable[Any, T]", request: object) -> T:
        return self._retried(lambda: method(request, timeout=_CALL_SECONDS))

    def _retried(self, call: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                with natvocab_errors(self.server):
                    answer = call()
            except Busy:
                self._has_answered = True
                raise
            self._has_answered = True
            return answer

        def is_hopeless(state: tenacity.RetryCallState) -> bool:
            patience = self._patience if self._has_answered else min(self._patience, _FIRST_CONTACT_SECONDS)
            return (state.seconds_since_start or 0) >= patience

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            wait=tenacity.wait_combine(tenacity.wait_random_exponential(0.1, max=1), _as_long_as_asked),
            stop=is_hopeless,
            reraise=True,
        )(attempt)


def _as_long_as_asked(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return error.retry_after if isinstance(error, RateLimited) else 0


def _now() -> int:
    return time.time_ns() // 1000


def _in_requests(
    items: Iterable[Versioned], send: Callable[[list[Versioned]], annotations_pb2.Receipt]
) -> Sent:
    sent = Sent()
    for batch in _batched(items):
        fits = batch[0].ByteSize() + _FRAMING_BYTES <= MAX_REQUEST_BYTES
        sent.add(send(batch) if fits else _TOO_LARGE)
    return sent


def _batched(items: Iterable[Versioned]) -> Iterator[list[Versioned]]:
    """Stamped copies, in lists that fit a request. An item too large to share one comes alone."""
    batch: list[Versioned] = []
    size = stamp = 0
    for item in items:
        # Rising, so that of two versions of one submission the later wins.
        stamp = max(stamp + 1, _now())
        stamped = type(item)(version=stamp)
        stamped.MergeFrom(item)
        if batch and (size + stamped.ByteSize() > PART_BYTES or len(batch) == _ITEMS_PER_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(stamped)
        size += stamped.ByteSize()
    if batch:
        yield batch
