"""Growing one randomised tree, depth first: each node draws columns and takes their best split.

The rows outside the bag go down with the others, which is cheaper than predicting them later.
"""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Longs, Record
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.keys import label_of, look_ahead, pack, rank_of, row_of, with_rank
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.partition import partition
from fastcs.kernels.common.sorting import sort_by_code
from fastcs.kernels.common.weights import SHORTFALL, sum_by_class, total
from fastcs.kernels.forest.split_search import BETTER, CHANCE, improve_split
from fastcs.kernels.forest.workspace import NARROW, ForestWorkspace
from fastcs.kernels.jit.compiler import kernel, subroutine

# Votes are multiples of this, so that their sums are exact and no order of threads changes them.
_VOTE_UNIT = 2.0**-35
CELLS_PER_CALL = 20_000_000  # read before the loop lets Python answer Ctrl-C
_LARGEST = np.finfo(np.float64).max


@kernel(allocates=False)
def initialise(work: ForestWorkspace, members: Ints, labels: Ints, bag_size: int) -> None:
    """Start a tree on a bag of the members. Any set of that size is as likely as any other."""
    state, n_in_bag = work.state[0], 0
    for i in range(len(members)):
        is_in_bag = _random_below(len(members) - i, state) < bag_size - n_in_bag
        place = n_in_bag if is_in_bag else bag_size + i - n_in_bag
        work.rows[uint64(place)] = pack(0, members[i], labels[i])
        n_in_bag += is_in_bag
    for column in range(len(work.drawn)):
        work.drawn[column] = column
    state.n_nodes = state.n_routes = state.n_waiting = 0
    _add_node(work, 0, bag_size, bag_size, len(members), 0)


@kernel(allocates=False)
def grow(work: ForestWorkspace) -> bool:
    """Split the waiting nodes. False if it stopped for Ctrl-C, or for want of room for routes."""
    state = work.state[0]
    state.cells_read = 0
    while state.n_waiting:
        is_full = state.n_routes + len(work.side_of_code) > len(work.routes)
        if is_full or state.cells_read > CELLS_PER_CALL:
            return False
        state.n_waiting -= 1
        node = work.nodes[work.waiting[state.n_waiting]]
        if _find_split(work, node, work.rows[node.start : node.end]):
            middle, oob_middle = _apply_split(work, node)
            node.first_child = state.n_nodes
            _add_node(work, node.start, middle, node.oob_start, oob_middle, node.n_constant)
            _add_node(work, middle, node.end, oob_middle, node.oob_end, node.n_constant)
        else:
            oob = work.rows[node.oob_start : node.oob_end]
            _vote(oob, work.search.class_weights, work.votes)
    return True


@subroutine
def _add_node(
    work: ForestWorkspace, start: int, end: int, oob_start: int, oob_end: int, n_constant: int
) -> None:
    state = work.state[0]
    node = work.nodes[state.n_nodes]
    node.start, node.end, node.oob_start, node.oob_end = start, end, oob_start, oob_end
    node.column, node.threshold, node.n_constant = LEAF, 0.0, n_constant
    node.first_route = node.n_routes = 0
    work.waiting[state.n_waiting] = state.n_nodes
    state.n_waiting += 1
    state.n_nodes += 1


@subroutine
def _find_split(work: ForestWorkspace, node: Record, rows: Longs) -> bool:
    """Draw columns until ``max_features`` of them vary and one has a split that gains."""
    state, search, drawn = work.state[0], work.search, work.drawn
    best, class_weights, keys = search.best[0], search.class_weights, search.keys[: len(rows)]
    sum_by_class(rows, search.weight, class_weights)
    size, squares = total(class_weights), 0.0
    if class_weights[label_of(rows[0])] == size or size < 2 * state.min_cases - SHORTFALL:
        return False
    for k in range(len(class_weights)):
        squares += class_weights[k] ** 2
    best.purity = best.unsplit_purity = squares / size
    best.column, n_varying = LEAF, 0
    for turn in range(node.n_constant, len(drawn)):
        other = turn + _random_below(len(drawn) - turn, state)
        drawn[turn], drawn[other] = drawn[other], drawn[turn]
        column = int64(drawn[turn])
        state.cells_read += len(rows) + len(class_weights)
        if not _rank_rows(work, column, rows, keys):
            drawn[turn], drawn[node.n_constant] = drawn[node.n_constant], drawn[turn]
            node.n_constant += 1
            continue
        label = label_of(rows[_random_below(len(rows), state)]) if len(class_weights) > 2 else 0
        outcome = improve_split(keys, work.columns.about[column], label, state.min_cases, search)
        if outcome == BETTER:
            best.column = column
        n_varying += outcome != CHANCE
        if n_varying >= state.max_features and best.column != LEAF:
            break
    return best.column != LEAF


@subroutine
def _rank_rows(work: ForestWorkspace, column: int, rows: Longs, keys: Longs) -> bool:
    """Fill ``keys`` with the rows and their ranks in a column. False if all ranks are equal."""
    n_values = work.columns.about[column].n_values
    if n_values <= NARROW:
        return _gather(work.narrow_ranks[column], n_values, rows, keys)
    return _gather(work.columns.codes[column], n_values, rows, keys)


