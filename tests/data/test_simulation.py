import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from fastcs import make_simulation, simulation_posterior
from fastcs.core.errors import InputError
from fastcs.data.simulation import bayes_limit, expectation


@pytest.mark.parametrize("minority", [0.2, 0.02])
def test_posterior_follows_from_the_densities(minority):
    X, _ = make_simulation(200, random_state=0)
    common = (1 - minority) * multivariate_normal([0, 0]).pdf(X)
    rare = sum(minority / 2 * multivariate_normal([c, c], [2, 1]).pdf(X) for c in (2, -2))
    expected = np.column_stack([common, rare]) / (common + rare)[:, None]
    np.testing.assert_allclose(simulation_posterior(X, minority=minority), expected)
    np.testing.assert_allclose(simulation_posterior(pd.DataFrame(X), minority=minority), expected)


def test_posterior_is_finite_far_from_the_data():
    assert simulation_posterior([[1e3, 1e3]]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ([[0, 1], [1, 0]], (0.0818, 0.9182, 0.0287, 0.2943)),
        ([[0, 2], [5, 0]], (0.3064, 0.9064, 0.0673, 0.1987)),
        ([[0, 2], [10, 0]], (0.4704, 0.8754, 0.1212, 0.1382)),
    ],
)
def test_bayes_limit(costs, expected):
    limit = bayes_limit(np.array(costs, dtype=float))
    assert limit.cost == pytest.approx(expected[0], abs=1e-4)
    assert limit == pytest.approx(expected, abs=1e-3)


def test_quadrature_agrees_with_a_large_sample():
    def decide(X):
        return (np.abs(X.sum(axis=1)) > 2.5).astype(int)

    costs = np.array([[0.5, 2], [5, 0]])
    X, y = make_simulation(400_000, minority=0.35, random_state=1)
    assert y.mean() == pytest.approx(0.35, abs=0.003)
    assert expectation(decide, costs, 0.35).cost == pytest.approx(costs[y, decide(X)].mean(), 0.02)


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_a_seed_decides_the_sample(seed):
    first, again, other = (make_simulation(50, random_state=seed(s))[0] for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize("option", [{"n_samples": 0}, {"minority": 20}, {"random_state": -1}])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        make_simulation(**option)


@pytest.mark.parametrize(("X", "cause"), [([[1, 2, 3]], "3 features"), ([[1, np.nan]], "missing")])
def test_posterior_needs_points_of_the_plane(X, cause):
    with pytest.raises(InputError, match=cause):
        simulation_posterior(X)
