"""Growing one randomised tree, depth first: each node draws columns and takes their best split.

The rows outside the bag go down with the others, which is cheaper than predicting them later.
"""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Bytes, Floats, Ints, Longs, Record
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.keys import (
    copy_keys,
    label_of,
    look_ahead,
    pack,
    rank_of,
    row_of,
    with_rank,
)
from fastcs.kernels.common.matrix import value_at
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.partition import partition
from fastcs.kernels.common.sorting import sort_by_code
from fastcs.kernels.common.weights import SHORTFALL, sum_by_class, total
from fastcs.kernels.forest.split_search import MOST_NUMBER_BINS, NARROW, improve_split, list_values
from fastcs.kernels.forest.workspace import ForestWorkspace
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
        is_full = state.n_routes + len(work.side_of_rank) > len(work.routes)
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
    best, class_weights, codes = search.best[0], search.class_weights, work.columns.codes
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
        about, narrow = work.columns.about[column], work.narrow_ranks[column]
        n_keys, is_binned = list_values(rows, about, narrow, codes[column], search)
        if n_keys == 0:
            drawn[turn], drawn[node.n_constant] = drawn[node.n_constant], drawn[turn]
            node.n_constant += 1
            continue
        label = label_of(rows[_random_below(len(rows), state)]) if len(class_weights) > 2 else 0
        keys = search.keys[:n_keys]
        is_better, counts = improve_split(keys, is_binned, about, label, state.min_cases, search)
        if is_better:
            best.column = column
        n_varying += counts
        if n_varying >= state.max_features and best.column != LEAF:
            break
    return best.column != LEAF


@subroutine
def _apply_split(work: ForestWorkspace, node: Record) -> tuple[int, int]:
    """Give the node the best split. Returns where its two stretches of rows part."""
    side, spare = work.side_of_rank, work.search.spare
    node.column = work.search.best[0].column
    about, n_below = work.columns.about[node.column], 0
    if about.slot == UNSORTED:
        _store_routes(work, node, about.n_values)
    else:
        _place_threshold(work, node, about.n_values)
        if about.n_values <= NARROW:
            n_below = _count_ranks_below(work, node)
    routes = work.routes[node.first_route : node.first_route + node.n_routes]
    in_bag, oob = work.rows[node.start : node.end], work.rows[node.oob_start : node.oob_end]

    _set_side(side, routes, n_below, 0)
    if about.n_values <= NARROW:
        ranks, side[about.n_values] = work.narrow_ranks[node.column], node.missing_side
        n_first = _partition_by_rank(in_bag, ranks, side, spare)
        n_first_oob = _partition_by_rank(oob, ranks, side, spare)
        side[about.n_values] = 1
    else:
        for keys in (in_bag, oob):
            _note_sides(work, node, about.n_values, keys)
        n_first, n_first_oob = partition(in_bag, 0, None, spare), partition(oob, 0, None, spare)
    _set_side(side, routes, n_below, 1)
    return node.start + n_first, node.oob_start + n_first_oob


@subroutine
def _set_side(side_of_rank: Bytes, routes: Ints, n_below: int, side: int) -> None:
    for i in range(len(routes)):
        side_of_rank[routes[i]] = side
    for rank in range(n_below):
        side_of_rank[rank] = side


@subroutine
def _count_ranks_below(work: ForestWorkspace, node: Record) -> int:
    """Up to the threshold. Rows outside the bag may have ranks that lie between the bag's."""
    best, rows = work.search.best[0], work.row_with_rank[node.column]
    low, high = rank_of(best.below) + 1, rank_of(best.above)
    while low < high and node.oob_start < node.oob_end:
        middle = (low + high) >> 1
        is_above = value_at(work.columns.matrix, rows[middle], node.column) > node.threshold
        low, high = (low, middle) if is_above else (middle + 1, high)
    return low


@subroutine
def _partition_by_rank(rows: Longs, ranks: Bytes, side_of_rank: Bytes, spare: Longs) -> int:
    """``_note_sides`` and ``partition`` in one pass, which pays while ranks stay in the cache."""
    n_second = 0
    for i in range(len(rows)):
        key = rows[uint64(i - n_second)] = spare[uint64(n_second)] = rows[i]
        n_second += side_of_rank[ranks[row_of(key)]]
    copy_keys(spare, rows[len(rows) - n_second :])
    return len(rows) - n_second


@subroutine
def _note_sides(work: ForestWorkspace, node: Record, missing: int, keys: Longs) -> None:
    """Put each row's side of the node's split in the place of its rank."""
    best, column, threshold = work.search.best[0], node.column, node.threshold
    first, above, has_routes = rank_of(best.below) + 1, rank_of(best.above), node.n_routes > 0
    ranks, n_second = work.columns.codes[column], missing + node.missing_side - first
    for i in range(len(keys)):
        look_ahead(ranks, keys, i)
        rank = min(int64(ranks[row_of(keys[i])]), missing)
        if has_routes:
            is_second = work.side_of_rank[uint64(rank)] > 0
        elif uint64(rank - first) < uint64(above - first):  # only a row outside the bag can be
            is_second = value_at(work.columns.matrix, row_of(keys[i]), column) > threshold
        else:
            is_second = uint64(rank - first) < uint64(n_second)
        keys[i] = with_rank(keys[i], int64(is_second))


@subroutine
def _place_threshold(work: ForestWorkspace, node: Record, missing: int) -> None:
    """Where no row lacks the value, a later one that does will take the heavier side."""
    best, matrix = work.search.best[0], work.columns.matrix
    node.missing_side = not (best.missing_first if best.has_missing else best.first_is_heavier)
    if rank_of(best.above) == missing:
        node.threshold = _LARGEST
        return
    below_row, above_row = row_of(best.below), row_of(best.above)
    if missing <= MOST_NUMBER_BINS:  # the keys may be bins, which name no row
        rows = work.row_with_rank[best.column]
        below_row, above_row = rows[rank_of(best.below)], rows[rank_of(best.above)]
    below, above = (
        value_at(matrix, below_row, best.column),
        value_at(matrix, above_row, best.column),
    )
    midpoint = 0.5 * below + 0.5 * above
    node.threshold = midpoint if below <= midpoint < above else below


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
