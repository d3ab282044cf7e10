"""The best split in two of one column at one node, by Gini impurity.

A node looks at few of the columns, so none is kept in order. When a column is drawn, the ranks
from the table's one sort put the node's rows into bins, or into order by a radix sort. Here a
missing value's rank is the column's ``n_values``, and a category's rank is its code.

A split's *purity* is the sum over both sides of (sum of squared class weights) / (side's weight).
"""

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Longs, Record, Records, record_type
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.keys import (
    MISSING,
    copy_keys,
    label_of,
    look_ahead,
    pack,
    rank_of,
    row_of,
    with_rank,
)
from fastcs.kernels.common.sorting import sort_by_rank
from fastcs.kernels.common.weights import SHORTFALL, sum_by_class, total
from fastcs.kernels.forest.bins import (
    bin_few_rows,
    clear_bins,
    count_two_classes,
    fill_bins,
    list_distinct_ranks,
    list_filled_bins,
)
from fastcs.kernels.forest.many_categories import MANY_CATEGORIES, fill_squares, real_share
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import subroutine

NARROW = 255  # the most values whose ranks, with that of a missing value, fit a byte
MOST_NUMBER_BINS = 4096  # more would leave the cache, and then sorting is faster
_CLEARLY = 1 + 1e-12  # so that rounding wins no tie

SPLIT = record_type(
    purity=np.float64,
    unsplit_purity=np.float64,  # of the node itself
    column=np.int64,
    first_is_heavier=np.bool_,
    # A numeric split.
    below=np.int64,  # the keys on each side of it
    above=np.int64,
    has_missing=np.bool_,
    missing_first=np.bool_,
    # Two groups of categories.
    n_grouped=np.int64,  # the length of Search.grouped ...
    n_first=np.int64,  # ... and how many at its start make the first group
)


class Search(Bundle):
    best: Records  # one SPLIT
    grouped: Longs  # listed bins
    keys: Longs  # the node's rows with their ranks, and then perhaps its listed bins
    bins: Floats  # (ranks, classes); all 0 between columns
    counts: Ints  # 8 for each narrow rank, likewise
    seen: Longs  # a bit for each narrow rank, likewise
    squares: Floats  # (ranks, 2) likewise; see many_categories
    class_weights: Floats  # of the node
    first_side: Floats  # (classes,)
    weight: Floats  # by row; empty where all rows weigh 1
    spare: Longs
    tally: Longs


@subroutine
def list_values(
    rows: Longs, column: Record, narrow_ranks: Bytes, ranks: Ints, search: Search
) -> tuple[int, bool]:
    """Start ``search.keys`` with a node's filled bins, or else with its sorted rows.

    Returns how many they are, or 0 if the column is constant, and whether they are bins. One key
    stands for all rows that lack the value.
    """
    bins, keys, n_bins = search.bins, search.keys, column.n_values + 1
    is_category = column.slot == UNSORTED
    has_many = is_category and column.n_values > MANY_CATEGORIES
    has_few_values = (
        column.n_values * bins.shape[1] <= 4 * len(rows) and column.n_values <= MOST_NUMBER_BINS
    )
    is_binned = is_category or has_few_values
    if column.n_values <= NARROW and not has_many and (is_binned or bins.shape[1] == 2):
        if len(rows) < 2 * n_bins:
            seen = search.seen[: (n_bins + 31) >> 5]
            n_keys = bin_few_rows(rows, narrow_ranks, search.weight, bins, seen, keys)
        else:
            if bins.shape[1] == 2 and len(search.weight) == 0:
                count_two_classes(rows, narrow_ranks, n_bins, search.counts, bins)
            else:
                fill_bins(rows, narrow_ranks, search.weight, n_bins, bins)
            n_keys = list_filled_bins(bins[:n_bins], keys)
        if n_keys == 1:
            clear_bins(keys[:1], bins)
            return 0, True
        return n_keys, True

    n_keys = _rank_rows(rows, ranks, column.n_values, is_binned, keys)
    if n_keys == 0:
        return 0, is_binned
    if not is_binned:
        sort_by_rank(keys[:n_keys], search.spare, search.tally)
        keys[n_keys] = pack(column.n_values, 0, 0)
        return n_keys + (n_keys < len(rows)), False
    keys = keys[:n_keys]
    if has_many:
        fill_squares(keys, search.weight, search.class_weights, search.squares)
    if not has_few_values:
        sort_by_rank(keys, search.spare, search.tally)
    fill_bins(keys, None, search.weight, n_bins, bins)
    if has_few_values:
        return list_filled_bins(bins[:n_bins], search.keys), True
    return list_distinct_ranks(keys), True


