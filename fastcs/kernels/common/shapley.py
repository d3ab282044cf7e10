"""Path-dependent Shapley values of a tree's output, for many rows at a time.

An unknown column sends a row down all branches in proportion to their cover. So a leaf is reached
with a product of one factor for each column on its way: the part ``known`` of the row that passes
the column's splits if its value is known, else the part ``unknown``. With the factor
``f(t) = unknown + (known - unknown) t``, the leaf adds to a column's Shapley value

    value × (known - unknown) × the integral from 0 to 1 of the other columns' f(t).

That is a polynomial, which Gauss-Legendre quadrature integrates exactly. Leaves share the products
above and the sums below each split, so one pass over the tree serves them all (after Linear
TreeSHAP, Yu et al. 2022). The pass is the same for every row, and so vectorises over the rows.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import uint32
from numpy.typing import NDArray
from scipy.special import roots_legendre

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.kernels.common.walking import child_for
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.compiler import kernel, subroutine

_BLOCK_ROWS = 128  # that pass over the tree together ...
_BLOCK_CELLS = 2**20  # ... unless it is so deep that their products would take more room
_FEW_ROUTES = 24  # are quicker to try in turn on all rows than to search for each
_LEAST_PART = 1e-100  # keeps a factor from 0, so that it can be divided out


class Game(NamedTuple):
    """A tree with one output, and what the pass over it needs to know of each node."""

    tree: Tree
    output: Floats  # read at leaves
    unknown: Floats  # the part that passes all splits on the parent's column, down to the node
    blend: Floats  # the part that it gets of a row that its parent sends to all children
    earlier: Ints  # the depth of the last split above on the node's own column, or -1
    matters: NDArray[np.bool_]  # whether a leaf at or below it has an output other than 0
    points: Floats  # of the quadrature
    weights: Floats
    depth: int
    mean: float  # the output when no column is known


class _Stack(NamedTuple):
    """By depth, for the splits on the way to the present node. The last axis is the rows'."""

    child: Ints  # the branch being followed
    chosen: Floats  # the child that each row takes, or ALL_CHILDREN
    known: Floats  # that branch's; row 0 is all 1, so this array's depths count from 1
    inverse: Floats  # by point: 1 over the column's factor above the split
    above: Floats  # by point: the product of the other columns' factors
    below: Floats  # by point: the outputs of the finished branches, times the factors down to them


def prepare_game(tree: Tree | SparseTree, output: Floats, cover: Floats) -> Game:
    """``output`` and ``cover`` are by node. The tree's own values are not read."""
    n_nodes = len(tree.column)
    output, cover = np.array(output, np.float64), np.array(cover, np.float64)
    tree = Tree._make([*tree[:8], np.empty((n_nodes, 0))])
    by_node = np.ones(n_nodes), np.ones(n_nodes), np.empty(n_nodes, np.int32), output != 0
    depth, n_factors, mean = _survey(tree, output, cover, *by_node)
    return Game(tree, output, *by_node, *_quadrature(n_factors), depth, mean)


