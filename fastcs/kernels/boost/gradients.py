"""The log loss's gradients and Hessians, as integers packed in pairs.

A row with probability p and weight w has the gradient w·(p - y) and the Hessian w·p·(1 - p). Each
is scaled so that its sum over all rows fits 31 bits. One addition then serves both, and sums don't
depend on their order.
"""

import math
from typing import Any

import numpy as np
from numba import float32, int32, int64

from fastcs.kernels.boost.workspace import BLOCK, Workspace
from fastcs.kernels.common.arrays import Singles
from fastcs.kernels.jit.compiler import subroutine

_STEPS = 2.0**30  # half the range is left for rounding up
_LEAST_SUM = 1e-12
_LOGIT_RANGE = np.float32(20)  # beyond it, a squared gradient could be subnormal, which is slow
_LN2 = np.float32(np.log(2))
_EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))


@subroutine(forceinline=True)
def gradient_of(packed: int) -> int:
    return packed >> 32


@subroutine(forceinline=True)
def hessian_of(packed: int) -> int:
    return packed & 0xFFFFFFFF


@subroutine(forceinline=True, fastmath={"contract"})
def _exp(x: Any) -> float:
    """In single precision, and in arithmetic that a loop can vectorise."""
    x = x if x < _LOGIT_RANGE else _LOGIT_RANGE
    x = x if x > -_LOGIT_RANGE else -_LOGIT_RANGE
    twos = np.rint(x * (float32(1) / _LN2))
    rest, series = x - twos * _LN2, float32(0)
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int32((int32(twos) + 127) << 23).view(np.float32)


@subroutine(fastmath={"contract"})
def update_probabilities(work: Workspace, scores: Singles) -> None:
    """A sigmoid of the one score of two classes, or a softmax of several."""
    state, n_scores = work.state[0], len(scores)
    for start in range(state.first_row, state.last_row, BLOCK):
        end = min(start + BLOCK, state.last_row)
        if n_scores == 1:
            class_scores, shares = scores[0, start:end], work.probabilities[0, start:end]
            for i in range(len(class_scores)):
                shares[i] = float32(1) / (float32(1) + _exp(-class_scores[i]))
            continue
        highest, totals = work.softmax[0], work.softmax[1]
        for i in range(end - start):
            highest[i], totals[i] = -np.inf, 0
        for k in range(n_scores):
            class_scores = scores[k, start:end]
            for i in range(len(class_scores)):
                highest[i] = class_scores[i] if class_scores[i] > highest[i] else highest[i]
        for k in range(n_scores):
            class_scores, shares = scores[k, start:end], work.probabilities[k, start:end]
            for i in range(len(class_scores)):
                shares[i] = _exp(class_scores[i] - highest[i])
                totals[i] += shares[i]
        for k in range(n_scores):
            shares = work.probabilities[k, start:end]
            for i in range(len(shares)):
                shares[i] /= totals[i]


@subroutine(forceinline=True)
def _derivatives(share: float, is_target: bool, weight: float) -> tuple[float, float]:
    return weight * (share - float32(is_target)), weight * share * (float32(1) - share)


@subroutine(forceinline=True)
def _target(work: Workspace, score: int) -> int:
    """The class whose score this is."""
    return int32(1 if len(work.probabilities) == 1 else score)


@subroutine(fastmath={"reassoc", "nsz"})
def sum_blocks(work: Workspace, score: int) -> None:
    """By block, since a sum of floats has to be made in one order whatever the stripes."""
    state, sample = work.state[0], work.sample
    target, held_out = _target(work, score), int32(state.fold)
    for start in range(state.first_row, state.last_row, BLOCK):
        shares = work.probabilities[score, start : start + BLOCK]
        labels, weights, folds = sample.labels[start:], sample.weights[start:], sample.folds[start:]
        gradients = squares = hessians = float32(0)
        for i in range(len(shares)):
            weight = weights[i] * float32(int32(folds[i]) != held_out)
            gradient, hessian = _derivatives(shares[i], labels[i] == target, weight)
            gradients += abs(gradient)
            squares += gradient * gradient
            hessians += hessian
        sums = work.block_sums[start // BLOCK]
        sums.gradients, sums.squares, sums.hessians = gradients, squares, hessians


@subroutine
def _rounded_up(total: float) -> float:
    """To five bits. The last ones depend on the width of a vector, and would break splits' ties."""
    fraction, exponent = math.frexp(total)
    return math.ldexp(np.ceil(32 * fraction) / 32, exponent)


@subroutine
def pack_gradients(work: Workspace, score: int) -> None:
    """Needs the block sums of all stripes. Those of held-out rows are never read."""
    state, n_scores = work.state[0], len(work.probabilities)
    gradients = squares = hessians = _LEAST_SUM
    for block in range(len(work.block_sums)):
        sums = work.block_sums[block]
        gradients += sums.gradients
        squares += sums.squares
        hessians += sums.hessians
    # Friedman's factor: the trees of all classes move at once, so each may go less far.
    factor = 1.0 if n_scores == 1 else n_scores / (n_scores - 1)
    state.dispersion = squares / (factor * hessians)
    gradients, hessians = _rounded_up(gradients), _rounded_up(hessians)
    state.gradient_unit, state.hessian_unit = gradients / _STEPS, factor * hessians / _STEPS

    per_gradient, per_hessian = float32(_STEPS / gradients), float32(_STEPS / hessians)
    start, end, target = state.first_row, state.last_row, _target(work, score)
    shares, packed = work.probabilities[score, start:end], work.gradients[start:end]
    labels, weights = work.sample.labels[start:end], work.sample.weights[start:end]
    for i in range(len(shares)):
        gradient, hessian = _derivatives(shares[i], labels[i] == target, weights[i])
        # No Hessian is 0, so only an empty bin has a sum of 0.
        low = max(int32(np.rint(hessian * per_hessian)), int32(1))
        packed[i] = (int64(int32(np.rint(gradient * per_gradient))) << 32) | low
