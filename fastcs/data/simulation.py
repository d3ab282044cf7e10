"""The two-class population of Thomas (2015), its exact posterior and its Bayes limit.

Class 0 is a standard normal in the plane. Class 1 is an equal mixture of two normals, at (2, 2)
and at (-2, -2), each with variances 2 and 1.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import cheapest_decision
from fastcs.core.errors import InputError, check_number
from fastcs.core.limits import MAX_ROWS
from fastcs.core.seeds import Seed, generator
from fastcs.data.precision import LARGEST
from fastcs.data.schema import Column, Schema, encode
from fastcs.kernels.common.arrays import Floats

MINORITY = 0.2
_CENTRE = np.array([2.0, 2.0])
_SPREAD = np.sqrt([2.0, 1.0])
_SCHEMA = Schema((Column("x0"), Column("x1")), named=False)


class Expectation(NamedTuple):
    """What a decision rule achieves on the whole population. Class 1 is the positive class."""

    cost: float  # per row
    accuracy: float
    false_alarm_rate: float
    miss_rate: float


def make_simulation(
    n_samples: int = 1000, *, minority: float = MINORITY, random_state: Seed = None
) -> tuple[Floats, NDArray[np.int64]]:
    """Draw independent rows from the population of Thomas (2015).

    Parameters
    ----------
    n_samples : int
        The number of rows.
    minority : float
        The probability of class 1. Its count varies from sample to sample.
    random_state : int, Generator, RandomState or None
        The same seed gives the same rows.

    Returns
    -------
    X : array of shape (n_samples, 2)
    y : array of shape (n_samples,), with labels 0 and 1

    References
    ----------
    Thomas (2015). Perceptron learning for classification problems: impact of cost-sensitivity and
    outliers robustness. IJCCI.

    Examples
    --------
    >>> from fastcs import make_simulation
    >>> X, y = make_simulation(10_000, random_state=0)
    >>> X.shape, round(float(y.mean()), 1)
    ((10000, 2), 0.2)
    """
    check_number("n_samples", n_samples, 1, MAX_ROWS, whole=True)
    check_number("minority", minority, 0, 1)
    random = generator(random_state)
    X = random.standard_normal((n_samples, 2))
    side = random.choice([-1.0, 1.0], (n_samples, 1))
    is_minority = random.random(n_samples) < minority
    X[is_minority] = X[is_minority] * _SPREAD + side[is_minority] * _CENTRE
    return X, is_minority.astype(np.int64)


def simulation_posterior(X: ArrayLike, *, minority: float = MINORITY) -> Floats:
    """The exact class probabilities of points of the simulation: a perfect ``predict_proba``.

    Parameters
    ----------
    X : array of shape (n_samples, 2)
    minority : float
        The probability of class 1, as given to `make_simulation`.

    Returns
    -------
    array of shape (n_samples, 2)
        The probabilities of class 0 and of class 1.

    References
    ----------
    Thomas (2015). Perceptron learning for classification problems: impact of cost-sensitivity and
    outliers robustness. IJCCI.

    Examples
    --------
    >>> from fastcs import simulation_posterior
    >>> simulation_posterior([[0, 0], [2, 2]]).round(2)
    array([[0.99, 0.01],
           [0.17, 0.83]])
    """
    check_number("minority", minority, 0, 1)
    points = np.asarray(encode(X, _SCHEMA, "the simulation"))
    if not (np.abs(points) < LARGEST).all():
        raise InputError("X has missing values or infinity; the posterior needs finite points.")
    with np.errstate(divide="ignore"):
        return softmax(_log_densities(points) + np.log([1 - minority, minority]), axis=1)


def bayes_limit(costs: Floats, minority: float = MINORITY) -> Expectation:
    """Return the figures of the best possible rule under the 2 × 2 matrix ``costs``."""
    return expectation(
        lambda X: cheapest_decision(
            simulation_posterior(X, minority=minority), CostTable(np.arange(2), costs)
        ),
        costs,
        minority,
    )


def expectation(
    decide: Callable[[Floats], ArrayLike], costs: Floats, minority: float = MINORITY
) -> Expectation:
    """Return the figures of ``decide``, which labels points 0 or 1, by numerical integration."""
    points, masses = _quadrature()
    false_alarm_rate, hit_rate = np.asarray(decide(points), dtype=np.float64) @ masses
    rates = np.array([[1 - false_alarm_rate, false_alarm_rate], [1 - hit_rate, hit_rate]])
    shares = rates * [[1 - minority], [minority]]
    figures = (shares * costs).sum(), shares.trace(), false_alarm_rate, 1 - hit_rate
    return Expectation(*map(float, figures))


def _log_densities(points: Floats) -> Floats:
    """Return the log densities as rows × classes, without the constant that both share."""
    upper, lower = (
        -0.5 * (((points - centre) / _SPREAD) ** 2).sum(axis=1) for centre in (_CENTRE, -_CENTRE)
    )
    mixture = np.logaddexp(upper, lower) - np.log(2 * _SPREAD.prod())
    return np.column_stack([-0.5 * (points**2).sum(axis=1), mixture])


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Midpoints of a grid of step 0.05, and each class's probability mass around them."""
    ticks = np.arange(-10, 10, 0.05) + 0.025
    points = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    return points, softmax(_log_densities(points), axis=0)
