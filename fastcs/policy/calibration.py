"""Recalibration: new probabilities that are a softmax of slope × log(old) + an intercept each.

With two classes, that is a slope and an intercept on the log-odds, as in Platt's scaling.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from fastcs.cleaning.blend import SoftmaxLoss
from fastcs.core.base_rates import completed_shares
from fastcs.kernels.common.arrays import Floats, Ints

FLOOR = 1e-15
_SLOPE_SD, _INTERCEPT_SD = 5.0, 30.0  # of the priors about no change: they only keep a fit finite
_LEAST_SLOPE = 0.01  # so that the rows stay in their order


class Calibration(NamedTuple):
    slope: float
    intercepts: Floats
    floor: float = FLOOR  # what a lower probability counts as

    def logits(self, probabilities: Floats) -> Floats:
        return self.slope * np.log(np.maximum(probabilities, self.floor)) + self.intercepts

    def apply(self, probabilities: Floats) -> Floats:
        return softmax(self.logits(probabilities), axis=1)


def unchanged(probabilities: Floats) -> Calibration:
    """A model that says 0, as a forest or a rounded score does, means less than it can express."""
    least = probabilities.min(where=probabilities > 0, initial=1)
    floor = FLOOR if probabilities.all() else max(min(least / 2, 0.005), FLOOR)
    return Calibration(1.0, np.zeros(probabilities.shape[1]), float(floor))


def fit_to_labels(probabilities: Floats, labels: Ints, weights: Floats) -> Calibration:
    """By maximum likelihood."""
    start, n_classes = unchanged(probabilities), probabilities.shape[1]
    logits = np.ascontiguousarray(start.logits(probabilities).T)
    loss = SoftmaxLoss(
        logits[None],
        np.eye(n_classes)[:, labels],
        weights,
        np.repeat([_SLOPE_SD, _INTERCEPT_SD], [1, n_classes]),
        is_soft=True,
        offsets=logits,
    )
    least = np.repeat([_LEAST_SLOPE - 1, -np.inf], [1, n_classes])
    change = loss.minimise(np.maximum(least, [-1] + [0] * n_classes), least)
    return start._replace(slope=1 + float(change[0]), intercepts=change[1:])


def move_to_shares(
    start: Calibration, probabilities: Floats, shares: Floats, weights: Floats
) -> Calibration:
    """Move the intercepts until the mean probabilities are ``shares``, of which some may be NaN."""
    logits, weights = start.logits(probabilities), weights / weights.sum()
    wanted = completed_shares(shares, weights @ softmax(logits, axis=1))

    def loss(shift: Floats) -> tuple[float, Floats]:
        """It is convex, and its gradient is the mean probabilities less the wanted ones."""
        totals = logsumexp(logits + shift, axis=1, keepdims=True)
        means = weights @ np.exp(logits + shift - totals)
        return float(weights @ totals[:, 0] - wanted @ shift), means - wanted

    options = {"gtol": 1e-10, "ftol": 0}
    shift = minimize(loss, np.zeros(len(wanted)), jac=True, method="L-BFGS-B", options=options).x
    return start._replace(intercepts=start.intercepts + shift)
