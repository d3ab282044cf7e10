"""Savings and statistics depend on the model and the rows, and on nothing else."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.model_selection import KFold

import fastcs

REVIEW = {("bad", "good"): 40, ("good", "bad"): 10, ("bad", "review"): 1, ("good", "review"): 1}


def loans(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"late": random.integers(0, 2, n_rows)})
    return X, np.where(random.random(n_rows) < 0.1 + 0.4 * X["late"], "bad", "good")


def reviewing_tree():
    return fastcs.CostTreeClassifier(REVIEW, actions=["review"]).fit(*loans(1000))


def test_a_float_is_a_share_of_the_rows():
    model, (X, _) = reviewing_tree(), loans(100)
    assert (model.decide(X, capacity={"review": 1.0}) == "review").sum() == 100
    assert (model.decide(X, capacity={"review": 1}) == "review").sum() == 1
    with pytest.raises(ValueError, match="which of 1 row is none"):
        model.decide(X.head(1), capacity={"review": 0.05})


def test_figures_under_a_capacity_ignore_the_order_of_tied_rows():
    model, (X, y) = reviewing_tree(), loans(600, seed=1)
    first, last = (
        fastcs.evaluate(model, X.iloc[order], y[order], capacity={"review": 100})
        for order in (np.argsort(y), np.argsort(y)[::-1])
    )
    assert first.summary()["savings"].tolist() == pytest.approx(last.summary()["savings"].tolist())
    assert_frame_equal(first.capacity, last.capacity)
    assert_frame_equal(first.confusion_costs, last.confusion_costs)


def test_savings_are_against_the_best_constant_that_the_capacity_allows():
    model, (X, y) = reviewing_tree(), loans(600, seed=1)
    assert fastcs.evaluate(model, X, y).summary()["savings"].iloc[0] == pytest.approx(0)
    assert fastcs.savings(y, ["review"] * len(y), REVIEW) == pytest.approx(0)
    decided = model.decide(X, capacity={"review": 100})
    wanted = 1 - fastcs.average_cost(y, decided, REVIEW) / (10 * np.mean(y == "good"))
    assert fastcs.savings(y, decided, REVIEW, capacity={"review": 100}) == pytest.approx(wanted)


def test_the_cost_over_periods_of_unequal_size_is_the_mean_over_rows():
    X, y = loans(900)
    dated = fastcs.Dataset(X, y, time=np.repeat([1, 2, 3, 4], [250, 450, 50, 150]))
    study = fastcs.Study({"dated": dated}, costs={"5": {"bad": 5}}, keep_predictions=True)
    results = study.run(progress=False)
    rows = results.predictions.query("repeat == 0")
    assert rows.groupby("fold").size().nunique() > 1
    wanted = fastcs.average_cost(rows["y_true"], rows["y_pred"], {"bad": 5})
    assert results.summary()["cost"].item() == pytest.approx(wanted)


def test_the_test_of_a_pair_depends_on_that_pair_alone():
    learners = fastcs.grid("tree", fastcs.CostTreeClassifier(), min_cases=[2, 10, 40])
    datasets = {f"set {i}": {"minority": 0.1 + i / 30, "rows": 300} for i in range(8)}
    results = fastcs.Study(datasets, learners, cost_ratios=[2, 5, 9], repeats=1).run(progress=False)
    pair = list(learners)[:2]

    def figures(results):
        pairs = results.rank().pairs
        return pairs[pairs["method"].isin(pair) & pairs["versus"].isin(pair)].iloc[0]

    alone, among = figures(results.select(learner=pair)), figures(results)
    assert alone["p_value"] == among["p_value"]
    assert sorted(alone[["wins", "losses"]]) == sorted(among[["wins", "losses"]])


def test_repeats_that_are_alike_count_once():
    def summary(repeats):
        study = fastcs.Study(["wdbc"], cv=KFold(3), repeats=repeats)
        return study.run(progress=False).summary()[["cost", "cost_se"]]

    assert_frame_equal(summary(10), summary(1))


def test_the_interval_holds_the_truth_where_a_class_is_very_rare():
    X = pd.DataFrame({"x": np.zeros(5000)})
    model = fastcs.CostBoostClassifier({"bad": 200}, n_estimators=1)
    model.fit(X, ["bad"] * 5 + ["good"] * 4995)
    random, n_held = np.random.default_rng(0), 0
    for _ in range(40):
        y = np.where(random.random(5000) < 0.001, "bad", "good")
        y[0] = y[0] if (y == "bad").any() else "bad"
        figures = fastcs.evaluate(model, X, y).summary().iloc[0]
        n_held += figures["cost_low"] <= 0.2 <= figures["cost_high"]
    assert n_held >= 36
