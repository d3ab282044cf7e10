"""The perceptron's workloads and their peers.

Each function prepares a workload and returns it as a call without arguments. The calls that
iterate return their number of iterations, by which their time is to be divided.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import least_squares
from scipy.special import expit

from fastcs import LMClassifier
from fastcs.kernels.lm.cholesky import factorise, solve
from fastcs.kernels.lm.equations import accumulate, assemble
from fastcs.kernels.lm.network import count_weights, nguyen_widrow
from fastcs.kernels.lm.options import kernel
from fastcs.kernels.lm.training import Objective, Training

UNITS = 10
STEPS = 20
PLAIN = Objective(is_log=False, flips=np.eye(2))  # Thomas's LM, which is SciPy's problem too
DEFAULT = Objective(is_log=True, flips=np.eye(2), decay=1.0, tunes_decay=True)


class Size(NamedTuple):
    n_rows: int
    n_inputs: int

    @property
    def n_weights(self):
        return count_weights(self.n_inputs, UNITS, 2)

    def __str__(self):
        return f"{self.n_weights}x{self.n_rows}"


SMALL, LARGE = Size(1000, 2), Size(2500, 30)


def problem(size):
    """Starting weights, inputs and labels. The classes overlap and no line separates them."""
    random = np.random.default_rng(0)
    X = random.normal(size=size)
    y = X[:, 0] * X[:, 1] + 0.5 * random.normal(size=size.n_rows) > 0
    return nguyen_widrow(size.n_inputs, UNITS, 2, random), X, y.astype(np.int32)


def iterations(size, objective=PLAIN, steps=STEPS):
    """The first steps of a fit, with their rejected trials. Its memory is allocated beforehand."""
    start, X, y = problem(size)
    training = Training(start, X, y, None, objective)
    weights, progress = training.work.weights.copy(), training.progress

    def run():
        training.work.weights[:], training.progress = weights, progress
        return training.run(steps).steps

    return run


def floor(size, steps=STEPS):
    """Bare dsyrk and dpotrf on a ready Jacobian, in the layout and triangle that were fastest."""
    jacobian = np.asfortranarray(
        np.random.default_rng(0).normal(size=(size.n_rows, size.n_weights))
    )
    matrix = np.zeros((size.n_weights,) * 2, order="F")

    def run():
        for _ in range(steps):
            blas.dsyrk(1.0, jacobian, c=matrix, trans=1, lower=1, overwrite_c=1)
            _, failure = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
            assert not failure
        return steps

    return run


def scipy_iterations(size, steps=STEPS):
    """MINPACK from the same start, with an analytic Jacobian; an iteration is one Jacobian."""
    start, X, y = problem(size)
    inputs = np.column_stack([X, np.ones(len(X))])
    n_hidden = start.hidden.size

    def forward(theta):
        units = np.tanh(inputs @ theta[:n_hidden].reshape(UNITS, -1).T)
        return units, expit(units @ theta[n_hidden:-1] + theta[-1])

    def jacobian(theta):
        units, output = forward(theta)
        slope = (output * (1 - output))[:, None]
        by_unit = slope * theta[n_hidden:-1] * (1 - units**2)
        by_hidden = (by_unit[:, :, None] * inputs[:, None, :]).reshape(len(X), -1)
        return np.hstack([by_hidden, slope * units, slope])

    theta = np.concatenate([layer.ravel() for layer in start])
    return lambda: (
        least_squares(
            lambda theta: forward(theta)[1] - y, theta, jacobian, method="lm", max_nfev=steps + 1
        ).njev
    )


def normal_equations(size):
    """The Jacobian's factors and the sums of their products. Returns the gradient's sums."""
    training = _after_a_step(size)

    def run():
        _accumulate(training.rows, training.work)
        return training.work.sums.hidden_gradient

    return run


def damped_solve(size):
    """Assembling, factorising and solving. Returns whether the system had a solution."""
    work = _after_a_step(size).work
    return lambda: _solve(work)


def whole_fit(size, preset=None):
    """From a user's arrays to a fitted model, which is returned."""
    _, X, y = problem(size)
    model = LMClassifier.paper(preset, {1: 5}) if preset else LMClassifier(costs={1: 5})
    return lambda: model.set_params(random_state=0).fit(X, y)


def _after_a_step(size):
    training = Training(*problem(size), None, PLAIN)
    training.run(1)
    return training


@kernel
def _accumulate(rows, work):
    accumulate(work.network, rows, work.activations, work.outputs, work.sums, work.scratch)


@kernel
def _solve(work):
    assemble(work.network, work.sums, 1.0, work.matrix, work.trial_weights)
    is_definite = factorise(work.matrix, len(work.weights))
    solve(work.matrix, work.trial_weights)
    return is_definite
