"""Whole randomised trees: the kernels in their order, and a grown tree's finished form."""

from dataclasses import replace

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints, Longs, Records
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree, blank_tree
from fastcs.kernels.common.weights import sum_by_class, total
from fastcs.kernels.forest.growth import grow, initialise
from fastcs.kernels.forest.workspace import allocate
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
        self._state = self._work.state[0]
        self._state.min_cases, self._state.max_features = min_cases, max_features

    @property
    def votes(self) -> Floats:
        """Rows × classes: the summed class shares from the trees so far with a row out of bag."""
        return self._work.votes[self._rows]

    def fit(self, seed: int) -> Tree:
        self._state.random = seed
        initialise(self._work, self._rows, self._labels, self._bag_size)
        while not grow(self._work):
            routes = self._work.routes
            self._work = replace(self._work, routes=np.concatenate([routes, routes]))
        work = self._work
        nodes, routes = work.nodes[: self._state.n_nodes], work.routes[: self._state.n_routes]
        tree = blank_tree(len(nodes), len(routes), self._n_classes)
        _finish(nodes, routes, work.rows, work.search.weight, tree)
        return tree


@kernel
def _finish(nodes: Records, routes: Ints, rows: Longs, weight: Floats, tree: Tree) -> None:
    """Fill ``tree`` with the same nodes in breadth-first order, and their weights."""
    n_nodes, n_classes = tree.value.shape
    source = np.empty(n_nodes, np.int32)
    source[0], child, n_routes = 0, 1, 0
    for here in range(n_nodes):
        node = nodes[source[here]]
        tree.column[here], tree.threshold[here] = node.column, node.threshold
        tree.child_start[here], tree.route_start[here] = child, n_routes
        if node.column == LEAF:
            continue
        for route in range(node.first_route, node.first_route + node.n_routes):
            tree.route_code[n_routes], tree.route_child[n_routes] = routes[route], child
            n_routes += 1
        source[child], source[child + 1] = node.first_child, node.first_child + 1
        child += 2
    tree.child_start[n_nodes], tree.route_start[n_nodes] = n_nodes, n_routes

    weights = tree.value
    for here in range(n_nodes - 1, -1, -1):
        node, child = nodes[source[here]], tree.child_start[here]
        if node.column == LEAF:
            sum_by_class(rows[node.start : node.end], weight, weights[here])
            tree.missing_child[here] = ALL_CHILDREN
        else:
            for k in range(n_classes):
                weights[here, k] = weights[child, k] + weights[child + 1, k]
            tree.missing_child[here] = child + node.missing_side
        tree.size[here] = total(weights[here])
