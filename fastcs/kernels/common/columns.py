"""A table as growth reads it: each column sorted once, for all the trees on any of its rows."""

from collections.abc import Sequence

import numpy as np

from fastcs.kernels.common.arrays import Ints, Longs, Records, record_type
from fastcs.kernels.common.keys import MISSING
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.sorting import make_sorter, sort_column
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel

UNSORTED = -1

COLUMN = record_type(
    n_categories=np.int64,  # 0 for numbers
    n_values=np.int64,  # its codes lie below this, but for MISSING
    n_known=np.int64,  # the rows that have a value, if it is sorted
    slot=np.int64,  # its row of ``order`` if it holds numbers or ordered categories, else UNSORTED
    has_missing=np.bool_,
    has_ties=np.bool_,
)


class Columns(Bundle):
    about: Records  # (columns,) of COLUMN
    codes: Ints  # (columns, rows) a category's code, or a value's rank among the distinct ones
    order: Ints  # (sorted columns, rows) rows by value, missing last; NEW_VALUE marks a rise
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

    codes = np.empty((n_columns, n_rows), np.int32)
    order = np.empty((is_sorted.sum(), n_rows), np.int32)
    sorter = make_sorter(n_rows)
    for slot, column in enumerate(np.flatnonzero(is_sorted).tolist()):
        facts = about[column]
        facts.n_values, facts.n_known = sort_column(
            matrix, column, sorter, order[slot], codes[column]
        )
    about["has_ties"] = about["n_values"] < about["n_known"]
    about["has_missing"] = is_sorted & (about["n_known"] < n_rows)
    if not is_sorted.all():
        _code_categories(matrix, about, codes)
    return Columns(about, codes, order, *_mark_known(about, codes), matrix)


def _mark_known(about: Records, codes: Ints) -> tuple[Longs, Longs]:
    incomplete = np.flatnonzero(about["has_missing"] & (about["n_values"] > 1))
    marks = np.zeros((len(codes), codes.shape[1] // 64 + 1 if len(incomplete) else 0), np.int64)
    for column in incomplete:
        bits = np.packbits(codes[column] != MISSING, bitorder="little")
        marks[column].view(np.uint8)[: len(bits)] = bits
    return marks, np.bitwise_and.reduce(marks[incomplete])


@kernel(allocates=False)
def _code_categories(matrix: Matrix, about: Records, codes: Ints) -> None:
    for i in range(len(about)):
        if about[i].slot == UNSORTED:
            has_missing = False
            for row in range(codes.shape[1]):
                value = value_at(matrix, row, i)
                codes[i, row] = MISSING if np.isnan(value) else int(value)
                has_missing |= np.isnan(value)
            about[i].has_missing = has_missing
