"""A Policy around other people's models, fastcs's own, and columns of scores."""

import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcs
from fastcs import CostBoostClassifier, CostTreeClassifier, NoiseAwareClassifier, Policy, Scores
from fastcs.core.decisions import Rationing, allocate
from fastcs.policy.cutoffs import cutoff_prices
from tests.export.samples import mixed_table
from tests.export.test_sql import on_duckdb, on_sqlite

COSTS = {"bad": "fee", "good": 10, ("bad", "review"): 4, ("good", "review"): 4}
TERMS = {"actions": ["review"], "cost_only": ["fee"]}
SCORES = Scores({"bad": "p"}, classes=["good", "bad"])


def table(n_rows, seed, shift=0.0):
    random = np.random.default_rng(seed)
    debt, home = random.normal(size=n_rows), random.choice(["own", "rent"], n_rows)
    is_bad = random.random(n_rows) < expit(1.5 * debt + (home == "rent") - 2 + shift)
    columns = {"debt": debt, "fee": random.uniform(5, 90, n_rows), "home": pd.Categorical(home)}
    return pd.DataFrame(columns), np.where(is_bad, "bad", "good")


X, y = table(600, 0)
NEW, y_new = table(400, 1)
FEATURES = ["debt", "home"]


def linear():
    steps = (OneHotEncoder(), ["home"]), (StandardScaler(), ["debt"])
    return make_pipeline(make_column_transformer(*steps), LogisticRegression())


def booster():
    return CostBoostClassifier(n_estimators=20, max_leaves=4, random_state=0)


ESTIMATORS = {
    "boost": booster,
    "tree": CostTreeClassifier,
    "pipeline": linear,
    "search": lambda: GridSearchCV(linear(), {"logisticregression__C": [0.1, 1]}, cv=2),
    "lightgbm": lambda: pytest.importorskip("lightgbm").LGBMClassifier(
        n_estimators=10, verbose=-1, n_jobs=1
    ),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(
        iterations=10, cat_features=["home"], verbose=0, thread_count=1, allow_writing_files=False
    ),
}


def plain_expected(p_bad, rows):
    return np.column_stack([10 * (1 - p_bad), rows["fee"] * p_bad, np.full(len(rows), 4)])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_model_is_priced_as_it_is_or_fitted_as_a_clone(name):
    model = ESTIMATORS[name]().fit(X[FEATURES], y)
    wanted = model.predict_proba(NEW[FEATURES])
    expected = plain_expected(wanted[:, 0], NEW)
    unfitted = Policy(ESTIMATORS[name](), COSTS, **TERMS)
    for policy in Policy(model, COSTS, **TERMS), clone(unfitted).fit(X, y):
        assert_array_equal(policy.predict_proba(NEW), wanted)
        assert_allclose(policy.expected_costs(NEW), expected)
        decisions = np.array(["bad", "good", "review"])
        assert_array_equal(policy.decide(NEW), decisions[expected.argmin(axis=1)])
        assert_array_equal(policy.predict(NEW), decisions[expected[:, :2].argmin(axis=1)])
        assert_array_equal(pickle.loads(pickle.dumps(policy)).decide(NEW), policy.decide(NEW))
    with pytest.raises(NotFittedError, match="not fitted yet"):
        unfitted.decide(NEW)


def test_xgboost_gets_codes_and_the_user_gets_labels():
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    policy = Policy(model, COSTS, **TERMS).fit(X, y)
    model.fit(X[FEATURES], y == "good")
    assert_array_equal(policy.predict_proba(NEW), model.predict_proba(NEW[FEATURES]))
    assert set(policy.decide(NEW)) == {"bad", "good", "review"}


@parametrize_with_checks([Policy(LogisticRegression(tol=1e-10, max_iter=1_000))])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_learners_own_costs_serve_by_default():
    model = booster().set_params(costs=COSTS, actions=["review"]).fit(X, y)
    policy = Policy(model, capacity={"review": 0.05})
    assert_array_equal(policy.decide(NEW), model.decide(NEW, {"review": 0.05}))


