"""Verified labels: they set the rates, replace their rows' labels, and overrule the flip model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fastcs import audit_labels, average_cost, filter_labels
from fastcs.cleaning.filters import FILTERS
from fastcs.core.errors import InputError
from tests.cleaning.samples import blobs, fitted, noisy_blobs

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning", "error::RuntimeWarning")


def checking(true, rows):
    return pd.Series(true).where(np.isin(np.arange(len(true)), rows))


def widths(model):
    return model.noise_bounds_["high"] - model.noise_bounds_["low"]


@pytest.mark.parametrize("level", [0, 0.2])
@pytest.mark.parametrize("pick", ["at random", "from an audit"])
def test_checked_rows_part_flips_from_overlap(pick, level):
    X, y, true = noisy_blobs(1_000, level, gap=0.8)
    rows = range(200) if pick == "at random" else audit_labels(X, y)["row"][:200]
    before, after = fitted(X, y), fitted(X, y, checked=checking(true, rows))
    np.testing.assert_allclose(1 - np.diag(after.noise_rates_), level, atol=0.08)
    low, high = after.noise_bounds_.loc[[(0, 1), (1, 0)]].to_numpy().T
    assert (low <= level).all()
    assert (level <= high).all()
    if pick == "at random":  # the top of an audit says little of the rows below it
        assert widths(after).mean() < 0.7 * widths(before).mean()
    assert after.noise_estimate_.includes_no_noise == (level == 0)


def test_checked_rows_settle_many_classes():
    X, y, true = noisy_blobs(900, 0.25, shares=(0.4, 0.3, 0.3), gap=1)
    model = fitted(X, y, checked=checking(true, range(300)))
    np.testing.assert_allclose(np.diag(model.noise_rates_), 0.75, atol=0.08)


def test_one_wrong_label_rules_out_no_noise():
    X, y = blobs(300, gap=1)
    checked = checking(y, range(30))
    checked[0] = 1 - y[0]
    assert not fitted(X, y, checked=checked).noise_estimate_.includes_no_noise


@pytest.mark.parametrize("estimator", [None, make_pipeline(LogisticRegression())])
def test_with_every_row_checked_the_labels_play_no_part(estimator):
    X, y, true = noisy_blobs(300, 0.3, gap=2)
    model = fitted(X, y, estimator, checked=true)
    clean = fitted(X, true, estimator, noise_rates=None)
    np.testing.assert_allclose(model.predict_proba(X), clean.predict_proba(X), atol=1e-4)
    assert model.noise_rates_.loc[0, 1] == pytest.approx(y[true == 0].mean(), abs=0.03)


def test_checked_rows_overrule_the_flip_model():
    """Only borderline rows are mislabelled, all one way, so no rates describe the mistakes."""
    X, X_new = np.random.default_rng(0).normal(size=(2, 2_000, 3))
    draws = np.random.default_rng(1).random(2_000)
    true, y = (draws < expit(4 * X[:, 0] - 2)) * 1, (draws < expit(4 * X[:, 0] - 5)) * 1
    rates, costs = pd.crosstab(true, y, normalize="index").to_numpy(), {1: 5}
    models = (
        fitted(X, y, costs=costs, checked=checking(true, range(150))),
        fitted(X, y, costs=costs, noise_rates=rates),
        fitted(X, y, costs=costs),
    )
    true_new = (draws < expit(4 * X_new[:, 0] - 2)) * 1
    checked, *others = (average_cost(true_new, model.predict(X_new), costs) for model in models)
    assert checked < 0.9 * min(others)


def test_no_checked_row_changes_nothing():
    X, y, _ = noisy_blobs(150)
    np.testing.assert_array_equal(
        fitted(X, y, checked=[None] * 150).predict_proba(X), fitted(X, y).predict_proba(X)
    )


def test_checks_follow_their_rows_past_a_weight_of_zero():
    X, y, true = noisy_blobs(200)
    checked = checking(true, range(0, 200, 4))
    weighted = fitted(X, y, None, np.arange(200) >= 50, checked=checked)
    without = fitted(X[50:], y[50:], None, np.ones(150), checked=checked[50:])
    np.testing.assert_allclose(weighted.predict_proba(X), without.predict_proba(X))


def test_the_audit_and_the_filters_take_a_check_as_certain():
    X, y, true = noisy_blobs(200, gap=1.5)
    checked, is_wrong = checking(true, range(40)), (y != true)[:40]
    last = audit_labels(X, y, checked=checked).tail(40).sort_values("row")
    assert last["checked"].all()
    np.testing.assert_array_equal(last["p_wrong"], is_wrong)
    for method in FILTERS:
        np.testing.assert_array_equal(filter_labels(X, y, method, checked=checked)[:40], ~is_wrong)


@pytest.mark.parametrize("call", [fitted, audit_labels, filter_labels])
@pytest.mark.parametrize(
    ("checked", "cause"),
    [
        ([0] * 19, "checked has 19"),
        ([7] + [None] * 19, "checked holds 7"),
        ([True, False] * 10, "needs the true label"),
        (np.zeros((20, 2)), "one entry for each row"),
    ],
)
def test_bad_checks_are_named(call, checked, cause):
    with pytest.raises(InputError, match=cause):
        call(*blobs(20), checked=checked)
