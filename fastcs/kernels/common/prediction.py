"""Rows through a fitted tree: their leaves' values, or class shares and decisions."""

from typing import NamedTuple

import numpy as np
from numba import uint32

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.matrix import Matrix
from fastcs.kernels.common.model import LEAF, Tree
from fastcs.kernels.common.walking import GROUP, Walk, list_leaves, prepare_walk, walk_down
from fastcs.kernels.common.weights import total
from fastcs.kernels.jit.compiler import kernel, subroutine

TIE = 1e-6  # expected costs this close are equal


class DecisionRule(NamedTuple):
    """A row gets the allowed class of least expected cost.

    Of the classes within TIE of the least, it gets ``preferred`` if that is one, else the first.
    """

    costs: Floats  # true × predicted
    smoothed: bool  # expect over the smoothed probabilities, not over the leaves' shares
    needs_share: bool  # allow only classes with a positive share
    preferred: int


@kernel(branchy=True)
def add_shares(tree: Tree, matrix: Matrix, rows: Ints, smoothed: bool, sums: Floats) -> None:
    """Add each row's class shares to its row of ``sums``; if ``smoothed``, its probabilities."""
    walk = prepare_walk(tree)
    shares = np.empty(sums.shape[1])
    for start in range(0, len(rows), GROUP):
        group = rows[start : start + GROUP]
        walk_down(tree, matrix, group, walk)
        for i in range(len(group)):
            _class_shares(tree, matrix, group[i], walk.ends[i], smoothed, walk, shares)
            for k in range(len(shares)):
                sums[start + i, k] += shares[k]


def decide(tree: Tree, matrix: Matrix, rows: Ints, rule: DecisionRule) -> Ints:
    decisions = np.empty(len(rows), np.int32)
    _decide(tree, matrix, rows, rule, decisions)
    return decisions


@kernel(branchy=True)
def _decide(tree: Tree, matrix: Matrix, rows: Ints, rule: DecisionRule, decisions: Ints) -> None:
    at_leaf = np.empty(len(tree.size), np.int32)
    walk = prepare_walk(tree)
    shares, expected = np.empty(len(rule.costs)), np.empty(len(rule.costs))
    for node in range(len(at_leaf)):
        at_leaf[node] = -1  # until a row gets there
    for start in range(0, len(rows), GROUP):
        group = rows[start : start + GROUP]
        walk_down(tree, matrix, group, walk)
        for i in range(len(group)):
            decision = at_leaf[walk.ends[i]]
            if decision < 0:
                _class_shares(tree, matrix, group[i], walk.ends[i], rule.smoothed, walk, shares)
                decision = _cheapest(shares, rule, expected)
                if tree.column[walk.ends[i]] == LEAF:
                    at_leaf[walk.ends[i]] = decision
            decisions[start + i] = decision


@subroutine(forceinline=True)
def _class_shares(
    tree: Tree, matrix: Matrix, row: int, start: int, smoothed: bool, walk: Walk, shares: Floats
) -> None:
    """One row's class shares over all the leaves that it reaches from ``start``."""
    for k in range(len(shares)):
        shares[k] = 0.0
    support = 0.0
    for i in range(list_leaves(tree, matrix, row, start, walk)):
        leaf, fraction = uint32(walk.leaves[i]), walk.leaf_fractions[i]
        weight = total(tree.value[leaf])
        support += fraction * weight
        for k in range(len(shares)):
            shares[k] += fraction * tree.value[leaf, k] / weight
    if smoothed:
        root_weight = total(tree.value[0])
        for k in range(len(shares)):
            prior = tree.value[0, k] / root_weight
            shares[k] = (support * shares[k] + prior) / (support + 1)


@subroutine
def _cheapest(shares: Floats, rule: DecisionRule, expected: Floats) -> int:
    least = np.inf
    for predicted in range(len(shares)):
        expected[predicted] = np.inf if rule.needs_share and shares[predicted] <= 0 else 0.0
        for k in range(len(shares)):
            expected[predicted] += rule.costs[k, predicted] * shares[k]
        least = min(least, expected[predicted])
    if expected[rule.preferred] <= least + TIE:
        return rule.preferred
    for predicted in range(len(shares)):
        if expected[predicted] <= least + TIE:
            return predicted
    return 0