def test_new_costs_and_a_refitted_estimator_decide_at_once():
    model, costs = booster().fit(X, y), {"bad": 1}
    policy = Policy(model, costs)
    few = (policy.decide(NEW) == "bad").sum()
    costs["bad"] = 9
    assert (policy.decide(NEW) == "bad").sum() > few
    assert (policy.set_params(costs=None).decide(NEW) == "bad").sum() == few
    model.fit(X, np.where(y == "bad", "x", "y"))
    assert set(policy.decide(NEW)) == {"x", "y"}


@pytest.mark.parametrize("name", ["boost", "pipeline"])
def test_one_row_as_a_dict_and_a_polars_table(name):
    policy = Policy(ESTIMATORS[name](), COSTS, **TERMS).fit(X, y)
    rows = NEW.head(30).astype({"home": str})
    one_by_one = [policy.expected_costs(row).to_numpy()[0] for row in rows.to_dict("records")]
    assert_allclose(one_by_one, policy.expected_costs(rows))
    assert_array_equal(policy.decide(pl.from_pandas(rows)), policy.decide(rows))


def test_a_dict_may_have_gaps_and_new_categories():
    policy = Policy(booster(), COSTS, **TERMS).fit(X, y)
    for row in {"debt": None, "home": "boat"}, {"debt": np.inf, "home": np.nan}:
        row = row | {"fee": 30}
        assert_array_equal(policy.predict_proba(row), policy.predict_proba(pd.DataFrame([row])))
    with pytest.raises(ValueError, match="'fee' is missing"):
        policy.decide({"debt": 1, "home": "own", "fee": None})


def test_scorers_searches_and_studies_keep_to_the_capacity():
    policy = Policy(booster(), {"bad": 20}, capacity={"bad": 0.05})
    search = GridSearchCV(
        policy, {"estimator__l2": [1, 9]}, scoring=fastcs.cost_scorer({"bad": 20})
    )
    scorer, fitted = fastcs.cost_scorer({"bad": 20}), search.fit(X, y).best_estimator_
    assert (fitted.decide(NEW) == "bad").sum() == 20 < (fitted.predict(NEW) == "bad").sum()
    wanted = -fastcs.average_cost(y_new, fitted.decide(NEW), {"bad": 20})
    assert scorer(search, NEW, y_new) == scorer(fitted, NEW, y_new) == wanted
    assert cross_val_score(policy, X, y, scoring=scorer).max() < -2
    study = fastcs.Study(
        {"loans": (X, y)},
        {"limited": policy},
        costs={"bad": 20},
        repeats=1,
        metrics=["savings"],
        keep_predictions=True,
    )
    results = study.run(n_jobs=1)
    assert (results.predictions["y_pred"] == "bad").sum() == 30
    assert (results.folds["savings"] > 0).all()  # against never acting, as always is ruled out


def test_a_study_file_makes_a_policy(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(
        'datasets = ["wdbc"]\nrepeats = 1\nkeep_predictions = true\n[learners.desk]\n'
        'kind = "policy"\nestimator = { kind = "tree" }\ncapacity = { M = 10 }'
    )
    assert (fastcs.Study.from_file(path).run().predictions["y_pred"] == "M").sum() == 30


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"p": [0.1, 1.2]}, "'p' is 1.2 at row 1"),
        ({"p": [np.nan, 0.2]}, "'p' is missing at row 0"),
        ({"p": [0.1, "high"]}, "'p', which holds text at row 1"),
        ({"q": [0.1]}, "'p', which the table lacks"),
    ],
)
def test_wrong_scores_are_named(rows, cause):
    with pytest.raises(ValueError, match=cause):
        Policy(SCORES).decide(pd.DataFrame(rows))


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: Policy(booster(), cost_only=["fees"]).fit(X, y), "names the column 'fees'"),
        (lambda: Policy(booster().fit(X, y), cost_only=["fee"]).decide(X), "has learned from"),
        (lambda: Policy(SCORES, {"bad": "fee"}).decide({"p": 0.5}), "'fee', which the table lacks"),
        (lambda: Policy(LinearSVC()).fit(X, y), "needs a classifier with predict_proba"),
        (lambda: Policy(booster(), capacity={"ask": 1}).fit(X, y), "capacity names 'ask'"),
        (lambda: Policy(Scores({"a": "p"}, ["a", "b", "c"])).decide({"p": 0}), "no column for"),
        (lambda: Policy(Scores({"a": "p", "b": "q"})).decide({"p": 0.2, "q": 0.3}), "sum to 0.5"),
        (lambda: Policy(SCORES, capacity={"bad": 0.1}).decide({"p": 0.2}), "with_cutoffs"),
        (lambda: Policy(SCORES, capacity={"bad": 0.1}).to_sql(), "with_cutoffs"),
        (lambda: Policy(SCORES).with_cutoffs({"p": 0.2}), "has a capacity"),
        (lambda: Policy(SCORES).to_sql(dialect="oracle"), "dialect must be one of"),
        (lambda: Policy(SCORES).recalibrate({"p": 0.2}), "labels, or a base rate"),
        (lambda: Policy(SCORES).recalibrate({"p": 0.2}, ["bad"]), "No row has the label 'good'"),
        (lambda: Policy(SCORES).recalibrate({"p": 0.2}, base_rate={"bad": 12}), "from 0 to 1"),
        (lambda: Policy(linear()).fit(X, y).reasons(X), "cannot be explained"),
        (lambda: Policy(linear()).fit(X, y).to_sql(), "cannot be written as SQL"),
    ],
)
def test_mistakes_are_named(act, cause):
    with pytest.raises(ValueError, match=cause):
        act()


