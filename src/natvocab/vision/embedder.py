"""From marks to features: read each image once, and compute only what the cache lacks."""

import hashlib
import math
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.errors import InputError
from natvocab.marks import BOX
from natvocab.settings import Method
from natvocab.vision import IMAGE_MODELS, PATCH_SIZES, require_extra
from natvocab.vision.cache import FeatureCache, default_cache_folder
from natvocab.vision.features import PROBLEM_SCHEMA, Embeddings, Features, Vectors, unit, widths_of
from natvocab.vision.patches import WHOLE_IMAGE, Patches, Region, cut
from natvocab.vision.sources import ImageSources, Unreachable, UnusableImage, version_of, without_secrets
from natvocab.vision.weights import find_weights

if TYPE_CHECKING:
    from natvocab.vision.network import Network

Key = TypeVar("Key")
_Patch = tuple[int, bytes, Region]  # its row among a call's distinct patches, and its key in the cache
_IN_FLIGHT = 2  # a GPU always has a batch queued behind the one it works on
_FEATURES_VERSION = 2  # raise this when the same weights and pixels would give other features
# A point's patch spans so many times its thing's extent, within these shares of the image. In a larger
# patch a network sees the scene, even around a thing as large as the sky.
_MARGIN, _LEAST_SIDE, _MOST_SIDE, _STEP = 2.5, 0.125, 0.25, math.sqrt(2)
_TEXTS_A_BATCH = 32
_REGIONS_A_JOB = 256  # bounds the memory that an image with thousands of boxes takes
_COMPUTED_BEFORE_COMPILING = 200_000  # patches; compiling takes about as long as so many


class Batches(Generic[Key]):
    """`deliver` gets each batch's keys and features. A batch holds patches of one size."""

    def __init__(
        self, network: "Network", deliver: Callable[[Sequence[Key], NDArray[np.float16]], None]
    ) -> None:
        self._network = network
        self._deliver = deliver
        self._filling: dict[int, tuple[list[Key], list[Patches]]] = defaultdict(lambda: ([], []))
        self._running: deque[tuple[list[Key], Callable[[], NDArray[np.float16]]]] = deque()

    def add(self, keys: Sequence[Key], patches: Patches) -> None:
        side = patches.shape[1]
        while keys:
            waiting, stacks = self._filling[side]
            room = max(self._network.batch_size - len(waiting), 1)  # a batch shrinks when memory runs out
            waiting += keys[:room]
            stacks.append(patches[:room])
            keys, patches = keys[room:], patches[room:]
            if len(waiting) >= self._network.batch_size:
                self._start(side)
                self._collect(leaving=_IN_FLIGHT)

    def finish(self) -> None:
        for side in list(self._filling):
            self._start(side)
        self._collect(leaving=0)

    def _start(self, side: int) -> None:
        keys, stacks = self._filling.pop(side)
        self._running.append((keys, self._network.start(stacks)))

    def _collect(self, *, leaving: int) -> None:
        while len(self._running) > leaving:
            keys, wait = self._running.popleft()
            self._deliver(keys, wait())


class _Job(NamedTuple):
    uri: str | None
    first: int  # its regions are the distinct patches from this one on
    regions: list[Region]


@dataclass
class _Prepared:
    job: _Job
    content: bytes = b""
    cached: dict[int, NDArray[np.float16]] = field(default_factory=dict)
    stacks: list[tuple[list[int], Patches]] = field(default_factory=list)
    problem: UnusableImage | None = None

    @property
    def new(self) -> list[int]:
        return [place for place in range(len(self.job.regions)) if place not in self.cached]


