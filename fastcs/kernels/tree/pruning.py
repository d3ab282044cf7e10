"""The pessimistic estimates of errors that pruning compares, for a leaf and for a test."""

import math
from functools import lru_cache

import numpy as np

from fastcs.kernels.common.arrays import Floats, Record
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.weighing import add_weights, heaviest
from fastcs.kernels.tree.workspace import NONE, SHORTFALL, Stack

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


@subroutine
def report(stack: Stack, index: int, estimate: float, state: Record) -> None:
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
def add_pool(frame: Record, pool: Floats, cost_factor: Floats, state: Record) -> None:
    if frame.pool_size > 0:
        frame.estimate += leaf_estimate(pool, frame.pool_size, cost_factor, state)
