"""Sorting in linear time: a table's column of numbers, once, and a node's packed keys.

A column's values become *ordinals*, integers that sort as they do. A radix sort orders their
leading bits, which nearly always tell the values apart, and an insertion sort settles the rest.
"""

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Bytes, Ints, Longs
from fastcs.kernels.common.keys import MISSING, RANK_SHIFT, copy_keys, rank_of, row_of, with_rank
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.jit.addresses import AHEAD, prefetch
from fastcs.kernels.jit.bits import leading_zeros
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel, subroutine

RADIX = 256
_FEW_KEYS = 40  # up to here an insertion sort beats the radix sort
NEW_VALUE = MISSING + 1  # the bit above a row's number, in a column's order
_ROW_BITS = MISSING.bit_length()
_DIGIT_BITS = 11
_SORTED_BITS = 3 * _DIGIT_BITS  # over half of an ordinal, so that two rounds sort all of it
_LARGEST = np.iinfo(np.int64).max  # the ordinal of a missing value
_MOVES_PER_ROW = 4  # past this the insertion sort would cost more than a second round


class Sorter(Bundle):
    ordinals: Longs  # by row
    keys: Longs  # some bits of an ordinal above its row's number
    spare: Longs
    tally: Longs


def make_sorter(n_rows: int) -> Sorter:
    ordinals, keys, spare = np.empty((3, n_rows), np.int64)
    return Sorter(ordinals, keys, spare, np.empty(1 << _DIGIT_BITS, np.int64))


@kernel(allocates=False)
def sort_column(
    matrix: Matrix, column: int, sorter: Sorter, order: Ints, ranks: Ints
) -> tuple[int, int]:
    """Fill in the column's part of Columns. Returns how many values are distinct, and known."""
    lowest, highest, any_bits = _make_ordinals(matrix, column, sorter.ordinals)
    # Bits that no two ordinals differ in are left out: small whole numbers need one pass.
    shift = max(
        _bit_length(any_bits & -any_bits) - 1,
        _bit_length((highest >> 2) - (lowest >> 2)) + 3 - _SORTED_BITS,
        0,
    )
    for sorts_low_bits in range(2):
        for row in range(len(order)):
            sorter.keys[row] = row
        if sorts_low_bits:
            _sort_by_bits(sorter, 0, 0, _LARGEST)
        _sort_by_bits(sorter, shift, lowest >> shift, (highest >> shift) + 1)
        if _settle_near_ties(sorter.ordinals, sorter.keys, order):
            break
    return _rank(sorter.keys, order, ranks)


@subroutine
def _make_ordinals(matrix: Matrix, column: int, ordinals: Longs) -> tuple[int, int, int]:
    """Integers that sort as the values do. Returns the known ones' range, and all bits they set."""
    lowest, highest, any_bits = _LARGEST, -_LARGEST, 0
    for row in range(len(ordinals)):
        value = value_at(matrix, row, column)
        bits = int64(np.float64(value).view(np.int64))
        ordinal = -(bits & _LARGEST) if bits < 0 else bits
        is_known = value == value
        ordinals[row] = ordinal if is_known else _LARGEST
        lowest = min(lowest, ordinals[row])
        highest = max(highest, ordinal if is_known else -_LARGEST)
        any_bits |= ordinal * is_known
    return min(lowest, highest), highest, any_bits


@subroutine
def _sort_by_bits(sorter: Sorter, shift: int, lowest: int, highest: int) -> None:
    """A stable sort of the keys, by ordinal from bit ``shift`` on, counted from ``lowest``."""
    keys, any_bits = sorter.keys, 0
    for i in range(len(keys)):
        row = keys[i] & MISSING
        bits = (min(sorter.ordinals[row] >> shift, highest) - lowest) & ((1 << _SORTED_BITS) - 1)
        keys[i] = (bits << _ROW_BITS) | row
        any_bits |= bits
    _radix_sort(keys, _ROW_BITS, _bit_length(any_bits), sorter.spare, sorter.tally)


@subroutine
def _settle_near_ties(ordinals: Longs, keys: Longs, order: Ints) -> bool:
    """Finish the order, and leave whole ordinals in ``keys``. False if it is far from sorted."""
    moves_left = _MOVES_PER_ROW * len(ordinals)
    for i in range(len(ordinals)):
        row, place = keys[i] & MISSING, i
        prefetch(ordinals, keys[uint64(min(i + AHEAD, len(ordinals) - 1))] & MISSING)
        ordinal = ordinals[row]
        while place > 0 and keys[place - 1] > ordinal:
            keys[place], order[place] = keys[place - 1], order[place - 1]
            place -= 1
        keys[uint64(place)], order[uint64(place)] = ordinal, row
        moves_left -= i - place
        if moves_left < 0:
            return False
    return True


