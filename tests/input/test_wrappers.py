"""Costs and weights reach the right class and row inside scikit-learn's wrappers."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import parallel_config
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastcs import CostTreeClassifier, NoiseAwareClassifier, average_cost, cost_scorer
from fastcs.core.errors import InputError
from fastcs.learners.base import CostClassifier

pytestmark = pytest.mark.filterwarnings("error", "ignore::fastcs.SaturationWarning")

X = np.zeros((100, 1))
IS_COMMON = np.arange(100) % 10 > 2  # the first class has 30 rows, and is the costly one
FIRST_IS_COSTLY = [[0, 10], [1, 0]]


class CostsAsProbabilities(CostClassifier):
    """Shows which class it would charge, and needs no kernel in a worker process."""

    def __init__(self, costs=None, *, categorical_features=None):
        self.costs = costs
        self.categorical_features = categorical_features

    def _check_parameters(self):
        pass

    def _learn(self, table, labels, weights):
        pass

    def _probabilities(self, table):
        return np.tile(self.cost_matrix_.sum(axis=1) / self.cost_matrix_.sum(), (len(table), 1))


def labels(pair):
    return np.array(pair)[IS_COMMON.astype(int)]


DECIDING = {
    "voting": lambda m: VotingClassifier([("m", m)]),
    "nested": lambda m: VotingClassifier([("v", VotingClassifier([("p", make_pipeline(m))]))]),
    "searched": lambda m: VotingClassifier([("s", GridSearchCV(m, {}, cv=2))]),
    "stacking": lambda m: StackingClassifier([("d", DummyClassifier())], m, cv=2),
    "one_vs_one": OneVsOneClassifier,
}
AVERAGING = {
    "bagging": lambda m: BaggingClassifier(m, 2, random_state=0),
    "soft": lambda m: VotingClassifier([("m", m)], voting="soft"),
    "stacking": lambda m: StackingClassifier([("m", m)], cv=2),
    "one_vs_rest": OneVsRestClassifier,
}


@pytest.mark.parametrize("pair", [(1, 2), (0, 1), (-1, 1), ("bad", "good")])
@pytest.mark.parametrize("wrapper", DECIDING)
def test_costs_by_label_hold(wrapper, pair):
    model = DECIDING[wrapper](CostTreeClassifier({pair[0]: 10})).fit(X, labels(pair))
    assert model.predict(X[:1]).tolist() == [pair[0]]


def test_costs_hold_for_every_learner(learner):
    model = VotingClassifier([("m", learner(costs={1: 10}))]).fit(X, labels((1, 2)))
    assert model.predict(X[:1]).tolist() == [1]


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("pair", [(1, 2), (0, 1)])
def test_costs_hold_in_other_threads_and_processes(backend, pair):
    members = [(f"m{i}", make_pipeline(CostsAsProbabilities({pair[0]: 10}))) for i in range(9)]
    with parallel_config(backend):
        model = VotingClassifier(members, n_jobs=2).fit(X, labels(pair))
    assert [m[-1].cost_matrix_.tolist() for m in model.estimators_] == [FIRST_IS_COSTLY] * 9


@pytest.mark.parametrize("wrapper", AVERAGING)
def test_a_wrapper_that_reads_only_probabilities_is_named(wrapper):
    with pytest.warns(UserWarning, match="Classifier decides from.*costs play no part"):
        model = AVERAGING[wrapper](CostTreeClassifier({1: 10})).fit(X, labels((1, 2)))
    assert model.estimators_[0].cost_matrix_.tolist() == FIRST_IS_COSTLY


def test_the_advice_for_such_a_wrapper_works():
    bagging = AVERAGING["bagging"](CostTreeClassifier())
    model = NoiseAwareClassifier(bagging, costs={1: 10}, noise_rates=None, random_state=0)
    assert model.fit(X, labels((1, 2))).predict(X[:1]).tolist() == [1]


@pytest.mark.parametrize("costs", [FIRST_IS_COSTLY, {0: 10}])
@pytest.mark.parametrize("pair", [(1, 2), ("bad", "good")])
def test_costs_by_position_still_hold(costs, pair):
    model = VotingClassifier([("m", CostTreeClassifier(costs))]).fit(X, labels(pair))
    assert model.predict(X[:1]).tolist() == [pair[0]]


def test_wrappers_that_keep_the_labels():
    tree, y = CostTreeClassifier({1: 10}), labels((1, 2))
    boosted = AdaBoostClassifier(tree, n_estimators=1).fit(IS_COMMON[:, None], y)
    assert boosted.estimators_[0].cost_matrix_.tolist() == FIRST_IS_COSTLY
    for ensemble in (True, False):
        with pytest.warns(UserWarning, match="costs play no part"):
            calibrated = CalibratedClassifierCV(tree, cv=2, ensemble=ensemble).fit(X, y)
        member = calibrated.calibrated_classifiers_[0].estimator
        assert member.cost_matrix_.tolist() == FIRST_IS_COSTLY


def test_a_member_that_is_fitted_again_alone_forgets_the_wrapper():
    voting = VotingClassifier([("m", CostTreeClassifier({1: 10}))]).fit(X, labels((1, 2)))
    for member in (clone(voting.estimators_[0]), voting.estimators_[0]):
        assert member.fit(X, labels((0, 1))).cost_matrix_.tolist() == [[0, 1], [10, 0]]


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, OneVsOneClassifier])
def test_costs_by_label_have_no_meaning_in_two_class_parts(wrapper):
    y = np.arange(100) % 3
    with pytest.warns(UserWarning, match="may now be another class.*square array"):
        wrapper(CostTreeClassifier({1: 10})).fit(X, y)
    with pytest.raises(InputError, match=r"renamed the classes.*square array"):
        wrapper(CostTreeClassifier({"b": 10})).fit(X, np.array(list("abc"))[y])
    wrapper(CostTreeClassifier(FIRST_IS_COSTLY)).fit(X, y)


MATRIX = pd.DataFrame([[0, 1, 2], [3, 0, 4], [50, 60, 0]], list("abc"), list("abc"))


@pytest.mark.parametrize("order", ["abc", "bca"])
@pytest.mark.parametrize("form", ["frame", "array", "dict"])
def test_a_fold_that_lacks_a_class_in_cross_val_predict(learner, form, order):
    y = np.array([order[0], order[1]] * 20 + [order[2]])
    rows = (y == order[0])[:, None]
    costs = {"frame": MATRIX, "array": MATRIX.to_numpy(), "dict": {order[2]: 9}}[form]
    with (
        pytest.warns(RuntimeWarning, match="Number of classes in training fold"),
        pytest.warns(UserWarning, match=f"no rows of the class '{order[2]}'"),
    ):
        proba = cross_val_predict(
            learner(costs=costs), rows, y, cv=KFold(2), method="predict_proba"
        )
    assert "".join(np.array(list("abc"))[proba[:2].argmax(axis=1)]) == order[:2]
    assert proba[-1, "abc".index(order[2])] == 0


@pytest.mark.parametrize("order", ["abc", "bca"])
@pytest.mark.parametrize("form", ["frame", "array", "dict"])
def test_a_fold_that_lacks_a_class_keeps_the_costs_of_the_others(form, order):
    y = np.array([order[0], order[1]] * 20 + [order[2]])
    rows = (y == order[0])[:, None]
    costs = {"frame": MATRIX, "array": MATRIX.to_numpy(), "dict": {order[2]: 9}}[form]
    model, absent = CostTreeClassifier(costs), f"no rows of the class '{order[2]}'"
    with pytest.warns(UserWarning, match=absent):
        answers = cross_val_predict(model, rows, y, cv=KFold(2))
    with pytest.warns(UserWarning, match=absent):
        fits = cross_validate(model, rows, y, cv=KFold(2), return_estimator=True)["estimator"]
    np.testing.assert_array_equal(answers[21:], fits[1].predict(rows[21:]))
    kept = sorted(order[:2])
    expected = 1 - np.eye(2) if form == "dict" else MATRIX.loc[kept, kept]
    np.testing.assert_array_equal(fits[1].cost_matrix_, expected)


def test_cross_val_predict_in_other_processes():
    model, y = CostsAsProbabilities({"bad": 9}), labels(("bad", "good"))
    proba = cross_val_predict(model, X, y, cv=10, method="predict_proba", n_jobs=2)
    np.testing.assert_array_equal(proba, [[0.9, 0.1]] * 100)


WEIGHTS = np.where(IS_COMMON, 1, 7)  # the first class then has three quarters of the weight


def weighted_share(estimator):
    model = NoiseAwareClassifier(estimator, noise_rates=None, random_state=0)
    return model.fit(X, labels((1, 2)), WEIGHTS).learner_.model.predict_proba(X[:1])[0, 0]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: VotingClassifier([("m", m)], voting="soft"),
        lambda m: make_pipeline(StandardScaler(), m),
        lambda m: GridSearchCV(m, {}, cv=2),
        lambda m: StackingClassifier([("d", m)], m, cv=2),
    ],
)
@pytest.mark.parametrize("routing", [False, True])
def test_weights_arrive_in_a_wrapped_estimator(wrap, routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        inner = DummyClassifier()
        if routing:
            inner.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        estimator = wrap(inner)
        if routing and hasattr(estimator, "steps"):
            estimator[0].set_fit_request(sample_weight=False)
        assert weighted_share(estimator) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("estimator", "routing"),
    [
        (KNeighborsClassifier(), False),
        (VotingClassifier([("k", KNeighborsClassifier())], voting="soft"), False),
        (VotingClassifier([("p", make_pipeline(LogisticRegression()))], voting="soft"), False),
        (VotingClassifier([("l", LogisticRegression())], voting="soft"), True),
        (make_pipeline(LogisticRegression()), True),
    ],
)
def test_weights_that_cannot_arrive_are_refused(estimator, routing):
    with (
        sklearn.config_context(enable_metadata_routing=routing),
        pytest.raises(InputError, match="takes no sample_weight"),
    ):
        weighted_share(estimator)


def test_routed_weights_reach_the_learner_and_the_scorer():
    y, everything = labels((1, 2)), [(np.arange(100), np.arange(100))]
    with sklearn.config_context(enable_metadata_routing=True):
        tree = CostTreeClassifier().set_fit_request(sample_weight=True)
        params = {"sample_weight": WEIGHTS}
        done = cross_validate(tree, X, y, cv=everything, scoring=cost_scorer(None), params=params)
    assert -done["test_score"][0] == average_cost(y, np.ones(100), None, sample_weight=WEIGHTS)
    assert -done["test_score"][0] == pytest.approx(0.25)
