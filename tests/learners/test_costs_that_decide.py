"""The costs that a user gave are those that decide, or an error or a warning says why not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)

import fastcs

random = np.random.default_rng(0)
X = pd.DataFrame({"risk": random.normal(size=2000), "amount": random.lognormal(5, 1, 2000)})
y = np.where(random.random(2000) < 1 / (1 + np.exp(1 - 2 * X["risk"])), "bad", "good")
COSTS = {"bad": "amount", "good": 50}


def booster(costs=COSTS, **parameters):
    return fastcs.CostBoostClassifier(costs, n_estimators=20, random_state=0, **parameters)


@pytest.mark.parametrize(
    "scaler", [MinMaxScaler, RobustScaler, StandardScaler, MaxAbsScaler, QuantileTransformer]
)
def test_a_pipeline_may_not_change_the_amounts_that_a_formula_reads(scaler):
    pipeline = make_pipeline(scaler().set_output(transform="pandas"), booster())
    with pytest.raises(ValueError, match="'amount'"):
        pipeline.fit(X, y).predict(X)


def test_a_pipeline_may_change_the_other_columns():
    double = FunctionTransformer(lambda rows: rows.assign(risk=2 * rows["risk"]))
    predicted = make_pipeline(double, booster()).fit(X, y).predict(X)
    assert_array_equal(predicted, booster().fit(X, y).predict(X))


def test_costs_that_are_set_after_the_fit_decide_and_are_saved(tmp_path):
    model = booster({"bad": 1}).fit(X, y).set_params(costs={"bad": 9})
    wanted = booster({"bad": 9}).fit(X, y).predict(X)
    fastcs.save(model, tmp_path / "m.fastcs")
    assert_array_equal(model.predict(X), wanted)
    assert_array_equal(fastcs.load(tmp_path / "m.fastcs").predict(X), wanted)


def test_a_model_that_was_trained_by_costs_must_be_fitted_again(tmp_path):
    model = fastcs.CostTreeClassifier({"bad": 2}).fit(X, y).set_params(costs={"bad": 9})
    with pytest.raises(ValueError, match=r"[Ff]it"):
        model.predict(X)
    with pytest.raises(ValueError, match=r"[Ff]it"):
        fastcs.save(model, tmp_path / "m.fastcs")


def test_costing_learns_from_rows_on_which_the_error_is_cheaper():
    costs = {("bad", "bad"): 100, ("good", "bad"): 100, ("bad", "good"): "amount"}
    saved = [
        fastcs.savings(y, kind(costs=costs, random_state=0).fit(X, y).predict(X), costs, X=X)
        for kind in (fastcs.CostingClassifier, fastcs.MetaCostClassifier)
    ]
    assert saved[0] > 0.8 * saved[1] > 0.1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tree: VotingClassifier([("tree", tree)], voting="soft"),
        lambda tree: BaggingClassifier(tree, n_estimators=2),
        lambda tree: CalibratedClassifierCV(tree, cv=2),
    ],
)
@pytest.mark.parametrize("costs", [[[0, 5], [1, 0]], {"bad": 5}])
def test_a_wrapper_that_decides_from_probabilities_is_reported(wrap, costs):
    with pytest.warns(UserWarning, match="costs"):
        wrap(fastcs.CostTreeClassifier(costs)).fit(X, y)


class EveryOtherRow(BaseEstimator):
    """A sampler in the manner of imbalanced-learn, which acts in the fit alone."""

    def fit_resample(self, X, y):
        return X[::2], y[::2]


class SamplingPipeline(Pipeline):
    def fit(self, X, y):
        self.steps[-1][1].fit(*self.steps[0][1].fit_resample(X, y))
        return self

    def predict(self, X):
        return self.steps[-1][1].predict(X)

    def predict_proba(self, X):
        return self.steps[-1][1].predict_proba(X)


@pytest.mark.parametrize(
    "make",
    [
        lambda model: make_pipeline(FunctionTransformer(), model),
        lambda model: SamplingPipeline([("sampler", EveryOtherRow()), ("model", model)]),
    ],
)
def test_scores_work_wherever_predict_does(make):
    pipeline = make(booster()).fit(X, y)
    cost = fastcs.average_cost(y, pipeline.predict(X), COSTS, X=X)
    assert fastcs.cost_scorer(COSTS)(pipeline, X, y) == pytest.approx(-cost)
    assert fastcs.evaluate(pipeline, X, y).summary()["cost"].iloc[0] == pytest.approx(cost)
    search = GridSearchCV(pipeline, {}, scoring=fastcs.cost_scorer(COSTS), cv=2).fit(X, y)
    assert np.isfinite(search.best_score_)


def test_a_threshold_is_tuned_by_the_cost_scorer():
    costs = {"bad": 5}
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=fastcs.cost_scorer(costs))
    plain_cost = fastcs.average_cost(y, LogisticRegression().fit(X, y).predict(X), costs)
    assert fastcs.average_cost(y, tuned.fit(X, y).predict(X), costs) < 0.8 * plain_cost
    grouped = fastcs.Dataset(X, y, groups=np.arange(len(y)) // 4)
    study = fastcs.Study({"grouped": grouped}, {"tuned": tuned}, costs={"5": costs}, repeats=1)
    assert study.run(progress=False).summary()["n_failed"].tolist() == [0]


@pytest.mark.parametrize("kind", [booster, fastcs.CostForestClassifier])
def test_reasons_are_for_the_class_that_the_row_costs_choose(kind):
    model, rows = kind(COSTS).fit(X, y), X.head(40)
    predicted, reasons = model.predict(rows), model.reasons(rows, top=1)
    for label in ("bad", "good"):
        is_given = predicted == label
        assert is_given.any()
        assert reasons[is_given].equals(model.reasons(rows, top=1, label=label)[is_given])


def test_a_flag_of_checked_rows_is_not_taken_for_their_labels():
    was_checked = (np.arange(len(y)) % 20 == 0).astype(int)
    with pytest.raises(ValueError, match="true label"):
        fastcs.NoiseAwareClassifier().fit(X, (y == "bad").astype(int), checked=was_checked)


def test_a_noise_aware_model_holds_no_training_row():
    rows = pd.DataFrame(random.normal(size=(150, 4)))
    model = fastcs.NoiseAwareClassifier(random_state=0).fit(rows, rows[0] > 0)
    scaled = ((rows - rows.mean()) / rows.std(ddof=0)).to_numpy()

    def arrays(value):
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, dict):
            for item in value.values():
                yield from arrays(item)

    tables = [a for a in arrays(model._to_record()) if a.ndim == 2 and a.shape[1] == 4]
    assert tables
    for table in tables:
        assert np.abs(table[:, None] - scaled).max(axis=2).min() > 0.01
