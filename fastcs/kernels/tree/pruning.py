"""Pessimistic pruning: a split stays, becomes a leaf, or gives way to its largest branch.

The last is *subtree raising*. Its trial sends all the node's rows through the branch's subtree.
Most are the branch's own, and the subtree *holds* them: pruning has just summed their weights at
each of its nodes. They would take the same paths again, so only the others are sent. A row that
misses a split's value is the exception, since new rows change its shares. Where there are such
rows, the subtree holds only the *complete* ones, which miss no value at all.
"""

import math
from functools import lru_cache

import numpy as np
from numba import int64

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.keys import label_of, row_of
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.partition import mark_of, move_to_end, partition
from fastcs.kernels.common.weights import (
    SHORTFALL,
    add_weights,
    clear_weights,
    copy_weights,
    heaviest,
)
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import (
    DONE,
    GROW,
    JUDGE,
    PROPOSE_RAISING,
    PRUNE,
    SUM_TRIAL,
    TRIAL,
    push,
    rows_of,
)
from fastcs.kernels.tree.growth import update_node
from fastcs.kernels.tree.workspace import ALL_HELD, COMPLETE_HELD, NONE, Stack, TreeWorkspace

_MARGIN = 0.1  # the errors by which the simpler tree may be worse

# C5.0 interpolates in this table, where a textbook would take the normal quantile.
_CONFIDENCES = (0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1)
_DEVIATES = (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)


@lru_cache
def normal_deviate(confidence: float) -> float:
    return float(np.interp(confidence, _CONFIDENCES, _DEVIATES))


@subroutine
def prune_step(work: TreeWorkspace, index: int, class_weights: Floats) -> int:
    state, frame, cost_factor = work.state[0], work.stack.frames[index], work.rows.cost_factor
    nodes, node = work.tree.nodes, update_node(work.tree, frame, class_weights)
    if frame.task == PRUNE and node.column != LEAF:
        _forget_rows(nodes, node)
        frame.task = PROPOSE_RAISING
        return PRUNE
    if frame.task == PROPOSE_RAISING:
        _add_pool(frame, work.stack.pools[index], cost_factor, state)
        _hold_rows_in_branches(work, frame, node)
        is_numeric = work.columns.about[node.column].n_categories == 0
        frame.largest = _largest_branch(nodes, node, is_numeric)
        if frame.largest != NONE:
            _push_trial(work, frame, class_weights)
        frame.task = JUDGE
        return NONE

    as_leaf = _leaf_estimate(class_weights, frame.weight, cost_factor, state)
    as_it_stands = raised = np.inf
    if frame.task == JUDGE:
        as_it_stands = frame.estimate
        if frame.largest != NONE:
            raised = work.stack.frames[index + 1].estimate  # the trial, just off the stack
    if as_leaf <= min(as_it_stands, raised) + _MARGIN:
        node.column, node.first_child, node.estimate = LEAF, NONE, as_leaf
        _hold_rows_in_leaf(work, frame, node)
    elif raised <= as_it_stands + _MARGIN:
        largest = nodes[frame.largest]
        regrows = frame.may_regrow and largest.weight < 0.95 * node.weight
        _raise_subtree(node, largest)
        frame.task, frame.may_regrow = PRUNE, False
        if not regrows:
            return NONE
        frame.task, frame.keys_from = PROPOSE_RAISING, NONE
        node.first_child, node.empty_label = NONE, largest.label
        return GROW
    else:
        node.estimate = as_it_stands
    node.start, node.count = frame.start, frame.count
    _add_to_parent(work.stack, index, node.estimate, state)
    frame.task = DONE
    return NONE


@subroutine
def trial_step(work: TreeWorkspace, index: int, class_weights: Floats) -> int:
    """Estimate a subtree on rows that it might get, and change nothing."""
    state, frame, cost_factor = work.state[0], work.stack.frames[index], work.rows.cost_factor
    if frame.task == SUM_TRIAL:
        _add_pool(frame, work.stack.pools[index], cost_factor, state)
    elif frame.count == 0:  # the subtree holds all of them already
        frame.estimate = work.tree.nodes[frame.node].estimate
    elif not frame.is_leaf:
        frame.task = SUM_TRIAL
        return TRIAL
    else:
        frame.estimate = _leaf_estimate(class_weights, frame.weight, cost_factor, state)
    _add_to_parent(work.stack, index, frame.estimate, state)
    frame.task = DONE
    return NONE


@subroutine
def _extra_errors(n: float, errors: float, confidence: float, z: float) -> float:
    """How many more errors than it shows a leaf of weight ``n`` is expected to make."""
    without_errors, part = 0.0, 1.0
    if errors < 1e-6 or (n > 1 and errors < 0.9999):
        without_errors = n * (1 - confidence ** (1 / n))
        if errors < 1e-6:
            return without_errors
        part, errors = errors, 1.0  # between no error and one, the bound is linear
    h = errors + 0.5
    if h >= n:
        extra = 0.67 * (n - errors)
    else:
        spread = z * math.sqrt(h * (1 - h / n) + z * z / 4)
        extra = n * (h + z * z / 2 + spread) / (n + z * z) - errors
    return without_errors + part * (extra - without_errors)


