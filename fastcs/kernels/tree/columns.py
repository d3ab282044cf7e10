"""A table as growth reads it: each column sorted once, for all the trees on any of its rows."""

from collections.abc import Sequence

import numpy as np
from numba import uint32, uint64

from fastcs.kernels.arrays import Ints, Record, Records, Words, record_type
from fastcs.kernels.bundles import Bundle
from fastcs.kernels.compiler import kernel, subroutine
from fastcs.kernels.matrix import Matrix, value_at
from fastcs.kernels.prefetch import AHEAD, prefetch
from fastcs.kernels.tree.words import MISSING

UNSORTED = -1
NEW_VALUE = MISSING + 1  # the bit above a row's number, in Columns.order
N_IDLE_CELLS = 8
_LARGEST = np.iinfo(np.int64).max

COLUMN = record_type(
    n_categories=np.int64,  # 0 for numbers
    n_values=np.int64,  # its codes lie below this, but for MISSING
    n_known=np.int64,  # the rows that have a value, if it is sorted
    slot=np.int64,  # its row of ``order`` if it holds numbers or ordered categories, else UNSORTED
    first_cell=np.int64,  # unsorted columns have a cell per category, then one for missing values
    usual_cell=np.int64,  # the commonest of them
    has_missing=np.bool_,
    has_ties=np.bool_,
)


class Columns(Bundle):
    """Most rows hold a column's usual category, so a row lists only its other cells.

    Short lists are filled up with idle cells: a loop whose length the processor foresees is faster.
    """

    about: Records  # (columns,) of COLUMN
    codes: Ints  # (columns, rows) a category's code, or a value's rank among the distinct ones
    order: Ints  # (sorted columns, rows) rows by value, missing last; NEW_VALUE marks a rise
    entry_start: Words  # (rows + 1,) into ``entry_cell``
    entry_cell: Ints
    cell_column: Ints  # (cells,)
    is_incomplete: Ints  # by row: 1 if it misses a value that a test could need; empty if none does
    matrix: Matrix


def index_columns(matrix: Matrix, n_categories: Sequence[int], ordered: Sequence[bool]) -> Columns:
    """Sort and code a table, whose categories are codes and NaN is missing."""
    n_rows, n_columns = matrix.n_rows, len(matrix.places)
    about = np.zeros(n_columns, COLUMN)
    counts = about["n_categories"] = about["n_values"] = np.array(n_categories)
    is_sorted = (counts == 0) | (np.array(ordered) & (counts >= 3))
    about["slot"] = np.where(is_sorted, np.cumsum(is_sorted) - 1, UNSORTED)
    n_cells = np.where(is_sorted, 0, counts + 1)
    about["first_cell"] = np.cumsum(n_cells) - n_cells

    codes = np.empty((n_columns, n_rows), np.int32)
    order = np.empty((is_sorted.sum(), n_rows), np.int32)
    keys, packed = np.empty((2, n_rows), np.int64)
    row_mask = (1 << n_rows.bit_length()) - 1
    for slot, column in enumerate(np.flatnonzero(is_sorted).tolist()):
        # NumPy sorts integers several times faster than it argsorts floats, so the row number
        # takes the place of the key's last bits, and the few near-ties are settled afterwards.
        _pack_keys(matrix, column, row_mask, keys, packed)
        packed.sort()
        if not _rank(keys, packed, row_mask, about, column, order[slot], codes[column]):
            packed[:] = np.argsort(keys, kind="stable")
            _rank(keys, packed, row_mask, about, column, order[slot], codes[column])

    entry_start, entry_cell = np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32)
    if not is_sorted.all():
        _code_categories(matrix, about, codes, np.zeros(n_cells.sum(), np.int64), entry_start)
        lengths = entry_start[1:]
        usual_length = np.searchsorted(np.bincount(lengths).cumsum(), 0.9 * n_rows)
        np.maximum(lengths, min(usual_length, N_IDLE_CELLS), out=lengths).cumsum(out=lengths)
        entry_cell = np.empty(entry_start[-1], np.int32)
        _list_entries(about, codes, entry_start, n_cells.sum(), entry_cell)
    cell_column = np.repeat(np.arange(n_columns, dtype=np.int32), n_cells)
    gappy = np.flatnonzero(about["has_missing"] & (about["n_values"] > 1))
    is_incomplete = np.zeros(n_rows if len(gappy) else 0, np.int32)
    for column in gappy:
        is_incomplete |= codes[column] == MISSING
    return Columns(about, codes, order, entry_start, entry_cell, cell_column, is_incomplete, matrix)