@subroutine
def _rank_rows(rows: Longs, ranks: Ints, missing: int, keeps_missing: bool, keys: Longs) -> int:
    """Fill ``keys`` with the rows and their ranks. Returns how many, or 0 if none differ."""
    n_keys, in_any, in_all = 0, 0, -1
    for i in range(len(rows)):
        look_ahead(ranks, rows, i)
        rank = min(int64(ranks[row_of(rows[i])]), missing)
        keys[uint64(n_keys)] = with_rank(rows[i], rank)
        n_keys += keeps_missing | (rank != missing)
        in_any, in_all = in_any | rank, in_all & rank
    return n_keys if in_any != in_all else 0


@subroutine
def improve_split(
    keys: Longs, is_binned: bool, column: Record, label: int, least: float, search: Search
) -> tuple[bool, bool]:
    """Look among the listed ``keys`` for a split that is purer than the best, and note it.

    Each side must weigh ``least``. Categories are taken in order of their share of ``label``:
    with two classes, no other two groups are purer. Returns whether it found one, and whether the
    column counts, which it does not where its many categories tell nothing.
    """
    best, is_category = search.best[0], column.slot == UNSORTED
    has_many = is_category and column.n_values > MANY_CATEGORIES
    real = real_share(keys, search.bins, search.class_weights, search.squares) if has_many else 1.0
    if real == 0:
        clear_bins(keys, search.bins)
        return False, False
    earlier, unsplit = best.purity, best.unsplit_purity
    if has_many:  # its gain must be this much larger to beat the best
        best.purity = unsplit + (earlier - unsplit) / real
    if is_category:
        _order_by_share(keys, label, search)
    has_missing = not is_category and rank_of(keys[-1]) == column.n_values

    is_better, first = False, search.first_side
    # Missing values come last. A second scan starts with them on the first side.
    for attempt in range(1 + has_missing):
        if attempt and not is_binned:
            sum_by_class(keys[:-1], search.weight, first)
        for k in range(len(first)):
            if not attempt:
                first[k] = 0.0
            elif is_binned:
                first[k] = search.bins[column.n_values, k]
            else:
                first[k] = search.class_weights[k] - first[k]
        place = _scan(keys[: len(keys) - attempt], is_binned, least, search)
        if place:
            best.below, best.above = keys[place - 1], keys[place]
            best.has_missing, best.missing_first = has_missing, attempt > 0
            best.n_grouped, best.n_first, is_better = len(keys), place, True
    if is_better and is_category:
        copy_keys(keys, search.grouped[: len(keys)])
    if has_many:
        best.purity = unsplit + (best.purity - unsplit) * real if is_better else earlier
    if is_binned:
        clear_bins(keys, search.bins)
    return is_better, True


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
def _scan(keys: Longs, is_binned: bool, least: float, search: Search) -> int:
    """Move the keys one by one to the first side, which may hold some weight already.

    Returns the place of the purest split, now noted as the best; or 0 if none beats the best.
    """
    first, both, weight = search.first_side, search.class_weights, search.weight
    first_size = first_squares = second_size = second_squares = 0.0
    for k in range(len(both)):
        first_size += first[k]
        first_squares += first[k] ** 2
        second_size += both[k] - first[k]
        second_squares += (both[k] - first[k]) ** 2
    best = search.best[0]
    best_place, purity = 0, best.purity
    for i in range(len(keys) - 1):
        key = keys[i]
        if is_binned and len(both) == 2:  # with no loop
            moved = search.bins[row_of(key)]
            first[0], first[1], step = first[0] + moved[0], first[1] + moved[1], moved[0] + moved[1]
            first_squares = first[0] ** 2 + first[1] ** 2
            second_squares = (both[0] - first[0]) ** 2 + (both[1] - first[1]) ** 2
        elif is_binned:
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
        can_split = rank_of(key) != rank_of(keys[i + 1])
        if is_purer & can_split & (min(first_size, second_size) >= least - SHORTFALL):
            best_place, purity = i + 1, scaled / (first_size * second_size)
            best.purity, best.first_is_heavier = purity, first_size > second_size
    return best_place
