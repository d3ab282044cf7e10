"""The one sort of a column of numbers, in linear time.

Values become integer keys. A radix sort orders the keys' leading bits, which nearly always tell
the values apart, and an insertion sort settles the rest.
"""

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Ints, Words
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.jit.addresses import AHEAD, prefetch
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel, subroutine
from fastcs.kernels.tree.words import MISSING, bit_length, radix_sort

NEW_VALUE = MISSING + 1  # the bit above a row's number, in a column's order
_ROW_BITS = MISSING.bit_length()
_DIGIT_BITS = 11
_SORTED_BITS = 3 * _DIGIT_BITS  # over half of a key, so that two rounds sort all of it
_LARGEST = np.iinfo(np.int64).max  # the key of a missing value
_MOVES_PER_ROW = 4  # past this the insertion sort would cost more than a second round


class Sorter(Bundle):
    keys: Words  # by row
    words: Words  # some bits of a key above its row's number
    spare: Words
    tally: Words


def make_sorter(n_rows: int) -> Sorter:
    keys, words, spare = np.empty((3, n_rows), np.int64)
    return Sorter(keys, words, spare, np.empty(1 << _DIGIT_BITS, np.int64))


@kernel(_nrt=False)
def sort_column(
    matrix: Matrix, column: int, sorter: Sorter, order: Ints, ranks: Ints
) -> tuple[int, int]:
    """Fill in the column's part of Columns. Returns how many values are distinct, and known."""
    lowest, highest, any_bits = _make_keys(matrix, column, sorter.keys)
    # Bits that no two keys differ in are left out: small whole numbers need one pass.
    shift = max(
        bit_length(any_bits & -any_bits) - 1,
        bit_length((highest >> 2) - (lowest >> 2)) + 3 - _SORTED_BITS,
        0,
    )
    for sorts_low_bits in range(2):
        for row in range(len(order)):
            sorter.words[row] = row
        if sorts_low_bits:
            _sort_by_bits(sorter, 0, 0, _LARGEST)
        _sort_by_bits(sorter, shift, lowest >> shift, (highest >> shift) + 1)
        if _settle_near_ties(sorter.keys, sorter.words, order):
            break
    return _rank(sorter.words, order, ranks)


@subroutine
def _make_keys(matrix: Matrix, column: int, keys: Words) -> tuple[int, int, int]:
    """Integers that sort as the values do. Returns the known ones' range, and all bits they set."""
    lowest, highest, any_bits = _LARGEST, -_LARGEST, 0
    for row in range(len(keys)):
        value = value_at(matrix, row, column)
        bits = int64(np.float64(value).view(np.int64))
        key = -(bits & _LARGEST) if bits < 0 else bits
        is_known = value == value
        keys[row] = key if is_known else _LARGEST
        lowest, highest = min(lowest, keys[row]), max(highest, key if is_known else -_LARGEST)
        any_bits |= key * is_known
    return min(lowest, highest), highest, any_bits


@subroutine
def _sort_by_bits(sorter: Sorter, shift: int, lowest: int, highest: int) -> None:
    """A stable sort of the words, by their keys from bit ``shift`` on, counted from ``lowest``."""
    words, any_bits = sorter.words, 0
    for i in range(len(words)):
        row = words[i] & MISSING
        bits = (min(sorter.keys[row] >> shift, highest) - lowest) & ((1 << _SORTED_BITS) - 1)
        words[i] = (bits << _ROW_BITS) | row
        any_bits |= bits
    radix_sort(words, _ROW_BITS, bit_length(any_bits), sorter.spare, sorter.tally)


@subroutine
def _settle_near_ties(keys: Words, words: Words, order: Ints) -> bool:
    """Finish the order, and leave its whole keys in ``words``. False if it is far from sorted."""
    moves_left = _MOVES_PER_ROW * len(keys)
    for i in range(len(keys)):
        row, place = words[i] & MISSING, i
        prefetch(keys, words[uint64(min(i + AHEAD, len(keys) - 1))] & MISSING)
        key = keys[row]
        while place > 0 and words[place - 1] > key:
            words[place], order[place] = words[place - 1], order[place - 1]
            place -= 1
        words[uint64(place)], order[uint64(place)] = key, row
        moves_left -= i - place
        if moves_left < 0:
            return False
    return True


@subroutine
def _rank(sorted_keys: Words, order: Ints, ranks: Ints) -> tuple[int, int]:
    n_values, n_known, previous = 0, 0, _LARGEST
    for i in range(len(order)):
        is_known = sorted_keys[i] != _LARGEST
        is_new = is_known & (sorted_keys[i] != previous)
        n_known += is_known
        n_values += is_new
        prefetch(ranks, order[uint64(min(i + AHEAD, len(order) - 1))])
        ranks[uint32(order[i])] = n_values - 1 if is_known else MISSING
        order[i] |= is_new * NEW_VALUE
        previous = sorted_keys[i]
    return n_values, n_known
