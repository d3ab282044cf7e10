"""From a node's best split to its test, and its rows through that test."""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Bytes, Ints, Record, Words
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.forest.grove import NARROW, Grove
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.categories import sort_by_code
from fastcs.kernels.tree.words import look_ahead, partition_by_rank, rank_of, row_of, with_rank

_LARGEST = np.finfo(np.float64).max


@subroutine
def rank_rows(grove: Grove, column: int, rows: Words, words: Words) -> bool:
    """Fill ``words`` with the rows and their ranks in a column. False if all ranks are equal."""
    n_values = grove.columns.about[column].n_values
    if n_values <= NARROW:
        return _gather(grove.narrow_ranks[column], n_values, rows, words)
    return _gather(grove.columns.codes[column], n_values, rows, words)


@subroutine
def _gather(ranks: Bytes | Ints, n_values: int, rows: Words, words: Words) -> bool:
    in_any, in_all = 0, -1
    for i in range(len(rows)):
        rank = int64(ranks[row_of(rows[i])])
        if ranks.itemsize > 1:  # narrow ranks are near, and hold n_values for a missing value
            look_ahead(ranks, rows, i)
            rank = min(rank, n_values)
        words[i] = with_rank(rows[i], rank)
        in_any, in_all = in_any | rank, in_all & rank
    return in_any != in_all


@subroutine
def divide(grove: Grove, node: Record) -> tuple[int, int]:
    """Give the node the best split as its test. Returns where its two stretches of rows part."""
    search, side, matrix = grove.search, grove.side_of_code, grove.columns.matrix
    best = search.best[0]
    about = grove.columns.about[best.column]
    node.column = best.column
    seen, unseen = (
        grove.rows[node.start : node.end],
        grove.rows[node.unseen_start : node.unseen_end],
    )
    for words in (seen, unseen):
        rank_rows(grove, best.column, words, words)
    if about.slot == UNSORTED:
        _store_routes(grove, node, about.n_values)
    else:
        _place_cut(grove, node, seen, about.n_values)

    routes = grove.routes[node.first_route : node.first_route + node.n_routes]
    for i in range(len(routes)):
        side[routes[i]] = 0
    for words in (seen, unseen):
        if len(routes):
            for i in range(len(words)):
                words[i] = with_rank(words[i], int64(side[uint64(rank_of(words[i]))]))
        else:
            _note_sides(words, best, about.n_values, node, matrix)
    for i in range(len(routes)):
        side[routes[i]] = 1
    middle = node.start + partition_by_rank(seen, 0, search.spare)
    return middle, node.unseen_start + partition_by_rank(unseen, 0, search.spare)


@subroutine
def _note_sides(words: Words, best: Record, missing: int, node: Record, matrix: Matrix) -> None:
    """Put each row's side of a cut in the place of its rank."""
    below, n_between, missing_side = best.below, best.above - best.below - 1, node.missing_side
    for i in range(len(words)):
        rank = rank_of(words[i])
        side = int64(rank > below) & (missing_side | (rank != missing))
        if uint64(rank - below - 1) < uint64(n_between):  # only a row outside the bag can be
            side = int64(value_at(matrix, row_of(words[i]), best.column) > node.threshold)
        words[i] = with_rank(words[i], side)


@subroutine
def _place_cut(grove: Grove, node: Record, words: Words, missing: int) -> None:
    """Where no row lacks the value, a later one that does will take the heavier side."""
    best, matrix = grove.search.best[0], grove.columns.matrix
    node.missing_side = not (best.missing_first if best.has_missing else best.first_is_heavier)
    if best.above == missing:
        node.threshold = _LARGEST
        return
    below = value_at(matrix, _row_with_rank(words, best.below), best.column)
    above = value_at(matrix, _row_with_rank(words, best.above), best.column)
    midpoint = 0.5 * below + 0.5 * above
    node.threshold = midpoint if below <= midpoint < above else below


@subroutine
def _row_with_rank(words: Words, rank: int) -> int:
    i = 0
    while rank_of(words[uint64(i)]) != rank:
        i += 1
    return row_of(words[uint64(i)])


@subroutine
def _store_routes(grove: Grove, node: Record, missing: int) -> None:
    """List the first child's categories. All others go to the second, as missing values do.

    So the second is the group with the missing values, or else the heavier one.
    """
    state, search = grove.state[0], grove.search
    best = search.best[0]
    grouped, swaps = search.grouped[: best.n_grouped], best.first_is_heavier
    for i in range(len(grouped)):
        if row_of(grouped[i]) == missing:
            swaps = i < best.n_first
    first = grouped[best.n_first :] if swaps else grouped[: best.n_first]
    sort_by_code(first, search.spare, search.tally)
    node.first_route, node.n_routes, node.missing_side = state.n_routes, len(first), 1
    for i in range(len(first)):
        grove.routes[state.n_routes + i] = row_of(first[i])
    state.n_routes += len(first)
