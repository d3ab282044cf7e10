"""Rows down a fitted tree, to the leaves that they reach.

A step through the Tree's own arrays has branches that no processor can foresee: cut or categories,
and a search among the routes. So the first row to reach a test writes a signpost there, a table
from value to child, which later rows read with no branch.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.arrays import Ints, Record, Records, record_type
from fastcs.kernels.compiler import subroutine
from fastcs.kernels.matrix import Matrix, value_at
from fastcs.kernels.tree.model import ALL_CHILDREN, LEAF, Tree

GROUP = 128  # the rows that walk down together
_UNWRITTEN, _NO_ROOM = -1, -2

# A missing value leads to children[start], and any other value v to
# children[start + 1 + (v > threshold) + v clipped to the range from 0 to unlisted].
SIGNPOST = record_type(threshold=np.float64, unlisted=np.float64, column=np.int32, start=np.int32)


class Walk(NamedTuple):
    signposts: Records  # by node
    children: Ints  # children[0] counts the entries in use
    nodes: Ints  # (GROUP,) where each row stands
    walking: Ints  # (GROUP,)


@subroutine(allocates=True)
def prepare_walk(tree: Tree) -> Walk:
    signposts = np.empty(len(tree.column), SIGNPOST)
    for node in range(len(signposts)):
        signposts[node].column, signposts[node].start = tree.column[node], _UNWRITTEN
    children = np.empty(min(8 * len(signposts) + 2 * len(tree.route_code), 2**30), np.int32)
    children[0] = 1
    return Walk(signposts, children, np.empty(GROUP, np.int32), np.empty(GROUP, np.int32))


@subroutine
def walk_down(tree: Tree, matrix: Matrix, rows: Ints, walk: Walk) -> None:
    """Take each row to its leaf, or to the first test that sends it to all children.

    The rows advance a level at a time, so that their loads from memory overlap.
    """
    signposts, children, nodes, walking = walk
    for i in range(len(rows)):
        nodes[i], walking[i] = 0, i
    n_walking = len(rows) if tree.column[0] != LEAF else 0
    while n_walking:
        for turn in range(n_walking):
            i = uint32(walking[turn])
            node = uint32(nodes[i])
            signpost = signposts[node]
            value = value_at(matrix, rows[i], signpost.column)
            if signpost.start >= 0:
                # The order of the comparisons turns NaN into 0.
                code = value if value > 0 else 0.0
                code = code if code < signpost.unlisted else signpost.unlisted
                offset = (value == value) + (value > signpost.threshold) + int64(code)
                child = int64(children[uint64(signpost.start + offset)])
            else:
                child = child_for(tree, node, value)
                if signpost.start == _UNWRITTEN:
                    _write_signpost(tree, node, signpost, children)
            goes_on = (child != ALL_CHILDREN) & (signposts[uint64(child)].column != LEAF)
            nodes[i], walking[turn] = max(child, int64(node)), int64(i) if goes_on else -1
        # A loop of its own: stores to places that are known late would hold up the loads above.
        n_next = 0
        for turn in range(n_walking):
            place = walking[uint64(n_next)] = walking[turn]
            n_next += place >= 0
        n_walking = n_next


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


@subroutine(forceinline=True)
def _write_signpost(tree: Tree, node: uint32, signpost: Record, children: Ints) -> None:
    first_route, end = tree.route_start[node], tree.route_start[uint32(node + 1)]
    is_cut = first_route == end
    unlisted = 0 if is_cut else tree.route_code[end - 1] + 1
    start, length = children[0], 3 if is_cut else unlisted + 2
    if length > 64 + 2 * (end - first_route) or start + length > len(children):
        signpost.start = _NO_ROOM
        return
    signpost.threshold = tree.threshold[node] if is_cut else np.inf
    signpost.start, signpost.unlisted, children[0] = start, unlisted, start + length
    for entry in range(start, start + length):
        children[entry] = tree.child_start[uint32(node + 1)] - 1
    children[start] = tree.missing_child[node]
    if is_cut:
        children[start + 1] = tree.child_start[node]
    for route in range(first_route, end):
        children[start + 1 + tree.route_code[route]] = tree.route_child[route]
