"""Rows down a fitted tree, to the leaves that they reach.

A step through the Tree's own arrays has branches that no processor can foresee: the kind of split,
and a search among the routes. So the first row to reach a split writes a jump table there,
from value to child, which later rows read with no branch.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Floats, Ints, Longs, Record, Records, record_type
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.addresses import float_at, prefetch_at
from fastcs.kernels.jit.compiler import subroutine

_GROUP_BITS = 7
GROUP = 1 << _GROUP_BITS  # the rows that walk down together
_UNWRITTEN, _NO_ROOM = -1, -2

# A missing value leads to targets[start], and any other value v to
# targets[start + 1 + (v > threshold) + v clipped to the range from 0 to unlisted].
# A target is the next split; or, with all bits inverted, the node where the walk ends.
JUMP_TABLE = record_type(
    threshold=np.float64, unlisted=np.float64, address=np.intp, step=np.intp, start=np.int64
)


class Walk(NamedTuple):
    jumps: Records  # by node
    targets: Ints  # targets[0] counts the entries in use
    ends: Ints  # (GROUP,) where each row's walk has ended
    walkers: Longs  # (GROUP,) the node of a row that still walks, above its place in the group
    pending: Ints  # a stack of the nodes that one row reaches from there on ...
    fractions: Floats  # ... and how much of it reaches each
    leaves: Ints  # the leaves among them
    leaf_fractions: Floats


@subroutine(allocates=True)
def prepare_walk(tree: Tree) -> Walk:
    jumps = np.empty(len(tree.column), JUMP_TABLE)
    for node in range(len(jumps)):
        jumps[node].start = _UNWRITTEN
    targets = np.empty(min(8 * len(jumps) + 2 * len(tree.route_code), 2**30), np.int32)
    targets[0] = 1
    ends, walkers = np.empty(GROUP, np.int32), np.empty(GROUP, np.int64)
    pending, fractions = np.empty(len(jumps), np.int32), np.empty(len(jumps))
    leaves, leaf_fractions = np.empty(len(jumps), np.int32), np.empty(len(jumps))
    return Walk(jumps, targets, ends, walkers, pending, fractions, leaves, leaf_fractions)


@subroutine
def walk_down(tree: Tree, matrix: Matrix, rows: Ints, walk: Walk) -> None:
    """Take each row to its leaf, or to the first split that sends it to all children.

    The rows advance a level at a time, so that their loads from memory overlap.
    """
    jumps, targets, ends, walkers = walk.jumps, walk.targets, walk.ends, walk.walkers
    for i in range(len(rows)):
        ends[i], walkers[i] = 0, i
    n_walking = len(rows) if tree.column[0] != LEAF else 0
    while n_walking:
        for turn in range(n_walking):
            node, i = uint32(walkers[turn] >> _GROUP_BITS), walkers[turn] & (GROUP - 1)
            jump = jumps[node]
            if jump.start >= 0:
                address = jump.address + rows[i] * jump.step
                value = float_at(address)
                prefetch_at(address + GROUP * jump.step)  # the next group is likely to need it
                # The order of the comparisons turns NaN into 0.
                code = value if value > 0 else 0.0
                code = code if code < jump.unlisted else jump.unlisted
                offset = (value == value) + (value > jump.threshold) + int64(code)
                target = int64(targets[uint64(jump.start + offset)])
            else:
                child = child_for(tree, node, value_at(matrix, rows[i], tree.column[node]))
                target = _target_for(tree, node, child)
                if jump.start == _UNWRITTEN:
                    _write_jump_table(tree, matrix, node, jump, targets)
            ends[i], walkers[turn] = ~target, (target << _GROUP_BITS) | i
        # A loop of its own: stores to places that are known late would hold up the loads above.
        n_next = 0
        for turn in range(n_walking):
            walker = walkers[uint64(n_next)] = walkers[turn]
            n_next += walker >= 0
        n_walking = n_next


@subroutine(forceinline=True)
def list_leaves(tree: Tree, matrix: Matrix, row: int, start: int, walk: Walk) -> int:
    """List in ``walk`` the leaves that a row reaches from ``start``. Returns their number."""
    pending, fractions = walk.pending, walk.fractions
    node, fraction, n_pending, n_leaves = uint32(start), 1.0, 0, 0
    while True:
        if tree.column[node] == LEAF:
            walk.leaves[n_leaves], walk.leaf_fractions[n_leaves] = node, fraction
            n_leaves += 1
        else:
            child = child_for(tree, node, value_at(matrix, row, tree.column[node]))
            if child != ALL_CHILDREN:
                node = uint32(child)
                continue
            first, end = tree.child_start[node], tree.child_start[node + 1]
            all_sizes = total(tree.size[first:end])
            for branch in range(first, end):
                if tree.size[branch] > 0:
                    pending[n_pending] = branch
                    fractions[n_pending] = fraction * tree.size[branch] / all_sizes
                    n_pending += 1
        if n_pending == 0:
            return n_leaves
        n_pending -= 1
        node, fraction = uint32(pending[n_pending]), fractions[n_pending]


@subroutine
def _target_for(tree: Tree, node: uint32, child: int) -> int:
    if child == ALL_CHILDREN:
        return ~int64(node)
    return ~child if tree.column[child] == LEAF else child


@subroutine(forceinline=True)
def child_for(tree: Tree, node: uint32, value: float) -> int:
    if np.isnan(value):
        return tree.missing_child[node]
    route, end = int64(tree.route_start[node]), int64(tree.route_start[uint32(node + 1)])
    if route == end:
        return tree.child_start[node] + (value > tree.threshold[node])
    length = end - route
    while length > 1:
        half = length >> 1
        route += half if tree.route_code[uint64(route + half)] <= value else 0
        length -= half
    if tree.route_code[uint64(route)] == value:
        return tree.route_child[uint64(route)]
    return tree.child_start[uint32(node + 1)] - 1


@subroutine
def _write_jump_table(
    tree: Tree, matrix: Matrix, node: uint32, jump: Record, targets: Ints
) -> None:
    first_route, end = tree.route_start[node], tree.route_start[uint32(node + 1)]
    is_numeric = first_route == end
    unlisted = 0 if is_numeric else tree.route_code[end - 1] + 1
    start, length = targets[0], 3 if is_numeric else unlisted + 2
    if length > 64 + 2 * (end - first_route) or start + length > len(targets):
        jump.start = _NO_ROOM
        return
    place = matrix.places[tree.column[node]]
    jump.address, jump.step = place.address, place.step
    jump.threshold = tree.threshold[node] if is_numeric else np.inf
    jump.start, jump.unlisted, targets[0] = start, unlisted, start + length
    for entry in range(start, start + length):
        targets[entry] = tree.child_start[uint32(node + 1)] - 1
    targets[start] = tree.missing_child[node]
    if is_numeric:
        targets[start + 1] = tree.child_start[node]
    for route in range(first_route, end):
        targets[start + 1 + tree.route_code[route]] = tree.route_child[route]
    for entry in range(start, start + length):
        targets[entry] = _target_for(tree, node, targets[entry])
