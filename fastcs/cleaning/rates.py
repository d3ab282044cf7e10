"""The posterior of the flip rates, from the labels at each class's end and from checked rows.

A class's rate is the share of its rows that carry another label. Labels alone cannot part flips
from overlap, so there the priors do. Given a form of noise (none, one rate for all classes, or a
rate each) and the table's blur, the classes are independent, and each has a curve over one grid
of rates.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaln, logsumexp, softmax, xlogy

from fastcs.cleaning.floors import Ends
from fastcs.cleaning.noise_estimate import TAIL, NoiseEstimate
from fastcs.kernels.common.arrays import Floats, Ints

GRID = np.linspace(0, 0.85**0.5, 300) ** 2  # finest near 0, where a rare class feels each step
_STEPS = np.gradient(GRID)

_FORMS = 0.4, 0.45, 0.15  # the prior of no noise, of one rate for all, and of a rate each
_MEAN_SHARED_RATE = 1.0
_MEAN_RATES = 0.04, 0.2  # of a class with two thirds of the rows or more; with a third or fewer
# At a blur of 1, an end would hold the other classes in their shares of the whole table.
_BLURS = np.array([0.001, 0.03, 0.07, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8])
_NO_BLUR = 0.4
_BLUR_SCALE = 0.5  # of its heavy-tailed prior otherwise, per unit of the classes' confusion
_NO_OVERLAP = 0.55, 0.05  # the prior that blur spares an end: of a common class, of a rare one
_OVERLAP_SHAPE = 3  # of the gamma distribution of its overlap otherwise
_BEYOND_HALF = 0.02  # how much less likely it is that most of a class is mislabelled
_CONCENTRATIONS = 0.5, 2, 8, 32, 1_000  # of the priors for the labels that a class's flips get
_BLOCK_ROWS = 4_096


class CheckedRows(NamedTuple):
    labels: Ints
    truth: Ints
    clean: Floats  # rows × classes, held out
    weights: Floats

    def log_likelihoods(self, rates: Floats) -> Floats:
        """Classes × GRID: of the truths as one class's rate varies and the rest stay at ``rates``.

        It is P(truth | label, features), which holds however label and features picked the rows.
        """
        curves = np.zeros((len(rates), len(GRID)))
        for start in range(0, len(self.labels), _BLOCK_ROWS):
            labels, truth, clean, weights = (part[start : start + _BLOCK_ROWS] for part in self)
            joint = clean * rates.T[labels]
            for k, curve in enumerate(curves):
                targets = (rates[k, labels] / (1 - rates[k, k]))[:, None]
                of_label = np.where((labels == k)[:, None], 1 - GRID, targets * GRID)
                rest = np.delete(joint, k, axis=1).sum(axis=1, keepdims=True)
                curve -= weights @ np.log(clean[:, [k]] * of_label + rest + 1e-300)
                curve += xlogy(weights[truth == k, None], of_label[truth == k]).sum(axis=0)
        return curves

    def counts(self) -> Floats:
        counts = np.zeros((self.clean.shape[1],) * 2)
        np.add.at(counts, (self.truth, self.labels), self.weights)
        return counts


class RatePosterior:
    def __init__(self, ends: Ends, shares: Floats) -> None:
        self._ends, self._shares = ends, shares
        self._rarity = np.clip(2 - 3 * shares, 0, 1)
        # Rate × overlap. Of the rows that overlap, some are flipped back to the end's own label.
        back = np.minimum(GRID / (len(shares) - 1), 1 - GRID)
        floors = (GRID[:, None] + np.outer(1 - GRID - back, GRID)).clip(min=1e-300)
        self._log_floors = np.log(floors), np.log1p(-floors)
        self._of_ends = np.stack([self._end_log_likelihood(k) for k in range(len(shares))], axis=1)
        masses = (_BLUR_SCALE * ends.confusion + _BLURS) ** -2 * np.gradient(_BLURS)
        self._blur_prior = (1 - _NO_BLUR) * masses / masses.sum()
        self._blur_prior[0] += _NO_BLUR

    def estimate(
        self, checked: CheckedRows | None = None, rates: Floats | None = None
    ) -> NoiseEstimate:
        """Checked rows are judged under ``rates``, an earlier estimate."""
        curves, counts = self._of_ends, self._ends.counts
        if checked is not None and rates is not None:
            curves, counts = curves + checked.log_likelihoods(rates), counts + checked.counts()
        return _estimate(self._marginals(curves), _target_counts(counts), self._shares)

    def _end_log_likelihood(self, k: int) -> Floats:
        """Blurs × GRID, with the overlap summed out."""
        size, right = self._ends.counts[k].sum(), self._ends.counts[k, k]
        means = _BLURS[:, None] * max(1 - self._shares[k], 0.01)
        priors = GRID ** (_OVERLAP_SHAPE - 1) * np.exp(-_OVERLAP_SHAPE * GRID / means) * _STEPS
        none = np.interp(self._rarity[k], [0, 1], _NO_OVERLAP)
        priors *= (1 - none) / priors.sum(axis=1, keepdims=True)
        priors[:, 0] = none
        fits = (size - right) * self._log_floors[0] + right * self._log_floors[1]
        best = fits.max(axis=1)
        return best + np.log(priors @ np.exp((fits - best[:, None]).clip(min=-600)).T)

    def _marginals(self, curves: Floats) -> Floats:
        """Classes × GRID: the posterior of each class's rate."""
        plausible = np.where(GRID < 0.5, 1, _BEYOND_HALF)
        means = np.interp(self._rarity, [0, 1], _MEAN_RATES)
        with np.errstate(divide="ignore"):
            shared = curves.sum(axis=1) + np.log(_exponential(_MEAN_SHARED_RATE, plausible))
            apart = curves + np.log([_exponential(mean, plausible) for mean in means])
        evidence = (
            curves[:, :, 0].sum(axis=1),
            logsumexp(shared, axis=1),
            logsumexp(apart, axis=2).sum(axis=1),
        )
        none, one, each = softmax(np.log(np.outer(_FORMS, self._blur_prior)) + evidence)
        marginals = np.tensordot(each, softmax(apart, axis=2), 1) + one @ softmax(shared, axis=1)
        marginals[:, 0] += none.sum()
        return marginals


