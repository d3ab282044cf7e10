"""Growing one randomised tree, depth first: each node draws columns and takes their best split.

The rows outside the bag go down with the others, which is cheaper than predicting them later.
"""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Floats, Ints, Record, Words
from fastcs.kernels.common.entropy import total
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.forest.division import divide, rank_rows
from fastcs.kernels.forest.grove import Grove
from fastcs.kernels.forest.splits import improve_split
from fastcs.kernels.jit.compiler import kernel, subroutine
from fastcs.kernels.tree.weighing import weigh_classes
from fastcs.kernels.tree.words import ROW_SHIFT, label_of, row_of
from fastcs.kernels.tree.workspace import SHORTFALL

# Votes are multiples of this, so that their sums are exact and no order of threads changes them.
_VOTE_UNIT = 2.0**-35


@kernel(_nrt=False)
def plant(grove: Grove, members: Ints, labels: Ints, bag_size: int) -> None:
    """Start a tree on a bag of the members. Any set of that size is as likely as any other."""
    state, n_seen = grove.state[0], 0
    for i in range(len(members)):
        is_seen = _random_below(len(members) - i, state) < bag_size - n_seen
        place = n_seen if is_seen else bag_size + i - n_seen
        grove.rows[uint64(place)] = (int64(members[i]) << ROW_SHIFT) | labels[i]
        n_seen += is_seen
    for column in range(len(grove.drawn)):
        grove.drawn[column] = column
    state.n_nodes = state.n_routes = state.n_waiting = 0
    _add_node(grove, 0, bag_size, bag_size, len(members), 0)


@kernel(_nrt=False)
def grow(grove: Grove) -> bool:
    """Split the waiting nodes. False if it stopped for want of room for routes."""
    state = grove.state[0]
    while state.n_waiting:
        if state.n_routes + len(grove.side_of_code) > len(grove.routes):
            return False
        state.n_waiting -= 1
        node = grove.nodes[grove.waiting[state.n_waiting]]
        if _find_split(grove, node, grove.rows[node.start : node.end]):
            middle, unseen_middle = divide(grove, node)
            node.first_child = state.n_nodes
            _add_node(grove, node.start, middle, node.unseen_start, unseen_middle, node.n_constant)
            _add_node(grove, middle, node.end, unseen_middle, node.unseen_end, node.n_constant)
        else:
            unseen = grove.rows[node.unseen_start : node.unseen_end]
            _vote(unseen, grove.search.class_weights, grove.votes)
    return True


@subroutine
def _add_node(
    grove: Grove, start: int, end: int, unseen_start: int, unseen_end: int, n_constant: int
) -> None:
    state = grove.state[0]
    node = grove.nodes[state.n_nodes]
    node.start, node.end, node.unseen_start, node.unseen_end = start, end, unseen_start, unseen_end
    node.column, node.threshold, node.n_constant = LEAF, 0.0, n_constant
    node.first_route = node.n_routes = 0
    grove.waiting[state.n_waiting] = state.n_nodes
    state.n_waiting += 1
    state.n_nodes += 1


@subroutine
def _find_split(grove: Grove, node: Record, rows: Words) -> bool:
    """Draw columns until ``max_features`` of them vary and one has a split that gains."""
    state, search, drawn = grove.state[0], grove.search, grove.drawn
    best, class_weights, words = search.best[0], search.class_weights, search.words[: len(rows)]
    weigh_classes(rows, search.weight, class_weights)
    size, squares = total(class_weights), 0.0
    if class_weights[label_of(rows[0])] == size or size < 2 * state.min_cases - SHORTFALL:
        return False
    for k in range(len(class_weights)):
        squares += class_weights[k] ** 2
    best.purity, best.column, n_varying = squares / size, LEAF, 0
    for turn in range(node.n_constant, len(drawn)):
        other = turn + _random_below(len(drawn) - turn, state)
        drawn[turn], drawn[other] = drawn[other], drawn[turn]
        column = int64(drawn[turn])
        if not rank_rows(grove, column, rows, words):
            drawn[turn], drawn[node.n_constant] = drawn[node.n_constant], drawn[turn]
            node.n_constant += 1
            continue
        label = label_of(rows[_random_below(len(rows), state)]) if len(class_weights) > 2 else 0
        if improve_split(words, grove.columns.about[column], label, state.min_cases, search):
            best.column = column
        n_varying += 1
        if n_varying >= state.max_features and best.column != LEAF:
            break
    return best.column != LEAF


@subroutine
def _vote(rows: Words, class_weights: Floats, votes: Floats) -> None:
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
