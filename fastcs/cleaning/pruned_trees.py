"""Bagged, heavily pruned trees. Pruning removes the leaves that only wrong labels support."""

import numpy as np
import pandas as pd

from fastcs.core.cost_table import equal_costs
from fastcs.core.threads import count_threads
from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.sparse_tree import SparseTree, sparse_tree
from fastcs.kernels.common.threads import in_threads
from fastcs.kernels.common.tree_list import TreeList, add_leaf_shares
from fastcs.kernels.forest.fitting import BAG_SHARE
from fastcs.learners.presorted import source_matrix
from fastcs.learners.tree import CostTreeClassifier

N_TREES = 60


def fit_pruned_trees(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    weights: Floats | None,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[list[SparseTree], Floats]:
    """The trees, and each row's probabilities from those that did not see its group."""
    groups = np.arange(len(table)) if table.groups is None else pd.factorize(table.groups)[0]
    n_groups = groups.max() + 1
    size = min(BAG_SHARE * n_groups, n_groups - 1)
    bags = [(random.permutation(n_groups) < size)[groups] for _ in range(N_TREES)]

    def grow(bag: np.ndarray) -> SparseTree:
        model = CostTreeClassifier(cost_method="none", min_cases=6, confidence=0.05)
        bag_weights = None if weights is None else weights[bag] / weights[bag].mean()
        costs = equal_costs(np.arange(n_classes))
        model._fit_encoded(table.take(bag), labels[bag], costs.classes, costs, bag_weights)
        return sparse_tree(model.tree_)

    trees = in_threads(grow, bags, count_threads(n_jobs))
    matrix, sums = source_matrix(table), np.zeros((len(table), n_classes))
    for tree, bag in zip(trees, bags, strict=True):
        out_of_bag = sums[~bag]
        add_leaf_shares([tree], matrix, table.rows[~bag], True, out_of_bag)
        sums[~bag] = out_of_bag
    sums[~sums.any(axis=1)] = np.bincount(labels, weights, n_classes)
    return TreeList(trees), sums / sums.sum(axis=1, keepdims=True)


def mean_probabilities(trees: list[SparseTree], table: EncodedTable) -> Floats:
    sums = np.zeros((len(table), len(trees[0].root_weights)))
    add_leaf_shares(trees, source_matrix(table), table.rows, True, sums)
    return sums / len(trees)
