"""The stable partition of a node's keys, and the bit sets of rows that can direct it."""

from numba import uint64

from fastcs.kernels.common.arrays import Longs
from fastcs.kernels.common.keys import RANK_SHIFT, copy_keys, row_of
from fastcs.kernels.jit.compiler import subroutine


@subroutine(hot=True)
def partition(keys: Longs, last_rank: int, marks: Longs | None, spare: Longs) -> int:
    """Put first the keys up to ``last_rank``, or else, given ``marks``, those of unmarked rows.

    Both parts keep their order. Returns the length of the first.
    """
    n_second, least_second = 0, (last_rank + 1) << RANK_SHIFT
    for i in range(len(keys)):
        # Both parts get the key and one keeps it: there is no branch to mispredict.
        key = keys[uint64(i - n_second)] = spare[uint64(n_second)] = keys[i]
        n_second += key >= least_second if marks is None else mark_of(key, marks)
    copy_keys(spare, keys[len(keys) - n_second :])
    return len(keys) - n_second


@subroutine
def move_to_end(keys: Longs, count: int) -> None:
    """Put the first ``count`` keys behind the others. Neither part keeps its order."""
    n_swaps = min(count, len(keys) - count)
    behind = keys[len(keys) - n_swaps :]
    for i in range(n_swaps):
        keys[i], behind[i] = behind[i], keys[i]


@subroutine
def drop_marked(source: Longs, marks: Longs, target: Longs) -> None:
    """Fill ``target`` with the unmarked rows of ``source``. The two may start together."""
    i = n_kept = 0
    while n_kept < len(target):
        key = source[uint64(i)]
        target[uint64(n_kept)] = key
        n_kept += 1 - mark_of(key, marks)
        i += 1


@subroutine
def mark_rows(keys: Longs, marks: Longs) -> None:
    for i in range(len(keys)):
        row = row_of(keys[i])
        marks[row >> 6] |= 1 << (row & 63)


@subroutine
def clear_marks(keys: Longs, marks: Longs) -> None:
    """All of them, given every row that has one."""
    for i in range(len(keys)):
        marks[row_of(keys[i]) >> 6] = 0


@subroutine
def mark_of(key: int, marks: Longs) -> int:
    row = row_of(key)
    return (marks[row >> 6] >> (row & 63)) & 1