@subroutine
def has_words(column: Record) -> bool:
    """Whether growth keeps the column's rows in order: not if no test can tell them apart."""
    return column.slot != UNSORTED and column.n_values > 1


@kernel
def _pack_keys(matrix: Matrix, column: int, row_mask: int, keys: Words, packed: Words) -> None:
    """Integers that sort as the column's values do, whole and with the row in the last bits."""
    for row in range(len(keys)):
        value = value_at(matrix, row, column) + 0.0  # the sum turns -0.0 into 0.0
        bits = np.float64(value).view(np.int64)
        keys[row] = _LARGEST if np.isnan(value) else bits ^ ((bits >> 63) & _LARGEST)
        packed[row] = (keys[row] & ~row_mask) | row


@kernel
def _rank(
    keys: Words, packed: Words, row_mask: int, about: Records, column: int, order: Ints, ranks: Ints
) -> bool:
    """Finish a nearly sorted order and rank it. False if it is far from sorted."""
    moves_left = 8 * len(keys)
    for i in range(len(keys)):
        row, place = packed[i] & row_mask, i
        prefetch(keys, packed[uint64(min(i + AHEAD, len(keys) - 1))] & row_mask)
        key = keys[uint64(row)]
        while place > 0 and packed[place - 1] > key:
            packed[place], order[place] = packed[place - 1], order[place - 1]
            place -= 1
        packed[place], order[place] = key, row  # up to i, ``packed`` now holds whole keys
        moves_left -= i - place
        if moves_left < 0:
            return False
    n_values, n_known, previous = 0, 0, _LARGEST
    for i in range(len(keys)):
        is_known = packed[i] != _LARGEST
        n_known += is_known
        is_new = is_known & (packed[i] != previous)
        n_values += is_new
        prefetch(ranks, order[uint64(min(i + AHEAD, len(keys) - 1))])
        ranks[uint32(order[i])] = n_values - 1 if is_known else MISSING
        order[i] |= is_new * NEW_VALUE
        previous = packed[i]
    about[column].n_values, about[column].n_known = n_values, n_known
    about[column].has_ties = n_values < n_known
    about[column].has_missing = packed[-1] == _LARGEST
    return True


@subroutine
def _cell(column: Record, code: int) -> int:
    return column.first_cell + min(code, column.n_categories)


@kernel
def _code_categories(
    matrix: Matrix, about: Records, codes: Ints, tally: Words, entry_start: Words
) -> None:
    n_rows = codes.shape[1]
    for i in range(len(about)):
        column = about[i]
        if column.slot != UNSORTED:
            continue
        for row in range(n_rows):
            value = value_at(matrix, row, i)
            codes[i, row] = MISSING if np.isnan(value) else int(value)
            tally[_cell(column, codes[i, row])] += 1
        missing_cell = column.first_cell + column.n_categories
        column.has_missing = tally[missing_cell] > 0
        column.usual_cell = missing_cell
        for cell in range(column.first_cell, missing_cell):
            if tally[cell] > tally[column.usual_cell]:
                column.usual_cell = cell
        for row in range(n_rows):
            entry_start[row + 1] += _cell(column, codes[i, row]) != column.usual_cell


@kernel
def _list_entries(
    about: Records, codes: Ints, entry_start: Words, n_cells: int, entry_cell: Ints
) -> None:
    for row in range(codes.shape[1]):
        entry, end = entry_start[row], entry_start[row + 1]
        for i in range(len(about)):
            if about[i].slot == UNSORTED and entry < end:
                cell = entry_cell[uint64(entry)] = _cell(about[i], codes[i, row])
                entry += cell != about[i].usual_cell
        for idle in range(end - entry):
            entry_cell[uint64(entry + idle)] = n_cells + idle
