import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import fastcs
from fastcs import CostingClassifier, CostTreeClassifier, MetaCostClassifier
from fastcs.core.errors import InputError
from tests.learners.test_row_costs import COSTS, NEW, NEW_Y, REVIEW, X, by_hand, y

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("baseline", [MetaCostClassifier, CostingClassifier])
SEEN = []


class Lookup(ClassifierMixin, BaseEstimator):
    """Records what it is fitted to, and reads the probability of "bad" from the column p."""

    def fit(self, X, y):
        SEEN.append((X, y))
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.c_[X["p"], 1 - X["p"]]

    def predict(self, X):
        raise NotImplementedError


@pytest.fixture
def rows():
    SEEN.clear()
    return X.assign(p=np.linspace(0.001, 0.999, len(X)))


@both
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(baseline):
    counts = {
        f"check_sample_weight_equivalence_on_{form}_data": "weights are relative, not counts"
        for form in ("dense", "sparse")
    }
    model = baseline(n_estimators=2)
    outcomes = check_estimator(model, expected_failed_checks=counts, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


@pytest.mark.parametrize("miss", [4, "amount / 20"])
def test_metacost_bags_and_then_learns_each_rows_cheapest_class(rows, miss):
    MetaCostClassifier(make_pipeline(Lookup()), {"bad": miss}, n_estimators=5).fit(rows, y)
    *bags, (final_rows, relabelled) = SEEN
    assert [len(bag) for bag, _ in bags] == [len(y)] * 5
    assert all(0.5 < bag.index.nunique() / len(y) < 0.75 for bag, _ in bags)
    assert final_rows.equals(rows)
    is_bad = rows["p"] * rows.eval(str(miss)) > 1 - rows["p"]
    assert relabelled.tolist() == np.where(is_bad, "bad", "good").tolist()


@pytest.mark.parametrize("miss", [4, "amount / 20"])
def test_costing_keeps_each_row_in_proportion_to_its_cost(rows, miss):
    model = CostingClassifier(make_pipeline(Lookup()), {"bad": miss}, n_estimators=200)
    model.set_params(random_state=0).fit(rows, y)
    assert not any(sample.index.has_duplicates for sample, _ in SEEN)
    kept = np.mean([rows.index.isin(sample.index) for sample, _ in SEEN[-200:]], axis=0)
    stakes = np.where(y == "bad", rows.eval(str(miss)), 1)
    np.testing.assert_allclose(kept, stakes / stakes.max(), atol=0.13)
    assert kept.mean() == pytest.approx(stakes.mean() / stakes.max(), rel=0.03)


@both
def test_costs_move_the_decision_and_leave_the_probabilities(baseline):
    rows, labels = np.zeros((1000, 1)), ["good"] * 700 + ["bad"] * 300
    for miss, answer in ((2, "good"), (3, "bad")):
        model = baseline(None, {"bad": miss}, random_state=0).fit(rows, labels)
        assert model.predict(rows[:1]).tolist() == [answer]
        assert model.predict_proba(rows[:1])[0] == pytest.approx([0.3, 0.7], abs=0.02)


@both
@pytest.mark.parametrize(
    "estimator",
    [
        fastcs.CostForestClassifier(n_estimators=5),
        LinearSVC(),
        make_pipeline(make_column_transformer(("passthrough", ["risk"])), LogisticRegression()),
    ],
    ids=["fastcs", "no probabilities", "by column name"],
)
def test_any_classifier_flags_more_under_a_dear_miss(baseline, estimator):
    train, new = (rows.assign(town=["a", None] * 200) for rows in (X, NEW))
    flagged = [
        np.mean(
            baseline(estimator, {"bad": miss}, n_estimators=5, random_state=0)
            .fit(train, y)
            .predict(new)
            == "bad"
        )
        for miss in (1, 20)
    ]
    assert flagged[0] < flagged[1] < 1


@both
def test_formulas_and_actions_lower_the_cost_and_are_saved(baseline, tmp_path):
    blind, own, reviewing = (
        baseline(None, costs, actions=actions, random_state=0).fit(X, y)
        for costs, actions in ((None, None), (COSTS, None), (REVIEW, ["review"]))
    )
    assert by_hand(NEW, NEW_Y, own.predict(NEW)) < 0.8 * by_hand(NEW, NEW_Y, blind.predict(NEW))
    decided = reviewing.decide(NEW)
    assert decided.tolist() == reviewing.expected_costs(NEW).idxmin(axis=1).tolist()
    assert np.sum(reviewing.decide(NEW, {"review": 7}) == "review") == 7 < sum(decided == "review")
    for model in (blind, own, reviewing):
        fastcs.save(model, tmp_path / "m.fastcs")
        loaded = fastcs.load(tmp_path / "m.fastcs")
        assert loaded.predict(NEW).tolist() == model.predict(NEW).tolist()
        pd.testing.assert_frame_equal(loaded.expected_costs(NEW), model.expected_costs(NEW))


@both
def test_a_sample_of_one_class_or_a_free_error_is_no_failure(baseline):
    for costs in ({"bad": 1e6}, {"bad": 1, "good": 0}):
        model = baseline(LogisticRegression(), costs, random_state=0).fit(X, y)
        assert set(model.predict(NEW)) == {"bad"}
        np.testing.assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)


@both
def test_mistakes_are_named(baseline):
    with pytest.raises(InputError, match="n_estimators"):
        baseline(n_estimators=0).fit(X, y)
    with pytest.raises(InputError, match="estimator: Give an instance"):
        baseline(LogisticRegression).fit(X, y)
    with pytest.warns(UserWarning, match=f"Give them to {baseline.__name__}"):
        baseline(CostTreeClassifier({"bad": 5}), n_estimators=1).fit(X, y)


def test_a_study_file_names_them_with_their_estimators(tmp_path):
    learners = {
        "m": MetaCostClassifier(LogisticRegression(C=2), n_estimators=3),
        "c": CostingClassifier(CostTreeClassifier(min_cases=5)),
    }
    study = fastcs.Study(["wdbc"], learners, cost_ratios=[1, 20], repeats=1)
    results = study.run(n_jobs=1)
    misses = results.summary().set_index(["learner", "cost_ratio"])["miss_rate"].unstack()
    assert (misses[20] < misses[1]).all()
    (tmp_path / "s.toml").write_text(results.description.to_toml())
    again = fastcs.Study.from_file(tmp_path / "s.toml").run(n_jobs=1)
    pd.testing.assert_frame_equal(again.summary(), results.summary())
