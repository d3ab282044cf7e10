"""PostgreSQL and MariaDB take the decisions of ``decide``."""

from datetime import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastcs import CostBoostClassifier, CostTreeClassifier, Policy, Scores
from fastcs.core.formulas import parse_formula
from fastcs.export import sql, sql_trees
from fastcs.export.sql_dialects import writing_for
from fastcs.export.sql_formulas import term_sql
from tests.export.samples import chain_tree, mixed_table
from tests.export.servers import on_server
from tests.export.test_sql import METHODS, new_rows, uneven_costs
from tests.export.test_sql_costs import PROBLEMS, ROWS, nested, random_formula
from tests.export.test_sql_types import separating
from tests.learners.test_row_costs import LEARNERS, X

pytestmark = [
    pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning"),
    pytest.mark.parametrize("dialect", ["postgres", "mysql"]),
]
HOSTILE = [
    "it's",
    "a\\",
    "\\'; DROP TABLE t; --",
    'b"`',
    "/*! c */",
    "%s $1 :x",
    "é 😀",
    "É 😀",
    "two\nlines",
    "Case",
    "case",
    "case ",
]
OTHER_BACKSLASHES = {
    "postgres": "SET standard_conforming_strings = off",
    "mysql": "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'",
}


def assert_agrees(dialect, model, rows, **options):
    decided = on_server(dialect, model.to_sql(dialect=dialect), rows, **options)
    assert decided == model.decide(rows).tolist()
    expression = model.to_sql(probabilities=True, label=model.classes_[0], dialect=dialect)
    found = np.array(on_server(dialect, expression, rows, **options), float)
    assert_allclose(found, model.predict_proba(rows)[:, 0], atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("method", [*METHODS, "boost"])
def test_columns_of_every_kind(dialect, method, n_classes):
    costs = uneven_costs(n_classes, 0)
    model = CostBoostClassifier(costs, n_estimators=8, random_state=0)
    if method != "boost":
        model = CostTreeClassifier(costs, cost_method=method, min_cases=8)
    assert_agrees(dialect, model.fit(*mixed_table(400, 0, n_classes)), new_rows(200, 1))


def test_what_is_too_long_to_repeat(dialect, monkeypatch):
    for module in (sql, sql_trees):
        monkeypatch.setattr(module, "LONGEST_REPETITION", 1)
    for model in CostTreeClassifier(min_cases=20), CostBoostClassifier(n_estimators=3):
        assert_agrees(dialect, model.fit(*mixed_table(300, 0, 3)), new_rows(100, 1))


def test_a_thousand_trees_and_a_deep_one(dialect):
    model = CostBoostClassifier(n_estimators=1_000, max_leaves=4, random_state=0)
    assert_agrees(dialect, model.fit(*mixed_table(300, 0)), new_rows(30, 1))
    assert_agrees(dialect, chain_tree(200), pd.DataFrame({"x0": [0, 7.5, 199, 300, np.nan]}))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_too_large_for_exp(dialect, n_classes):
    model = CostBoostClassifier(n_estimators=2).fit(*mixed_table(300, 0, n_classes))
    model.ensemble_.base[0] = 2_000
    assert_agrees(dialect, model, new_rows(20, 1))


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("name", ["c5", "boost", "noise_aware"])
def test_formulas_and_actions(dialect, name, problem):
    labels, costs, actions = PROBLEMS[problem]
    assert_agrees(dialect, LEARNERS[name](costs=costs, actions=actions).fit(X, labels), ROWS)


def test_a_policy_with_cutoffs_and_a_row_without_a_cost(dialect):
    labels, costs, actions = PROBLEMS["an action"]
    rows = ROWS.assign(p=np.linspace(0, 1, len(ROWS)))
    scores = Scores({"bad": "p"}, classes=["bad", "good"])
    for model in LEARNERS["boost"]().fit(X, labels), scores:
        policy = Policy(model, costs, actions=actions, capacity={"review": 0.03})
        policy = policy.recalibrate(rows, base_rate={"bad": 0.3}).with_cutoffs(rows)
        assert_agrees(dialect, policy, rows)
        unpriced = rows.head(1).assign(amount=np.nan)
        assert on_server(dialect, policy.to_sql(dialect=dialect), unpriced) == [None]


@pytest.mark.parametrize("has_other_backslashes", [False, True])
def test_names_and_values_stay_text(dialect, has_other_backslashes):
    name = "a`\"' */ \\ %s é"
    rows = pd.DataFrame({name: HOSTILE * 5})
    model = CostTreeClassifier().fit(rows, HOSTILE[::-1] * 5)
    assert model.predict(rows).tolist() == HOSTILE[::-1] * 5
    setting = OTHER_BACKSLASHES[dialect] if has_other_backslashes else None
    assert_agrees(dialect, model, rows, setting=setting)


@pytest.mark.parametrize(
    "cells",
    [
        [0.1, np.nextafter(0.1, 1), 1e300],
        [True, False],
        ["yes", "no"],
        ["1234567890123456789", "1234567890123456788"],
        [2**63 - 2, 2**63 - 1],
        [time(0), time(8, 30), time(8, 30, 0, 1), time(23, 59, 59)],
        pd.to_timedelta([-1, 0, 1, 40], unit="us"),
        pd.to_timedelta([-1, 0, 1, 40], unit="D"),
        pd.Timestamp("1969-12-31 23:59:59.999999") + pd.to_timedelta([0, 1, 2], unit="us"),
        pd.Timestamp("2024-03-31 01:00") + pd.to_timedelta([0, 1, 2], unit="us"),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_close_values_stay_apart(dialect, cells):
    setting = "SET TIME ZONE 'Asia/Tokyo'" if dialect == "postgres" else None
    assert_agrees(dialect, *separating(cells), setting=setting)


def test_days_and_labels_that_are_no_text(dialect):
    model, rows = separating(pd.date_range("2024-02-28", periods=3))
    assert_agrees(dialect, model, rows, types={"x": "DATE"})
    rows = pd.DataFrame({"x": [0.0, 1.0] * 10})
    assert_agrees(dialect, CostTreeClassifier().fit(rows, rows["x"] > 0), rows)


def test_a_table_that_lacks_a_column_is_refused(dialect):
    model, rows = separating([1.0, 2.0])
    expression, renamed = model.to_sql(dialect=dialect), rows.rename(columns={"x": "z"})
    on_server(dialect, "1", renamed)  # which skips the test where there is no server
    with pytest.raises(Exception, match=r"does not exist|Unknown column"):
        on_server(dialect, expression, renamed)


def test_formulas_have_the_values_that_numpy_gives(dialect):
    random, values = np.random.default_rng(0), [-2, 0, 1, 3.5, np.nan]
    rows = pd.DataFrame({"a": np.repeat(values, 5), "b; --'\"": np.tile(values, 5)})
    texts = [random_formula(random, 3) for _ in range(40)]
    texts += ["a ** 0.5", "a ** -1", "a ** a", "exp(400 * a)", nested("min({0}, a + {1})", 16)]
    n_found = n_finite = 0
    for formula in map(parse_formula, texts):
        wanted = formula.evaluate({name: rows[name].to_numpy() for name in rows}) + np.zeros(25)
        with writing_for(dialect):
            found = np.array(on_server(dialect, term_sql(formula.term), rows), float)
        n_found, n_finite = n_found + np.isfinite(found).sum(), n_finite + np.isfinite(wanted).sum()
        if dialect == "mysql":  # which has no infinity, even on the way to a finite value
            wanted[np.isnan(found)] = np.nan
        assert_allclose(found, wanted, rtol=1e-12, atol=1e-300, err_msg=formula.text)
    assert n_found > 0.9 * n_finite
