"""The best split in two of one column at one node, by Gini impurity.

A node looks at few of the columns, so none is kept in order. When a column is drawn, the ranks
from the table's one sort put the node's rows into bins, or into order by a radix sort. Here a
missing value's rank is the column's ``n_values``, and a category's rank is its code.

A split's *purity* is the sum over both sides of (sum of squared class weights) / (side's weight).
"""

import numpy as np
from numba import uint32, uint64

from fastcs.kernels.common.arrays import Floats, Longs, Record, Records, record_type
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.keys import MISSING, copy_keys, label_of, pack, rank_of, row_of
from fastcs.kernels.common.sorting import sort_by_rank
from fastcs.kernels.common.weights import SHORTFALL, total
from fastcs.kernels.forest.many_categories import MANY_CATEGORIES, fill_squares, real_share
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import subroutine

MOST_NUMBER_BINS = 4096  # more would leave the cache, and then sorting is faster
BETTER, NO_BETTER, CHANCE = range(3)  # CHANCE: a column's many categories tell nothing here
_CLEARLY = 1 + 1e-12  # so that rounding wins no tie

SPLIT = record_type(
    purity=np.float64,
    unsplit_purity=np.float64,  # of the node itself
    column=np.int64,
    first_is_heavier=np.bool_,
    # A numeric split.
    below=np.int64,  # the ranks on each side of it
    above=np.int64,
    has_missing=np.bool_,
    missing_first=np.bool_,
    # Two groups of categories.
    n_grouped=np.int64,  # the length of Search.grouped ...
    n_first=np.int64,  # ... and how many at its start make the first group
)


class Search(Bundle):
    """A listed bin is a key with its rank in the place of the row."""

    best: Records  # one SPLIT
    grouped: Longs  # listed bins
    keys: Longs  # the node's rows with their ranks, and then perhaps its listed bins
    bins: Floats  # (ranks, classes); all 0 between columns
    squares: Floats  # (ranks, 2) likewise; see many_categories
    class_weights: Floats  # of the node
    first_side: Floats  # (classes,)
    weight: Floats  # by row; empty where all rows weigh 1
    spare: Longs
    tally: Longs


@subroutine
def improve_split(keys: Longs, column: Record, label: int, least: float, search: Search) -> int:
    """Look for a split of ``keys``, whose ranks vary, that is purer than the best, and note it.

    Each side must weigh ``least``. Categories are taken in order of their share of ``label``:
    with two classes, no other two groups are purer.
    """
    best, is_category = search.best[0], column.slot == UNSORTED
    n_cells = column.n_values * len(search.class_weights)
    has_few_values = n_cells <= 4 * len(keys) and column.n_values <= MOST_NUMBER_BINS
    is_binned = is_category or has_few_values
    has_many = is_category and column.n_values > MANY_CATEGORIES
    if has_many:
        fill_squares(keys, search.weight, search.class_weights, search.squares)
    if not has_few_values:
        sort_by_rank(keys, search.spare, search.tally)
    if is_binned:
        _fill_bins(keys, search.weight, column.n_values + 1, search.bins)
        if has_few_values:
            keys = search.keys[: _list_filled_bins(search.bins[: column.n_values + 1], search.keys)]
        else:
            keys = keys[: _list_distinct_ranks(keys)]
    real = real_share(keys, search.bins, search.class_weights, search.squares) if has_many else 1.0
    if real == 0:
        _clear_bins(keys, search.bins)
        return CHANCE
    earlier, unsplit, n_missing = best.purity, best.unsplit_purity, 0
    if has_many:  # its gain must be this much larger to beat the best
        best.purity = unsplit + (earlier - unsplit) / real
    if is_category:
        _order_by_share(keys, label, search)
    else:
        while rank_of(keys[-1 - n_missing]) == column.n_values:
            n_missing += 1

    is_better = False
    # Missing values come last. A second scan starts from them, to try them on the first side.
    for attempt in range(1 + (n_missing > 0)):
        place = _scan(keys, -n_missing * attempt, is_binned, least, search)
        if place:
            best.below, best.above = rank_of(keys[place - 1]), rank_of(keys[place])
            best.has_missing, best.missing_first = n_missing > 0, attempt > 0
            best.n_grouped, best.n_first, is_better = len(keys), place, True
    if is_better and is_category:
        copy_keys(keys, search.grouped[: len(keys)])
    if has_many:
        best.purity = unsplit + (best.purity - unsplit) * real if is_better else earlier
    if is_binned:
        _clear_bins(keys, search.bins)
    return BETTER if is_better else NO_BETTER


