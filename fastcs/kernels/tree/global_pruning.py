"""Global pruning: spend one standard error on removing the subtrees that earn least per leaf.

Errors are summed in float32, as in C5.0, where rounding decides which subtrees go together.
"""

import math

import numpy as np
from numba import float32

from fastcs.kernels.common.arrays import Ints, Records
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.common.keys import MISSING
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.compiler import kernel, subroutine
from fastcs.kernels.tree.workspace import NONE, LinkedTree


@subroutine
def list_nodes(nodes: Records, order: Ints, stop_at: Ints) -> int:
    """The non-empty nodes, parents first, without those below a node that ``stop_at`` flags."""
    order[0], n_listed, done = 0, 1, 0
    while done < n_listed:
        child = NONE if stop_at[order[done]] else nodes[order[done]].first_child
        done += 1
        while child != NONE:
            if nodes[child].weight > 0:
                order[n_listed] = child
                n_listed += 1
            child = nodes[child].next_sibling
    return n_listed


@kernel(branchy=True)
def meets_missing_values(tree: LinkedTree, n_nodes: int, columns: Columns, rows: Ints) -> bool:
    """Whether the tree splits on a column in which one of ``rows`` has no value."""
    order, nowhere = np.empty(n_nodes, np.int32), np.zeros(n_nodes, np.int32)
    is_complete = np.zeros(len(columns.about), np.int32)
    for node in order[: list_nodes(tree.nodes, order, nowhere)]:
        column = tree.nodes[node].column
        if column != LEAF and columns.about[column].has_missing and not is_complete[column]:
            for row in rows:
                if columns.codes[column, row] == MISSING:
                    return True
            is_complete[column] = True
    return False


@kernel(branchy=True)
def prune_globally(tree: LinkedTree, n_nodes: int, n_rows: int, errors: float) -> None:
    """``errors`` is the tree's training error, or NaN to take the sum over its leaves."""
    nodes = tree.nodes
    order, n_leaves = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    in_batch = np.empty(n_nodes, np.int32)
    leaf_errors, saved = np.empty(n_nodes, np.float32), np.empty(n_nodes, np.float32)
    for node in range(n_nodes):
        in_batch[node] = False
    budget = np.nan
    while True:
        n_listed = list_nodes(nodes, order, in_batch)
        for i in range(n_listed - 1, -1, -1):
            node = order[i]
            weight = float32(0)
            for k in range(tree.class_weights.shape[1]):
                weight += float32(tree.class_weights[node, k])
            own_error = weight - float32(tree.class_weights[node, nodes[node].label])
            is_leaf = nodes[node].column == LEAF
            leaf_errors[node], n_leaves[node] = (own_error if is_leaf else float32(0)), is_leaf
            child = nodes[node].first_child
            while child != NONE:
                if nodes[child].weight > 0:
                    leaf_errors[node] += leaf_errors[child]
                    n_leaves[node] += n_leaves[child]
                child = nodes[child].next_sibling
            saved[node] = own_error - leaf_errors[node]
        if np.isnan(budget):
            errors = leaf_errors[0] if np.isnan(errors) else errors
            budget = math.sqrt(max(0.0, errors * (1 - errors / n_rows)))

        lowest = np.inf
        for node in order[:n_listed]:
            if n_leaves[node] > 1 and saved[node] <= budget:
                lowest = min(lowest, saved[node] / float32(n_leaves[node] - 1))
        if budget <= 0 or lowest == np.inf:
            return
        for node in order[:n_listed]:
            if n_leaves[node] > 1 and saved[node] <= budget:
                in_batch[node] = saved[node] / float32(n_leaves[node] - 1) == lowest
        n_listed = list_nodes(nodes, order, in_batch)
        for node in order[:n_listed]:
            budget -= saved[node] if in_batch[node] else 0.0
        if budget < 0:
            return
        for node in order[:n_listed]:
            if in_batch[node]:
                nodes[node].column, nodes[node].first_child = LEAF, NONE