def test_recalibration_by_labels_is_a_logistic_regression_on_the_log_odds():
    policy = Policy(linear(), COSTS, **TERMS).fit(X, y)
    later, labels = table(5_000, 2, shift=1.5)
    before = policy.predict_proba(later)
    recalibrated = policy.recalibrate(later, labels)
    plain = LogisticRegression(C=1e9, tol=1e-9).fit(logit(before[:, 1:]), labels)
    assert_allclose(
        recalibrated.predict_proba(later), plain.predict_proba(logit(before[:, 1:])), atol=1e-4
    )
    assert_array_equal(policy.predict_proba(later), before)


def test_recalibration_of_many_classes_and_of_zeros():
    random = np.random.default_rng(0)
    truth = random.dirichlet([1, 1, 1], 20_000)
    labels = np.array(list("abc"))[(random.random((20_000, 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    bent = truth**2 * [3, 1, 0.5]
    rows = pd.DataFrame(bent / bent.sum(axis=1, keepdims=True), columns=list("abc"))
    policy = Policy(Scores({name: name for name in "abc"}))
    assert_allclose(policy.recalibrate(rows, labels).predict_proba(rows), truth, atol=0.02)
    rounded = rows.round(2)
    found, is_zero = (
        policy.recalibrate(rounded, labels).predict_proba(rounded),
        rounded.eq(0).values,
    )
    assert 0.5 < found[is_zero].mean() / truth[is_zero].mean() < 2
    means = policy.recalibrate(rows, base_rate={"c": 0.7}).predict_proba(rows).mean(axis=0)
    assert means[2] == pytest.approx(0.7)
    assert means[0] / means[1] == pytest.approx(rows["a"].mean() / rows["b"].mean())


@pytest.mark.parametrize("seed", range(60))
def test_cutoffs_repeat_the_exact_solution_and_never_pass_a_limit(seed):
    random = np.random.default_rng(seed)
    n_rows, n_decisions = random.integers(5, 200), random.integers(2, 6)
    expected = random.normal(size=(n_rows, n_decisions))
    limited = random.permutation(n_decisions)[: random.integers(1, n_decisions)]
    limits = {int(code): int(random.integers(0, n_rows // 2)) for code in limited}
    alone = Rationing(limits, cutoff_prices(expected, limits)).decide(expected)
    assert_array_equal(alone, allocate(expected, limits))
    tied = expected.round()
    counts = np.bincount(Rationing(limits, cutoff_prices(tied, limits)).decide(tied), minlength=6)
    assert all(counts[code] <= most for code, most in limits.items())


def test_cutoffs_follow_a_recalibration_and_refuse_other_costs():
    policy = Policy(linear(), COSTS, **TERMS, capacity={"review": 20}).fit(X, y)
    alone = policy.with_cutoffs(NEW)
    decided = [alone.decide(row)[0] for row in NEW.head(40).to_dict("records")]
    assert decided == policy.decide(NEW)[:40].tolist()
    assert not hasattr(policy, "cutoffs_")
    moved = alone.recalibrate(X, base_rate={"bad": 0.4})
    assert (moved.decide(X) == "review").sum() == 30  # a twentieth, as before
    with pytest.raises(ValueError, match="other costs or another capacity"):
        alone.set_params(costs=COSTS | {"good": 20}).decide(NEW)


def test_a_cutoff_that_ties_leave_unused_is_told():
    with pytest.warns(UserWarning, match="many rows tie"):
        Policy(SCORES, capacity={"bad": 0.5}).with_cutoffs(pd.DataFrame({"p": [0.9] * 10}))


@pytest.fixture(params=["boost", "tree", "noise_aware"], scope="module")
def deployed(request):
    aware = NoiseAwareClassifier(booster(), random_state=0)
    model = (ESTIMATORS | {"noise_aware": lambda: aware})[request.param]()
    policy = Policy(model, COSTS, **TERMS, capacity={"review": 0.1, "bad": 0.15}).fit(X, y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastcs.policy.policy.warn", print)  # a tree's rows tie
        return policy.recalibrate(*table(500, 3, shift=1)).with_cutoffs(X)


def test_a_policy_is_saved_and_written_as_sql(deployed, tmp_path):
    fastcs.save(deployed, tmp_path / "policy.fastcs")
    loaded = fastcs.load(tmp_path / "policy.fastcs")
    assert loaded.cutoffs_ == deployed.cutoffs_
    assert_array_equal(loaded.predict_proba(NEW), deployed.predict_proba(NEW))
    for engine in on_sqlite, on_duckdb:
        assert engine(loaded.to_sql(), NEW) == deployed.decide(NEW).tolist()
        found = engine(loaded.to_sql(probabilities=True), NEW)
        assert_allclose(found, deployed.predict_proba(NEW)[:, 1], atol=1e-12)


def test_a_policy_is_explained_as_it_decides(deployed):
    p = deployed.predict_proba(NEW)[:, 0]
    scores = p if deployed._score_name == "probability" else logit(p)
    parts = deployed.explain(NEW, "bad")
    assert parts.columns.tolist() == [*FEATURES, "base"]
    assert_allclose(parts.sum(axis=1), scores, atol=1e-9)
    refused = NEW[deployed.decide(NEW) == "bad"]
    reasons = deployed.reasons(refused, 2, values=True).dropna(subset="reason_1")
    assert len(reasons) > 10
    assert (reasons["reason_1"] == parts.loc[reasons.index, FEATURES].idxmax(axis=1)).all()
    assert all(NEW.at[row, name] == cell for row, name, _, cell, _ in reasons.itertuples())


def test_missing_is_named_where_it_is_the_cause():
    rows = pd.DataFrame({"income": [50.0, np.nan] * 50, "age": 40})
    model = booster().fit(rows, ["good", "bad"] * 50)
    for explained in model, Policy(model):
        reasons = explained.reasons(rows.head(2), top=2, values=True)
        assert reasons.to_numpy().tolist() == [
            ["income", None, 50.0, None],
            ["income", None, "missing", None],
        ]


def test_the_plot_marks_where_the_rows_decision_changes():
    policy = Policy(booster(), COSTS, **TERMS).fit(X, y)
    axes = policy.plot_explanation({"debt": 1.0, "home": "own", "fee": 40}, "bad").axes[0]
    lines = [line for line in axes.lines if "from" in line.get_label()]
    assert [line.get_label() for line in lines] == ["review from 10.0%", "bad from 60.0%"]
    assert_allclose([line.get_xdata()[0] for line in lines], logit([0.1, 0.6]))


def test_a_dict_is_read_as_its_dataframe_is():
    rows, labels = mixed_table(300, 0)
    model = booster().fit(rows, labels)
    records = rows.head(60).to_dict("records")
    for record, opened in zip(records, [date(2024, 1, 9), "2024-02-01", None], strict=False):
        record["opened"] = opened
    for record in records:
        assert_array_equal(
            model._encode(record).values, model._encode(pd.DataFrame([record])).values
        )
