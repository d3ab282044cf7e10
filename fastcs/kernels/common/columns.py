"""A table as growth reads it: each column sorted once, for all the trees on any of its rows."""

from collections.abc import Sequence

import numpy as np

from fastcs.kernels.common.arrays import Ints, Longs, Record, Records, record_type
from fastcs.kernels.common.keys import MISSING
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.sorting import make_sorter, sort_column
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel, subroutine

UNSORTED = -1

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
    """Most rows hold a column's usual category, so a row lists only its other cells."""

    about: Records  # (columns,) of COLUMN
    codes: Ints  # (columns, rows) a category's code, or a value's rank among the distinct ones
    order: Ints  # (sorted columns, rows) rows by value, missing last; NEW_VALUE marks a rise
    entry_start: Longs  # (rows + 1,) into ``entry_cell``
    entry_cell: Ints
    cell_column: Ints  # (cells,)
    known_marks: Longs  # (columns, rows / 64) a bit for each row: whether it has a value
    complete_marks: Longs  # whether it has one in each column that varies. Both empty if all do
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
    sorter = make_sorter(n_rows)
    for slot, column in enumerate(np.flatnonzero(is_sorted).tolist()):
        own = about[column]
        own.n_values, own.n_known = sort_column(matrix, column, sorter, order[slot], codes[column])
    about["has_ties"] = about["n_values"] < about["n_known"]
    about["has_missing"] = is_sorted & (about["n_known"] < n_rows)

    entry_start, entry_cell = np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32)
    if not is_sorted.all():
        _code_categories(matrix, about, codes, np.zeros(n_cells.sum(), np.int64), entry_start)
        entry_start.cumsum(out=entry_start)
        entry_cell = np.empty(entry_start[-1], np.int32)
        _list_entries(about, codes, entry_start[:-1].copy(), entry_cell)
    cell_column = np.repeat(np.arange(n_columns, dtype=np.int32), n_cells)
    marks = _mark_known(about, codes)
    return Columns(about, codes, order, entry_start, entry_cell, cell_column, *marks, matrix)


def _mark_known(about: Records, codes: Ints) -> tuple[Longs, Longs]:
    incomplete = np.flatnonzero(about["has_missing"] & (about["n_values"] > 1))
    marks = np.zeros((len(codes), codes.shape[1] // 64 + 1 if len(incomplete) else 0), np.int64)
    for column in incomplete:
        bits = np.packbits(codes[column] != MISSING, bitorder="little")
        marks[column].view(np.uint8)[: len(bits)] = bits
    return marks, np.bitwise_and.reduce(marks[incomplete])


@subroutine
def has_keys(column: Record) -> bool:
    """Whether growth keeps the column's rows in order: not if no split can tell them apart."""
    return column.slot != UNSORTED and column.n_values > 1


@subroutine
def _cell(column: Record, code: int) -> int:
    return column.first_cell + min(code, column.n_categories)


@kernel(allocates=False)
def _code_categories(
    matrix: Matrix, about: Records, codes: Ints, tally: Longs, entry_start: Longs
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


@kernel(allocates=False)
def _list_entries(about: Records, codes: Ints, next_entry: Longs, entry_cell: Ints) -> None:
    for i in range(len(about)):
        if about[i].slot == UNSORTED:
            for row in range(codes.shape[1]):
                cell = _cell(about[i], codes[i, row])
                if cell != about[i].usual_cell:
                    entry_cell[next_entry[row]] = cell
                    next_entry[row] += 1
