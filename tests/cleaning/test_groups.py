"""Copies of a row, and rows of one group, are held out together, so that no label leaks."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from fastcs import CostBoostClassifier, CostForestClassifier, audit_labels, filter_labels
from fastcs.cleaning.label_quality import encode_labelled, judge_labels
from fastcs.core.errors import InputError
from tests.cleaning.samples import blobs, fitted

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning", "error::RuntimeWarning")

ESTIMATORS = None, CostBoostClassifier(), CostForestClassifier(), KNeighborsClassifier()


def customers(random):
    """Features that identify the customer."""
    groups = np.repeat(np.arange(100), 5)
    return random.normal(size=(100, 4))[groups] + random.normal(0, 1e-3, (500, 4)), groups


def test_wrong_labels_are_found_though_written_twice():
    X, true = blobs(600, gap=6)
    y = true ^ (np.arange(600) < 60)
    X, y, is_wrong = np.r_[X, X], np.r_[y, y], np.tile(y != true, 2)
    first = audit_labels(X, y).head(120)
    assert is_wrong[first["row"]].all()
    assert first["p_wrong"].mean() > 0.9
    assert np.mean(filter_labels(X, y) != is_wrong) > 0.99


def test_copies_are_no_further_evidence():
    X, true = blobs(300)
    y = true ^ (np.arange(300) < 45)
    once, copied = (fitted(np.tile(X, (n, 1)), np.tile(y, n)).noise_bounds_ for n in (1, 4))
    assert np.ptp(copied, axis=1).mean() == pytest.approx(np.ptp(once, axis=1).mean(), rel=0.3)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_coin_tosses_of_customers_do_not_pass_for_sure_labels(estimator):
    random = np.random.default_rng(0)
    X, groups = customers(random)
    y = random.integers(0, 2, 100)[groups]
    fooled, grouped = (fitted(X, y, estimator, groups=given) for given in (None, groups))
    assert fooled.noise_bounds_.loc[(0, 1), "high"] < 0.1
    assert grouped.noise_bounds_.loc[(0, 1), "high"] > 0.25
    assert grouped.noise_estimate_.includes_no_noise


def test_coin_tosses_of_customers_predict_nothing():
    random = np.random.default_rng(0)
    X, groups = customers(random)
    y = random.integers(0, 2, 100)[groups]
    table, labels, _, _ = encode_labelled(X, y, None, groups=groups)
    held_out = judge_labels(table, labels, 2, 0)
    assert np.abs(np.mean(held_out.votes == labels, axis=1) - 0.5).max() < 0.15
    assert held_out.clean[np.arange(500), labels].mean() < 0.55


def test_a_mislabelled_customer_is_found():
    X, groups = customers(np.random.default_rng(0))
    true = (X[:, 0] > 0).astype(int)
    X[:, 0] += 3 * true
    y, names = true ^ (groups < 10), [f"customer {group}" for group in groups]
    assert audit_labels(X, y)["p_wrong"].sum() < 10
    assert np.mean(audit_labels(X, y, groups=names)["row"][:50] < 50) > 0.9
    assert filter_labels(X, y, groups=names)[:50].mean() < 0.25


def test_rows_that_a_few_categories_make_equal_still_teach():
    X = np.random.default_rng(0).integers(0, 2, (400, 2))
    y = X[:, 0] ^ X[:, 1]
    assert fitted(X, y).predict_proba(X)[np.arange(400), y].min() > 0.9


@pytest.mark.parametrize("call", [fitted, audit_labels, filter_labels])
@pytest.mark.parametrize(("groups", "cause"), [([0] * 20, "one group"), (range(19), "has 19")])
def test_bad_groups_are_named(call, groups, cause):
    with pytest.raises(InputError, match=cause):
        call(*blobs(20), groups=groups)