def _exponential(mean: float, factors: Floats | float = 1.0) -> Floats:
    """Probabilities over GRID, with none at 0."""
    masses = np.exp(-GRID / mean) * _STEPS * (GRID > 0) * factors
    return masses / masses.sum()


def _target_counts(counts: Floats) -> Floats:
    """Dirichlet parameters for where each class's flips go: evenly, or to a few look-alikes."""
    n_classes = len(counts)
    is_flip = 1 - np.eye(n_classes)
    flips = counts * is_flip

    def evidence(total: float) -> float:
        each = total / (n_classes - 1)
        of_rows = gammaln(total) - gammaln(total + flips.sum(axis=1))
        return float(of_rows.sum() + (gammaln(each + flips) - gammaln(each)).sum())

    return flips + is_flip * max(_CONCENTRATIONS, key=evidence) / (n_classes - 1)


def _estimate(marginals: Floats, targets: Floats, shares: Floats) -> NoiseEstimate:
    """A cell is a class's rate times the part of its flips that go to one label.

    The rate is the median. Between "no noise" and "the whole floor", a mean would be neither.
    """
    below = marginals.cumsum(axis=1)
    least, medians, most = (GRID[(below < level).sum(axis=1)] for level in (TAIL, 0.5, 1 - TAIL))
    totals = targets.sum(axis=1, keepdims=True)
    rates = medians[:, None] * targets / totals
    if len(shares) == 2:
        low, high = np.repeat(least, 2).reshape(2, 2), np.repeat(most, 2).reshape(2, 2)
    else:  # the beta distribution with the product's mean and variance
        squares = (marginals @ GRID**2)[:, None] * targets * (targets + 1) / (totals**2 + totals)
        means = (marginals @ GRID)[:, None] * targets / totals
        size = means * (1 - means) / np.maximum(squares - means**2, 1e-15) - 1
        shape = np.maximum([means * size, (1 - means) * size], 1e-9)
        low = np.minimum(betaincinv(*shape, TAIL), rates) * (least > 0)[:, None]
        high = np.clip(betaincinv(*shape, 1 - TAIL), rates, most[:, None])
    for matrix, flipped in ((rates, medians), (low, most), (high, least)):
        np.fill_diagonal(matrix, 1 - flipped)
    return NoiseEstimate(rates, low, high, shares)
