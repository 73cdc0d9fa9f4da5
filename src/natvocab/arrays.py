"""The types of arrays, and ragged rows laid out in them."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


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
