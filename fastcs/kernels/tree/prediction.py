"""Rows through a fitted tree: their class shares, probabilities and decisions."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from fastcs.kernels.arrays import Floats, Ints, Matrix, Words
from fastcs.kernels.compiler import kernel, subroutine
from fastcs.kernels.tree.columns import value_at
from fastcs.kernels.tree.entropy import total
from fastcs.kernels.tree.model import LEAF, Tree

TIE = 1e-6  # expected costs this close are equal
_GROUP = 128  # the rows that walk down together


class DecisionRule(NamedTuple):
    """A row gets the allowed class of least expected cost.

    Of the classes within TIE of the least, it gets ``preferred`` if that is one, else the first.
    """

    costs: Floats  # true × predicted
    smoothed: bool  # expect over the smoothed probabilities, not over the leaves' shares
    needs_share: bool  # allow only classes with a positive share
    preferred: int


@kernel
def add_shares(
    tree: Tree, matrix: Matrix, rows: Ints, chosen: Words, smoothed: bool, sums: Floats
) -> None:
    """For each chosen ``i``, add the class shares of ``rows[i]`` to ``sums[i]``.

    If ``smoothed``, add its probabilities instead.
    """
    nodes, walking = np.empty(_GROUP, np.int32), np.empty(_GROUP, np.int32)
    pending, fractions = np.empty(len(tree.size), np.int32), np.empty(len(tree.size))
    group, shares = np.empty(_GROUP, np.int32), np.empty(sums.shape[1])
    for start in range(0, len(chosen), _GROUP):
        count = min(_GROUP, len(chosen) - start)
        for i in range(count):
            group[i] = rows[chosen[start + i]]
        _walk(tree, matrix, group[:count], nodes, walking)
        for i in range(count):
            _blend(tree, matrix, group[i], nodes[i], smoothed, pending, fractions, shares)
            for k in range(len(shares)):
                sums[chosen[start + i], k] += shares[k]


@kernel
def decide(tree: Tree, matrix: Matrix, rows: Ints, rule: DecisionRule) -> Ints:
    decisions, at_leaf = np.empty(len(rows), np.int32), np.empty(len(tree.size), np.int32)
    nodes, walking = np.empty(_GROUP, np.int32), np.empty(_GROUP, np.int32)
    pending, fractions = np.empty(len(tree.size), np.int32), np.empty(len(tree.size))
    shares, expected = np.empty(len(rule.costs)), np.empty(len(rule.costs))
    for node in range(len(at_leaf)):
        at_leaf[node] = -1  # until a row gets there
    for start in range(0, len(rows), _GROUP):
        group = rows[start : start + _GROUP]
        _walk(tree, matrix, group, nodes, walking)
        for i in range(len(group)):
            decision = at_leaf[nodes[i]]
            if decision < 0:
                _blend(tree, matrix, group[i], nodes[i], rule.smoothed, pending, fractions, shares)
                decision = _cheapest(shares, rule, expected)
                if tree.column[nodes[i]] == LEAF:
                    at_leaf[nodes[i]] = decision
            decisions[start + i] = decision
    return decisions


@subroutine
def _walk(tree: Tree, matrix: Matrix, rows: Ints, nodes: Ints, walking: Ints) -> None:
    """Take each row to its leaf, or to the first test whose value it misses.

    The rows advance a level at a time, so that their loads from memory overlap.
    """
    for i in range(len(rows)):
        nodes[i], walking[i] = 0, i
    n_walking = len(rows) if tree.column[0] != LEAF else 0
    while n_walking:
        n_next = 0
        for turn in range(n_walking):
            i = uint32(walking[turn])
            node = uint32(nodes[i])
            value = value_at(matrix, rows[i], tree.column[node])
            if not np.isnan(value):
                child = _child(tree, node, value)
                nodes[i] = child
                walking[uint64(n_next)] = i
                n_next += tree.column[uint32(child)] != LEAF
        n_walking = n_next


@subroutine(forceinline=True)
def _child(tree: Tree, node: uint32, value: float) -> int:
    route, end = int64(tree.route_start[node]), int64(tree.route_start[uint32(node + 1)])
    if route == end:
        return tree.child_start[node] + (value > tree.threshold[node])
    length = end - route
    while length > 1:
        half = length >> 1
        route += half if tree.route_code[uint64(route + half)] <= value else 0
        length -= half
    if tree.route_code[uint64(route)] == value:
        return tree.route_child[uint64(route)]
    return tree.child_start[uint32(node + 1)] - 1


@subroutine(forceinline=True)
def _blend(
    tree: Tree,
    matrix: Matrix,
    row: int,
    start: int,
    smoothed: bool,
    pending: Ints,
    fractions: Floats,
    shares: Floats,
) -> None:
    """One row's shares over all the leaves that it reaches from ``start``."""
    for k in range(len(shares)):
        shares[k] = 0.0
    support = 0.0
    pending[0], fractions[0], n_pending = start, 1.0, 1
    while n_pending:
        n_pending -= 1
        node, fraction = uint32(pending[n_pending]), fractions[n_pending]
        if tree.column[node] == LEAF:
            weight = total(tree.class_weights[node])
            support += fraction * weight
            for k in range(len(shares)):
                shares[k] += fraction * tree.class_weights[node, k] / weight
            continue
        value = value_at(matrix, row, tree.column[node])
        if not np.isnan(value):
            pending[n_pending] = _child(tree, node, value)
            n_pending += 1
            continue
        first, end = tree.child_start[node], tree.child_start[node + 1]
        all_sizes = total(tree.size[first:end])
        for child in range(first, end):
            if tree.size[child] > 0:
                pending[n_pending] = child
                fractions[n_pending] = fraction * tree.size[child] / all_sizes
                n_pending += 1
    if smoothed:
        root_weight = total(tree.class_weights[0])
        for k in range(len(shares)):
            prior = tree.class_weights[0, k] / root_weight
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
