"""Whole randomised trees: the kernels in their order, and a grown tree's finished form."""

from dataclasses import replace

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.common.interrupts import call_kernel
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, blank_tree
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.kernels.common.weights import sum_by_class, total
from fastcs.kernels.forest.growth import CELLS_PER_CALL, grow, initialise
from fastcs.kernels.forest.workspace import ForestWorkspace, allocate
from fastcs.kernels.jit.compiler import kernel

# As many distinct rows as a bootstrap sample holds. Drawn without repeats, all weigh the same.
BAG_SHARE = 1 - np.exp(-1)


class RandomTrees:
    """Unpruned trees on random bags of ``rows``, which are distinct rows of ``columns``.

    ``weights`` has a positive weight for each, or is None. An instance serves one thread.
    """

    def __init__(
        self,
        columns: Columns,
        rows: Ints,
        labels: Ints,
        weights: Floats | None,
        *,
        n_classes: int,
        min_cases: float,
        max_features: int,
    ) -> None:
        self._rows, self._labels, self._n_classes = rows, labels, n_classes
        self._bag_size = max(1, round(BAG_SHARE * len(rows)))
        weight = np.empty(0 if weights is None else columns.codes.shape[1])
        if weights is not None:
            weight[rows] = weights
        self._work = allocate(columns, weight, len(rows), n_classes)
        self._entries = np.empty(self._bag_size + 1, np.int32), np.empty(self._bag_size + 1)
        self._state = self._work.state[0]
        self._state.min_cases, self._state.max_features = min_cases, max_features

    @property
    def votes(self) -> Floats:
        """Rows × classes: the summed class shares from the trees so far with a row out of bag."""
        return self._work.votes[self._rows]

    def fit(self, seed: int) -> SparseTree:
        state = self._state
        state.random = seed
        initialise(self._work, self._rows, self._labels, self._bag_size)
        is_long = self._bag_size * state.max_features > CELLS_PER_CALL  # the root alone is
        while not call_kernel(is_long, grow, self._work):
            if state.cells_read <= CELLS_PER_CALL:
                self._work = replace(self._work, routes=np.tile(self._work.routes, 2))
        tree = SparseTree(
            *blank_tree(state.n_nodes, state.n_routes, 0)[:-1],
            np.empty(state.n_nodes + 1, np.int32),
            *self._entries,
            np.zeros(self._n_classes),
        )
        _finish(self._work, tree)
        classes, weights = (entries[: tree.entry_start[-1]].copy() for entries in self._entries)
        return tree._replace(entry_class=classes, entry_weight=weights)


@kernel
def _finish(work: ForestWorkspace, tree: SparseTree) -> None:
    """Fill ``tree`` with the same nodes in breadth-first order, and their weights."""
    nodes, routes, n_nodes = work.nodes, work.routes, len(tree.size)
    weights, n_entries = work.search.class_weights, 0
    source = np.empty(n_nodes, np.int32)
    source[0], child, n_routes = 0, 1, 0
    for here in range(n_nodes):
        node = nodes[source[here]]
        tree.column[here], tree.threshold[here] = node.column, node.threshold
        tree.child_start[here], tree.route_start[here] = child, n_routes
        tree.entry_start[here] = n_entries
        if node.column == LEAF:
            sum_by_class(work.rows[node.start : node.end], work.search.weight, weights)
            tree.size[here], tree.missing_child[here] = total(weights), ALL_CHILDREN
            for k in range(len(weights)):
                tree.entry_class[n_entries], tree.entry_weight[n_entries] = k, weights[k]
                tree.root_weights[k] += weights[k]
                n_entries += weights[k] > 0
            continue
        tree.missing_child[here] = child + node.missing_side
        for route in range(node.first_route, node.first_route + node.n_routes):
            tree.route_code[n_routes], tree.route_child[n_routes] = routes[route], child
            n_routes += 1
        source[child], source[child + 1] = node.first_child, node.first_child + 1
        child += 2
    tree.child_start[n_nodes], tree.route_start[n_nodes] = n_nodes, n_routes
    tree.entry_start[n_nodes] = n_entries
    for here in range(n_nodes - 1, -1, -1):
        if tree.column[here] != LEAF:
            child = tree.child_start[here]
            tree.size[here] = tree.size[child] + tree.size[child + 1]
