"""The perceptron's parts, its iterations beside their peers, and whole fits, on one thread."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from bench import lm_workloads as workloads
from bench.lm_workloads import DEFAULT, LARGE, SMALL, STEPS, Size

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=str)
ITERATIONS = {
    "fastcs": workloads.iterations,
    "fastcs-default": lambda size: workloads.iterations(size, DEFAULT),
    "floor": workloads.floor,
    "scipy": workloads.scipy_iterations,
}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def warm(run):
    run()
    return run


@both_sizes
def test_normal_equations(benchmark, size):
    assert np.abs(benchmark(warm(workloads.normal_equations(size)))).max() > 0


@both_sizes
def test_solve(benchmark, size):
    assert benchmark(warm(workloads.damped_solve(size)))


@pytest.mark.parametrize("solver", ITERATIONS)
@both_sizes
def test_iterations(benchmark, size, solver):
    benchmark.group = f"LM iterations, {size}"
    benchmark.extra_info["iterations"] = count = benchmark(warm(ITERATIONS[solver](size)))
    assert 1 < count <= STEPS


@pytest.mark.parametrize("n_rows", [1_000, 10_000, 100_000])
def test_iterations_by_rows(benchmark, n_rows):
    benchmark.group = "LM iterations by rows"
    assert benchmark(warm(workloads.iterations(Size(n_rows, 2), steps=5))) == 5


@pytest.mark.parametrize("preset", [None, "LMRC"], ids=["default", "LMRC"])
@both_sizes
def test_fit(benchmark, size, preset):
    _, X, y = workloads.problem(size)
    assert benchmark(warm(workloads.whole_fit(size, preset))).score(X, y) > 0.55