@subroutine
def _leaf_estimate(class_weights: Floats, size: float, cost_factor: Floats, state: Record) -> float:
    """The errors expected of a leaf. The bound is taken on cost-free weights and scaled back."""
    label = heaviest(class_weights)
    errors = size - class_weights[label]
    right, wrong = cost_factor[label], cost_factor[(label + 1) % len(cost_factor)]
    n = (size - errors) / right + errors / wrong
    return errors + wrong * _extra_errors(n, errors / wrong, state.confidence, state.z)


@subroutine
def _add_to_parent(stack: Stack, index: int, estimate: float, state: Record) -> None:
    """Count a finished frame towards its parent's estimate; a trial's first frame keeps its own.

    Branches too light to trust are pooled.
    """
    frame = stack.frames[index]
    frame.estimate = estimate
    if frame.parent == NONE:
        return
    parent = stack.frames[frame.parent]
    size = frame.weight - frame.share * parent.missing_excess
    if size >= state.min_cases - SHORTFALL:
        parent.estimate += estimate
    else:
        parent.pool_size += size
        add_weights(stack.pools[frame.parent], stack.class_weights[index], 1.0)


@subroutine
def _add_pool(frame: Record, pool: Floats, cost_factor: Floats, state: Record) -> None:
    if frame.pool_size > 0:
        frame.estimate += _leaf_estimate(pool, frame.pool_size, cost_factor, state)


@subroutine
def _forget_rows(nodes: Records, node: Record) -> None:
    """Until a child is visited again, what pruning last left in it is out of date."""
    child = int64(node.first_child)
    while child != NONE:
        nodes[child].is_current = False
        child = nodes[child].next_sibling


@subroutine
def _hold_rows_in_leaf(work: TreeWorkspace, frame: Record, node: Record) -> None:
    complete, rows = work.columns.complete_marks, work.rows
    if len(complete) and not node.is_current:
        keys, weights = rows_of(frame, rows), work.tree.complete_weights[frame.node]
        clear_weights(weights)
        for i in range(len(keys)):
            key = keys[i]
            weights[label_of(key)] += rows.weight[row_of(key)] * mark_of(key, complete)
    node.is_current, node.shares_rows = True, False


@subroutine
def _hold_rows_in_branches(work: TreeWorkspace, frame: Record, node: Record) -> None:
    nodes, weights = work.tree.nodes, work.tree.complete_weights
    if len(weights):
        clear_weights(weights[frame.node])
    node.is_current, node.shares_rows = True, frame.n_missing > 0
    child = int64(node.first_child)
    while child != NONE:
        node.is_current &= nodes[child].is_current
        node.shares_rows |= nodes[child].shares_rows
        if len(weights):
            add_weights(weights[frame.node], weights[child], 1.0)
        child = nodes[child].next_sibling


@subroutine
def _largest_branch(nodes: Records, node: Record, is_numeric: bool) -> int:
    """The heaviest branch that may replace the node, or NONE."""
    largest, child = NONE, int64(node.first_child)
    while child != NONE:
        branch = nodes[child]
        if (
            branch.column != LEAF
            and branch.weight >= 0.1 * node.weight
            and not (is_numeric and branch.column == node.column)
            and (largest == NONE or branch.weight > nodes[largest].weight * (1 + 1e-12))
        ):
            largest = child
        child = branch.next_sibling
    return largest


@subroutine
def _push_trial(work: TreeWorkspace, frame: Record, class_weights: Floats) -> None:
    state, rows, largest = work.state[0], work.rows, work.tree.nodes[frame.largest]
    copy_weights(class_weights, work.stack.class_weights[state.n_frames])
    trial = push(work.stack.frames, state, TRIAL, frame.largest, frame.start, frame.count)
    trial.weight, trial.is_uniform = frame.weight, frame.is_uniform
    if not largest.is_current:
        return
    end = largest.start + largest.count
    n_held, trial.held = largest.count - frame.n_missing, ALL_HELD
    if largest.shares_rows or frame.n_missing:
        held_rows = rows.list[end - n_held : end]
        n_held -= partition(held_rows, 0, work.columns.complete_marks, rows.spare)
        trial.held = COMPLETE_HELD
    move_to_end(rows.list[end - n_held : frame.start + frame.count], n_held)
    trial.count -= n_held


@subroutine
def _raise_subtree(node: Record, largest: Record) -> None:
    node.column, node.threshold = largest.column, largest.threshold
    node.last_rank = largest.last_rank
    node.first_route, node.n_routes = largest.first_route, largest.n_routes
    node.first_child, node.empty_label = largest.first_child, largest.empty_label
