"""Compiled loops over arrays, and the running of them on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

P = ParamSpec("P")
T = TypeVar("T")

_SLICES_PER_CORE = 4


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile on first call and keep the code on disk. Kernels release the GIL.

    Numba notices an edit to a kernel's own file only: after changing a kernel that other files call,
    run `make clean`.
    """
    return cast(Callable[P, T], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner_kernel(function: Callable[P, T]) -> Callable[P, T]:
    """A kernel that allocates nothing, and so counts no references.

    Counting those of a tuple of arrays on every call costs several times the work of an inner loop.
    """
    return cast(
        Callable[P, T],
        numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, forceinline=True)(function),
    )


def in_slices(work: Callable[[int, int], T], count: int, *, smallest: int) -> list[T]:
    """Call `work(first, stop)` on slices of `range(count)`, none under `smallest`, in threads."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slices = min(cores * _SLICES_PER_CORE, count // smallest)
    if slices < 2:
        return [work(0, count)]
    bounds = [count * part // slices for part in range(slices + 1)]
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(lambda span: work(*span), pairwise(bounds)))


def starts_of(lengths: NDArray[np.integer]) -> Longs:
    """Offsets of ragged rows: row `i` is `values[starts[i]:starts[i + 1]]`."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ragged_rows(starts: Longs, rows: NDArray[np.integer]) -> tuple[Longs, Longs]:
    """For every value in the given ragged rows: which of `rows` it is in, and its place among the values."""
    lengths = starts[rows + 1] - starts[rows]
    owner = np.repeat(np.arange(len(rows)), lengths)
    return owner, np.arange(len(owner)) + (starts[rows] - starts_of(lengths)[:-1])[owner]
