"""The small model to deploy: one booster with the noise undone."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import fastcs
from fastcs import CostBoostClassifier, NoiseAwareClassifier
from tests.cleaning.samples import fitted, noisy_blobs

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module", params=[(0.7, 0.3), (0.5, 0.3, 0.2)], ids=len)
def case(request):
    X, y, true = noisy_blobs(600, shares=request.param)
    X = pd.DataFrame(X).add_prefix("x")
    checked = np.where(np.arange(600) < 30, true, np.nan)
    return fitted(X, y, CostBoostClassifier(), costs={1: 10}, checked=checked), X, true


def test_the_noise_is_undone(case):
    model, X, true = case
    assert np.mean(model.predict(X) == true) > 0.9
    assert model.predict_proba(X)[true == 0, 1].mean() < 0.05


def test_explanations_add_up_to_the_clean_scores(case):
    model, X, _ = case
    scores = np.transpose([model.explain(X, label).sum(axis=1) for label in model.classes_])
    clean = expit(scores) if len(model.classes_) == 2 else softmax(scores, axis=1)
    np.testing.assert_allclose(clean, model.predict_proba(X), atol=1e-6)


def test_the_first_reason_is_a_column_that_tells_the_classes_apart(case):
    model, X, _ = case
    reasons = model.reasons(X, top=2)
    assert reasons.columns.tolist() == ["reason_1", "reason_2"]
    assert reasons["reason_1"].isin(X.columns[:-1]).mean() > 0.95


def test_sql_gives_the_clean_decisions_and_probabilities(case):
    model, X, _ = case
    query = f"SELECT {model.to_sql()}, {model.to_sql(probabilities=True, label=1)} FROM t"
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        decisions, probabilities = zip(*database.execute(query), strict=True)
    np.testing.assert_array_equal(decisions, model.predict(X))
    np.testing.assert_allclose(probabilities, model.predict_proba(X)[:, 1], atol=1e-6)


def test_a_saved_model_keeps_its_bounds_and_its_explanations(case, tmp_path):
    model, X, _ = case
    fastcs.save(model, tmp_path / "model.fastcs")
    loaded = fastcs.load(tmp_path / "model.fastcs")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    pd.testing.assert_frame_equal(loaded.noise_bounds_, model.noise_bounds_)
    pd.testing.assert_frame_equal(loaded.explain(X[:5]), model.explain(X[:5]))
    assert loaded.to_sql() == model.to_sql()


@pytest.mark.parametrize("n_estimators", ["auto", 30])
def test_a_monotone_column_never_goes_the_wrong_way(n_estimators):
    X, y, true = noisy_blobs(400, gap=2)
    booster = CostBoostClassifier(n_estimators=n_estimators, monotone={0: -1, 1: +1})
    model = fitted(X, y, booster, checked=np.where(np.arange(400) < 50, true, np.nan))
    rows = np.repeat(X[:30], 100, axis=0)
    rows[:, 1] = np.tile(np.linspace(-3, 5, 100), 30)
    steps = np.diff(model.predict_proba(rows)[:, 1].reshape(30, 100))
    assert steps.min() >= 0
    assert steps.sum(axis=1).mean() > 0.3


@pytest.mark.parametrize("method", ["explain", "reasons", "to_sql"])
def test_the_default_blend_is_neither_explained_nor_exported(method):
    assert not hasattr(NoiseAwareClassifier(), method)
