"""A fitted tree with its answer at each node: all that text, rules, SQL and the plot read."""

from typing import NamedTuple

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.labels import Labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Column, Schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.kernels.common.prediction import DecisionRule


class AnnotatedTree(NamedTuple):
    tree: Tree
    schema: Schema
    classes: Labels
    rule: DecisionRule
    decision: Ints  # (nodes,) the class code that a node would give, were it a leaf
    probabilities: Floats  # (nodes, classes) likewise
    distortion: Floats  # (classes,) what costs have multiplied the tree's class weights by
    expected_cost: Floats  # (nodes,) of that decision, for one row
    class_rows: Floats  # (nodes, classes) the training rows, with no weighting by costs
    row_costs: CostTable | None = None  # where formulas or actions decide, not ``decision``
    fixed_costs: Floats | None = None  # a row whose formulas come to these gets ``decision`` still


def one_leaf_per_node(tree: Tree) -> tuple[Tree, EncodedTable]:
    """A tree with the same root, and a table whose row i reaches a leaf with node i's weights."""
    n_nodes = len(tree.size)
    codes = np.arange(n_nodes, dtype=np.int32)

    def root_then(first: int, others: int, length: int) -> Ints:
        return np.array([first] + [others] * length, np.int32)

    flat = Tree(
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
    return flat, EncodedTable(Schema((Column("node"),), named=False), codes[:, None].astype(float))
