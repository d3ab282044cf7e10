import os
import subprocess
import sys
import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcs.kernels.common import functions
from fastcs.kernels.jit.compiler import kernel
from fastcs.kernels.lm import cholesky, training
from fastcs.kernels.lm.equations import assemble
from fastcs.kernels.lm.network import Network, class_outputs, forward, nguyen_widrow
from fastcs.kernels.lm.products import tiled_zeros
from fastcs.kernels.lm.reweighting import median
from fastcs.kernels.lm.training import Objective, Training
from tests.plain import lm as plain

# Rows, inputs, units and classes: around the edges of tiles, panels, bands and blocks.
SHAPES = [(300, 2, 10, 2), (37, 5, 13, 4), (513, 9, 7, 3), (20, 0, 1, 2), (40, 3, 2, 9)]
shapes = st.tuples(st.integers(5, 600), st.integers(0, 8), st.integers(1, 14), st.integers(2, 6))
OBJECTIVES = ["log", "flips", "squared", "reweighted"]


@kernel
def elementary(x):
    out = np.empty((3, len(x)))
    for i in range(len(x)):
        out[0, i] = functions.tanh(x[i])
        out[1, i] = functions.exp(x[i])
        out[2, i] = functions.log(abs(x[i]))
    return out


@kernel
def assembled(work):
    assemble(work.network, work.sums, 0.0, work.matrix, work.trial_weights)


@kernel
def solved(matrix, vector, band):
    if not cholesky.factorise(matrix, len(vector)):
        return np.nan
    cholesky.solve(matrix, vector)
    return cholesky.inverse_trace(matrix, len(vector), band)


def problem(shape, kind, seed=0):
    n_rows, n_inputs, n_units, n_classes = shape
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_inputs))
    y = random.integers(n_classes, size=n_rows).astype(np.int32)
    identity = np.eye(n_classes)
    flips = 0.7 * identity + 0.3 * random.dirichlet(np.ones(n_classes), n_classes)
    costs = random.uniform(1, 5, identity.shape)
    objective = {
        "log": Objective(True, identity, 0.3),
        "flips": Objective(True, flips, 1.0, tunes_decay=True),
        "squared": Objective(False, identity),
        "reweighted": Objective(False, identity, by_outcome=costs, robust=True),
    }[kind]
    start = nguyen_widrow(n_inputs, n_units, n_classes, random)
    return start, X, y, random.uniform(0.5, 1.5, n_rows), objective


def first_equations(*arguments):
    """The kernel's J'MJ and J'r at the starting weights."""
    fit = Training(*arguments)
    fit.run(1)
    assembled(fit.work)
    size = len(fit.work.weights)
    lower = np.tril(fit.work.matrix[:size, :size])
    return lower + np.tril(lower, -1).T, fit.work.trial_weights


def differences(function, network):
    theta = plain.flatten(network)
    ends = [
        [function(Network(*plain.layers(theta + sign * step, network))) for sign in (1, -1)]
        for step in 1e-6 * np.eye(len(theta))
    ]
    return np.array([(up - down) / 2e-6 for up, down in ends])


def test_elementary_functions_have_double_precision():
    sizes = np.concatenate([np.geomspace(1e-150, 1, 500), np.linspace(1e-3, 300, 20_000)])
    x = np.concatenate([sizes, -sizes])
    tanh, exp, log = elementary(x)
    np.testing.assert_allclose(tanh, np.tanh(x), rtol=1e-15)
    np.testing.assert_allclose(exp, np.exp(x), rtol=5e-14)
    np.testing.assert_allclose(log, np.log(np.abs(x)), rtol=1e-15)
    assert elementary(np.array([np.inf, -np.inf]))[0].tolist() == [1, -1]
    assert np.isnan(elementary(np.array([np.nan]))).all()


