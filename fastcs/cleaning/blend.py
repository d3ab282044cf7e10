"""From several models' out-of-fold scores to clean probabilities.

The clean posterior is p = softmax(Σ slope · score + intercept), and a label is observed with
probability pT, where T holds the flip rates. Maximising the likelihood of the observed labels
blends the models and calibrates them. Inside, arrays are classes × rows, which makes sums over
the classes quick.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import softmax

from fastcs.kernels.common.arrays import Floats

PROBABILITY_SCORES = 2
_LEAST_PROBABILITY = 0.005  # added before the logarithm, since many classifiers give zeros
_SLOPE_SD = 2.5  # of the priors, for scores of unit spread
_INTERCEPT_SD = 10.0
_TINY = 1e-200
_MAX_STEPS = 100
_LAST_STEP = 1e-5  # Newton's method squares its error, so the next would be near 1e-10


class Blend(NamedTuple):
    slopes: Floats  # (scores,)
    intercepts: Floats  # (classes,)

    def logits(self, scores: Floats) -> Floats:
        """Rows × classes, from scores × rows × classes."""
        return np.tensordot(self.slopes, scores, 1) + self.intercepts

    def clean(self, scores: Floats) -> Floats:
        return softmax(self.logits(scores), axis=1)


def probability_scores(probabilities: Floats) -> Floats:
    """The logarithm suits clean labels. Flips squeeze probabilities, and then they do better."""
    return np.array([probabilities, np.log(probabilities + _LEAST_PROBABILITY)])


def true_class_probabilities(clean: Floats, evidence: Floats) -> Floats:
    """Bayes' rule. ``evidence`` has the probability of each row's label under each true class."""
    joint = np.maximum(clean, _TINY) * evidence
    return joint / joint.sum(axis=1, keepdims=True)


class BlendFitter:
    """Fits blends to one array of scores × rows × classes, each starting from the last."""

    def __init__(self, scores: Floats, weights: Floats) -> None:
        n_scores, _, n_classes = scores.shape
        centred = np.array(scores.transpose(0, 2, 1), order="C")
        self._centre = centred @ weights / weights.sum()
        centred -= self._centre[:, :, None]
        centred -= centred.mean(axis=1, keepdims=True)
        self._spread = np.sqrt(
            2 * np.einsum("skn,skn,n->s", centred, centred, weights) / weights.sum()
        )
        self._spread[self._spread < 1e-9] = np.inf
        centred /= self._spread[:, None, None]
        self._scores, self._weights = centred, weights
        self._sds = np.repeat([_SLOPE_SD, _INTERCEPT_SD], [n_scores, n_classes])
        self._least = np.repeat([0, -np.inf], [n_scores, n_classes])
        self._start = np.repeat([1 / n_scores, 0], [n_scores, n_classes])

    def to_evidence(self, evidence: Floats) -> Blend:
        """``evidence`` has the probability of each row's label under each true class."""
        return self._fit(evidence, is_soft=False)

    def to_soft_labels(self, truth: Floats) -> Blend:
        return self._fit(truth, is_soft=True)

    def _fit(self, labels: Floats, *, is_soft: bool) -> Blend:
        loss = SoftmaxLoss(self._scores, labels.T.copy(), self._weights, self._sds, is_soft)
        self._start = loss.minimise(self._start, self._least)
        slopes, intercepts = np.split(self._start, [len(self._scores)])
        slopes = slopes / self._spread
        return Blend(slopes, intercepts - slopes @ self._centre)


class SoftmaxLoss(NamedTuple):
    """Minus the log posterior of the slopes and the intercepts, under normal priors about 0."""

    scores: Floats  # scores × classes × rows
    labels: Floats  # classes × rows: the evidence for each class, or soft labels
    weights: Floats
    sds: Floats
    is_soft: bool
    offsets: Floats | float = 0.0  # added to the logits

    def minimise(self, point: Floats, least: Floats) -> Floats:
        """Newton's method, with no parameter below its ``least``."""
        value, clean = self.at(point)
        for _ in range(_MAX_STEPS):
            step = self._step(*self.derivatives(point, clean), least - point)
            if np.abs(step).max() < _LAST_STEP:
                return np.maximum(point + step, least)
            # Near the optimum a right step gains less than the sum's rounding error.
            while (tried := self.at(point + step))[0] > value + 1e-12 * abs(value):
                step /= 2
            point, (value, clean) = np.maximum(point + step, least), tried
        return point

    def at(self, point: Floats) -> tuple[float, Floats]:
        """The loss, and the clean probabilities."""
        slopes, intercepts = np.split(point, [len(self.scores)])
        logits = np.tensordot(slopes, self.scores, 1) + intercepts[:, None] + self.offsets
        clean = np.maximum(softmax(logits, axis=0), _TINY)
        if self.is_soft:
            fits = (self.labels * np.log(clean)).sum(axis=0)
        else:
            fits = np.log((self.labels * clean).sum(axis=0))
        return float(((point / self.sds) ** 2).sum() / 2 - self.weights @ fits), clean

    def derivatives(self, point: Floats, clean: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian: moments under the model, less those given the labels."""
        mean, covariance = self._moments(clean)
        if self.is_soft:
            mean -= self._moments(self.labels)[0]
        else:
            joint = self.labels * clean
            given_mean, given_covariance = self._moments(joint / joint.sum(axis=0))
            mean, covariance = mean - given_mean, covariance - given_covariance
        return mean + point / self.sds**2, covariance + np.diag(self.sds**-2)

    def _moments(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Of a class's scores and indicator, summed over the rows."""
        means = np.vstack([np.einsum("skn,kn->sn", self.scores, probabilities), probabilities])
        mass = probabilities * self.weights
        weighted = self.scores * mass
        across = weighted.sum(axis=2)
        squares = weighted.reshape(len(across), -1) @ self.scores.reshape(len(across), -1).T
        products = np.block([[squares, across], [across.T, np.diag(mass.sum(axis=1))]])
        return means @ self.weights, products - (means * self.weights) @ means.T

    def _step(self, gradient: Floats, hessian: Floats, least: Floats) -> Floats:
        """Flips can bend the loss downwards. Mirroring that curvature keeps the step downhill."""
        curvatures, axes = np.linalg.eigh(hessian)
        roots = np.sqrt(np.abs(curvatures).clip(min=self.sds.max() ** -2))
        system, target = (axes * roots).T, -(gradient @ axes) / roots
        return lsq_linear(system, target, (least, np.inf), method="bvls", tol=1e-14).x
