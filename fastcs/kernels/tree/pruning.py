"""Pessimistic pruning of one node: keep it, make it a leaf, or raise its heaviest branch."""

import math
from functools import lru_cache

import numpy as np
from numba import int64

from fastcs.kernels.arrays import Floats, Record, Records
from fastcs.kernels.compiler import subroutine
from fastcs.kernels.tree.entropy import total
from fastcs.kernels.tree.frames import TRY, heaviest, push
from fastcs.kernels.tree.model import LEAF
from fastcs.kernels.tree.words import swap_ends
from fastcs.kernels.tree.workspace import NONE, SHORTFALL, Draft, Stack, Workspace

MARGIN = 0.1  # the errors by which the simpler tree may be worse

# C5.0 interpolates in this table, where a textbook would take the normal quantile.
_CONFIDENCES = (0, 0.001, 0.005, 0.01, 0.05, 0.10, 0.20, 0.40, 1)
_DEVIATES = (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)


@lru_cache
def normal_deviate(confidence: float) -> float:
    return float(np.interp(confidence, _CONFIDENCES, _DEVIATES))


@subroutine
def extra_errors(n: float, errors: float, confidence: float, z: float) -> float:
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
def leaf_estimate(class_weights: Floats, size: float, cost_factor: Floats, state: Record) -> float:
    """The errors expected of a leaf. The bound is taken on cost-free weights and scaled back."""
    label = heaviest(class_weights)
    errors = size - class_weights[label]
    right, wrong = cost_factor[label], cost_factor[(label + 1) % len(cost_factor)]
    n = (size - errors) / right + errors / wrong
    return errors + wrong * extra_errors(n, errors / wrong, state.confidence, state.z)


@subroutine(forceinline=True)
def add_branch(
    stack: Stack, index: int, class_weights: Floats, size: float, estimate: float, state: Record
) -> None:
    """Count a branch towards a frame's estimate. Branches too light to trust are pooled."""
    frame = stack.frames[index]
    if size >= state.min_cases - SHORTFALL:
        frame.estimate += estimate
        return
    frame.pool_size += size
    for k in range(len(class_weights)):
        stack.pools[index, k] += class_weights[k]


@subroutine(forceinline=True)
def report(stack: Stack, index: int, estimate: float, state: Record) -> None:
    """Pass a finished frame's estimate to its parent; the first frame of a trial just keeps it."""
    frame = stack.frames[index]
    frame.estimate = estimate
    if frame.parent != NONE:
        size = frame.weight - frame.share * stack.frames[frame.parent].missing_excess
        add_branch(stack, frame.parent, stack.class_weights[index], size, estimate, state)


@subroutine
def add_pool(frame: Record, pool: Floats, cost_factor: Floats, state: Record) -> None:
    if frame.pool_size > 0:
        frame.estimate += leaf_estimate(pool, frame.pool_size, cost_factor, state)


@subroutine(forceinline=True)
def propose_raising(work: Workspace, frame: Record, node: Record) -> None:
    """Pick the branch that might replace the node, and push the trial of it on all the rows."""
    nodes, column = work.draft.nodes, work.columns.about[node.column]
    frame.candidate = NONE
    node.is_additive = not column.has_missing
    child = int64(node.first_child)
    while child != NONE:
        branch = nodes[child]
        node.is_additive = node.is_additive and branch.is_additive
        repeats_number = branch.column == node.column and column.n_categories == 0
        if (
            branch.column != LEAF
            and branch.weight >= 0.1 * node.weight
            and not repeats_number
            and (
                frame.candidate == NONE
                or branch.weight > nodes[frame.candidate].weight * (1 + 1e-12)
            )
        ):
            frame.candidate = child
        child = branch.next_sibling
    if frame.candidate == NONE:
        return
    trial = push(work.stack.frames, work.state[0], TRY, frame.candidate, frame.start, frame.count)
    trial.is_uniform = frame.is_uniform
    candidate = nodes[frame.candidate]
    if candidate.is_additive and frame.n_missing == 0:
        # The subtree has counted its own rows, which are most. Only the others are sent down.
        behind = work.rows.list[candidate.start : frame.start + frame.count]
        swap_ends(behind, min(int64(candidate.count), len(behind) - candidate.count))
        trial.adds_rows, trial.count = True, frame.count - candidate.count


@subroutine(forceinline=True)
def add_own_rows(draft: Draft, frame: Record, class_weights: Floats) -> None:
    """In a trial that sends only the new rows: add those that the node already holds."""
    if frame.adds_rows and frame.node != NONE:
        for k in range(len(class_weights)):
            class_weights[k] += draft.class_weights[frame.node, k]
        frame.weight = total(class_weights)


@subroutine(forceinline=True)
def add_untouched_branches(draft: Draft, stack: Stack, index: int, state: Record) -> None:
    """In such a trial, a branch that gets no new row keeps the estimate that it has."""
    pushed = index + 1
    child = int64(draft.nodes[stack.frames[index].node].first_child)
    while child != NONE:
        while pushed < state.n_frames and stack.frames[pushed].node == NONE:
            pushed += 1
        branch = draft.nodes[child]
        if pushed < state.n_frames and stack.frames[pushed].node == child:
            pushed += 1
        else:
            add_branch(
                stack, index, draft.class_weights[child], branch.weight, branch.estimate, state
            )
        child = branch.next_sibling


@subroutine
def raise_branch(node: Record, candidate: Record) -> None:
    node.column, node.cut, node.threshold = candidate.column, candidate.cut, candidate.threshold
    node.first_route, node.n_routes = candidate.first_route, candidate.n_routes
    node.first_child, node.empty_label = candidate.first_child, candidate.empty_label


@subroutine
def forget_rows(nodes: Records, node: Record) -> None:
    """Until a child is visited again, what pruning last left in it is out of date."""
    child = int64(node.first_child)
    while child != NONE:
        nodes[child].is_additive = False
        child = nodes[child].next_sibling
