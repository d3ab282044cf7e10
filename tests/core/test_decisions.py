from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import eye, kron

from fastcs.core.decisions import allocate, capacity_limits
from fastcs.core.errors import InputError
from tests.plain.transport import plain_transport


def random_limits(random, n_rows, n_decisions):
    limited = random.permutation(n_decisions)[: random.integers(1, n_decisions + 1)].tolist()
    limits = {code: int(random.integers(0, n_rows // 2 + 1)) for code in limited}
    if len(limits) == n_decisions:
        limits[limited[0]] += max(0, n_rows - sum(limits.values()))
    return limits


def total(expected, decisions, limits):
    assert all(np.sum(decisions == code) <= most for code, most in limits.items())
    return expected[np.arange(len(expected)), decisions].sum()


def test_the_total_is_that_of_brute_force():
    random = np.random.default_rng(0)
    for _ in range(400):
        n_rows, n_decisions = random.integers(1, 7), random.integers(2, 5)
        expected = random.integers(-2, 4, (n_rows, n_decisions)) / 10
        limits = random_limits(random, n_rows, n_decisions)
        ways = np.array(list(product(range(n_decisions), repeat=n_rows)))
        fits = np.all([(ways == code).sum(axis=1) <= most for code, most in limits.items()], axis=0)
        least = expected[np.arange(n_rows), ways[fits]].sum(axis=1).min()
        assert total(expected, allocate(expected, limits), limits) == pytest.approx(least)


@pytest.mark.parametrize("seed", range(12))
def test_the_total_is_that_of_a_linear_program(seed):
    random, n_rows, n_decisions = np.random.default_rng(seed), 300, 3 + seed % 4
    expected = random.lognormal(0, 2, (n_rows, 1)) * random.random((n_rows, n_decisions))
    expected[:, -1] = expected[:, -2] + 0.1 * (seed % 2)  # two desks, between which all rows tie
    limits = {d: most // 3 for d, most in random_limits(random, n_rows, n_decisions - 1).items()}
    limits = {d + 1: most for d, most in limits.items()}
    counts = kron(np.ones(n_rows), eye(n_decisions)).tocsr()[list(limits)]
    one_each = kron(eye(n_rows), np.ones(n_decisions))
    best = linprog(expected.ravel(), counts, list(limits.values()), one_each, np.ones(n_rows))
    assert total(expected, allocate(expected, limits), limits) == pytest.approx(best.fun, rel=1e-9)


def test_a_greedy_choice_is_not_enough():
    expected = np.array([[10.0, 0, 1], [9, 0, 9]])
    assert allocate(expected, {1: 1, 2: 1}).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("rows", "limits", "decisions"),
    [
        ([[1, 1, 1]] * 2, {}, [0, 0]),
        ([[5, 1]] * 4, {1: 2}, [1, 1, 0, 0]),
        ([[0.3, 0], [0.1 + 0.2, 0]], {1: 1}, [1, 0]),
        ([[5, 1, 2]] * 3 + [[9, 1, 9]], {1: 2, 2: 1}, [1, 2, 0, 1]),
        ([[5, 1, 2]] * 4, {0: 2, 1: 1, 2: 1}, [1, 2, 0, 0]),
        ([[1e15, 5, 1, 2], [1e15, 5, 1, 2.5], [1e15, 4, 1, 2]], {2: 1, 3: 1}, [3, 2, 1]),
    ],
)
def test_ties_go_to_the_earlier_row(rows, limits, decisions):
    assert allocate(np.array(rows, float), limits).tolist() == decisions


DECISIONS = np.array([0, 1, "review"], object)


def test_a_capacity_is_a_count_or_a_share():
    assert capacity_limits({"review": 0.29, 1: 1}, DECISIONS, 100) == {2: 29, 1: 1}
    assert capacity_limits({1: 1.0}, DECISIONS, 100) == {1: 100}
    assert capacity_limits({"review": 0.999, 0: np.int64(0)}, DECISIONS, 100) == {2: 99, 0: 0}


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        (200, "a dict such as {'review': 200}"),
        ({"reveiw": 2}, "'reveiw', but the decisions are 0, 1, 'review'"),
        ({"review": -1}, "at least 0"),
        ({"review": "2"}, "must be a number"),
        ({"review": 2.5}, "whole number"),
        ({0: 3, 1: 3, "review": 3}, "room for 9 of 10 rows"),
    ],
)
def test_a_wrong_capacity(capacity, message):
    with pytest.raises(InputError, match=message):
        capacity_limits(capacity, DECISIONS, 10)


@pytest.mark.parametrize("n_distinct", [3, 40, 10**9])
@pytest.mark.parametrize("seed", range(12))
def test_many_limits_are_met_as_exact_arithmetic_meets_them(monkeypatch, seed, n_distinct):
    """Equal rows and equal decisions tie, and one cost in a hundred dwarfs the others."""
    random = np.random.default_rng(seed)
    n_rows, n_decisions = 150, random.integers(3, 12)
    kinds = random.random((min(n_distinct, n_rows), n_decisions)) * 10.0 ** random.integers(-3, 4)
    kinds[random.random(kinds.shape) < 0.01] = 1e15
    kinds[:, 1] = kinds[:, 1 + seed % 2]
    expected = kinds[random.integers(len(kinds), size=n_rows)]
    limits = {code: int(random.integers(20)) for code in range(1, n_decisions)}
    limits |= {0: n_rows - 1} if seed % 3 == 0 and any(limits.values()) else {}
    found = allocate(expected, limits)
    monkeypatch.setattr("fastcs.core.decisions._transport", plain_transport)
    wanted = allocate(expected, limits)
    assert all(np.sum(found == code) <= most for code, most in limits.items())
    rows = np.arange(n_rows)
    assert expected[rows, found].tolist() == expected[rows, wanted].tolist()
