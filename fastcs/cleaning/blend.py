"""From several models' out-of-fold scores to clean probabilities and flip rates, in one fit.

The clean posterior is p = softmax(Σ slope · score + intercept), and a label is observed with
probability pT, where T holds the flip rates. Maximising the likelihood of the observed labels
blends the models, calibrates them and estimates T.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from fastcs.kernels.common.arrays import Floats, Ints

PROBABILITY_SCORES = 2
_LEAST_PROBABILITY = 0.005  # added before the logarithm, since many classifiers give zeros
_SLOPE_SD = 2.5  # of the priors, for scores of unit spread
_INTERCEPT_SD = 10.0
_TARGET_SD = 1.5  # of the logits of where a class's flipped labels go
# A gentle slope with low rates explains few labels about as well as a steep one with high rates,
# and is by far the dearer mistake. So the log prior of a rate ρ leans upwards: with v = ρ(1 - ρ),
# it is flips · log(v) + lean · v. The first term keeps it off 0, and the second acts on high rates.
_PRIOR_FLIPS = 2.0
_PRIOR_LEAN = 50.0
_ROWS_FOR_PRIOR = 150  # a smaller class gets less of both, which would swamp it
_FIRST_RATE = 0.1
_LEAST_RATE = 1e-6
_LEAST_EVIDENCE = 3.0  # in nats over the class shares; chance alone seldom gains as much
_MAX_STEPS = 200


class Blend(NamedTuple):
    slopes: Floats  # (scores,)
    intercepts: Floats  # (classes,)
    flips: Floats  # true × observed class

    def clean(self, scores: Floats) -> Floats:
        """Rows × classes of clean probabilities, from scores × rows × classes."""
        return softmax(np.tensordot(self.slopes, scores, 1) + self.intercepts, axis=1)


def probability_scores(probabilities: Floats) -> Floats:
    """The logarithm suits clean labels. Flips squeeze probabilities, and then they do better."""
    return np.array([probabilities, np.log(probabilities + _LEAST_PROBABILITY)])


def true_class_probabilities(clean: Floats, labels: Ints, flips: Floats) -> Floats:
    """Bayes' rule: what each row's features and its own label together say of its true class."""
    joint = np.maximum(clean, 1e-200) * flips.T[labels]
    return joint / joint.sum(axis=1, keepdims=True)


def fit_blend(scores: Floats, labels: Ints, weights: Floats, flips: Floats | None) -> Blend:
    """``scores`` is scores × rows × classes. With ``flips=None`` they are estimated."""
    centre = np.average(scores, axis=1, weights=weights)
    scores = scores - centre[:, None]
    scores -= scores.mean(axis=2, keepdims=True)
    spread = np.sqrt(2 * np.average((scores**2).sum(axis=2), axis=1, weights=weights))
    spread[spread < 1e-9] = np.inf
    scores /= spread[:, None, None]
    blend, loss = _Likelihood(scores, labels, weights, flips).maximise()
    counts = np.bincount(labels, weights, scores.shape[2])
    shares = counts / counts.sum()
    if flips is None and loss + _LEAST_EVIDENCE > -xlogy(counts, shares).sum():
        # Where the features predict nothing, any rates explain the labels equally well.
        blend, _ = _Likelihood(scores, labels, weights, np.eye(len(counts))).maximise()
    elif flips is None:
        blend = blend._replace(flips=_counted_flips(blend, scores, labels, weights))
    slopes = blend.slopes / spread
    return Blend(slopes, blend.intercepts - slopes @ centre, blend.flips)


def _counted_flips(blend: Blend, scores: Floats, labels: Ints, weights: Floats) -> Floats:
    """The rates among the rows themselves, without the prior's flips: clean labels give about 0."""
    truth = true_class_probabilities(blend.clean(scores), labels, blend.flips)
    counts = np.array([np.bincount(labels, weights * column) for column in truth.T])
    counts = counts + np.eye(len(counts))  # a class that no row seems to have keeps its label
    return counts / counts.sum(axis=1, keepdims=True)


