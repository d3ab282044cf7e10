"""An ensemble's classification tree, whose memory grows with the contents of its leaves."""

from typing import NamedTuple

import numpy as np
from numba import uint32

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.matrix import Matrix
from fastcs.kernels.common.model import LEAF, Tree
from fastcs.kernels.common.walking import GROUP, list_leaves, prepare_walk, walk_down
from fastcs.kernels.common.weights import add_weights, total
from fastcs.kernels.jit.compiler import kernel


class SparseTree(NamedTuple):
    """A `Tree` that lists, in place of ``value``, the classes that each leaf holds.

    The entries of ``node`` are ``entry_start[node] : entry_start[node + 1]``, sorted by class. A
    split has none. Whatever walks a Tree walks this too.
    """

    column: Ints
    threshold: Floats
    child_start: Ints
    route_start: Ints
    route_code: Ints
    route_child: Ints
    missing_child: Ints
    size: Floats
    entry_start: Ints  # (nodes + 1,)
    entry_class: Ints  # (entries,)
    entry_weight: Floats  # (entries,) positive
    root_weights: Floats  # (classes,)

    @property
    def value(self) -> Floats:
        """Nodes × classes, built anew each time: a split has the sum of its children's weights."""
        value = np.zeros((len(self.size), len(self.root_weights)))
        _sum_upwards(self, value)
        return value

    @property
    def class_weights(self) -> Floats:
        return self.value

    def leaf_shares(self, code: int) -> Floats:
        """By node, one class's share of a leaf's weight; 0 at a split."""
        n_nodes, weights = len(self.size), self.entry_weight
        nodes = np.repeat(np.arange(n_nodes), np.diff(self.entry_start))
        shares = weights / np.bincount(nodes, weights, n_nodes)[nodes]
        return np.bincount(nodes, shares * (self.entry_class == code), n_nodes).astype(np.float64)


def sparse_tree(tree: Tree) -> SparseTree:
    nodes, classes = np.nonzero((tree.value > 0) & (tree.column == LEAF)[:, None])
    start = np.searchsorted(nodes, np.arange(len(tree.size) + 1)).astype(np.int32)
    entries = start, classes.astype(np.int32), tree.value[nodes, classes]
    return SparseTree(*tree[:-1], *entries, tree.value[0].copy())


@kernel(allocates=False)
def _sum_upwards(tree: SparseTree, value: Floats) -> None:
    for node in range(len(value) - 1, -1, -1):
        for entry in range(tree.entry_start[node], tree.entry_start[node + 1]):
            value[node, tree.entry_class[entry]] = tree.entry_weight[entry]
        for child in range(tree.child_start[node], tree.child_start[node + 1]):
            if tree.size[child] > 0:
                add_weights(value[node], value[child], 1.0)


@kernel(branchy=True)
def add_leaf_shares(
    tree: SparseTree, matrix: Matrix, rows: Ints, smoothed: bool, sums: Floats
) -> None:
    """Add each row's class shares to its row of ``sums``; if ``smoothed``, its probabilities."""
    walk = prepare_walk(tree)
    shares, root_weight = np.zeros(sums.shape[1]), total(tree.root_weights)
    for start in range(0, len(rows), GROUP):
        group = rows[start : start + GROUP]
        walk_down(tree, matrix, group, walk)
        for i in range(len(group)):
            support = 0.0
            for j in range(list_leaves(tree, matrix, group[i], walk.ends[i], walk)):
                leaf, fraction = uint32(walk.leaves[j]), walk.leaf_fractions[j]
                first, end = uint32(tree.entry_start[leaf]), uint32(tree.entry_start[leaf + 1])
                weight = 0.0
                for entry in range(first, end):
                    weight += tree.entry_weight[entry]
                support += fraction * weight
                for entry in range(first, end):
                    share = fraction * tree.entry_weight[entry] / weight
                    if smoothed:
                        shares[uint32(tree.entry_class[entry])] += share
                    else:
                        sums[start + i, uint32(tree.entry_class[entry])] += share
            for k in range(len(shares) if smoothed else 0):
                prior = tree.root_weights[k] / root_weight
                sums[start + i, k] += (support * shares[k] + prior) / (support + 1)
                shares[k] = 0.0
