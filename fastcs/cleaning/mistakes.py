"""What checked rows say about wrong labels, where mistakes may follow the features.

A row's *suspicion* is the log-odds, by its features, that it is of another class than its label.
Under random flips, the log-odds that the label is wrong are the suspicion plus a constant. Here
they may depart from that line by a level, a slope and a few bumps for each label, which a Bayesian
logistic regression fits to the checked rows. Since that is conditional on the label and the
features, it holds however those picked the rows. Where no row was checked, the priors stay wide.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import expit, log_expit, logit

from fastcs.cleaning.evidence import LabelEvidence
from fastcs.cleaning.noise_estimate import NoiseEstimate
from fastcs.core.base_rates import base_rate_weights
from fastcs.kernels.common.arrays import Floats

_USUAL_RATE = 0.15  # of wrong labels, where nothing else is known
_SUSPICIONS = np.linspace(-5, 5, 41)  # rows are counted at the nearest of these
_BUMPS, _BUMP_WIDTH = np.linspace(-4, 4, 5), 1.4
_SHARED_SDS = 0.8, 0.2  # of the priors of the level and the slope that all labels share
_OWN_SDS = 0.9, 0.25, 0.8  # and of each label's own level, slope and bumps
_MOST_LABELS = 30  # with terms of their own; the rarer ones share a set
_TARGET_ROWS = 4  # what the features' word on a wrong label's true class is worth, in checked rows
_N_DRAWS, _N_STEPS, _STEP = 1_000, 20, 0.6
_TAIL = 0.035  # of the posterior, beyond each 90% bound: counts are small, and no model is right
_MOST_CELLS = 20_000_000  # of all draws' matrices


class Mistakes:
    """``clean`` has held-out probabilities, and ``rates`` any estimate of true × observed class."""

    def __init__(self, clean: Floats, known: LabelEvidence, rates: Floats | None = None) -> None:
        labels, n_classes = known.labels, clean.shape[1]
        usual = np.where(np.eye(n_classes), 1 - _USUAL_RATE, _USUAL_RATE / (n_classes - 1))
        rates = usual if rates is None else (usual + rates) / 2  # labels alone show too little
        rows, self._known = np.arange(len(labels)), known
        self._others = clean.clip(min=1e-6) * rates.T[labels]
        self._others[rows, labels] = 0
        own = clean[rows, labels].clip(1e-6, 1 - 1e-6)
        suspicion = logit(1 - own).clip(_SUSPICIONS[0], _SUSPICIONS[-1])
        inflow = self._others.sum(axis=1)
        self._others /= inflow[:, None]
        self._offsets = suspicion + np.log(inflow / (1 - own) / rates.diagonal()[labels])
        ranks = np.argsort(np.argsort(-np.bincount(labels, minlength=n_classes), kind="stable"))
        places = np.rint((suspicion - _SUSPICIONS[0]) / np.diff(_SUSPICIONS[:2])).astype(np.intp)
        cells, self._cell = np.unique(labels * len(_SUSPICIONS) + places, return_inverse=True)
        self._label, places = np.divmod(cells, len(_SUSPICIONS))
        is_checked = known.checked >= 0
        self._counts = _Counts(
            _design(ranks[self._label].clip(max=_MOST_LABELS), _SUSPICIONS[places]),
            self._sums(self._offsets) / self._sums(np.ones(len(rows))),
            self._sums(known.check_weights * is_checked),
            self._sums(known.check_weights * (is_checked & (known.checked != labels))),
        )
        self._mode, self._root = self._counts.mode()

    def guess(self) -> Floats:
        """Rows × classes: each row's true class, were it not checked."""
        wrong = expit(self._offsets + (self._counts.design @ self._mode)[self._cell])
        truth = self._others * wrong[:, None]
        truth[np.arange(len(truth)), self._known.labels] = 1 - wrong
        return truth

    def bounded(self, noise: NoiseEstimate, base_rate: Floats | None) -> NoiseEstimate:
        """``noise``, which assumes random flips, with bounds that do not."""
        counts, (labels, checked, _) = self._draw_counts(), self._known
        totals = counts.sum(axis=2)
        is_flip = ~np.eye(len(noise.rates), dtype=bool)
        rates = counts * is_flip / totals[:, :, None].clip(min=1e-12)
        rates[:, ~is_flip] = rates.sum(axis=2)  # until the end, all of a class's flips
        weights = base_rate_weights(totals / totals.sum(axis=1, keepdims=True), base_rate)
        levels = [_TAIL, 0.25, 0.75, 1 - _TAIL]
        low, lower, upper, high = np.quantile(
            rates.clip(max=1), levels, axis=0, weights=weights, method="inverted_cdf"
        )
        if noise.includes_no_noise and (labels == checked)[checked >= 0].all():
            low[:] = lower[:] = 0
        low[~is_flip], high[~is_flip] = 1 - high.diagonal(), 1 - low.diagonal()
        flips = noise.rates.clip(lower, upper) * is_flip
        flips /= flips.sum(axis=1, keepdims=True).clip(min=1)
        best = flips + np.diag((1 - flips.sum(axis=1)).clip(min=0))
        return noise._replace(rates=best, low=np.minimum(low, best), high=np.maximum(high, best))

    def _draw_counts(self) -> Floats:
        """Draws × true × observed class: the rows of each kind, in a population like these."""
        labels, checked, weights = self._known
        n_classes, random = self._others.shape[1], np.random.default_rng(0)
        n_draws = int(np.clip(_MOST_CELLS // n_classes**2 // 10, 40, _N_DRAWS))
        chances = expit(
            self._counts.logits(self._counts.draw(self._mode, self._root, n_draws, random))
        )
        is_open, of_label = checked < 0, np.eye(n_classes)[self._label]
        n_open = self._sums(weights * is_open)
        n_wrong, found, expected = (
            (chances * n_open) @ of_label,
            *np.zeros((2, n_classes, n_classes)),
        )
        np.add.at(found, (checked[~is_open], labels[~is_open]), weights[~is_open])
        np.add.at(expected.T, labels, self._others * chances.mean(axis=0)[self._cell, None])
        targets = _TARGET_ROWS * expected / expected.sum(axis=0).clip(min=1e-300)
        targets += found * (1 - np.eye(n_classes)) / weights.mean()
        counts = random.gamma(targets, size=(n_draws, *targets.shape))
        counts *= (n_wrong / counts.sum(axis=1).clip(min=1e-300))[:, None]
        counts[:, np.eye(n_classes, dtype=bool)] = (n_open @ of_label - n_wrong).clip(min=0)
        return random.gamma(counts + found)

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._cell, values).astype(float)


def _design(labels: np.ndarray, suspicions: Floats) -> Floats:
    """Cells × terms, each scaled so that its coefficient has a standard normal prior."""
    line = np.column_stack([np.ones(len(labels)), suspicions])
    bumps = np.exp(-(((suspicions[:, None] - _BUMPS) / _BUMP_WIDTH) ** 2) / 2)
    own = np.hstack([line * _OWN_SDS[:2], bumps * _OWN_SDS[2]])
    by_label = np.eye(labels.max() + 1)[labels, :, None] * own[:, None]
    return np.hstack([line * _SHARED_SDS, by_label.reshape(len(labels), -1)])


class _Counts(NamedTuple):
    """A logistic regression on cells of one label and one suspicion."""

    design: Floats
    offsets: Floats
    n_checked: Floats
    n_wrong: Floats

    def logits(self, points: Floats) -> Floats:
        return points @ self.design.T + self.offsets

    def log_posterior(self, points: Floats) -> Floats:
        logits = self.logits(points)
        fits = logits @ self.n_wrong + log_expit(-logits) @ self.n_checked
        return fits - (points**2).sum(axis=-1) / 2

    def mode(self) -> tuple[Floats, Floats]:
        """By Newton's method, with the upper Cholesky factor of the curvature there."""
        point = np.zeros(self.design.shape[1])
        for _ in range(100):
            chances = expit(self.logits(point))
            spread = self.design.T * (self.n_checked * chances * (1 - chances))
            root = cho_factor(spread @ self.design + np.eye(len(point)))
            step = cho_solve(root, (self.n_wrong - self.n_checked * chances) @ self.design - point)
            if np.abs(step).max() < 1e-5:
                break
            while self.log_posterior(point + step) < self.log_posterior(point):
                step /= 2
            point = point + step
        return point, root[0]

    def draw(self, mode: Floats, root: Floats, n_draws: int, random: np.random.Generator) -> Floats:
        """Few wrong labels skew the posterior. So draws from its normal approximation take some
        Crank-Nicolson steps, which keep that approximation and are accepted by the rest."""

        def points(normal: Floats) -> Floats:
            return mode + solve_triangular(root, normal.T).T

        seen = _Counts(*(part[self.n_checked > 0] for part in self))

        def excess(normal: Floats) -> Floats:
            return seen.log_posterior(points(normal)) + (normal**2).sum(axis=1) / 2

        current = random.normal(size=(n_draws, len(mode)))
        levels = excess(current)
        for _ in range(_N_STEPS):
            tried = np.sqrt(1 - _STEP**2) * current + _STEP * random.normal(size=current.shape)
            tried_levels = excess(tried)
            is_taken = tried_levels - levels > -random.exponential(size=n_draws)
            current[is_taken], levels[is_taken] = tried[is_taken], tried_levels[is_taken]
        return points(current)
