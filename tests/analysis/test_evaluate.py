"""``evaluate``: each figure against plain arithmetic on the model's public answers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fastcs
from fastcs.core.errors import InputError
from tests.learners.test_row_costs import (
    COSTS,
    LEARNERS,
    NEW,
    NEW_Y,
    REVIEW,
    X,
    boost,
    by_hand,
    loans,
    y,
)

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

ALL_LEARNERS = LEARNERS | {
    "metacost": partial(fastcs.MetaCostClassifier, n_estimators=5, random_state=0),
    "costing": partial(fastcs.CostingClassifier, n_estimators=5, random_state=0),
}


@pytest.fixture(scope="module")
def model():
    return boost(REVIEW, actions=["review"]).fit(X, y)


@pytest.mark.parametrize("capacity", [None, {"review": 20}, {"review": 0.05, "bad": 60}])
def test_the_summary_and_the_confusion_are_those_of_decide(model, capacity):
    evaluation = fastcs.evaluate(model, NEW, NEW_Y, capacity=capacity)
    summary, decided = evaluation.summary(), model.decide(NEW, capacity)
    unlimited = {"bad", "good", "review"} - set(capacity or ())
    constant = min(by_hand(NEW, NEW_Y, np.full(len(NEW), label)) for label in unlimited)
    assert summary["cost"]["model"] == pytest.approx(by_hand(NEW, NEW_Y, decided))
    assert summary["cost"]["constant"] == pytest.approx(constant)
    assert summary["savings"]["model"] == pytest.approx(
        fastcs.savings(NEW_Y, decided, REVIEW, X=NEW, capacity=capacity)
    )
    for name in ("cost", "savings"):
        assert summary[name].between(summary[f"{name}_low"], summary[f"{name}_high"]).all()
    assert np.array_equal(evaluation.confusion, pd.crosstab(NEW_Y, decided))
    assert evaluation.confusion_costs.sum().sum() == pytest.approx(summary["total_cost"]["model"])


@pytest.mark.parametrize("name", ALL_LEARNERS)
@pytest.mark.parametrize("costs", [{"bad": 5}, COSTS])
def test_every_learner_is_judged_by_its_own_rule(name, costs):
    model = ALL_LEARNERS[name](costs=costs).fit(X, y)
    likeliest = model.classes_[model.predict_proba(NEW).argmax(axis=1)]
    expected = [fastcs.average_cost(NEW_Y, d, costs, X=NEW) for d in (model.decide(NEW), likeliest)]
    found = fastcs.evaluate(model, NEW, NEW_Y).summary()["cost"]
    assert found[["model", "cost-blind"]].tolist() == pytest.approx(expected)


def test_the_capacity_curve_is_what_decide_costs_at_each_capacity(model):
    curve = fastcs.evaluate(model, NEW, NEW_Y).capacity.query("wanted")
    assert curve["rows"].max() == np.sum(model.decide(NEW) == "review")
    for rows, cost in curve[["rows", "cost"]].to_numpy()[::9]:
        assert cost == pytest.approx(by_hand(NEW, NEW_Y, model.decide(NEW, {"review": int(rows)})))


def test_calibration_counts_every_row_once(model):
    bins = fastcs.evaluate(model, NEW, NEW_Y).calibration
    assert set(bins["label"]) == {"bad"}
    assert bins["rows"] @ bins["observed"] == pytest.approx(np.sum(NEW_Y == "bad"))
    assert bins["rows"] @ bins["predicted"] == pytest.approx(model.predict_proba(NEW)[:, 0].sum())
    assert bins["predicted"].is_monotonic_increasing


@pytest.mark.parametrize("n_rows", [1_000, 20_000])
def test_the_interval_is_as_wide_as_the_standard_error_says(n_rows):
    model, (rows, labels) = boost({"bad": 5}).fit(X, y), loans(n_rows, seed=2)
    costs = np.where(labels == "bad", 5, 1) * (model.predict(rows) != labels)
    found = fastcs.evaluate(model, rows, labels).summary().loc["model"]
    width = 2 * 1.96 * costs.std() / np.sqrt(n_rows)
    assert found["cost_high"] - found["cost_low"] == pytest.approx(width, rel=0.1)


def test_copies_in_one_group_do_not_narrow_the_interval(model):
    rows = np.arange(len(NEW)).repeat(9)
    once = fastcs.evaluate(model, NEW, NEW_Y).summary()
    grouped = fastcs.evaluate(model, NEW.iloc[rows], NEW_Y[rows], groups=rows).summary()
    assert grouped["cost_high"].tolist() == pytest.approx(once["cost_high"].tolist())


def test_weights(model):
    weights = np.arange(len(NEW)) % 3
    found = fastcs.evaluate(model, NEW, NEW_Y, sample_weight=weights).summary()["savings"]["model"]
    saved = fastcs.savings(NEW_Y, model.decide(NEW), REVIEW, X=NEW, sample_weight=weights)
    assert found == pytest.approx(saved)


def test_a_constant_that_earns_money_leaves_savings_as_an_amount(tmp_path):
    model = boost({("good", "good"): -50, ("good", "bad"): 0, "bad": 60}).fit(X, y)
    with pytest.warns(UserWarning, match="no meaning"):
        evaluation = fastcs.evaluate(model, NEW, NEW_Y)
    summary = evaluation.summary()
    assert summary["savings"].isna().all()
    assert summary["saved"]["model"] > 0
    assert "as an amount per row" in " ".join(str(evaluation).split())
    assert evaluation.plot("capacity").axes[0].get_ylabel() == "Saved per row"


def test_a_pipeline_and_rows_of_one_class(model):
    piped = make_pipeline(FunctionTransformer(), boost(REVIEW, actions=["review"])).fit(X, y)
    assert str(fastcs.evaluate(piped, NEW, NEW_Y)) == str(fastcs.evaluate(model, NEW, NEW_Y))
    with pytest.warns(UserWarning, match="no meaning"):
        one_row = fastcs.evaluate(model, NEW[:1], ["good"]).summary()
    assert one_row[["cost_low", "cost_high"]].isna().all(axis=None)


def test_a_pipeline_may_make_the_column_of_a_formula(model):
    naming = FunctionTransformer(lambda table: table.rename(columns={"sum": "amount"}))
    train, new = (table.rename(columns={"amount": "sum"}) for table in (X, NEW))
    piped = make_pipeline(naming, boost(REVIEW, actions=["review"])).fit(train, y)
    assert str(fastcs.evaluate(piped, new, NEW_Y)) == str(fastcs.evaluate(model, NEW, NEW_Y))


def test_the_page_is_offline_and_labels_stay_text(tmp_path):
    labels = np.array(["<script>", r"$\x$", "c"])[np.digitize(X["risk"], [-0.5, 0.5])]
    evaluation = fastcs.evaluate(boost({"c": "amount"}).fit(X, labels), X, labels)
    page = evaluation.report(tmp_path / "page.html").read_text("utf-8")
    assert page.count('src="data:image/png') == 3
    assert "<script" not in page
    assert "http:" not in page
    assert "&lt;script&gt;" in page
    assert len(evaluation.plot().axes) == 3


def test_mistakes(model):
    with pytest.raises(InputError, match="'fair', but the model's classes"):
        fastcs.evaluate(model, NEW[:2], ["good", "fair"])
    with pytest.raises(InputError, match="400"):
        fastcs.evaluate(model, NEW, NEW_Y[1:])
    with pytest.raises(InputError, match="needs a fastcs learner"):
        fastcs.evaluate(LogisticRegression().fit(X, y), NEW, NEW_Y)
    with pytest.raises(InputError, match="capacity names 'desk'"):
        fastcs.evaluate(model, NEW, NEW_Y, capacity={"desk": 3})
