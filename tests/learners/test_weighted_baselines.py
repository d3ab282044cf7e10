"""The baselines that weigh rows: by their costs, in boosting, and against label noise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import fastcs
from fastcs import (
    AdaCostClassifier,
    CostTreeClassifier,
    CostWeightedClassifier,
    ReweightedClassifier,
)
from fastcs.cleaning.reweighted import importances
from tests.cleaning.samples import blobs, noisy_blobs

X, y = blobs(500, gap=1.2)
NEW, y_new = blobs(1_000, gap=1.2, seed=1)


def test_weighting_the_tree_is_its_instance_weighting():
    weighted = CostWeightedClassifier(costs={1: 4}).fit(X, y)
    tree = CostTreeClassifier({1: 4}, cost_method="instance_weight").fit(X, y)
    assert_array_equal(weighted.predict(NEW), tree.predict(NEW))
    assert_allclose(weighted.predict_proba(NEW), tree.predict_proba(NEW), atol=1e-6)


def test_any_estimator_gets_the_weights_and_decides_for_itself():
    weights = np.where(y, 4, 1) / np.where(y, 4, 1).mean()
    weighted = CostWeightedClassifier(make_pipeline(SVC()), {1: 4}).fit(X, y)
    assert_array_equal(weighted.predict(NEW), SVC().fit(X, y, weights).predict(NEW))
    with pytest.raises(ValueError, match="takes no sample_weight"):
        CostWeightedClassifier(KNeighborsClassifier(), {1: 4}).fit(X, y)


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.5, 0.3, 0.2)])
@pytest.mark.parametrize("depth", [None, 2])
def test_at_equal_costs_adacost_is_adaboost(shares, depth):
    (rows, labels), (new, _) = (blobs(500, shares, 1.2, seed) for seed in (0, 1))
    estimator = depth and DecisionTreeClassifier(max_depth=depth)
    ours = AdaCostClassifier(estimator, n_estimators=20, random_state=0).fit(rows, labels)
    theirs = AdaBoostClassifier(estimator, n_estimators=20, random_state=0).fit(rows, labels)
    assert_allclose(ours.strengths_, theirs.estimator_weights_)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.predict_proba(new), theirs.predict_proba(new))


def test_adacost_follows_the_update_of_adac2():
    costs, signs = np.where(y, 1.0, 0.8), 2 * y - 1
    weights, votes = np.full(len(y), 1 / len(y)), np.zeros(len(NEW))
    for _ in range(8):
        stump = DecisionTreeClassifier(max_depth=1).fit(X, signs, weights)
        margins = stump.predict(X) * signs
        alpha = (
            np.log((costs * weights)[margins > 0].sum() / (costs * weights)[margins < 0].sum()) / 2
        )
        weights, votes = (
            costs * weights * np.exp(-alpha * margins),
            votes + alpha * stump.predict(NEW),
        )
    model = AdaCostClassifier(costs={1: 5, 0: 4}, n_estimators=8).fit(X, y)
    assert_array_equal(model.predict(NEW), votes > 0)


def test_importances_are_liu_and_taos():
    q, labels, (up, down) = np.array([0.3, 0.3, 0.6, 0.05]), np.array([0, 1, 1, 1]), (0.1, 0.3)
    own, inflow = np.where(labels, q, 1 - q), np.where(labels, up, down)
    wanted = ((own - inflow) / ((1 - up - down) * own)).clip(min=0)
    rates = np.array([[1 - up, up], [down, 1 - down]])
    assert_allclose(importances(np.c_[1 - q, q], labels, rates), wanted)


@pytest.mark.parametrize("rates", [[[0.75, 0.25], [0.25, 0.75]], "auto"])
def test_reweighting_wins_back_what_the_noise_costs(rates):
    (rows, noisy, _), (new, true), costs = (
        noisy_blobs(2_000, 0.25, gap=2),
        blobs(3_000, gap=2),
        {1: 5},
    )
    reweighted, trusting = (
        ReweightedClassifier(LogisticRegression(), costs, noise_rates=given, random_state=0)
        .fit(rows, noisy)
        .predict(new)
        for given in (rates, None)
    )
    assert fastcs.average_cost(true, reweighted, costs) < 0.6 * fastcs.average_cost(
        true, trusting, costs
    )


@pytest.mark.parametrize("maker", [CostWeightedClassifier, AdaCostClassifier, ReweightedClassifier])
@pytest.mark.parametrize("estimator", [None, CostTreeClassifier(min_cases=30)])
def test_they_take_formulas_and_are_saved(maker, estimator, tmp_path):
    rows, new = (pd.DataFrame(own, columns=list("abc")) for own in (X, NEW))
    model = maker(estimator, {1: "1 + abs(c)"}, random_state=0).fit(rows, y)
    fastcs.save(model, tmp_path / "m.fastcs")
    loaded = fastcs.load(tmp_path / "m.fastcs")
    assert_array_equal(loaded.predict(new), model.predict(new))
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert (model.predict(new) == 1).mean() > 0.9 * y_new.mean()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [CostWeightedClassifier(), AdaCostClassifier(n_estimators=5), ReweightedClassifier()]
)
def test_estimator_checks(model):
    counts = {
        f"check_sample_weight_equivalence_on_{form}_data": "weights are relative, not counts"
        for form in ("dense", "sparse")
    }
    outcomes = check_estimator(model, expected_failed_checks=counts, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50