@subroutine
def _rank(sorted_ordinals: Longs, order: Ints, ranks: Ints) -> tuple[int, int]:
    n_values, n_known, previous = 0, 0, _LARGEST
    for i in range(len(order)):
        is_known = sorted_ordinals[i] != _LARGEST
        is_new = is_known & (sorted_ordinals[i] != previous)
        n_known += is_known
        n_values += is_new
        prefetch(ranks, order[uint64(min(i + AHEAD, len(order) - 1))])
        ranks[uint32(order[i])] = n_values - 1 if is_known else MISSING
        order[i] |= is_new * NEW_VALUE
        previous = sorted_ordinals[i]
    return n_values, n_known


@subroutine
def sort_by_rank(keys: Longs, spare: Longs, tally: Longs) -> None:
    """A stable sort in linear time. ``tally`` has RADIX cells."""
    if len(keys) <= _FEW_KEYS:
        for i in range(1, len(keys)):
            key, j = keys[i], i
            while j > 0 and rank_of(keys[uint64(j - 1)]) > rank_of(key):
                keys[uint64(j)] = keys[uint64(j - 1)]
                j -= 1
            keys[uint64(j)] = key
        return
    any_bits = 0
    for i in range(len(keys)):
        any_bits |= keys[i]
    _radix_sort(keys, RANK_SHIFT, _bit_length(rank_of(any_bits)), spare, tally)


@subroutine
def sort_by_code(present: Longs, spare: Longs, tally: Longs) -> None:
    """For keys that hold a category's code in the place of the row."""
    for i in range(len(present)):
        present[i] = with_rank(present[i], row_of(present[i]))
    sort_by_rank(present, spare, tally)


@subroutine
def sort_rows(rows: Longs, ranks: Ints, target: Longs, spare: Longs, tally: Longs) -> None:
    """Fill ``target`` with the keys of ``rows`` in one column, in order."""
    n_known, end = 0, len(rows)
    for i in range(len(rows)):
        rank = int64(ranks[row_of(rows[i])])
        # Missing values are set apart, since their rank would cost the sort extra passes.
        target[uint64(n_known)] = target[uint64(end - 1)] = with_rank(rows[i], rank)
        n_known += rank != MISSING
        end -= rank == MISSING
    sort_by_rank(target[:n_known], spare, tally)


@subroutine
def sort_by_branch(keys: Longs, branch: Bytes, starts: Longs, spare: Longs) -> None:
    """A stable counting sort by each row's ``branch``. Uses up the branches' ``starts``."""
    for i in range(len(keys)):
        its_branch = branch[row_of(keys[i])]
        spare[uint64(starts[its_branch])] = keys[i]
        starts[its_branch] += 1
    copy_keys(spare, keys)


@subroutine
def _bit_length(number: int) -> int:
    return 64 - leading_zeros(number)


@subroutine
def _radix_sort(keys: Longs, shift: int, n_bits: int, spare: Longs, tally: Longs) -> None:
    """A stable sort by ``n_bits`` from bit ``shift`` on, in digits that ``tally`` has room for."""
    widest = _bit_length(len(tally)) - 1
    n_passes = (n_bits + widest - 1) // widest
    digit_bits = (n_bits + n_passes - 1) // max(n_passes, 1)
    source, target = keys, spare[: len(keys)]
    for done in range(n_passes):
        _sort_by_digit(source, target, shift + done * digit_bits, tally[: 1 << digit_bits])
        source, target = target, source
    if n_passes % 2:
        copy_keys(source, keys)


@subroutine
def _sort_by_digit(source: Longs, target: Longs, shift: int, tally: Longs) -> None:
    mask = len(tally) - 1
    for digit in range(len(tally)):
        tally[digit] = 0
    for i in range(len(source)):
        tally[uint64((source[i] >> shift) & mask)] += 1
    start = 0
    for digit in range(len(tally)):
        tally[digit], start = start, start + tally[digit]
    for i in range(len(source)):
        place = uint64((source[i] >> shift) & mask)
        target[uint64(tally[place])] = source[i]
        tally[place] += 1
