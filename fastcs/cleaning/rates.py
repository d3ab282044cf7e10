"""The posterior of the flip rates, from the labels of the anchor points and from checked rows.

A class's flip rate is the share of its rows that carry another label. Among its anchor points,

    observed rate = rate + overlap × (others - rate),

where ``others`` is the share of other labels in the whole table. The overlap is 0 if the anchor
points are all of that class, and 1 if they are no purer than the table. Labels cannot tell the rate
from the overlap, so the priors do. Given a form of noise (none, one rate for all classes, or a rate
each) and the table's level of overlap, the classes are independent, and each has a likelihood over
one grid of rates.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaln, logsumexp, softmax, xlogy

from fastcs.cleaning.anchor_points import AnchorPoints
from fastcs.cleaning.noise_estimate import TAIL, NoiseEstimate
from fastcs.cleaning.overlap_prior import OVERLAPS, level_prior, overlap_priors, rarity
from fastcs.kernels.common.arrays import Floats, Ints

GRID = np.linspace(0, 0.85**0.5, 300) ** 2  # finest near 0, where each step matters to a rare class
_STEPS = np.gradient(GRID)
LEAST_GAIN = 3.0  # in nats; below it, the features may find a class by chance alone

_FORMS = 0.47, 0.4, 0.13  # the prior of no noise, of one rate for all, and of a rate each
_MEAN_SHARED_RATE = 1.0
_MEAN_RATES = 0.04, 0.2  # of a common class, and of a rare one
_BEYOND_HALF = 0.02  # how much less likely it is that most of a class is mislabelled
_BEYOND_OTHERS = 1e-3  # likewise for a rate that makes a label evidence against its own class
_LEAST_PURITY = 0.25  # of anchor points that say something about their class
_MOST_ROWS = (
    10_000  # that anchor points count for, or their likelihood would fall between grid points
)
_QUANTILES = 0.1, 0.3, 0.5, 0.7, 0.9  # which stand for the posterior in an average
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
            rows = slice(start, start + _BLOCK_ROWS)
            labels, truth = self.labels[rows], self.truth[rows]
            clean, weights = self.clean[rows], self.weights[rows]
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


class Rates(NamedTuple):
    noise: NoiseEstimate
    likely: Floats  # some equally likely matrices, from the least noise to the most


class RatePosterior:
    def __init__(self, anchors: AnchorPoints, shares: Floats, gains: Floats) -> None:
        """``gains`` has what the held-out fit gains over each label's share, in nats."""
        self._anchors, self._shares = anchors, shares
        self._of_anchors = np.stack([self._of_class(*pair) for pair in enumerate(gains)], axis=1)
        self._level_prior = level_prior(anchors.confusion, shares)

    def estimate(self, checked: CheckedRows | None = None, rates: Floats | None = None) -> Rates:
        """Checked rows are judged under ``rates``, an earlier estimate."""
        curves, counts = self._of_anchors, self._anchors.counts
        if checked is not None and rates is not None:
            curves, counts = curves + checked.log_likelihoods(rates), counts + checked.counts()
        return _estimate(self._marginals(curves), _target_counts(counts), self._shares)

    def _of_class(self, k: int, gain: float) -> Floats:
        """Levels × GRID: the log-likelihood of the anchor points' labels, over all overlaps."""
        counts, others = self._anchors.counts[k], 1 - self._shares[k]
        priors = overlap_priors(self._anchors.overlaps[k], max(gain, LEAST_GAIN), self._shares[k])
        plausible = np.log(np.where(others >= GRID, 1, _BEYOND_OTHERS))
        if gain < LEAST_GAIN or counts[k] < _LEAST_PURITY * counts.sum():
            return np.tile(plausible, (len(priors), 1))
        counts = counts * min(1, _MOST_ROWS / counts.sum())
        observed = (GRID + np.outer(OVERLAPS, others - GRID)).clip(1e-12, 1 - 1e-12)
        fits = (counts.sum() - counts[k]) * np.log(observed) + counts[k] * np.log1p(-observed)
        best = fits.max(axis=0)
        return best + np.log(priors @ np.exp((fits - best).clip(min=-300))) + plausible

    def _marginals(self, curves: Floats) -> Floats:
        """Classes × GRID: the posterior of each class's rate."""
        plausible = np.where(GRID < 0.5, 1, _BEYOND_HALF)
        means = np.interp(rarity(self._shares), [0, 1], _MEAN_RATES)
        with np.errstate(divide="ignore"):
            shared = curves.sum(axis=1) + np.log(_exponential(_MEAN_SHARED_RATE, plausible))
            apart = curves + np.log([_exponential(mean, plausible) for mean in means])
        evidence = (
            curves[:, :, 0].sum(axis=1),
            logsumexp(shared, axis=1),
            logsumexp(apart, axis=2).sum(axis=1),
        )
        none, one, each = softmax(np.log(np.outer(_FORMS, self._level_prior)) + evidence)
        marginals = np.tensordot(each, softmax(apart, axis=2), 1) + one @ softmax(shared, axis=1)
        marginals[:, 0] += none.sum()
        return marginals


def _exponential(mean: float, factors: Floats | float = 1.0) -> Floats:
    """Probabilities over GRID, with none at 0."""
    masses = np.exp(-GRID / mean) * _STEPS * (GRID > 0) * factors
    return masses / masses.sum()


def _target_counts(counts: Floats) -> Floats:
    """Dirichlet parameters for where each class's flips go: evenly, or to a few similar classes."""
    n_classes = len(counts)
    is_flip = 1 - np.eye(n_classes)
    flips = counts * is_flip

    def evidence(total: float) -> float:
        each = total / (n_classes - 1)
        of_rows = gammaln(total) - gammaln(total + flips.sum(axis=1))
        return float(of_rows.sum() + (gammaln(each + flips) - gammaln(each)).sum())

    return flips + is_flip * max(_CONCENTRATIONS, key=evidence) / (n_classes - 1)


def _estimate(marginals: Floats, targets: Floats, shares: Floats) -> Rates:
    """An entry of the matrix is a class's rate times the part of its flips that go to one label.

    The rate is the median. Between "no noise" and "all that is observed", a mean would be neither.
    """
    below = marginals.cumsum(axis=1)
    least, medians, most, *quantiles = (
        GRID[(below < level).sum(axis=1)] for level in (TAIL, 0.5, 1 - TAIL, *_QUANTILES)
    )
    totals = targets.sum(axis=1, keepdims=True)
    rates, *likely = (
        flipped[:, None] * targets / totals + np.diag(1 - flipped)
        for flipped in (medians, *quantiles)
    )
    if len(shares) == 2:
        low, high = np.repeat(least, 2).reshape(2, 2), np.repeat(most, 2).reshape(2, 2)
    else:  # the beta distribution with the product's mean and variance
        squares = (marginals @ GRID**2)[:, None] * targets * (targets + 1) / (totals**2 + totals)
        means = (marginals @ GRID)[:, None] * targets / totals
        size = means * (1 - means) / np.maximum(squares - means**2, 1e-15) - 1
        shape = np.maximum([means * size, (1 - means) * size], 1e-9)
        low = np.minimum(betaincinv(*shape, TAIL), rates) * (least > 0)[:, None]
        high = np.clip(betaincinv(*shape, 1 - TAIL), rates, most[:, None])
    np.fill_diagonal(low, 1 - most)
    np.fill_diagonal(high, 1 - least)
    return Rates(NoiseEstimate(rates, low, high, shares), np.array(likely))
