"""Packed keys: what the tree and the forest sort, scan and partition.

A key holds one row's place in a column, so a scan reads memory in order and compares no floats:

    | rank of the value: 26 bits | row: 26 bits | class: 10 bits |

Indices are cast to unsigned in the hot loops, which spares Numba's check for a negative index.
"""

from typing import Any

from numba import int64, uint64
from numpy.typing import NDArray

from fastcs.kernels.common.arrays import Ints, Longs
from fastcs.kernels.jit.addresses import AHEAD, CACHED_BYTES, prefetch
from fastcs.kernels.jit.compiler import subroutine

ROW_SHIFT = 10
RANK_SHIFT = 36
MISSING = (1 << 26) - 1  # the rank or code of a missing value: it sorts last


@subroutine
def pack(rank: int, row: int, label: int) -> int:
    return (rank << RANK_SHIFT) | (row << ROW_SHIFT) | label


@subroutine
def rank_of(key: int) -> int:
    return key >> RANK_SHIFT


@subroutine
def row_of(key: int) -> int:
    return (key >> ROW_SHIFT) & MISSING


@subroutine
def label_of(key: int) -> int:
    return key & ((1 << ROW_SHIFT) - 1)


@subroutine
def with_rank(key: int, rank: int) -> int:
    return (rank << RANK_SHIFT) | (key & ((1 << RANK_SHIFT) - 1))


@subroutine(forceinline=True)
def look_ahead(by_row: NDArray[Any], keys: Longs, i: int) -> None:
    """In a loop that is at ``keys[i]``: start to load a later key's entry, if it is far away."""
    if by_row.itemsize * len(by_row) > CACHED_BYTES:
        prefetch(by_row, row_of(keys[uint64(min(i + AHEAD, len(keys) - 1))]))


@subroutine(hot=True)
def copy_keys(source: Longs, target: Longs) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@subroutine
def look_up_ranks(keys: Longs, codes: Ints) -> None:
    """A loop of its own: a partition's stores, to places known late, would hold up these loads."""
    for i in range(len(keys)):
        look_ahead(codes, keys, i)
        keys[i] = with_rank(keys[i], int64(codes[row_of(keys[i])]))