@subroutine
def _clear_bins(listed: Longs, bins: Floats) -> None:
    for i in range(len(listed)):
        for k in range(bins.shape[1]):
            bins[row_of(listed[i]), k] = 0.0


@subroutine
def _fill_bins(keys: Longs, weight: Floats, n_bins: int, bins: Floats) -> None:
    """Many rows are dealt to four sets of bins, so that a run of one value is no queue of sums."""
    is_dealt = 16 * n_bins * bins.shape[1] <= len(keys) and 4 * n_bins <= len(bins)
    stride = n_bins if is_dealt else 0
    for i in range(len(keys)):
        key = keys[i]
        place = uint64(rank_of(key) + (i & 3) * stride)
        bins[place, label_of(key)] += weight[row_of(key)] if len(weight) else 1.0
    for place in range(4 * stride - 1, stride - 1, -1):
        for k in range(bins.shape[1]):
            bins[uint64(place - stride), k] += bins[uint64(place), k]
            bins[uint64(place), k] = 0.0


@subroutine
def _list_filled_bins(bins: Floats, listed: Longs) -> int:
    n_listed = 0
    for rank in range(len(bins)):
        listed[uint64(n_listed)] = pack(rank, rank, 0)
        n_listed += total(bins[rank]) > 0
    return n_listed


@subroutine
def _list_distinct_ranks(keys: Longs) -> int:
    n_listed, previous = 0, -1
    for i in range(len(keys)):
        rank = rank_of(keys[i])
        keys[uint64(n_listed)] = pack(rank, rank, 0)
        n_listed += rank != previous
        previous = rank
    return n_listed


@subroutine
def _order_by_share(listed: Longs, label: int, search: Search) -> None:
    for i in range(len(listed)):
        code = row_of(listed[i])
        weights = search.bins[code]
        listed[i] = pack(int(weights[label] / total(weights) * (MISSING - 1)), code, 0)
    sort_by_rank(listed, search.spare, search.tally)
    for i in range(len(listed)):  # so that equal shares may part
        listed[i] = pack(i, row_of(listed[i]), 0)


@subroutine(forceinline=True)
def _scan(keys: Longs, start: int, is_binned: bool, least: float, search: Search) -> int:
    """Move the keys to the first side one by one, from ``start``, which may count from the end.

    Returns the place of the purest split, now noted as the best; or 0 if none beats the best.
    """
    first, both, weight = search.first_side, search.class_weights, search.weight
    first_size = first_squares = second_size = second_squares = 0.0
    for k in range(len(both)):
        first[k] = 0.0
        second_size += both[k]
        second_squares += both[k] ** 2
    best = search.best[0]
    best_place, purity = 0, best.purity
    for i in range(start, len(keys) + start - 1):
        key = keys[i]
        if is_binned:
            moved = search.bins[row_of(key)]
            first_squares = second_squares = step = 0.0
            for k in range(len(moved)):
                first[k] += moved[k]
                first_squares += first[k] ** 2
                second_squares += (both[k] - first[k]) ** 2
                step += moved[k]
        else:
            label, step = uint32(label_of(key)), weight[row_of(key)] if len(weight) else 1.0
            first_squares += step * (2 * first[label] + step)
            second_squares -= step * (2 * (both[label] - first[label]) - step)
            first[label] += step
        first_size += step
        second_size -= step
        # Multiplied out, to need no division; joined by "&", to make one branch that is rare.
        scaled = first_squares * second_size + second_squares * first_size
        is_purer = scaled > purity * _CLEARLY * first_size * second_size
        can_split = (i >= 0) & (rank_of(key) != rank_of(keys[i + 1]))
        if is_purer & can_split & (min(first_size, second_size) >= least - SHORTFALL):
            best_place, purity = i + 1, scaled / (first_size * second_size)
            best.purity, best.first_is_heavier = purity, first_size > second_size
    return best_place
