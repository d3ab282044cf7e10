"""The two losses, and their derivatives with respect to the logits of a block of rows.

With outputs p and observed class y, a row of weight w has the loss
    log:      -w · log q_y,  where q = p T is what the labels look like after the flips T
    squared:  w · |onehot(y) - p|² / 2, over the network's outputs
``residual`` is minus the gradient, and ``curvature`` the Gauss-Newton matrix, outputs² × rows.
"""

from typing import NamedTuple

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.functions import log
from fastcs.kernels.lm.options import subroutine
from fastcs.kernels.lm.products import combine, dot, fill

_LEAST_LIKELIHOOD = 1e-150


class RowBlocks(NamedTuple):
    """The training rows, in blocks. Those that pad the last block have weight 0."""

    inputs: Floats  # (blocks, inputs + 1, rows), with ones last
    targets: Floats  # (blocks, classes, rows) column y of the flips; without flips, onehot(y)
    weights: Floats  # (blocks, rows)
    flips: Floats  # (classes, classes) true × observed
    is_log: bool


@subroutine
def total_loss(rows: RowBlocks, outputs: Floats, scratch: Floats) -> float:
    """The loss of all rows; NaN where an output is."""
    total = 0.0
    for block in range(len(outputs)):
        p, targets, weights = outputs[block], rows.targets[block], rows.weights[block]
        if rows.is_log:
            _likelihoods(scratch, p, targets)
            for i in range(len(weights)):
                scratch[i] = -log(scratch[i])
            total += dot(weights, scratch)
        else:
            for k in range(1 if len(p) == 2 else 0, len(p)):
                for i in range(len(weights)):
                    scratch[i] = (targets[k, i] - p[k, i]) ** 2
                total += 0.5 * dot(weights, scratch)
    return total


@subroutine
def squared_derivatives(
    p: Floats, targets: Floats, weights: Floats, residual: Floats, curvature: Floats
) -> None:
    """The curvature is diagonal; its other cells stay zero."""
    n_outputs = len(residual)
    first = len(p) - n_outputs
    for k in range(n_outputs):
        output, target = p[first + k], targets[first + k]
        pull, diagonal = residual[k], curvature[k * n_outputs + k]
        for i in range(len(weights)):
            slope = output[i] * (1.0 - output[i])
            pull[i] = weights[i] * slope * (target[i] - output[i])
            diagonal[i] = weights[i] * slope * slope


@subroutine
def log_derivatives(
    p: Floats,
    targets: Floats,
    weights: Floats,
    flips: Floats,
    residual: Floats,
    curvature: Floats,
    scratch: Floats,
) -> None:
    """The curvature is Fisher's information, w · p_k p_m · (Σ_j T_kj T_mj / q_j - 1)."""
    n_outputs = len(residual)
    first = len(p) - n_outputs
    likelihood = scratch[0]
    _likelihoods(likelihood, p, targets)
    for k in range(n_outputs):
        output, target, pull = p[first + k], targets[first + k], residual[k]
        for i in range(len(weights)):
            pull[i] = weights[i] * output[i] * (target[i] / likelihood[i] - 1.0)
    reciprocals, coefficients = scratch[: len(p)], scratch[len(p)]
    _reciprocal_observed(reciprocals, p, flips, coefficients)
    for k in range(n_outputs):
        for m in range(k + 1):
            cell, mirror = curvature[k * n_outputs + m], curvature[m * n_outputs + k]
            for j in range(len(p)):
                coefficients[j] = flips[first + k, j] * flips[first + m, j]
            combine(cell, coefficients, reciprocals)
            p_k, p_m = p[first + k], p[first + m]
            for i in range(len(weights)):
                cell[i] = weights[i] * p_k[i] * p_m[i] * (cell[i] - 1.0)
            for i in range(len(weights) if m < k else 0):
                mirror[i] = cell[i]


@subroutine
def _likelihoods(out: Floats, p: Floats, targets: Floats) -> None:
    fill(out, _LEAST_LIKELIHOOD)
    for k in range(len(p)):
        for i in range(p.shape[1]):
            out[i] += p[k, i] * targets[k, i]


@subroutine
def _reciprocal_observed(out: Floats, p: Floats, flips: Floats, column: Floats) -> None:
    """1 / q, for every class that could be observed."""
    for j in range(len(p)):
        for k in range(len(p)):
            column[k] = flips[k, j]
        combine(out[j], column, p)
        for i in range(p.shape[1]):
            out[j, i] = 1.0 / (out[j, i] + _LEAST_LIKELIHOOD)
