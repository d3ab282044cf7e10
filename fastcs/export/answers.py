"""What a fitted tree answers at each of its nodes, were that node a leaf."""

from copy import copy
from typing import NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Column, Schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.learners.tree import CostTreeClassifier


class Answers(NamedTuple):
    decision: Ints  # (nodes,) a class code
    expected_cost: Floats  # (nodes,) of that decision, for one row
    class_rows: Floats  # (nodes, classes) the training rows, with no weighting by costs


def node_answers(model: CostTreeClassifier) -> Answers:
    """The model itself is asked, so that no export restates how it decides."""
    check_is_fitted(model)
    tree = model.tree_
    lookup = copy(model)
    lookup.tree_ = _one_leaf_per_node(tree)
    nodes = np.arange(len(tree.size), dtype=np.float64)
    table = EncodedTable(Schema((Column("node"),), named=False), nodes[:, None])
    decision = lookup._decisions(table, model.cost_matrix_)
    costs = (lookup._probabilities(table) * model.cost_matrix_.T[decision]).sum(axis=1)
    class_rows = np.where(tree.size[:, None] > 0, tree.value / model.distortion_, 0.0)
    return Answers(decision, costs, class_rows)


def _one_leaf_per_node(tree: Tree) -> Tree:
    """A tree with the same root, where the value i leads to a leaf with node i's weights."""
    n_nodes = len(tree.size)
    codes = np.arange(n_nodes, dtype=np.int32)

    def root_then(first: int, others: int, length: int) -> Ints:
        return np.array([first] + [others] * length, np.int32)

    return Tree(
        column=root_then(0, LEAF, n_nodes),
        threshold=np.zeros(n_nodes + 1),
        child_start=root_then(1, n_nodes + 1, n_nodes + 1),
        route_start=root_then(0, n_nodes, n_nodes + 1),
        route_code=codes,
        route_child=codes + 1,
        missing_child=root_then(ALL_CHILDREN, ALL_CHILDREN, n_nodes),
        size=np.concatenate([tree.size[:1], tree.size]),
        value=np.concatenate([tree.value[:1], tree.value]),
    )
