"""What all learners of trees promise. test_lm.py asks the same of the perceptron."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

from fastcs import (
    CostBoostClassifier,
    CostForestClassifier,
    CostTreeClassifier,
    average_cost,
    cost_scorer,
)
from fastcs.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("error", "ignore::fastcs.SaturationWarning")

LEARNERS = {
    "c5": CostTreeClassifier,
    "instance_weight": partial(CostTreeClassifier, cost_method="instance_weight"),
    "threshold": partial(CostTreeClassifier, cost_method="threshold", subsets=True),
    "forest": partial(CostForestClassifier, n_estimators=30, random_state=0),
    "boost": partial(CostBoostClassifier, random_state=0),
}
random = np.random.default_rng(0)
X = pd.DataFrame({"a": random.normal(size=200), "b": random.normal(size=200)})
y = (X["a"] + 0.5 * random.normal(size=200) > 0.5).to_numpy(int)


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["c5", "forest", "boost"])
def test_estimator_checks(name):
    counts = {
        f"check_sample_weight_equivalence_on_{form}_data": "weights are relative, not counts"
        for form in ("dense", "sparse")
    }
    outcomes = check_estimator(LEARNERS[name](), expected_failed_checks=counts, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


@pytest.mark.parametrize("order", [["good", "bad"], ["bad", "good"]])
def test_costs_read_true_then_predicted_and_leave_probabilities_alone(learner, order):
    rows, labels = np.zeros((100, 1)), ["good"] * 70 + ["bad"] * 30
    costs = pd.DataFrame({"good": {"good": 0, "bad": 5}, "bad": {"good": 1, "bad": 0}})
    model = learner(costs.loc[order, order]).fit(rows, labels)
    assert average_cost(labels, model.predict(rows), costs) == pytest.approx(0.7)
    assert list(model.classes_) == ["bad", "good"]
    assert model.predict_proba(rows)[0] == pytest.approx([0.3, 0.7], abs=0.02)


@pytest.mark.parametrize("unit", [1e-6, 1.1, 1e6])
def test_units_of_costs_and_weights_change_nothing(learner, unit):
    twins, costs = X.assign(twin=X["a"]), np.array([[0, 1], [5, 0]])
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    plain = learner(costs).fit(twins, y, weights)
    for scaled in (
        learner(costs * unit).fit(twins, y, weights),
        learner(costs).fit(twins, y, weights * unit),
    ):
        np.testing.assert_array_equal(scaled.predict(twins), plain.predict(twins))
        np.testing.assert_allclose(scaled.feature_importances_, plain.feature_importances_)


def test_a_row_of_weight_zero_is_no_row(learner):
    kept = np.arange(len(y)) % 3 > 0
    weighted, dropped = learner().fit(X, y, kept), learner().fit(X[kept], y[kept])
    np.testing.assert_allclose(weighted.predict_proba(X), dropped.predict_proba(X))


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [3, 7]])
def test_labels_come_back_as_given(learner, labels):
    labels = np.array(labels)
    decisions = learner({labels[1]: 5}).fit(X, labels[y]).predict(X)
    assert decisions.tolist() == labels[learner({1: 5}).fit(X, y).predict(X)].tolist()
    assert type(decisions.tolist()[0]) is type(labels.tolist()[0])


def test_columns_are_matched_by_name(learner):
    model = learner().fit(X, y)
    np.testing.assert_array_equal(model.predict(X[["b", "a"]].assign(c=1)), model.predict(X))
    with pytest.raises(InputError, match="lacks the column 'a'"):
        model.predict(X[["b"]])


def test_an_unseen_category_is_missing(learner):
    model = learner().fit(
        pd.DataFrame({"c": ["red"] * 30 + ["blue"] * 10}), ["a"] * 30 + ["b"] * 10
    )
    rows = pd.DataFrame({"c": ["green", None, "blue"]})
    assert model.predict(rows).tolist() == ["a", "a", "b"]
    np.testing.assert_array_equal(*model.predict_proba(rows)[:2])


@pytest.mark.parametrize(
    "pair", [(20240100, 20240101), (0, 1e-9), (1, 1 + 2**-52), (-1.7e308, 1.7e308), (0, 5e-324)]
)
def test_close_or_huge_numbers_are_told_apart(learner, pair):
    rows, labels = np.repeat(pair, 20)[:, None], ["a"] * 20 + ["b"] * 20
    assert learner().fit(rows, labels).score(rows, labels) == 1


def test_nullable_dtypes_give_the_same_model(learner):
    plain = X.assign(count=(X["a"] * 3).round().mask(X.index == 3), kind=np.where(y, "u", "v"))
    nullable = plain.convert_dtypes().astype({"kind": "category"})
    model = learner().fit(nullable, pd.Series(y).convert_dtypes())
    np.testing.assert_array_equal(
        model.predict_proba(nullable), learner().fit(plain, y).predict_proba(plain)
    )


def test_empty_and_constant_columns_are_never_tested(learner):
    rows = X[["a"]][:40].assign(empty=np.nan, constant=3.0, once=[1] + [np.nan] * 39)
    for train, test in StratifiedKFold(5).split(rows, y[:40]):
        model = learner().fit(rows.iloc[train], y[train])
        assert np.isfinite(model.predict_proba(rows.iloc[test])).all()
        assert model.feature_importances_[1:3].tolist() == [0, 0]
        assert isinstance(model, CostForestClassifier) or model.feature_importances_[3] == 0


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_the_smallest_tables(learner, n_rows):
    model = learner().fit(X[:n_rows], ["only"] * n_rows)
    assert set(model.predict(X)) == {"only"}


def test_any_memory_layout_gives_the_same_model(learner):
    rows = X.to_numpy(np.float32).astype(float)
    expected = learner().fit(rows, y).predict_proba(rows)
    strided = np.repeat(rows, 2, axis=1)[:, ::2]
    for form in (np.asfortranarray(rows), strided, rows.astype(np.float32), rows.tolist()):
        np.testing.assert_array_equal(learner().fit(form, y).predict_proba(form), expected)


def test_in_a_search_over_a_pipeline_and_through_pickle(learner):
    pipeline = Pipeline([("model", learner({1: 5}))])
    search = GridSearchCV(
        pipeline, {"model__min_cases": [2, 90]}, scoring=cost_scorer({1: 5}), cv=3
    )
    assert search.fit(X, y).best_params_ == {"model__min_cases": 2}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize(
    ("rows", "labels", "weights", "cause"),
    [
        (X, y[:-1], None, "200 rows, but y has 199"),
        (X, [None, *y[1:]], None, "missing label"),
        (X, X["a"], None, "continuous"),
        (X[:0], y[:0], None, "at least one row"),
        (X.set_axis(["a", "a"], axis=1), y, None, "more than one column named 'a'"),
        (np.full((200, 1), "text"), y, None, "categorical_features"),
        (X, y, -y, "negative"),
        (X, y, y[:5], "one weight for each"),
    ],
)
def test_bad_input_is_named(learner, rows, labels, weights, cause):
    with pytest.raises(InputError, match=cause):
        learner().fit(rows, labels, weights)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("c5", {"cost_method": "C5"}),
        ("c5", {"min_cases": 0}),
        ("c5", {"confidence": 25}),
        ("c5", {"confidence": np.nan}),
        ("c5", {"subsets": "no"}),
        ("c5", {"categorical_features": ["c"]}),
        ("forest", {"n_estimators": 2.5}),
        ("forest", {"max_features": "auto"}),
        ("forest", {"max_features": 0}),
        ("forest", {"max_features": 1.5}),
        ("forest", {"n_jobs": 0}),
    ],
)
def test_a_bad_parameter_is_named(name, parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        LEARNERS[name](**parameters).fit(X, y)