@pytest.mark.parametrize("softmax", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_forward_pass(shape, softmax):
    network, X, *_ = problem(shape, "log")
    for layer_scale in (1, 1e4):
        scaled = Network(network.hidden, network.output * layer_scale)
        expected = plain.outputs(scaled, X, softmax)
        np.testing.assert_allclose(class_outputs(scaled, X, softmax), expected, atol=1e-11)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_jacobian_matches_finite_differences(n_classes):
    network, X, y, _, objective = problem((6, 3, 4, n_classes), "squared")
    for x, label in zip(X[:, None], y[:, None], strict=True):
        J = differences(lambda at, x=x: class_outputs(at, x, False)[0, -len(at.output) :], network)
        matrix, gradient = first_equations(network, x, label, None, objective)
        np.testing.assert_allclose(matrix, J @ J.T, atol=1e-9)
        np.testing.assert_allclose(gradient, J @ plain.errors(network, x, label)[0], atol=1e-9)


@pytest.mark.parametrize("kind", ["log", "flips", "squared"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_gradient_matches_finite_differences(n_classes, kind):
    network, *rest = problem((30, 3, 4, n_classes), kind)
    expected = -differences(lambda at: plain.loss(at, *rest), network)
    np.testing.assert_allclose(first_equations(network, *rest)[1], expected, atol=1e-7)


@given(shapes, st.sampled_from(OBJECTIVES[:3]), st.integers(0, 99))
def test_normal_equations_match_the_whole_jacobian(shape, kind, seed):
    arguments = problem(shape, kind, seed)
    found, expected = first_equations(*arguments), plain.normal_equations(*arguments)
    for part, expected_part in zip(found, expected, strict=True):
        np.testing.assert_allclose(part, expected_part, atol=1e-10)


@pytest.mark.parametrize("kind", OBJECTIVES)
@pytest.mark.parametrize("shape", SHAPES)
def test_steps_match_plain_numpy(shape, kind):
    arguments = problem(shape, kind)
    fit = Training(*arguments)
    for last in (1, 6):
        progress = fit.run(last)
        weights, damping, decay = plain.train(*arguments, progress.steps)
        np.testing.assert_allclose(plain.flatten(fit.network), weights, atol=1e-10)
        assert (progress.damping, progress.decay) == pytest.approx((damping, decay))
        assert progress.steps == last or progress.converged


@pytest.mark.parametrize("kind", OBJECTIVES)
def test_batches_of_steps_and_recomputed_units_change_nothing(kind, monkeypatch):
    arguments = problem((1024, 3, 4, 2), kind)
    whole = Training(*arguments)
    whole.run(8)
    calls, advance = [], training._advance
    monkeypatch.setattr(training, "_advance", lambda *given: calls.append(1) or advance(*given))
    monkeypatch.setattr(training, "_FLOPS_PER_CALL", 1)
    monkeypatch.setattr(training, "_KEPT_CELLS", 1500)
    pieces = Training(*arguments)
    assert len(pieces.work.activations) < len(pieces.work.outputs)
    assert pieces.run(8).steps == len(calls) == 8
    assert (pieces.work.weights == whole.work.weights).all()


@given(st.integers(1, 150))
def test_cholesky_solves_and_inverts(size):
    random = np.random.default_rng(size)
    root, vector = random.normal(size=(size, size + 5)), random.normal(size=size)
    system, matrix, solution = root @ root.T, tiled_zeros(size, size), vector.copy()
    matrix[:] = np.nan  # nothing but the lower triangle may matter
    matrix[np.tril_indices(size)] = system[np.tril_indices(size)]
    trace = solved(matrix, solution, tiled_zeros(cholesky.BAND, size))
    np.testing.assert_allclose(solution, np.linalg.solve(system, vector), atol=1e-9)
    assert trace == pytest.approx(np.linalg.inv(system).trace())


@pytest.mark.parametrize("corner", [1.0, 0.5, np.nan, np.inf])
def test_cholesky_reports_a_singular_matrix(corner):
    matrix = tiled_zeros(2, 2)
    matrix[:2, :2] = [[1, 1], [1, corner]]
    assert np.isnan(solved(matrix, np.ones(2), tiled_zeros(cholesky.BAND, 2)))


def test_a_singular_system_raises_the_damping():
    start, X, y, weights, _ = problem((200, 4, 3, 2), "log")
    start.hidden[:, :-1] = 0  # so that the units do not saturate
    objective = Objective(True, np.eye(2))
    twins = 1e9 * X[:, [0, 0, 1, 1]]  # rounding outweighs a damping of 1
    matrix, _ = first_equations(start, twins, y, weights, objective)
    assert np.linalg.eigvalsh(matrix + np.eye(len(matrix))).min() < 0
    fit = Training(start, twins, y, weights, objective)
    assert fit.run(1).steps == 1
    assert fit.progress.damping > 1
    assert np.isfinite(fit.work.weights).all()


@pytest.mark.parametrize("kind", OBJECTIVES)
@pytest.mark.parametrize("value", [1e300, np.nan])
def test_weights_stay_finite_when_the_sums_do_not(kind, value):
    start, X, *rest = problem((50, 2, 3, 2), kind)
    X[0] = value
    fit = Training(start, X, *rest)
    fit.run(20)
    assert np.isfinite(fit.work.weights).all()


@given(st.lists(st.integers(-5, 5) | st.floats(-1e6, 1e6), min_size=1, max_size=60))
def test_median(values):
    assert median(np.array(values, dtype=float)) == pytest.approx(np.median(values))


def test_memory_per_row_does_not_grow_with_the_weights():
    def peak(n_rows):
        arguments = problem((n_rows, 1, 60, 2), "log")
        tracemalloc.start()
        Training(*arguments)  # the kernels cannot allocate
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert (peak(60_000) - peak(30_000)) / 30_000 < 8 * 12


@pytest.mark.skipif(bool(numba.config.DISABLE_JIT), reason="needs compiled kernels")
def test_kernels_compile_once_and_give_the_same_bits_from_the_cache():
    script = (
        "from tests.kernels.test_lm import *\n"
        "fit = Training(*problem(SHAPES[2], 'flips'))\n"
        "fit.run(30)\n"
        "print(fit.work.weights.tobytes().hex(), len(training._advance.stats.cache_misses))"
    )
    for kind in OBJECTIVES:
        Training(*problem(SHAPES[0], kind)).run(1)
    fit = Training(*problem(SHAPES[2], "flips"))
    fit.run(30)
    class_outputs(fit.network, np.zeros((1, 9)), True)
    assert len(training._advance.signatures) == len(forward.signatures) == 1
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    assert output.split() == [fit.work.weights.tobytes().hex(), "0"]