@subroutine
def _gather(ranks: Bytes | Ints, n_values: int, rows: Longs, keys: Longs) -> bool:
    in_any, in_all = 0, -1
    for i in range(len(rows)):
        rank = int64(ranks[row_of(rows[i])])
        if ranks.itemsize > 1:  # narrow ranks are near, and hold n_values for a missing value
            look_ahead(ranks, rows, i)
            rank = min(rank, n_values)
        keys[i] = with_rank(rows[i], rank)
        in_any, in_all = in_any | rank, in_all & rank
    return in_any != in_all


@subroutine
def _apply_split(work: ForestWorkspace, node: Record) -> tuple[int, int]:
    """Give the node the best split. Returns where its two stretches of rows part."""
    search, side, matrix = work.search, work.side_of_code, work.columns.matrix
    best = search.best[0]
    about = work.columns.about[best.column]
    node.column = best.column
    in_bag, oob = work.rows[node.start : node.end], work.rows[node.oob_start : node.oob_end]
    for keys in (in_bag, oob):
        _rank_rows(work, best.column, keys, keys)
    if about.slot == UNSORTED:
        _store_routes(work, node, about.n_values)
    else:
        _place_threshold(work, node, in_bag, about.n_values)

    routes = work.routes[node.first_route : node.first_route + node.n_routes]
    for i in range(len(routes)):
        side[routes[i]] = 0
    for keys in (in_bag, oob):
        if len(routes):
            for i in range(len(keys)):
                keys[i] = with_rank(keys[i], int64(side[uint64(rank_of(keys[i]))]))
        else:
            _note_sides(keys, best, about.n_values, node, matrix)
    for i in range(len(routes)):
        side[routes[i]] = 1
    middle = node.start + partition(in_bag, 0, None, search.spare)
    return middle, node.oob_start + partition(oob, 0, None, search.spare)


@subroutine
def _note_sides(keys: Longs, best: Record, missing: int, node: Record, matrix: Matrix) -> None:
    """Put each row's side of a threshold in the place of its rank."""
    below, n_between, missing_side = best.below, best.above - best.below - 1, node.missing_side
    for i in range(len(keys)):
        rank = rank_of(keys[i])
        side = int64(rank > below) & (missing_side | (rank != missing))
        if uint64(rank - below - 1) < uint64(n_between):  # only a row outside the bag can be
            side = int64(value_at(matrix, row_of(keys[i]), best.column) > node.threshold)
        keys[i] = with_rank(keys[i], side)


@subroutine
def _place_threshold(work: ForestWorkspace, node: Record, keys: Longs, missing: int) -> None:
    """Where no row lacks the value, a later one that does will take the heavier side."""
    best, matrix = work.search.best[0], work.columns.matrix
    node.missing_side = not (best.missing_first if best.has_missing else best.first_is_heavier)
    if best.above == missing:
        node.threshold = _LARGEST
        return
    below = value_at(matrix, _row_with_rank(keys, best.below), best.column)
    above = value_at(matrix, _row_with_rank(keys, best.above), best.column)
    midpoint = 0.5 * below + 0.5 * above
    node.threshold = midpoint if below <= midpoint < above else below


@subroutine
def _row_with_rank(keys: Longs, rank: int) -> int:
    i = 0
    while rank_of(keys[uint64(i)]) != rank:
        i += 1
    return row_of(keys[uint64(i)])


@subroutine
def _store_routes(work: ForestWorkspace, node: Record, missing: int) -> None:
    """List the first child's categories. All others go to the second, as missing values do.

    So the second is the group with the missing values, or else the heavier one.
    """
    state, search = work.state[0], work.search
    best = search.best[0]
    grouped, swaps = search.grouped[: best.n_grouped], best.first_is_heavier
    for i in range(len(grouped)):
        if row_of(grouped[i]) == missing:
            swaps = i < best.n_first
    first = grouped[best.n_first :] if swaps else grouped[: best.n_first]
    sort_by_code(first, search.spare, search.tally)
    node.first_route, node.n_routes, node.missing_side = state.n_routes, len(first), 1
    for i in range(len(first)):
        work.routes[state.n_routes + i] = row_of(first[i])
    state.n_routes += len(first)


@subroutine
def _vote(rows: Longs, class_weights: Floats, votes: Floats) -> None:
    size = total(class_weights)
    for k in range(len(class_weights)):
        if class_weights[k] > 0:
            share = np.rint(class_weights[k] / size / _VOTE_UNIT) * _VOTE_UNIT
            for i in range(len(rows)):
                votes[row_of(rows[i]), k] += share


@subroutine
def _random_below(limit: int, state: Record) -> int:
    """A draw of the generator SplitMix64."""
    state.random += uint64(0x9E3779B97F4A7C15)
    bits = (state.random ^ (state.random >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(((bits >> uint64(32)) * uint64(limit)) >> uint64(32))
