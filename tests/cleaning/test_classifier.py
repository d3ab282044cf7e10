import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcs
from fastcs import (
    CostForestClassifier,
    CostTreeClassifier,
    LMClassifier,
    NoiseAwareClassifier,
    add_label_noise,
    average_cost,
)
from fastcs.core.errors import InputError
from tests.cleaning.samples import THREE_RATES, blobs, fitted, noisy_blobs
from tests.export.samples import mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning", "error::RuntimeWarning")


@parametrize_with_checks(
    [NoiseAwareClassifier(), NoiseAwareClassifier(LogisticRegression())],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "weights are relative, not row counts"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rates", [(0, 0), (0.1, 0.1), (0.3, 0.3), (0.05, 0.25), (0.25, 0.05)])
def test_rates_on_the_simulation_are_within_five_points(rates):
    """Of the flips in the sample, on average: a single estimate has a standard error of 0.02."""
    flips, errors = [[1 - rates[0], rates[0]], [rates[1], 1 - rates[1]]], []
    for seed in range(3):
        X, true = fastcs.make_simulation(5_000, random_state=seed)
        noisy = add_label_noise(true, noise_rates=flips, random_state=100 + seed)
        errors.append(
            fitted(X, noisy).noise_rates_ - confusion_matrix(true, noisy, normalize="true")
        )
    assert np.abs(errors).max() < 0.08
    assert np.abs(np.mean(errors, axis=0)).max() < 0.05


def test_many_classes_get_their_rates_and_their_clean_probabilities():
    (X, true), (X_new, true_new) = (blobs(n, (0.5, 0.3, 0.2), seed=n) for n in (3_000, 500))
    names = np.array(["a", "b", "c"])
    model = fitted(X, names[add_label_noise(true, noise_rates=THREE_RATES, random_state=1)])
    assert model.noise_rates_.index.tolist() == model.noise_rates_.columns.tolist() == list(names)
    np.testing.assert_allclose(model.noise_rates_, THREE_RATES, atol=0.05)
    assert model.predict_proba(X_new)[np.arange(500), true_new].mean() > 0.95


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        CostForestClassifier(n_estimators=30, min_cases=20),
        CostTreeClassifier(min_cases=30),
        LMClassifier(hidden=2, noise_rates=None),
        LogisticRegression(),
        GaussianNB(),
        KNeighborsClassifier(40),
        HistGradientBoostingClassifier(max_iter=10, max_depth=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_it_escapes_the_collapse(estimator):
    """Past the break-even rate, trusting the labels means always answering 1, at a cost of 0.7."""
    (X, y, _), (X_new, true_new) = noisy_blobs(1_000), blobs(1_000, seed=5)
    model = fitted(X, y, estimator, costs={1: 10})
    assert average_cost(true_new, model.predict(X_new), {1: 10}) < 0.15
    assert model.noise_rates_.loc[0, 1] == pytest.approx(0.2, abs=0.06)


def test_known_rates_are_used_as_given_and_none_trusts_the_labels():
    X, y, true = noisy_blobs(600)
    rates = pd.DataFrame([[0.79, 0.21], [0.2, 0.8]], index=[1, 0], columns=[1, 0])
    known, trusting = (fitted(X, y, noise_rates=given) for given in (rates, None))
    np.testing.assert_allclose(known.noise_rates_, [[0.8, 0.2], [0.21, 0.79]])
    np.testing.assert_array_equal(trusting.noise_rates_, np.eye(2))
    assert known.predict_proba(X)[true == 0, 1].mean() < 0.06
    assert trusting.predict_proba(X)[true == 0, 1].mean() > 0.15


def test_features_that_predict_nothing_give_rates_of_zero():
    X, y = blobs(300, gap=0)
    np.testing.assert_array_equal(fitted(X, y).noise_rates_, np.eye(2))


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
@pytest.mark.parametrize(("bad", "good"), [("bad", "good"), ("z bad", "good")])
def test_costs_are_read_as_true_then_predicted(estimator, bad, good):
    X, y, costs = np.ones((100, 1)), [good] * 70 + [bad] * 30, {(bad, good): 5, (good, bad): 1}
    model = fitted(X, y, estimator, costs=costs)
    assert average_cost(y, model.predict(X), costs) == pytest.approx(0.7)
    of_bad = model.predict_proba(X)[:, model.classes_.tolist().index(bad)]
    np.testing.assert_allclose(of_bad, 0.3, atol=0.02)


@pytest.mark.parametrize("unit", [1e-6, 1.1, 1e6])
def test_the_unit_of_costs_and_weights_changes_nothing(unit):
    X, y, _ = noisy_blobs(200)
    X, costs = np.c_[X, X[:, 0]], np.array([[0, 1], [5, 0]])
    weights = np.random.default_rng(0).integers(1, 4, 200)
    plain, scaled = (fitted(X, y, None, weights * u, costs=costs * u) for u in (1, unit))
    np.testing.assert_array_equal(scaled.predict(X), plain.predict(X))
    np.testing.assert_allclose(scaled.predict_proba(X), plain.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("estimator", [None, make_pipeline(LogisticRegression())])
def test_weights_count_and_a_weight_of_zero_drops_the_row(estimator):
    y = np.arange(100) % 2
    model = fitted(np.ones((100, 1)), y, estimator, 1 + 3 * y)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(0.8, abs=0.02)
    X, y, _ = noisy_blobs(150)
    weighted = fitted(X, y, estimator, np.arange(150) < 100)
    without = fitted(X[:100], y[:100], estimator, np.ones(100))
    np.testing.assert_allclose(weighted.predict_proba(X), without.predict_proba(X))


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [3, 7]])
def test_labels_come_back_as_they_were_given(labels):
    (X, y), labels = blobs(40, gap=9), np.array(labels)
    np.testing.assert_array_equal(fitted(X, labels[y]).predict(X), labels[y], strict=True)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_table_is_taken_as_it_is(estimator):
    X, y = mixed_table(200, 0)
    X = X.assign(empty=np.nan, constant=1, once=[1] + [np.nan] * 199, name=[*map(str, range(200))])
    model = fitted(X, y, estimator)
    probabilities = model.predict_proba(X)
    assert np.mean(model.predict(X) == y) > 0.75
    np.testing.assert_array_equal(model.predict_proba(X[X.columns[::-1]]), probabilities)
    nullable = fitted(X.convert_dtypes(), pd.Series(y).convert_dtypes(), estimator)
    np.testing.assert_allclose(nullable.predict_proba(X), probabilities)
    unseen = X.assign(purpose="boat", amount=1e308)
    np.testing.assert_allclose(model.predict_proba(unseen).sum(axis=1), 1)
    with pytest.raises(InputError, match="amount"):
        model.predict(X.drop(columns="amount"))


@pytest.mark.parametrize("pair", [(20240100, 20240101), (0, 1e-9)])
def test_close_numbers_are_told_apart(pair):
    X, y = np.repeat(pair, 20)[:, None], ["a"] * 20 + ["b"] * 20
    assert fitted(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_class_of_one_row_is_kept(estimator):
    X, y = blobs(41)
    y[0] = 2
    model = fitted(X, y, estimator)
    assert model.predict_proba(X).shape == (41, 3)
    assert np.mean(model.predict(X) == y) > 0.9
    assert (np.diag(model.noise_rates_) > 0.5).all()


def test_a_table_too_wide_for_the_regressions_is_left_to_the_trees(monkeypatch):
    monkeypatch.setattr("fastcs.cleaning.ridge.MAX_INPUTS", 2)
    X, y = blobs(60, gap=9)
    model = fitted(X, y)
    assert model.learner_.ridges is None
    np.testing.assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_threads_change_nothing(estimator):
    X, y, _ = noisy_blobs(200)
    one, *more = (fitted(X, y, estimator, n_jobs=n).predict_proba(X) for n in (1, 2, 4))
    np.testing.assert_array_equal(more, [one, one])


def test_a_pipeline_gets_the_users_own_rows():
    texts, y = ["cheap pills", "lunch today"] * 30, ["spam", "ham"] * 30
    model = fitted(texts, y, make_pipeline(CountVectorizer(), MultinomialNB()))
    assert model.predict(["pills", "lunch"]).tolist() == ["spam", "ham"]
    X = pd.DataFrame({"id": range(60), "text": texts})
    columns = make_column_transformer((OneHotEncoder(), ["text"]))
    model = fitted(X, y, make_pipeline(columns, LogisticRegression()))
    assert model.predict(X[["text", "id"]]).tolist() == y


def test_the_wrapped_estimators_own_costs_are_left_out_with_a_warning():
    X, y, _ = noisy_blobs(200)
    with pytest.warns(UserWarning, match="costs of the wrapped estimator are not used"):
        model = fitted(X, y, CostTreeClassifier({1: 50}))
    blind = fitted(X, y, CostTreeClassifier())
    np.testing.assert_array_equal(model.predict_proba(X), blind.predict_proba(X))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"estimator": LinearSVC()}, "predict_proba"),
        ({"estimator": LogisticRegression}, "instance"),
        ({"estimator": KNeighborsClassifier(), "sample_weight": range(40)}, "no sample_weight"),
        ({"noise_rates": "estimate"}, "'auto', None or a matrix"),
        ({"noise_rates": [[0.5, 0.5], [0.5, 0.5]]}, "not invertible"),
        ({"noise_rates": np.eye(3)}, "shape"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        fitted(*blobs(40), **arguments)
