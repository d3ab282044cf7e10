"""A fitted tree as plain arrays: the one form that predicting, saving and exporting read."""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Floats, Ints

LEAF = -1
ALL_CHILDREN = 0  # the root is no node's child, so its number is free


class Tree(NamedTuple):
    """Nodes in breadth-first order: node 0 is the root, and siblings are neighbours.

    The children of ``node`` are ``child_start[node] : child_start[node + 1]``.

    A split with no routes is numeric: an entry up to ``threshold`` goes to the first child, a
    larger one to the second. (An ordered column is split on its category codes.) Any other split is
    categorical: its routes are ``route_start[node] : route_start[node + 1]``, sorted by code, and a
    code that they don't list goes to the last child. So a two-way split lists the first child's
    subset. A missing value goes to ``missing_child``: one side of a two-way split, or, in C5.0's
    tree, all children in proportion to their sizes.

    ``value`` may hold any signed numbers, as it does in a booster. In a classification tree it
    holds class weights with a positive sum, which ``add_shares`` and ``decide`` normalise. There an
    empty leaf, which no training row reached, has size 0 and its parent's class weights.
    """

    column: Ints  # (nodes,) the split's column, or LEAF
    threshold: Floats  # (nodes,) 0 where the node is no numeric split
    child_start: Ints  # (nodes + 1,)
    route_start: Ints  # (nodes + 1,)
    route_code: Ints  # (routes,) a category code ...
    route_child: Ints  # (routes,) ... and the node that it leads to
    missing_child: Ints  # (nodes,) a node, or ALL_CHILDREN
    size: Floats  # (nodes,) the weight of the training rows
    value: Floats  # (nodes, outputs)


def blank_tree(n_nodes: int, n_routes: int, n_outputs: int) -> Tree:
    """Room for a kernel to fill."""
    return Tree(
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes),
        np.empty(n_nodes + 1, np.int32),
        np.empty(n_nodes + 1, np.int32),
        np.empty(n_routes, np.int32),
        np.empty(n_routes, np.int32),
        np.empty(n_nodes, np.int32),
        np.empty(n_nodes),
        np.empty((n_nodes, n_outputs)),
    )
