"""An ensemble's classification tree, whose memory grows with the contents of its leaves."""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.model import LEAF, Tree
from fastcs.kernels.common.weights import add_weights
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
