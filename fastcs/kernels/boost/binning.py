"""A table as boosting reads it: each value replaced by the number of its bin.

A column's last bin holds its missing values. In a histogram, the bins of all columns lie end to
end, and are called cells.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.boost.row_words import RowWords, row_words
from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Records, record_type
from fastcs.kernels.common.columns import UNSORTED, Columns
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel, subroutine

MAX_BINS = 255  # with the missing values' bin, a byte
LEAST_LEVEL_ROWS = 3  # a rarer category is read as missing, as a new one will be
_ROWS_PER_SHARED_BIN = 3  # where values must share bins, finer ones would only cost time
LARGEST = float(np.finfo(np.float64).max)  # stands for infinity in an encoded table
_CHUNK = 256

BINNED_COLUMN = record_type(
    column=np.int64,  # its place in the table
    first_cell=np.int64,
    n_bins=np.int64,  # without the one for missing values
    slot=np.int64,  # its row of ``narrow`` or, with more than MAX_BINS categories, of ``wide``
    is_categorical=np.bool_,
)


class BinnedTable(Bundle):
    """Partitioning reads one column of many rows, and a histogram all columns of a row."""

    about: Records  # of BINNED_COLUMN, for the columns that vary
    cell_value: Floats  # (cells,) a bin's upper edge, or its category's code
    narrow: Bytes  # (slots, rows)
    by_row: RowWords  # the same bins
    wide: Ints  # (slots, rows)


def bin_table(
    matrix: Matrix,
    rows: Ints,
    n_categories: Sequence[int],
    max_bins: int,
    presorted: Columns | None = None,
    each: Callable[..., Iterable[Any]] = map,
) -> BinnedTable:
    """Bin ``rows``, by their values alone. A column with 0 categories is cut in order.

    ``presorted`` only saves a sort. ``each`` is ``map``, or its like over threads.
    """
    most_shared = max(len(rows), MAX_BINS) // _ROWS_PER_SHARED_BIN

    def bin_column(column: int) -> tuple[Floats, Any]:
        values = np.empty(len(rows))
        _read_column(matrix, column, rows, values)
        if n_categories[column]:
            return _bin_categories(values, n_categories[column])
        distinct, counts = _distinct(values, rows, column, presorted)
        edges = np.empty(max_bins if len(distinct) <= max_bins else min(max_bins, most_shared))
        edges = edges[: _choose_edges(distinct, counts, edges)]
        del distinct, counts
        bins = np.empty(len(rows), np.uint8)
        _bin_numbers(edges, values, bins)
        return edges, bins

    binned = enumerate(each(bin_column, range(len(n_categories))))
    varying = [(i, values, bins) for i, (values, bins) in binned if bins.min() < bins.max()]
    about = np.zeros(len(varying), BINNED_COLUMN)
    about["column"] = [column for column, _, _ in varying]
    about["n_bins"] = [len(values) for _, values, _ in varying]
    about["first_cell"] = np.cumsum(about["n_bins"] + 1) - about["n_bins"] - 1
    about["is_categorical"] = np.array(n_categories)[about["column"]] > 0
    is_wide = about["n_bins"] > MAX_BINS
    about["slot"] = np.where(is_wide, np.cumsum(is_wide), np.cumsum(~is_wide)) - 1

    narrow = np.empty((np.count_nonzero(~is_wide), len(rows)), np.uint8)
    wide = np.empty((is_wide.sum(), len(rows)), np.int32)
    cell_value = np.full(len(about) + about["n_bins"].sum(), np.nan)
    for bins_of_column in about[::-1]:
        _, values, bins = varying.pop()  # so that no column is held twice for long
        (wide if bins_of_column.n_bins > MAX_BINS else narrow)[bins_of_column.slot] = bins
        cell_value[
            bins_of_column.first_cell : bins_of_column.first_cell + bins_of_column.n_bins
        ] = values
    by_row = row_words(
        narrow, about["first_cell"][~is_wide], about["n_bins"][~is_wide], len(cell_value)
    )
    return BinnedTable(about, cell_value, narrow, by_row, wide)


def _bin_categories(values: Floats, n_categories: int) -> tuple[Floats, Any]:
    codes = np.fmin(values, n_categories, out=values).astype(np.int32)
    common = np.flatnonzero(np.bincount(codes)[:n_categories] >= LEAST_LEVEL_ROWS)
    bin_of = np.full(n_categories + 1, len(common), np.min_scalar_type(len(common)))
    bin_of[common] = np.arange(len(common))
    return common.astype(np.float64), bin_of.take(codes)


def _distinct(
    values: Floats, rows: Ints, column: int, presorted: Columns | None
) -> tuple[Floats, Ints]:
    """The known values in ascending order, and how often each occurs."""
    if presorted is None or presorted.about[column].slot == UNSORTED:
        distinct, counts = np.sort(values), np.empty(len(values), np.int32)
        n_distinct = _count_runs(distinct, counts)
    else:
        n_ranks = presorted.about[column].n_values
        distinct, counts = np.empty(n_ranks), np.zeros(n_ranks, np.int32)
        n_distinct = _count_ranks(values, rows, presorted.codes[column], distinct, counts)
    return distinct[:n_distinct], counts[:n_distinct]


@kernel(allocates=False)
def _read_column(matrix: Matrix, column: int, rows: Ints, values: Floats) -> None:
    for i in range(len(rows)):
        values[i] = value_at(matrix, rows[i], column)


@kernel(allocates=False)
def _count_runs(ascending: Floats, counts: Ints) -> int:
    n_distinct, count, previous = 0, 0, np.nan
    for value in ascending:
        if np.isnan(value):
            break
        n_distinct += value != previous
        count = 1 if value != previous else count + 1
        ascending[uint64(n_distinct - 1)], counts[uint64(n_distinct - 1)] = value, count
        previous = value
    return n_distinct


@kernel(allocates=False)
def _count_ranks(values: Floats, rows: Ints, ranks: Ints, distinct: Floats, counts: Ints) -> int:
    for i in range(len(rows)):
        if not np.isnan(values[i]):
            rank = uint32(ranks[uint32(rows[i])])
            distinct[rank] = values[i]
            counts[rank] += 1
    n_distinct = 0
    for rank in range(len(counts)):
        count = counts[rank]
        distinct[uint64(n_distinct)], counts[uint64(n_distinct)] = distinct[rank], count
        n_distinct += count > 0
    return n_distinct


@kernel(allocates=False)
def _choose_edges(distinct: Floats, counts: Ints, edges: Floats) -> int:
    """Fill in the bins' upper edges, the last of them LARGEST. Returns how many there are.

    A value that fills a bin by itself gets one, as does an infinity; the rest share the other bins
    equally. So a common value uses up no quantiles, and hides no rare neighbour.
    """
    n_values, n_bins = len(distinct), len(edges)
    full, n_full, rest = _full_bin(counts, n_bins)
    n_edges, filled = 0, 0
    for i in range(n_values - 1):
        bins_left = n_bins - n_edges
        if bins_left == 1:
            break
        is_full = counts[i] >= full
        n_full -= is_full
        filled += 0 if is_full else counts[i]
        below, above = distinct[i], distinct[i + 1]
        is_apart = is_full or counts[i + 1] >= full or max(-below, above) == LARGEST
        # One bin is held back for an infinity to come.
        n_shared = bins_left - n_full - (distinct[n_values - 1] == LARGEST)
        if n_values - i <= bins_left or is_apart or (n_shared > 1 and filled * n_shared >= rest):
            edges[n_edges] = _between(below, above)
            n_edges, rest, filled = n_edges + 1, rest - filled, 0
    edges[n_edges] = LARGEST
    return n_edges + 1


@subroutine
def _full_bin(counts: Ints, n_bins: int) -> tuple[int, int, int]:
    """The count at which a value gets its own bin, how many reach it, and the other rows."""
    full, n_full, rest = 2**31, 0, 0
    for i in range(len(counts)):
        rest += counts[i]
    while True:
        lower, n_reaching, others = rest // (n_bins - n_full) + 1, 0, 0
        for i in range(len(counts)):
            n_reaching += counts[i] >= lower
            others += counts[i] * (counts[i] < lower)
        # Each may also cut short the bin before it, so only half the bins can be theirs.
        if n_reaching <= n_full or 2 * n_reaching >= n_bins:
            return full, n_full, rest
        full, n_full, rest = lower, n_reaching, others


@subroutine
def _between(below: float, above: float) -> float:
    """Halfway, so that a value that has lost precision stays on its side."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


@kernel(allocates=False)
def _bin_numbers(edges: Floats, values: Floats, bins: Bytes) -> None:
    for start in range(0, len(values), _CHUNK):
        find_bins(edges, values[start : start + _CHUNK], bins[start : start + _CHUNK])


@subroutine(forceinline=True)
def find_bins(edges: Floats, values: Floats, bins: Any) -> None:
    """The first edge that each value does not exceed; ``len(edges)`` for a missing one.

    All the binary searches advance together, so that none waits for its own loads.
    """
    n_steps = 0
    while 2 << n_steps < len(edges):
        n_steps += 1
    # The first comparison leaves a power of two of edges, so the others can shift: LLVM would turn
    # a product into a branch.
    middle, upper_start = edges[(1 << n_steps) - 1], len(edges) - (1 << n_steps)
    for i in range(len(values)):
        bins[i] = upper_start if middle < values[i] else 0
    for shift in range(n_steps - 1, -1, -1):
        ahead = edges[(1 << shift) - 1 :]
        for i in range(len(values)):
            bins[i] += int64(ahead[uint64(bins[i])] < values[i]) << shift
    for i in range(len(values)):
        bins[i] = len(edges) if np.isnan(values[i]) else bins[i]