class _Likelihood:
    """Its parameters are the slopes and the intercepts and, unless the flips are known, the share
    of each class that is flipped and the logits of the classes that it goes to."""

    def __init__(self, scores: Floats, labels: Ints, weights: Floats, flips: Floats | None) -> None:
        self.n_scores, _, self.n_classes = scores.shape
        # Classes × rows, and rows by label: sums over classes and over labels are then quick.
        order = np.argsort(labels, kind="stable")
        self.scores = np.ascontiguousarray(scores[:, order].transpose(0, 2, 1))
        self.weights, self.known_flips = weights[order], flips
        self.n_rows = np.bincount(labels, minlength=self.n_classes)
        self.counts = np.bincount(labels, weights, self.n_classes)
        self.prior_weights = np.minimum(self.counts / _ROWS_FOR_PRIOR, 1)
        self.is_flip = ~np.eye(self.n_classes, dtype=bool)
        self.label_loss = np.inf

    def maximise(self) -> tuple[Blend, float]:
        """The most probable blend, and the log loss of the labels under it."""
        n_classes = self.n_classes
        log_shares = np.log(self.counts + 0.5)
        start = [np.full(self.n_scores, 2 / self.n_scores), log_shares - log_shares.mean()]
        bounds = [(0.0, np.inf)] * self.n_scores + [(-np.inf, np.inf)] * n_classes
        if self.known_flips is None:
            start += [np.full(n_classes, _FIRST_RATE), np.zeros(n_classes * (n_classes - 1))]
            most = 0.48 if n_classes == 2 else 0.6  # beyond it, two classes could swap places
            bounds += [(_LEAST_RATE, most)] * n_classes + [(-np.inf, np.inf)] * len(start[-1])
        found = minimize(
            self.loss_and_gradient,
            np.concatenate(start),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": _MAX_STEPS, "ftol": 1e-8},
        )
        return self._blend(found.x), self.label_loss

    def loss_and_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        slopes, intercepts, flips = self._blend(parameters)
        clean = softmax(np.tensordot(slopes, self.scores, 1) + intercepts[:, None], axis=0)
        of_label = np.repeat(flips, self.n_rows, axis=1)
        observed = np.maximum((clean * of_label).sum(axis=0), 1e-200)
        self.label_loss = float(-self.weights @ np.log(observed))
        pull = clean * (self.weights / observed)
        residuals = clean * self.weights - pull * of_label
        gradient = [
            np.tensordot(self.scores, residuals, 2) + slopes / _SLOPE_SD**2,
            residuals.sum(axis=1) + intercepts / _INTERCEPT_SD**2,
        ]
        penalty = slopes @ slopes / _SLOPE_SD**2 + intercepts @ intercepts / _INTERCEPT_SD**2
        if self.known_flips is None:
            rates, logits = self._rates_and_logits(parameters)
            by_flip = -np.add.reduceat(pull, self.n_rows.cumsum() - self.n_rows, axis=1)
            targets = softmax(logits, axis=1)
            by_target = by_flip[self.is_flip].reshape(logits.shape)
            mean = (targets * by_target).sum(axis=1)
            variances = rates * (1 - rates)
            upwards = (_PRIOR_FLIPS / variances + _PRIOR_LEAN) * (1 - 2 * rates)
            by_rate = mean - by_flip.diagonal() - self.prior_weights * upwards
            by_logit = rates[:, None] * targets * (by_target - mean[:, None])
            gradient += [by_rate, (by_logit + logits / _TARGET_SD**2).ravel()]
            penalty += (logits**2).sum() / _TARGET_SD**2
            log_priors = _PRIOR_FLIPS * np.log(variances) + _PRIOR_LEAN * variances
            penalty -= 2 * self.prior_weights @ log_priors
        return self.label_loss + float(penalty) / 2, np.concatenate(gradient)

    def _rates_and_logits(self, parameters: Floats) -> tuple[Floats, Floats]:
        rates, logits = np.split(parameters[self.n_scores + self.n_classes :], [self.n_classes])
        return rates, logits.reshape(self.n_classes, -1)

    def _blend(self, parameters: Floats) -> Blend:
        flips = self.known_flips
        if flips is None:
            rates, logits = self._rates_and_logits(parameters)
            flips = np.diag(1 - rates)
            flips[self.is_flip] = (rates[:, None] * softmax(logits, axis=1)).ravel()
        end = self.n_scores + self.n_classes
        return Blend(parameters[: self.n_scores], parameters[self.n_scores : end], flips)
