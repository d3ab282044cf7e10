"""From out-of-fold scores and labels to flip rates, a clean blend, and each row's true class."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fastcs.cleaning.anchor_points import find_anchor_points
from fastcs.cleaning.blend import Blend, BlendFitter, SoftmaxLoss, true_class_probabilities
from fastcs.cleaning.doubt import weigh_doubt
from fastcs.cleaning.evidence import LabelEvidence
from fastcs.cleaning.mistakes import Mistakes
from fastcs.cleaning.noise_estimate import NoiseEstimate, known_rates
from fastcs.cleaning.rates import LEAST_GAIN, CheckedRows, RatePosterior, Rates
from fastcs.core.cost_table import CostTable
from fastcs.kernels.common.arrays import Floats

_ROUNDS = 3  # in which checked rows move the rates, and the rates the clean probabilities
_LEAST_RATE = 1e-4  # at which checked rows are judged: any of them may be wrong
_SLOPE_SD, _LABEL_SD, _CLASS_SD = (
    0.5,
    1.0,
    0.7,
)  # of the priors on how the noise depends on the features
_SUREST = 0.01  # limits the pull of a checked row that contradicts its features
_DEPENDENCE_LOG_ODDS = -1.0  # the prior that it does


class Denoised(NamedTuple):
    blend: Blend
    noise: NoiseEstimate
    truth: Floats  # rows × classes: the true class by the features and the label


def denoise(
    scores: Floats,
    known_labels: LabelEvidence,
    known: Floats | None,
    *,
    average: bool = True,
    base_rate: Floats | None = None,
    costs: CostTable | None = None,
) -> Denoised:
    """``scores`` is scores × rows × classes. Without ``known`` rates they are estimated, and the
    probabilities are an ``average`` over their posterior, or else those near its upper end.

    Given the rows' ``costs``, the estimate says what hangs on its bounds.
    """
    fitter, weights = BlendFitter(scores, known_labels.weights), known_labels.weights
    n_checked = int((known_labels.checked >= 0).sum())
    if known is None:
        noise, likely = _estimate(fitter, scores, known_labels, base_rate)
        clean, truth = _average_truth(
            fitter, scores, known_labels, likely if average else likely[-1:]
        )
        if n_checked:
            noise = Mistakes(clean, known_labels, noise.rates).bounded(noise, base_rate)
            truth = _recalibrated(clean, truth, known_labels)
        blend = fitter.to_soft_labels(truth)
    else:
        noise, evidence = known_rates(known, known[0]), known_labels.evidence(known)
        blend = fitter.to_evidence(evidence)
        truth = true_class_probabilities(blend.clean(scores), evidence)
    shares = (weights @ truth / weights.sum()).clip(0, 1)
    noise = noise._replace(shares=shares, n_checked=n_checked, n_open=len(truth) - n_checked)
    if known is None and costs is not None:
        ends = [fitter.to_evidence(known_labels.evidence(r)).clean(scores) for r in noise.ends()]
        noise = noise._replace(doubt=weigh_doubt(noise, ends, costs, weights))
    return Denoised(blend, noise, truth)


def _average_truth(
    fitter: BlendFitter, scores: Floats, known_labels: LabelEvidence, likely: Floats
) -> tuple[Floats, Floats]:
    """Each row's true class by its features, and by its label too. Both are averaged over the
    ``likely`` rates, so that none is taken as sure."""
    clean, by_flips = np.zeros((2, *scores.shape[1:]))
    for rates, count in zip(*np.unique(likely, axis=0, return_counts=True), strict=True):
        under_rates, share = (
            fitter.to_evidence(known_labels.evidence(rates)).clean(scores),
            count / len(likely),
        )
        clean += share * under_rates
        by_flips += share * true_class_probabilities(under_rates, rates.T[known_labels.labels])
    return clean, by_flips


def _estimate(
    fitter: BlendFitter, scores: Floats, known_labels: LabelEvidence, base_rate: Floats | None
) -> Rates:
    labels, checked, weights = known_labels
    identity = np.eye(scores.shape[2])
    has_label = identity[labels]
    shares = weights @ has_label / weights.sum()
    observed = fitter.to_evidence(has_label).clean(scores)
    # Each label against the rest: the log of its probability by the fit, and by the shares.
    fit, chance = (np.log(np.abs(1 - has_label - p).clip(min=1e-12)) for p in (observed, shares))
    gains = weights @ (fit - chance)
    # Flipped labels distort a blend that trusts them, so the anchor points are chosen twice.
    first_rates = find_anchor_points(observed, labels, weights, identity).observed_rates()
    clean = fitter.to_evidence(first_rates.T[labels]).clean(scores)
    posterior = RatePosterior(
        find_anchor_points(clean, labels, weights, first_rates),
        weights @ has_label,
        gains,
        base_rate,
    )
    found, rows = posterior.estimate(), np.flatnonzero(checked >= 0)
    if not len(rows) and base_rate is None and gains.max() < LEAST_GAIN:
        # Where the features predict nothing, any rates explain the labels equally well.
        low, high = np.minimum(found.noise.low, identity), np.maximum(found.noise.high, identity)
        return Rates(NoiseEstimate(identity, low, high, shares), identity[None])
    for _ in range(_ROUNDS if len(rows) else 0):
        rates = _never_zero(found.noise.rates)
        clean = fitter.to_evidence(known_labels.evidence(rates)).clean(scores[:, rows])
        found = posterior.estimate(
            CheckedRows(labels[rows], checked[rows], clean, known_labels.check_weights[rows]), rates
        )
    return found


def _never_zero(rates: Floats) -> Floats:
    return (1 - _LEAST_RATE) * rates + _LEAST_RATE / len(rates)


def _recalibrated(clean: Floats, by_flips: Floats, known_labels: LabelEvidence) -> Floats:
    """Each row's true class, recalibrated on the checked rows where they contradict random flips.

    Where mistakes depend on the features, a label and the features deserve other weights than
    Bayes' rule gives them. That alternative counts by its posterior, from Laplace's approximation.
    """
    labels, checked, _ = known_labels
    rows, identity = np.flatnonzero(checked >= 0), np.eye(clean.shape[1])
    scores = np.array([np.log(clean + _SUREST), identity[labels]])
    loss = SoftmaxLoss(
        scores[:, rows].transpose(0, 2, 1),
        identity[checked[rows]].T,
        known_labels.check_weights[rows],
        np.repeat([_SLOPE_SD, _LABEL_SD, _CLASS_SD], [1, 1, len(identity)]),
        is_soft=True,
        offsets=np.log(by_flips[rows].T.clip(min=1e-12)),
    )
    none = np.zeros(len(loss.sds))
    best = loss.minimise(none, none - np.inf)
    value, fitted = loss.at(best)
    hessian = loss.derivatives(best, fitted)[1] * np.outer(loss.sds, loss.sds)
    share = expit(
        loss.at(none)[0] - value - np.linalg.slogdet(hessian)[1] / 2 + _DEPENDENCE_LOG_ODDS
    )
    dependent = true_class_probabilities(by_flips, Blend(best[:2], best[2:]).clean(scores))
    truth = (1 - share) * by_flips + share * dependent
    truth[rows] = identity[checked[rows]]
    return truth
