"""From out-of-fold scores and labels to flip rates, a clean blend, and each row's true class."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, xlogy

from fastcs.cleaning.blend import Blend, BlendFitter, SoftmaxLoss, true_class_probabilities
from fastcs.cleaning.floors import read_ends
from fastcs.cleaning.labelling import Labelling
from fastcs.cleaning.noise_estimate import NoiseEstimate, known_rates
from fastcs.cleaning.rates import CheckedRows, RatePosterior
from fastcs.kernels.common.arrays import Floats

_LEAST_EVIDENCE = 3.0  # in nats over the class shares; chance alone seldom gains as much
_ROUNDS = 3  # in which checked rows move the rates, and the rates the clean probabilities
_LEAST_RATE = 1e-4  # at which checked rows are judged: any of them may be wrong
_SLOPE_SD, _LABEL_SD, _CLASS_SD = 0.5, 1.0, 0.7  # of the priors of a departure from the flip model
_SUREST = 0.01  # a checked row that belies the features must not drag the rest with it
_DEPARTURE_LOG_ODDS = -1.0


class Denoised(NamedTuple):
    blend: Blend
    noise: NoiseEstimate
    truth: Floats  # rows × classes: the true class by the features and the label


def denoise(scores: Floats, labelling: Labelling, known: Floats | None) -> Denoised:
    """``scores`` is scores × rows × classes. Without ``known`` rates they are estimated."""
    fitter, weights = BlendFitter(scores, labelling.weights), labelling.weights
    noise = _estimate(fitter, scores, labelling) if known is None else known_rates(known, known[0])
    evidence = labelling.evidence(noise.rates)
    blend = fitter.to_evidence(evidence)
    truth = true_class_probabilities(blend.clean(scores), evidence)
    if known is None and 0 < np.count_nonzero(labelling.checked >= 0) < len(weights):
        truth = _overruled(blend.clean(scores), noise.rates, labelling)
        blend = fitter.to_soft_labels(truth)
    return Denoised(
        blend, noise._replace(shares=(weights @ truth / weights.sum()).clip(0, 1)), truth
    )


def _estimate(fitter: BlendFitter, scores: Floats, labelling: Labelling) -> NoiseEstimate:
    labels, checked, weights = labelling
    identity = np.eye(scores.shape[2])
    counts = weights @ identity[labels]
    shares = counts / counts.sum()
    observed = fitter.to_evidence(identity[labels]).clean(scores)
    gain = weights @ np.log(observed[np.arange(len(labels)), labels]) - xlogy(counts, shares).sum()
    # Flipped labels pull a blend that trusts them out of order, so the ends are read twice.
    floors = read_ends(observed, labels, weights, identity).floors()
    clean = fitter.to_evidence(floors.T[labels]).clean(scores)
    posterior = RatePosterior(read_ends(clean, labels, weights, floors), shares)
    noise, rows = posterior.estimate(), np.flatnonzero(checked >= 0)
    if not len(rows) and gain < _LEAST_EVIDENCE:
        # Where the features predict nothing, any rates explain the labels equally well.
        low, high = np.minimum(noise.low, identity), np.maximum(noise.high, identity)
        return NoiseEstimate(identity, low, high, shares)
    for _ in range(_ROUNDS if len(rows) else 0):
        rates = _softened(noise.rates)
        clean = fitter.to_evidence(labelling.evidence(rates)).clean(scores[:, rows])
        noise = posterior.estimate(
            CheckedRows(labels[rows], checked[rows], clean, weights[rows]), rates
        )
    return noise


def _softened(rates: Floats) -> Floats:
    return (1 - _LEAST_RATE) * rates + _LEAST_RATE / len(rates)


def _overruled(clean: Floats, rates: Floats, labelling: Labelling) -> Floats:
    """Each row's true class, recalibrated on the checked rows as far as they belie the flip model.

    Where mistakes depend on the features, a label and the features deserve other weights than
    Bayes' rule gives them. That departure counts by its posterior, from Laplace's approximation.
    """
    labels, checked, weights = labelling
    rows, identity = np.flatnonzero(checked >= 0), np.eye(len(rates))
    by_flips = true_class_probabilities(clean, _softened(rates).T[labels])
    scores = np.array([np.log(clean + _SUREST), identity[labels]])
    loss = SoftmaxLoss(
        scores[:, rows].transpose(0, 2, 1),
        identity[checked[rows]].T,
        weights[rows],
        np.repeat([_SLOPE_SD, _LABEL_SD, _CLASS_SD], [1, 1, len(rates)]),
        is_soft=True,
        offsets=np.log(by_flips[rows].T),
    )
    none = np.zeros(len(loss.sds))
    best = loss.minimise(none, none - np.inf)
    value, fitted = loss.at(best)
    hessian = loss.derivatives(best, fitted)[1] * np.outer(loss.sds, loss.sds)
    share = expit(
        loss.at(none)[0] - value - np.linalg.slogdet(hessian)[1] / 2 + _DEPARTURE_LOG_ODDS
    )
    departed = true_class_probabilities(by_flips, Blend(best[:2], best[2:]).clean(scores))
    truth = (1 - share) * by_flips + share * departed
    truth[rows] = identity[checked[rows]]
    return truth