class Embedder:
    """`model` is a name on the model hub or a folder. Torch loads only for a patch that is not cached.

    A point's patch suits the size of its image and its `extent`, unless `patch_size` gives it in pixels.
    Threads may share one. `computed` counts the patches that have gone through the network.
    """

    def __init__(
        self,
        sources: ImageSources,
        *,
        model: str = IMAGE_MODELS["default"],
        patch_size: int | None = None,
        cache: str | os.PathLike[str] | None = None,
        device: str | None = None,
        on_progress: Callable[[int, int], object] = lambda done, total: None,
    ) -> None:
        require_extra()
        if patch_size is not None and not 1 <= patch_size <= 10_000:
            raise InputError(f"A patch cannot be {patch_size} pixels a side. Give from 1 to 10,000.")
        self.weights = find_weights(model)
        self.widths = widths_of(self.weights)
        self.patch_size = patch_size
        self.computed = 0
        self._others: dict[tuple[str, int | None], Embedder] = {}
        self._another = partial(Embedder, sources, cache=cache, device=device, on_progress=on_progress)
        self.sources = sources
        self._device = device
        self._on_progress = on_progress
        self._one_at_a_time = threading.Lock()
        signature = f"{self.weights.digest}-{patch_size or 'scaled'}-{_FEATURES_VERSION}"
        self._cache = FeatureCache(Path(cache or default_cache_folder()), signature)

    def __enter__(self) -> "Embedder":
        return self

    def __exit__(self, *exception: object) -> None:
        self._cache.close()
        for other in self._others.values():
            other.__exit__()

    def like(self, *, model: str, patch_size: int | None) -> "Embedder":
        """One with the same sources, cache folder and device, which is closed with this one."""
        if (model, patch_size) == (self.weights.name, self.patch_size):
            return self
        if (model, patch_size) not in self._others:
            self._others[model, patch_size] = self._another(model=model, patch_size=patch_size)
        return self._others[model, patch_size]

    def for_method(self, method: Method) -> "Embedder":
        """With that method's patches, unless this one was given a size."""
        return self.like(model=self.weights.name, patch_size=self.patch_size or PATCH_SIZES[method])

    @cached_property
    def network(self) -> "Network":
        from natvocab.vision.network import Network

        return Network(self.weights, self._device)

    @property
    def reads_text(self) -> bool:
        return self.weights.reads_text

    @cached_property
    def logit_scale(self) -> float:
        """What an image-text model multiplies the cosine of a patch and a text by, to get log odds."""
        return math.exp(self.weights.number("logit_scale"))

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors of texts, in the space of the patches' `last_layer`."""
        if not self.reads_text:
            raise InputError(
                f"The model {self.weights.name} cannot read text.\nUse one of the SigLIP or CLIP families."
            )
        # A text is cached as a picture would be, under a digest that no picture's bytes can have.
        contents = {text: b"text" + hashlib.sha256(text.encode()).digest() for text in texts}
        found = {text: self._cache.of(content).get(WHOLE_IMAGE) for text, content in contents.items()}
        new = iter([text for text, vector in found.items() if vector is None])
        while batch := list(islice(new, _TEXTS_A_BATCH)):
            with self._one_at_a_time:
                vectors = self.network.read(batch)
            self._cache.store([(contents[text], WHOLE_IMAGE) for text in batch], vectors)
            found.update(zip(batch, vectors, strict=True))
        return unit(np.array([found[text] for text in texts], np.float32).reshape(-1, self.widths[0]))

    def embed(
        self,
        marks: pl.DataFrame,
        *,
        contents: dict[str, bytes] | None = None,
        sources: ImageSources | None = None,
        beside: "Embedder | None" = None,
    ) -> Embeddings:
        """The features of marks with `image_uri` and, optionally, a point or a box in fractions.

        A point's `extent` is how much of an image such a thing usually spans, as a share of its side.
        An image that cannot be used costs only its own marks. `sources` replace the embedder's own.

        `contents` collects each image's digest. When it is passed again, an unchanged image whose patches
        are all cached is not read, and so is not checked against `sources` either.

        An embedder `beside` this one caches its features of the same new patches, so they are cut only once.
        """
        wanted = patches_of(marks, scaled=self.patch_size is None)
        distinct = wanted.unique().sort(wanted.columns)
        numbered = distinct.with_row_index()
        patch = wanted.join(numbered, on=wanted.columns, nulls_equal=True, maintain_order="left")[
            "index"
        ].to_numpy()
        vectors = np.zeros((len(distinct), sum(self.widths)), np.float16)
        problems: list[tuple[str | None, str | None, bool | None]] = [(None, None, None)]
        problem_of = np.zeros(len(distinct), np.int64)
        feeds = [_Feed(self, vectors), *([_Feed(beside)] if beside else [])]

        prepare = partial(self._prepare, sources or self.sources, {} if contents is None else contents)
        for prepared in self._prepared(_jobs(distinct), prepare):
            uri, first, regions = prepared.job
            if problem := prepared.problem:
                problem_of[first : first + len(regions)] = len(problems)
                problems.append(
                    (uri and without_secrets(uri), str(problem), isinstance(problem, Unreachable))
                )
            for place, stored in prepared.cached.items():
                vectors[first + place] = stored
            for places, stack in prepared.stacks:
                keys = [(first + at, prepared.content, regions[at]) for at in places]
                for feed in feeds:
                    feed.add(keys, stack)
            self._on_progress(first + len(regions), len(distinct))
        for feed in feeds:
            feed.finish()

        table = pl.DataFrame(problems, schema=PROBLEM_SCHEMA, orient="row")
        return Embeddings(Features(vectors[patch], self.widths), table[problem_of[patch]])

    def _prepared(self, jobs: Iterable[_Job], prepare: Callable[[_Job], _Prepared]) -> Iterator[_Prepared]:
        """Threads read, decode and cut a bounded way ahead. Pillow and hashlib work outside the GIL."""
        workers = min(max(os.cpu_count() or 1, 4), 16)
        pool = ThreadPoolExecutor(workers, "natvocab-images")
        try:
            submitted = (pool.submit(prepare, job) for job in jobs)
            ahead: deque[Future[_Prepared]] = deque(islice(submitted, 2 * workers))
            while ahead:
                ahead.extend(islice(submitted, 1))
                yield ahead.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _prepare(self, sources: ImageSources, contents: dict[str, bytes], job: _Job) -> _Prepared:
        try:
            if not job.uri:
                raise UnusableImage("These marks have no image_uri. Add that column, with a path or a URL.")
            version = version_of(job.uri)
            if version in contents and not (prepared := self._looked_up(job, contents[version])).new:
                return prepared
            data = sources.read(job.uri)
            contents[version] = content = hashlib.sha256(data).digest()
            prepared = self._looked_up(job, content)
            if new := prepared.new:
                regions = [job.regions[place] for place in new]
                stacks = cut(data, regions, point_size=self.patch_size)
                prepared.stacks = [([new[place] for place in places], stack) for places, stack in stacks]
        except UnusableImage as problem:
            return _Prepared(job, problem=problem)
        return prepared

    def _looked_up(self, job: _Job, content: bytes) -> _Prepared:
        stored = self._cache.of(content)
        cached = {place: stored[region] for place, region in enumerate(job.regions) if region in stored}
        return _Prepared(job, content, cached)


