"""Thomas's cost weight and robust weight, which are set anew before each step of a squared loss."""

from typing import NamedTuple

from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.lm.options import subroutine

_MAD_PER_SIGMA = 0.7
_LEAST_SIGMA = 1e-8
_OUTLIER_SIGMAS = 3.0  # an error beyond this is taken to have this many times the spread


class Reweighting(NamedTuple):
    """Without ``labels``, the weights stay as they are."""

    labels: Ints  # (rows,)
    base: Floats  # (rows,) each row's own weight
    by_outcome: Floats  # (classes, classes) the cost weight: label × largest output
    robust: bool
    scratch: Floats  # (2, rows)


@subroutine
def reweigh(rule: Reweighting, outputs: Floats, weights: Floats) -> None:
    """Set the blocks of ``weights``. With several outputs, a row's error is its largest."""
    n_rows, (n_classes, block_rows) = len(rule.labels), outputs.shape[1:]
    errors = rule.scratch[0]
    for row in range(n_rows):
        block, i = divmod(row, block_rows)
        label, predicted, error = rule.labels[row], 0, 0.0
        for k in range(1 if n_classes == 2 else 0, n_classes):
            if outputs[block, k, i] > outputs[block, predicted, i]:
                predicted = k
            miss = (1.0 if k == label else 0.0) - outputs[block, k, i]
            error = miss if abs(miss) > abs(error) else error
        weights[block, i] = rule.base[row] * rule.by_outcome[label, predicted]
        errors[row] = rule.scratch[1, row] = error
    if not rule.robust:
        return
    deviations = rule.scratch[1]
    centre = median(deviations)
    for row in range(n_rows):
        deviations[row] = abs(errors[row] - centre)
    bound = _OUTLIER_SIGMAS * max(median(deviations) / _MAD_PER_SIGMA, _LEAST_SIGMA)
    for row in range(n_rows):
        if abs(errors[row]) > bound:
            weights[row // block_rows, row % block_rows] /= _OUTLIER_SIGMAS**2


@subroutine
def median(values: Floats) -> float:
    """Reorders ``values``. It is a selection, since Numba's own takes seconds to compile."""
    middle = len(values) // 2
    low, high, draw = 0, len(values) - 1, 1
    while low < high:
        draw = draw * 48271 % 2147483647  # scattered pivots, so that no order of rows is slow
        pivot, i, j = values[low + draw % (high - low + 1)], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = (i if j < middle else low), (j if middle < i else high)
    lower = values[(len(values) - 1) // 2]
    for i in range(middle):
        lower = max(lower, values[i])
    return float(0.5 * (lower + values[middle]))
