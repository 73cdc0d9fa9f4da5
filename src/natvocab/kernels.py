"""Compiled loops over arrays, and the running of them on every core."""

import hashlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import polars as pl
from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator
from numba.core.runtime import rtsys

P = ParamSpec("P")
T = TypeVar("T")

_SLICES_PER_CORE = 4
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from natvocab\.([\w.]+) import", re.MULTILINE)


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compiled with the wheel, or else on first call and kept on disk. Kernels release the GIL."""
    return _compiled(function)


def inner_kernel(function: Callable[P, T]) -> Callable[P, T]:
    """A kernel that allocates nothing, and so counts no references.

    Counting those of a tuple of arrays on every call costs several times the work of an inner loop.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def in_slices(work: Callable[[int, int], T], count: int, *, smallest: int) -> list[T]:
    """Call `work(first, stop)` on slices of `range(count)`, none under `smallest`, in threads."""
    cores = pl.thread_pool_size()  # which heeds a container's limit, and POLARS_MAX_THREADS
    slices = min(cores * _SLICES_PER_CORE, count // smallest)
    if slices < 2:
        return [work(0, count)]
    bounds = [count * part // slices for part in range(slices + 1)]
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(lambda span: work(*span), pairwise(bounds)))


def _compiled(function: Callable[P, T], **options: bool) -> Callable[P, T]:
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    _require(dispatcher, "_cache")
    dispatcher._cache = _KernelCache(function)
    return cast(Callable[P, T], dispatcher)


def _require(part: object, *names: str) -> None:
    """Numba has no public hook for one function's cache, and setting a renamed attribute would do nothing."""
    if missing := [name for name in names if not hasattr(part, name)]:
        raise ImportError(
            f"natvocab cannot use Numba {numba.__version__}, which lacks {missing[0]}.\n"
            "Install the version that `pip check` asks for."
        )


class _Unwritable(InTreeCacheLocator):  # type: ignore[misc]
    def ensure_cache_path(self) -> None:
        """Numba would refuse to run where it can write nowhere."""


class _Locators(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _Unwritable)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache notices a change to a kernel's file, but not to the kernels that it calls.

    Nor does it read a folder that it cannot write to, as a wheel's may be. See scripts/compile_kernels.py.
    """

    _impl_class = _Locators

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        _require(super(), "load_overload")
        _require(self, "_load_overload", "_cache_file")
        _require(self._cache_file, "_source_stamp", "_version", "_cache_path", "_index_path", "_index_name")
        self._source = Path(function.__code__.co_filename)
        self._cache_file._source_stamp = stamp = _stamp(self._source)
        # Only the version is compared before the index is unpickled, which fails once a type is renamed.
        self._cache_file._version = (numba.__version__, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load all that compiling needs, which takes longer than a small build.
        rtsys.initialize(context)
        for kept in (self._shipped(), self):
            with suppress(OSError):
                if compiled := kept._load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # the next run compiles it again
            super().save_overload(signature, compiled)

    def _shipped(self) -> "_KernelCache":
        """The wheel's code, under the same keys: the sources, Python, Numba, and the processor."""
        shipped, folder = copy(self), self._source.with_name("__kernels__")
        shipped._cache_file = files = copy(self._cache_file)
        files._cache_path, files._index_path = folder, folder / files._index_name
        return shipped


@cache
def _stamp(file: Path) -> list[bytes]:
    """The digests of a file and of every file of this package that it imports, however indirectly."""
    files = [file]
    for one in files:
        files += [imported for imported in _read(one)[1] if imported not in files]
    return [_read(one)[0] for one in files]


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    source = file.read_bytes()
    paths = (_PACKAGE / name.decode().replace(".", "/") for name in dict.fromkeys(_IMPORT.findall(source)))
    imported = [path / "__init__.py" if path.is_dir() else path.with_suffix(".py") for path in paths]
    return hashlib.sha256(source).digest(), imported
