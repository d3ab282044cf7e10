"""A booster on columns of many small categories, and on classes that can be separated."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import fastcs
from fastcs import CostBoostClassifier
from fastcs.kernels.boost.model import unpack
from fastcs.learners import category_effects


def codes_table(n_classes=2, spread=1.5, n_rows=6_000):
    random = np.random.default_rng(0)
    codes, debt = random.integers(700, size=(2, n_rows)), random.normal(size=n_rows)
    scores = sum(random.normal(0, spread, (700, n_classes))[own] for own in codes)
    scores[:, 1] += debt
    y = (softmax(scores, axis=1).cumsum(axis=1) < random.random((n_rows, 1))).sum(axis=1)
    X = pd.DataFrame({"shop": codes[0], "agent": codes[1]}).astype(str).assign(debt=debt)
    X.loc[::50, "shop"] = None
    return X[:3_000], y[:3_000], X[3_000:], y[3_000:]


def without_effects(monkeypatch, X, y):
    with monkeypatch.context() as patch:
        patch.setattr(category_effects, "_PENALTIES", ())
        return CostBoostClassifier(random_state=0).fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_small_categories_that_matter_lower_the_loss_on_new_rows(monkeypatch, n_classes):
    X, y, X_new, y_new = codes_table(n_classes)
    model, trees = CostBoostClassifier(random_state=0).fit(X, y), without_effects(monkeypatch, X, y)
    loss = log_loss(y_new, model.predict_proba(X_new))
    assert loss < 0.93 * log_loss(y_new, trees.predict_proba(X_new))
    assert log_loss(y, model.oof_proba_) > 0.97 * loss  # the held-out scores flatter nobody


def test_categories_that_say_nothing_get_no_effect(monkeypatch):
    X, y, *_ = codes_table(spread=0)
    model = CostBoostClassifier(random_state=0).fit(X, y)
    assert model.n_estimators_ == without_effects(monkeypatch, X, y).n_estimators_


def test_explanations_monotony_sql_and_files_hold_with_effects(tmp_path):
    X, y, X_new, _ = codes_table()
    X_new = X_new[:200].copy()
    X_new.loc[X_new.index[:5], "agent"] = "unseen"
    model = CostBoostClassifier(monotone={"debt": 1}, random_state=0).fit(X, y)
    assert set(model.trees_[-1].column) == {-1, 1}
    risk = model.predict_proba(X_new)[:, 1]
    assert_allclose(model.explain(X_new).sum(axis=1), logit(risk), atol=1e-5)
    assert (model.predict_proba(X_new.assign(debt=X_new["debt"] + 0.3))[:, 1] >= risk).all()
    with closing(sqlite3.connect(":memory:")) as database:
        X_new.to_sql("loans", database)
        found = database.execute(f"SELECT {model.to_sql(probabilities=True)} FROM loans").fetchall()
    assert_allclose(np.ravel(found), risk, atol=1e-5)
    fastcs.save(model, tmp_path / "model.fastcs")
    assert (fastcs.load(tmp_path / "model.fastcs").predict_proba(X_new)[:, 1] == risk).all()


def test_the_effects_are_those_of_a_ridge_regression():
    random = np.random.default_rng(1)
    codes = random.integers(12, size=(2, 300))
    labels = (random.random(300) < 0.2 + codes[0] / 20).astype(int)
    sample = type("Rows", (), {"labels": labels, "weights": np.ones(300)})
    fit = category_effects._Ridge(sample, np.zeros((1, 300)), [*codes], [12, 12], labels >= 0)
    for _ in range(30):
        fit.sweep(4)
    plain = LogisticRegression(C=1 / 4, fit_intercept=False, tol=1e-10)
    plain.fit(np.hstack(np.eye(12)[codes]), labels)
    assert_allclose(np.ravel([own[0, :12] for own in fit.effects]), plain.coef_[0], atol=1e-4)


def test_a_tree_of_effects_gives_each_category_its_own_but_for_rounding():
    effects = np.append(np.random.default_rng(2).normal(size=200), 0)
    (tree,) = unpack(category_effects._as_tree(0, effects, np.ones(201)))
    values = np.zeros(201)
    values[tree.route_code] = tree.value[tree.route_child, 0]
    assert_allclose(values, effects, atol=np.abs(effects).max() / 12)
    assert tree.size[0] == tree.size[tree.column < 0].sum() == 201


def test_classes_that_can_be_separated_get_a_small_and_confident_model():
    X = np.random.default_rng(0).normal(size=(400, 5)).round(1) + 0.05
    X[:, 0] += np.sign(X[:, 0])
    model = CostBoostClassifier(random_state=0).fit(X, X[:, 0] > 0)
    assert model.n_estimators_ < 600
    assert model.predict_proba(X).max(axis=1).min() > 0.995