@cache
def _quadrature(n_factors: int) -> tuple[Floats, Floats]:
    points, weights = roots_legendre(max(1, (n_factors + 1) // 2))
    return (points + 1) / 2, weights / 2


@kernel(branchy=True)
def _survey(
    tree: Tree,
    output: Floats,
    cover: Floats,
    unknown: Floats,
    blend: Floats,
    earlier: Ints,
    matters: NDArray[np.bool_],
) -> tuple[int, int, float]:
    """Returns the most splits and the most distinct columns on a way, and the mean output."""
    n_nodes = len(output)
    parent, depth = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    n_columns, reach = np.empty(n_nodes, np.int32), np.empty(n_nodes)
    depth[0], n_columns[0], reach[0], n_factors, mean = 0, 0, 1.0, 0, 0.0
    for node in range(n_nodes):
        if tree.column[node] == LEAF:
            n_factors, mean = max(n_factors, n_columns[node]), mean + reach[node] * output[node]
            continue
        branch = node
        while branch and tree.column[parent[branch]] != tree.column[node]:
            branch = parent[branch]
        earlier[node] = depth[branch] - 1
        first, end = tree.child_start[node], tree.child_start[node + 1]
        all_cover, all_sizes = total(cover[first:end]), total(tree.size[first:end])
        for child in range(first, end):
            part = cover[child] / all_cover if all_cover > 0 else 1 / (end - first)
            parent[child], depth[child], reach[child] = node, depth[node] + 1, reach[node] * part
            unknown[child] = max(unknown[branch] * part, _LEAST_PART)
            blend[child] = tree.size[child] / all_sizes
            n_columns[child] = n_columns[node] + (branch == 0)
        matters[node] = False
    for node in range(n_nodes - 1, 0, -1):
        matters[parent[node]] |= matters[node]
    return depth[n_nodes - 1], n_factors, mean


@kernel
def add_shapley_values(game: Game, values: Floats, sums: Floats) -> None:
    """``values`` and ``sums`` are columns × rows."""
    n_rows, depth, n_points = values.shape[1], game.depth, len(game.points)
    if depth == 0:
        return
    width = max(1, min(_BLOCK_ROWS, n_rows, _BLOCK_CELLS // (depth * n_points)))
    stack = _Stack(
        np.empty(depth, np.int32),
        np.empty((depth, width)),
        np.empty((depth + 1, width)),
        np.empty((depth, n_points, width)),
        np.empty((depth, n_points, width)),
        np.empty((depth, n_points, width)),
    )
    for i in range(width):
        stack.known[0, i] = 1.0
    for start in range(0, n_rows, width):
        _pass_over_tree(game, values, sums, start, min(start + width, n_rows), stack)


@subroutine
def _pass_over_tree(
    game: Game, values: Floats, sums: Floats, start: int, end: int, stack: _Stack
) -> None:
    tree, depth, node, is_new = game.tree, 0, 0, True
    while True:
        if is_new:
            _choose_children(tree, node, values[tree.column[node]][start:end], stack.chosen[depth])
            _open_split(game, node, depth, end - start, stack)
            stack.child[depth] = tree.child_start[node] - 1
        stack.child[depth] += 1
        child, is_new = stack.child[depth], False
        if child == tree.child_start[node + 1]:
            if depth == 0:
                return
            depth -= 1
            node = stack.child[depth - 1] if depth else 0
        elif not game.matters[child]:
            continue
        else:
            _follow_branch(game, node, depth, end - start, stack)
            if tree.column[child] != LEAF:
                depth, node, is_new = depth + 1, child, True
                continue
        _close_branch(game, node, depth, stack, sums[tree.column[node]][start:end])


@subroutine
def _choose_children(tree: Tree, node: int, values: Floats, chosen: Floats) -> None:
    first_route, end = tree.route_start[node], tree.route_start[node + 1]
    if end - first_route > _FEW_ROUTES:
        for i in range(len(values)):
            chosen[i] = child_for(tree, uint32(node), values[i])
        return
    first, last = float(tree.child_start[node]), float(tree.child_start[node + 1] - 1)
    missing = float(tree.missing_child[node])
    threshold = tree.threshold[node] if first_route == end else -1.0  # below every code
    for i in range(len(values)):
        child = last if values[i] > threshold else first
        chosen[i] = child if values[i] == values[i] else missing
    for route in range(first_route, end):
        code, child = float(tree.route_code[route]), float(tree.route_child[route])
        for i in range(len(values)):
            chosen[i] = child if values[i] == code else chosen[i]


@subroutine
def _before(game: Game, node: int, stack: _Stack) -> float:
    """The part ``unknown`` of a split's column above the split."""
    depth = game.earlier[node]
    return game.unknown[stack.child[depth]] if depth >= 0 else 1.0


@subroutine
def _open_split(game: Game, node: int, depth: int, n_rows: int, stack: _Stack) -> None:
    known_before, unknown_before = stack.known[game.earlier[node] + 1], _before(game, node, stack)
    known, unknown = stack.known[depth], game.unknown[node]
    for point in range(len(game.points)):
        t = game.points[point]
        inverse, above = stack.inverse[depth, point], stack.above[depth, point]
        below = stack.below[depth, point]
        if game.earlier[node] < 0:
            for i in range(n_rows):
                inverse[i] = 1.0
        else:
            for i in range(n_rows):
                inverse[i] = 1 / (unknown_before * (1 - t) + known_before[i] * t)
        higher = stack.above[depth - 1, point] if depth else known
        for i in range(n_rows):
            above[i] = higher[i] * (unknown * (1 - t) + known[i] * t) * inverse[i]
        for i in range(n_rows):
            below[i] = 0.0


@subroutine
def _follow_branch(game: Game, node: int, depth: int, n_rows: int, stack: _Stack) -> None:
    child = stack.child[depth]
    chosen, this_child, part = stack.chosen[depth], float(child), game.blend[child]
    before, known = stack.known[game.earlier[node] + 1], stack.known[depth + 1]
    for i in range(n_rows):
        otherwise = part if chosen[i] == ALL_CHILDREN else 0.0
        known[i] = before[i] * (1.0 if chosen[i] == this_child else otherwise)


@subroutine
def _close_branch(game: Game, node: int, depth: int, stack: _Stack, sums: Floats) -> None:
    """Credit the column with the change that this split makes to its factor."""
    child = stack.child[depth]
    known_before, unknown_before = stack.known[game.earlier[node] + 1], _before(game, node, stack)
    known, unknown = stack.known[depth + 1], game.unknown[child]
    is_leaf = game.tree.column[child] == LEAF
    scale = game.output[child] if is_leaf else 1.0
    for point in range(len(game.points)):
        t, weight = game.points[point], game.weights[point]
        inverse, above = stack.inverse[depth, point], stack.above[depth, point]
        below = stack.below[depth, point]
        lower = stack.known[0] if is_leaf else stack.below[depth + 1, point]
        for i in range(len(sums)):
            output = scale * lower[i] * inverse[i]
            change = known[i] * unknown_before - known_before[i] * unknown
            below[i] += output * (unknown * (1 - t) + known[i] * t)
            sums[i] += weight * above[i] * output * change


@kernel(allocates=False)
def gather_columns(matrix: Matrix, rows: Ints, values: Floats) -> None:
    for column in range(len(values)):
        for i in range(len(rows)):
            values[column, i] = value_at(matrix, rows[i], column)


@kernel(branchy=True)
def mark_blended_columns(tree: Tree, values: Floats, marks: NDArray[np.bool_]) -> None:
    """Mark, as columns × rows, the missing values that send a row down all of a split's ways."""
    pending = np.empty(len(tree.column), np.int32)
    for row in range(values.shape[1]):
        pending[0], n_pending = 0, 1
        while n_pending:
            n_pending -= 1
            node = uint32(pending[n_pending])
            column = tree.column[node]
            if column == LEAF:
                continue
            child = child_for(tree, node, values[column, row])
            if child != ALL_CHILDREN:
                pending[n_pending], n_pending = child, n_pending + 1
                continue
            marks[column, row] = True
            for branch in range(tree.child_start[node], tree.child_start[node + 1]):
                pending[n_pending], n_pending = branch, n_pending + 1
