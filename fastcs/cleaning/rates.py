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
from fastcs.core.base_rates import base_rate_weights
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
_DRAWN_RATES, _SOLVER_STEPS = 100_000, 30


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


class _Mixture(NamedTuple):
    """A posterior over the classes' places in GRID."""

    together: Floats  # GRID: that all classes have this rate
    levels: Floats  # that each class has a rate of its own, at this level of overlap
    apart: Floats  # levels × classes × GRID: given that

    def marginals(self) -> Floats:
        return np.tensordot(self.levels, self.apart, 1) + self.together

    def draw(self, n_draws: int, random: np.random.Generator) -> Ints:
        """Draws × classes."""
        masses = np.append(self.levels, self.together.sum())
        *counts, n_together = random.multinomial(n_draws, masses / masses.sum())

        def places(chances: Floats, count: int) -> Ints:
            below = chances.cumsum()
            return below.searchsorted(random.random(count) * below[-1]).astype(np.int32)

        parts = [np.tile(places(self.together, n_together), (self.apart.shape[1], 1))]
        for by_class, count in zip(self.apart, counts, strict=True):
            parts.append(np.array([places(chances, count) for chances in by_class]))
        return np.hstack(parts).T


class RatePosterior:
    def __init__(
        self, anchors: AnchorPoints, counts: Floats, gains: Floats, base_rate: Floats | None = None
    ) -> None:
        """``gains`` has what the held-out fit gains over each label's share, in nats."""
        shares, self._n_rows = counts / counts.sum(), counts.sum()
        self._anchors, self._shares, self._base_rate = anchors, shares, base_rate
        self._of_anchors = np.stack([self._of_class(*pair) for pair in enumerate(gains)], axis=1)
        self._level_prior = level_prior(anchors.confusion, shares)

    def estimate(self, checked: CheckedRows | None = None, rates: Floats | None = None) -> Rates:
        """Checked rows are judged under ``rates``, an earlier estimate."""
        curves, counts = self._of_anchors, self._anchors.counts
        if checked is not None and rates is not None:
            curves, counts = curves + checked.log_likelihoods(rates), counts + checked.counts()
        mixture, targets = self._mixture(curves), _target_counts(counts)
        if self._base_rate is None:
            return _estimate(mixture.marginals(), targets, self._shares)
        return _estimate(self._given_base_rate(mixture, targets), targets, self._shares)

    def _given_base_rate(self, mixture: _Mixture, targets: Floats) -> Floats:
        """The marginals. A base rate ties the classes together, so draws are weighted by it."""
        n_classes, random = len(targets), np.random.default_rng(0)
        places = mixture.draw(max(_DRAWN_RATES // n_classes, 2_000), random)
        flipped, spread = GRID[places], targets / targets.sum(axis=1, keepdims=True)
        true = np.tile(self._shares, (len(places), 1))
        for _ in range(_SOLVER_STEPS):  # a label's share is what its class keeps, and what it gains
            true = (true + (self._shares - (true * flipped) @ spread) / (1 - flipped)) / 2
            true = true.clip(0, 1)
        weights = base_rate_weights(true, self._base_rate, self._n_rows)
        marginals = np.array([np.bincount(own, weights, len(GRID)) for own in places.T])
        return marginals / weights.sum()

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

    def _mixture(self, curves: Floats) -> _Mixture:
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
        together = one @ softmax(shared, axis=1)
        together[0] += none.sum()
        return _Mixture(together, each, softmax(apart, axis=2))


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
