"""The best split in two of one column at one node, by Gini impurity.

A node looks at few of the columns, so none is kept in order. When a column is drawn, the ranks
from the table's one sort put the node's rows into bins, or into order by a radix sort. Here a
missing value's rank is the column's ``n_values``, and a category's rank is its code.

A split's *purity* is the sum over both sides of (sum of squared class weights) / (side's weight).
"""

import numpy as np
from numba import uint32, uint64

from fastcs.kernels.common.arrays import Floats, Record, Records, Words, record_type
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.entropy import total
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.words import (
    MISSING,
    RANK_SHIFT,
    ROW_SHIFT,
    copy_words,
    label_of,
    rank_of,
    row_of,
    sort_by_rank,
    with_rank,
)
from fastcs.kernels.tree.workspace import SHORTFALL

MOST_NUMBER_BINS = 4096  # more would leave the cache, and then sorting is faster
_CLEARLY = 1 + 1e-12  # so that rounding wins no tie

SPLIT = record_type(
    purity=np.float64,
    column=np.int64,
    first_is_heavier=np.bool_,
    # A cut.
    below=np.int64,  # the ranks on each side of it
    above=np.int64,
    has_missing=np.bool_,
    missing_first=np.bool_,
    # Two groups of categories.
    n_grouped=np.int64,  # the length of Search.grouped ...
    n_first=np.int64,  # ... and how many at its start make the first group
)


class Search(Bundle):
    """A listed bin is a word with its rank in the place of the row."""

    best: Records  # one SPLIT
    grouped: Words  # listed bins
    words: Words  # the node's rows with their ranks, and then perhaps its listed bins
    bins: Floats  # (ranks, classes); all 0 between columns
    class_weights: Floats  # of the node
    first_side: Floats  # (classes,)
    weight: Floats  # by row; empty where all rows weigh 1
    spare: Words
    tally: Words


@subroutine
def improve_split(words: Words, column: Record, label: int, least: float, search: Search) -> bool:
    """Whether a split of ``words``, whose ranks vary, is purer than the best, and now the best.

    Each side must weigh ``least``. Categories are taken in order of their share of ``label``:
    with two classes, no other two groups are purer.
    """
    best, is_category = search.best[0], column.slot == UNSORTED
    n_cells = column.n_values * len(search.class_weights)
    has_few_values = n_cells <= 4 * len(words) and column.n_values <= MOST_NUMBER_BINS
    is_binned = is_category or has_few_values
    if not has_few_values:
        sort_by_rank(words, search.spare, search.tally)
    if is_binned:
        _fill_bins(words, search.weight, column.n_values + 1, search.bins)
        if has_few_values:
            words = search.words[
                : _list_filled_bins(search.bins[: column.n_values + 1], search.words)
            ]
        else:
            words = words[: _list_distinct_ranks(words)]
    n_missing = 0
    if is_category:
        _order_by_share(words, label, search)
    else:
        while rank_of(words[-1 - n_missing]) == column.n_values:
            n_missing += 1

    is_better = False
    # Missing values come last. A second scan starts from them, to try them on the first side.
    for attempt in range(1 + (n_missing > 0)):
        place = _scan(words, -n_missing * attempt, is_binned, least, search)
        if place:
            best.below, best.above = rank_of(words[place - 1]), rank_of(words[place])
            best.has_missing, best.missing_first = n_missing > 0, attempt > 0
            best.n_grouped, best.n_first, is_better = len(words), place, True
    if is_better and is_category:
        copy_words(words, search.grouped[: len(words)])
    for i in range(len(words) if is_binned else 0):
        for k in range(len(search.class_weights)):
            search.bins[row_of(words[i]), k] = 0.0
    return is_better


@subroutine
def _fill_bins(words: Words, weight: Floats, n_bins: int, bins: Floats) -> None:
    """Many rows are dealt to four sets of bins, so that a run of one value is no queue of sums."""
    is_dealt = 16 * n_bins * bins.shape[1] <= len(words) and 4 * n_bins <= len(bins)
    stride = n_bins if is_dealt else 0
    for i in range(len(words)):
        word = words[i]
        place = uint64(rank_of(word) + (i & 3) * stride)
        bins[place, label_of(word)] += weight[row_of(word)] if len(weight) else 1.0
    for place in range(4 * stride - 1, stride - 1, -1):
        for k in range(bins.shape[1]):
            bins[uint64(place - stride), k] += bins[uint64(place), k]
            bins[uint64(place), k] = 0.0


@subroutine
def _listed_bin(rank: int) -> int:
    return (rank << RANK_SHIFT) | (rank << ROW_SHIFT)


@subroutine
def _list_filled_bins(bins: Floats, listed: Words) -> int:
    n_listed = 0
    for rank in range(len(bins)):
        listed[uint64(n_listed)] = _listed_bin(rank)
        n_listed += total(bins[rank]) > 0
    return n_listed


@subroutine
def _list_distinct_ranks(words: Words) -> int:
    n_listed, previous = 0, -1
    for i in range(len(words)):
        rank = rank_of(words[i])
        words[uint64(n_listed)] = _listed_bin(rank)
        n_listed += rank != previous
        previous = rank
    return n_listed


@subroutine
def _order_by_share(listed: Words, label: int, search: Search) -> None:
    for i in range(len(listed)):
        weights = search.bins[row_of(listed[i])]
        listed[i] = with_rank(listed[i], int(weights[label] / total(weights) * (MISSING - 1)))
    sort_by_rank(listed, search.spare, search.tally)
    for i in range(len(listed)):  # so that equal shares may part
        listed[i] = with_rank(listed[i], i)


@subroutine(forceinline=True)
def _scan(words: Words, start: int, is_binned: bool, least: float, search: Search) -> int:
    """Move the words to the first side one by one, from ``start``, which may count from the end.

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
    for i in range(start, len(words) + start - 1):
        word = words[i]
        if is_binned:
            moved = search.bins[row_of(word)]
            first_squares = second_squares = step = 0.0
            for k in range(len(moved)):
                first[k] += moved[k]
                first_squares += first[k] ** 2
                second_squares += (both[k] - first[k]) ** 2
                step += moved[k]
        else:
            label, step = uint32(label_of(word)), weight[row_of(word)] if len(weight) else 1.0
            first_squares += step * (2 * first[label] + step)
            second_squares -= step * (2 * (both[label] - first[label]) - step)
            first[label] += step
        first_size += step
        second_size -= step
        # Multiplied out, to need no division; joined by "&", to make one branch that is rare.
        scaled = first_squares * second_size + second_squares * first_size
        is_purer = scaled > purity * _CLEARLY * first_size * second_size
        is_cut = (i >= 0) & (rank_of(word) != rank_of(words[i + 1]))
        if is_purer & is_cut & (min(first_size, second_size) >= least - SHORTFALL):
            best_place, purity = i + 1, scaled / (first_size * second_size)
            best.purity, best.first_is_heavier = purity, first_size > second_size
    return best_place