class _Feed:
    """One call's patches on their way through an embedder's network, into its cache and any `vectors`."""

    def __init__(self, embedder: Embedder, vectors: NDArray[np.float16] | None = None) -> None:
        self._embedder, self._vectors = embedder, vectors
        self._batches: Batches[_Patch] | None = None

    def add(self, keys: Sequence[_Patch], patches: Patches) -> None:
        with self._embedder._one_at_a_time:
            network = self._embedder.network
            self._batches = self._batches or Batches(network, self._keep)
            if self._embedder.computed >= _COMPUTED_BEFORE_COMPILING and network.can_compile:
                network.compile()
            self._batches.add(keys, patches)

    def finish(self) -> None:
        if self._batches:
            with self._embedder._one_at_a_time:
                self._batches.finish()

    def _keep(self, keys: Sequence[_Patch], features: NDArray[np.float16]) -> None:
        self._embedder.computed += len(keys)
        self._embedder._cache.store([key[1:] for key in keys], features)
        if self._vectors is not None:
            self._vectors[[row for row, _, _ in keys]] = features


def patches_of(marks: pl.DataFrame, *, scaled: bool) -> pl.DataFrame:
    """Each mark's `image_uri` and region: its box, else its point, else the whole image."""

    def column(name: str, kind: type[pl.DataType]) -> pl.Expr:
        return (pl.col(name) if name in marks else pl.repeat(None, len(marks))).cast(kind).alias(name)

    corners = (
        pl.coalesce(column(name, pl.Float64), column(name[0], pl.Float64), whole).clip(0, 1)
        for name, whole in zip(BOX, WHOLE_IMAGE[:4], strict=True)
    )
    # In steps, so that a point whose meaning shifts a little keeps its cached features.
    steps = (
        (_MARGIN * column("extent", pl.Float64)).fill_null(1).clip(_LEAST_SIDE, _MOST_SIDE).log(_STEP).round()
    )
    side = pl.when(pl.col("x_min") == pl.col("x_max"), pl.col("y_min") == pl.col("y_max"), scaled)
    regions = marks.select(column("image_uri", pl.String), *corners, side=_STEP**steps)
    return regions.with_columns(side=side.then("side").otherwise(0.0))


def _jobs(distinct: pl.DataFrame) -> Iterator[_Job]:
    start = 0
    for count, uri in distinct["image_uri"].rle().struct.unnest().iter_rows():
        for first in range(start, start + count, _REGIONS_A_JOB):
            yield _Job(uri, first, distinct[first : min(first + _REGIONS_A_JOB, start + count), 1:].rows())
        start += count
