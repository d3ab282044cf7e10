"""Flip rates, read from a fit that took the labels as they are.

Where a class is nearly certain, whatever probability the fit gives to other labels is noise.
"""

import numpy as np
from scipy.special import xlogy

from fastcs.kernels.arrays import Floats, Ints

_LEAST_ROWS = 10
_LEAST_KEPT = 0.55  # of a class's labels; at a half, a class could swap places with another


def beats_class_shares(loss: float, freedom: float, labels: Ints, weights: Floats) -> bool:
    """Whether a fit's log loss is below that of the shares alone by more than its freedom buys."""
    counts = np.bincount(labels, weights)
    return bool(loss + freedom < -xlogy(counts, counts / counts.sum()).sum())


def estimate_flips(observed: Floats, weights: Floats) -> Floats:
    """True × observed class: the mean of the fit's probabilities over a class's surer half."""
    n_classes = observed.shape[1]
    n_won = np.bincount(observed.argmax(axis=1), minlength=n_classes)
    flips = np.empty((n_classes, n_classes))
    for k, row in enumerate(flips):
        surest = np.argsort(-observed[:, k], kind="stable")[: max(_LEAST_ROWS, n_won[k] // 2)]
        row[:] = np.average(observed[surest], axis=0, weights=weights[surest])
        if row[k] < _LEAST_KEPT:
            row *= (1 - _LEAST_KEPT) / (1 - row[k])
            row[k] = _LEAST_KEPT
    return flips
