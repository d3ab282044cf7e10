"""Flip rates, read from a fit that took the labels as they are.

Where a class is nearly certain, whatever probability the fit gives to other labels is noise.
"""

import numpy as np
from scipy.special import xlogy

from fastcs.core.errors import InputError, SaturationWarning, plain, warn
from fastcs.core.labels import Labels
from fastcs.core.saturation import break_even_rates
from fastcs.kernels.common.arrays import Floats, Ints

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


def check_noise_rates(noise_rates: object) -> None:
    """A matrix is checked later, against the classes."""
    if isinstance(noise_rates, str) and noise_rates != "auto":
        raise InputError(
            f"noise_rates must be 'auto', None or a matrix, or a dict, not {noise_rates!r}."
        )


def warn_past_break_even(
    learner: str, flips: Floats, costs: Floats, classes: Labels, doubt: str = ""
) -> None:
    """Warn if the observed labels of some class make another answer cheaper for all of its rows.

    ``doubt`` says what hangs on the estimate. It is a warning in any case, and a fit gives one.
    """
    # Flips to third classes count for neither of a pair.
    rates = flips / (flips + flips.diagonal()[:, None])
    limits = break_even_rates(costs)
    excess = np.where(limits > 0, rates - limits, 0)  # at 0 the costs alone settle the answer
    true, observed = np.unravel_index(excess.argmax(), excess.shape)
    if excess[true, observed] <= 0:
        if doubt:
            warn(doubt, SaturationWarning)
        return
    right, wrong = repr(plain(classes[true])), repr(plain(classes[observed]))
    limit = limits[true, observed] * (flips[true, true] + flips[true, observed])
    warn(
        f"An estimated {flips[true, observed]:.1%} of the rows that are truly {right} are labelled "
        f"{wrong}, which is past the break-even rate of these costs, {limit:.1%}. A learner that "
        f"trusts these labels would answer {wrong} even for clear cases of {right}. {learner} "
        "corrects for that, but its decisions now rest on the estimate, which is too high where "
        f"classes overlap. {doubt or 'Check labels with audit_labels (fastcs audit).'} Give "
        "noise_rates if you know them, and score with average_cost(noise_rates=...).",
        SaturationWarning,
    )
