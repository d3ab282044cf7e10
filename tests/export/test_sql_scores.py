"""A booster's SQL, and the probabilities of a tree's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastcs import CostBoostClassifier, CostTreeClassifier
from fastcs.core.errors import InputError
from fastcs.export import sql_trees
from fastcs.kernels.boost.ensemble import Ensemble
from tests.export.samples import awkward_table, mixed_table
from tests.export.test_sql import (
    METHODS,
    assert_agrees,
    new_rows,
    on_duckdb,
    on_sqlite,
    uneven_costs,
)

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")


def booster(costs=None, n_estimators=8, **parameters):
    return CostBoostClassifier(costs, n_estimators=n_estimators, random_state=0, **parameters)


def assert_all_agrees(model, table, engines=(on_sqlite, on_duckdb)):
    assert_agrees(model, table, engines)
    wanted = model.predict_proba(table)
    for label, code in ((None, 1), (model.classes_[0], 0)):
        expression = model.to_sql(probabilities=True, label=label)
        for engine in engines:
            assert_allclose(engine(expression, table), wanted[:, code], atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_trees_probabilities(method, n_classes):
    model = CostTreeClassifier({"a": 3}, cost_method=method, min_cases=8)
    assert_all_agrees(model.fit(*mixed_table(400, 1, n_classes)), new_rows(200, 2))


@pytest.mark.parametrize(
    ("n_classes", "costs", "subquery", "needs_exp"),
    [
        (2, {"a": 2}, False, False),
        (2, [[-1, 3], [2, 0.5]], False, False),
        (3, {"a": 2}, False, False),
        (4, uneven_costs(4, 1) - 1 + np.eye(4), True, True),
    ],
)
def test_a_booster_on_columns_of_every_kind(n_classes, costs, subquery, needs_exp):
    model = booster(costs, max_leaves=8, learning_rate=0.4).fit(*mixed_table(500, 1, n_classes))
    rows = new_rows(300, 2)
    assert len(set(model.predict(rows))) > 1
    assert ("SELECT" in model.to_sql(), "exp(" in model.to_sql()) == (subquery, needs_exp)
    assert_all_agrees(model, rows)


@pytest.mark.parametrize("seed", range(16))
def test_random_boosters(seed, monkeypatch):
    random = np.random.default_rng(seed)
    n_classes = 2 + seed % 4
    X, y = mixed_table(int(random.integers(40, 400)), seed, n_classes, random.choice([0, 0.2]))
    costs = uneven_costs(n_classes, seed) - 1 + np.eye(n_classes) if seed % 3 else {"b": 3}
    if seed >= 8:
        monkeypatch.setattr(sql_trees, "LONGEST_REPETITION", 1)
    model = booster(costs, max_leaves=int(random.integers(2, 30)), learning_rate=0.5).fit(X, y)
    assert_all_agrees(model, new_rows(200, seed + 1), [on_sqlite])


@pytest.mark.parametrize("costs", [[[0, 0], [1, 0]], [[0, 1], [0, 0]], np.zeros((2, 2))])
def test_errors_that_cost_nothing(costs):
    assert_agrees(booster(costs).fit(*mixed_table(200, 0)), new_rows(50, 1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tie_goes_to_the_first_class(n_classes):
    X = pd.DataFrame({"x": np.ones(30)})
    assert_all_agrees(booster().fit(X, np.arange(30) % n_classes), X[:1])


def test_over_a_thousand_trees():
    X, y = mixed_table(300, 0)
    model = booster(n_estimators=1_100, max_leaves=2).fit(X[["amount", "grade"]], y)
    assert_agrees(model, new_rows(50, 1))


def test_trees_of_a_thousand_leaves_in_the_deepest_form():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"at": pd.to_datetime(random.integers(0, 10**9, 20_000), unit="s")})
    X["x"] = random.normal(size=len(X))
    model = booster(uneven_costs(3, 0), 1, max_leaves=1_024, min_cases=1, max_features=None)
    model.fit(X, random.integers(0, 3, len(X)))
    assert len(model.trees_[0].size) == 2_047
    assert_agrees(model, X[:50], [on_sqlite])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_too_large_for_exp(n_classes):
    model = booster(uneven_costs(n_classes, 0), 2).fit(*mixed_table(300, 0, n_classes))
    base, packed = model.ensemble_.base, model.ensemble_.packed
    model.ensemble_ = Ensemble(base, packed._replace(value=packed.value * 2**14))
    assert abs(model._scores(model._encode(new_rows(50, 1)))).max() > 1_000
    assert_all_agrees(model, new_rows(50, 1))


def test_known_values_are_parted_from_missing_ones():
    X = pd.DataFrame({"x": [1.0, 2, np.nan] * 30})
    model = booster().fit(X, X["x"].isna())
    assert_all_agrees(model, pd.DataFrame({"x": [-1e308, 1, np.nan, 1e308]}))
    dates = pd.DataFrame({"x": pd.to_datetime(X["x"], unit="D")})
    assert_all_agrees(booster().fit(dates, X["x"].isna()), dates[:3])


def test_punctuation_stays_text():
    X, y = awkward_table()
    assert_all_agrees(booster().fit(X, y), X)


@pytest.mark.parametrize("model", [booster(), CostTreeClassifier()])
def test_mistakes_are_named(model, monkeypatch):
    model.fit(*mixed_table(200, 0))
    with pytest.raises(InputError, match="add probabilities=True"):
        model.to_sql(label="a")
    with pytest.raises(InputError, match="the classes are 'a', 'b'"):
        model.to_sql(probabilities=True, label="z")
    monkeypatch.setattr(sql_trees, "MAX_SQL_CHARACTERS", 1_000)
    with pytest.raises(InputError, match="limit of 1,000 characters"):
        model.to_sql()
