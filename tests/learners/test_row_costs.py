"""Formulas, actions and capacity, through every learner and score."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fastcs
from fastcs import CostBoostClassifier, CostTreeClassifier, LMClassifier, average_cost, savings
from fastcs.core.errors import InputError
from fastcs.learners.base import CostClassifier

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

COSTS = {("bad", "good"): "0.75 * amount", ("good", "bad"): "0.08 * amount + 5"}
REVIEW = COSTS | {("bad", "review"): 12, ("good", "review"): "9 + amount / 100"}
boost = partial(CostBoostClassifier, n_estimators=20, random_state=0)
lm = partial(LMClassifier, hidden=2, random_state=0)
BY_PROBABILITY = {
    "c5": CostTreeClassifier,
    "instance_weight": partial(CostTreeClassifier, cost_method="instance_weight"),
    "threshold": partial(CostTreeClassifier, cost_method="threshold"),
    "forest": partial(fastcs.CostForestClassifier, n_estimators=10, random_state=0),
    "boost": boost,
    "lm": partial(lm, noise_rates=None, max_iter=500),
    "noise_aware": partial(fastcs.NoiseAwareClassifier, boost(), random_state=0),
}
LEARNERS = BY_PROBABILITY | {
    "none": partial(CostTreeClassifier, cost_method="none"),
    "LM": partial(lm, loss="squared"),
    "LMC": partial(lm, loss="squared", cost_weighting="outcome"),
    "class": partial(lm, loss="squared", cost_weighting="class"),
}


def loans(n_rows=400, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"risk": random.normal(size=n_rows), "amount": random.integers(5, 300, n_rows)}
    )
    y = np.where(2 * X["risk"] + random.logistic(size=n_rows) > 1.5, "bad", "good")
    return X.set_axis(random.permutation(n_rows)), y


def by_hand(X, y, decided):
    amount, is_bad = X["amount"].to_numpy(), y == "bad"
    errors = np.where(is_bad, 0.75 * amount, 0.08 * amount + 5) * (decided != y)
    return np.where(decided == "review", np.where(is_bad, 12, 9 + amount / 100), errors).mean()


X, y = loans()
NEW, NEW_Y = loans(seed=1)


class Shares(CostClassifier):
    """As written before there were actions."""

    def __init__(self, costs=None, *, categorical_features=None):
        self.costs = costs
        self.categorical_features = categorical_features

    def _check_parameters(self):
        pass

    def _learn(self, table, labels, weights):
        self.shares_ = np.bincount(labels) / len(labels)

    def _probabilities(self, table):
        return np.tile(self.shares_, (len(table), 1))


@pytest.mark.parametrize("name", BY_PROBABILITY)
def test_each_row_is_decided_by_its_own_costs(name, tmp_path):
    model = LEARNERS[name](costs=REVIEW, actions=["review"]).fit(X, y)
    (bad, good), amount = model.predict_proba(NEW).T, NEW["amount"]
    expected = pd.DataFrame(
        {
            "bad": good * (0.08 * amount + 5),
            "good": bad * 0.75 * amount,
            "review": bad * 12 + good * (9 + amount / 100),
        }
    )
    pd.testing.assert_frame_equal(model.expected_costs(NEW), expected, check_column_type=False)
    fastcs.save(model, tmp_path / "m.fastcs")
    for each in (model, fastcs.load(tmp_path / "m.fastcs")):
        assert each.decide(NEW).tolist() == expected.idxmin(axis=1).tolist()
        assert each.predict(NEW).tolist() == expected[["bad", "good"]].idxmin(axis=1).tolist()
    gains = (expected[["bad", "good"]].min(axis=1) - expected["review"]).round(9)
    reviewed = NEW.index[model.decide(NEW, capacity={"review": 7}) == "review"]
    assert set(reviewed) == set(gains.nlargest(7).index)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_constant_formula_gives_the_predictions_of_its_number(name, tmp_path):
    train, new = X.assign(miss=2.3, alarm=0.7), NEW.assign(miss=2.3, alarm=0.7)
    numbers = LEARNERS[name](costs={"bad": 2.3, "good": 0.7}).fit(train, y).predict(new)
    assert set(numbers) == {"bad", "good"}
    for costs in ({"bad": "miss", "good": "alarm"}, {"bad": "4.6 / 2", "good": "0.7"}):
        fastcs.save(LEARNERS[name](costs=costs).fit(train, y), tmp_path / "m.fastcs")
        assert fastcs.load(tmp_path / "m.fastcs").predict(new).tolist() == numbers.tolist()


@pytest.mark.parametrize("name", LEARNERS)
def test_costs_that_change_after_the_fit_count_unless_the_learner_is_blind(name):
    model = LEARNERS[name](costs={"bad": "miss"}).fit(X.assign(miss=2), y)
    flagged = [np.mean(model.predict(NEW.assign(miss=m)) == "bad") for m in (0.01, 2, 200)]
    assert len(set(flagged)) == 1 if name in ("none", "LM") else flagged == sorted(set(flagged))


@pytest.mark.parametrize("name", ["LMC", "class"])
def test_a_network_that_learns_by_costs_does_not_count_them_twice(name):
    network = LEARNERS[name](costs=COSTS).fit(X, y)
    by_mean_costs = LEARNERS[name](costs=network.cost_matrix_).fit(X, y)
    default = LEARNERS["lm"](costs=COSTS).fit(X, y)
    costs = [by_hand(NEW, NEW_Y, m.predict(NEW)) for m in (network, by_mean_costs, default)]
    assert costs[0] < 1.1 * costs[1]
    if name == "class":  # weights by outcome make LMC itself unstable: see docs/thomas2015.md
        assert costs[0] < 1.2 * costs[2]


@pytest.mark.parametrize(
    "costs",
    [
        {"bad": "amount", "good": 10},
        {("bad", "good"): "amount", ("good", "bad"): 10},
        [[0, "amount"], [10, 0]],
        pd.DataFrame([[0, 10], ["amount", 0]], ["good", "bad"], ["good", "bad"]),
        pl.DataFrame({"true": ["good", "bad"], "bad": [10, 0], "good": ["0", "amount"]}),
    ],
)
def test_the_two_errors_are_not_swapped(costs):
    amounts = pd.DataFrame({"amount": np.arange(200) + 0.5})
    model = Shares(costs).fit(amounts, ["bad"] * 20 + ["good"] * 180)
    assert np.array_equal(model.decide(amounts) == "bad", amounts["amount"] > 90)


def test_an_error_may_be_cheaper_than_the_right_answer():
    costs = {("bad", "bad"): 50, ("bad", "good"): "amount / 10", ("good", "bad"): 0}
    assert set(CostTreeClassifier(costs).fit(X, y).predict(NEW)) == {"good"}


def test_three_classes_share_one_amount():
    grade = np.array(["a", "b", "c"])[np.digitize(X["risk"], [-0.5, 0.5])]
    model = boost({"a": "amount", "b": "amount / 9", ("c", "a"): "2 * amount"}).fit(X, grade)
    matrices = np.array([[[0, m, m], [m / 9, 0, m / 9], [2 * m, 1, 0]] for m in NEW["amount"]])
    expected = np.einsum("rt,rtd->rd", model.predict_proba(NEW), matrices)
    assert model.predict(NEW).tolist() == model.classes_[expected.argmin(axis=1)].tolist()
    true, rows = np.arange(len(NEW)) % 3, np.arange(len(NEW))
    cost = average_cost(model.classes_[true], model.predict(NEW), model.costs, X=NEW)
    assert cost == pytest.approx(matrices[rows, true, expected.argmin(axis=1)].mean())


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_amounts_follow_their_rows_through_a_nested_search(in_pipeline):
    model, key = boost(REVIEW, actions=["review"]), "min_cases"
    if in_pipeline:
        model, key = make_pipeline(FunctionTransformer(), model), f"costboostclassifier__{key}"
    folds, scorer = KFold(2, shuffle=True, random_state=0), fastcs.cost_scorer(REVIEW)
    search = GridSearchCV(model, {key: [2, 30]}, scoring=scorer, cv=folds)
    scores = cross_val_score(search, X, y, scoring=scorer, cv=folds, error_score="raise")
    for score, (train, test) in zip(scores, folds.split(X), strict=True):
        best = search.fit(X.iloc[train], y[train]).best_estimator_
        decided = (best[-1] if in_pipeline else best).decide(X.iloc[test])
        assert "review" in decided
        assert -score == pytest.approx(by_hand(X.iloc[test], y[test], decided))


def test_a_pipeline_that_loses_the_names_is_told_how_to_keep_them():
    with pytest.raises(InputError, match="set_output"):
        make_pipeline(StandardScaler(), CostTreeClassifier(COSTS)).fit(X, y)


def test_amounts_that_were_scaled_beforehand_are_reported():
    scaler = StandardScaler().set_output(transform="pandas")
    with pytest.warns(UserWarning, match="'amount', which has been scaled"):
        CostTreeClassifier(COSTS).fit(scaler.fit_transform(X), y)


def test_formulas_inside_a_wrapper_that_renames_the_classes():
    tree = CostTreeClassifier(REVIEW, actions=["review"])
    voted = VotingClassifier([("tree", tree)]).fit(X, y).predict(NEW)
    assert voted.tolist() == tree.fit(X, y).predict(NEW).tolist()


@pytest.mark.parametrize("convert", [pl.from_pandas, partial(pa.table)])
def test_polars_and_arrow(convert):
    train, new = X.reset_index(drop=True), NEW.reset_index(drop=True)
    costs = pd.DataFrame(
        {"true": ["bad", "good"], "bad": [0, 9], "good": ["amount", "0"], "review": [8, 8]}
    )
    decided = boost(convert(costs), actions=["review"]).fit(convert(train), y).decide(convert(new))
    plain = costs.set_index("true")
    assert decided.tolist() == boost(plain, actions=["review"]).fit(X, y).decide(NEW).tolist()
    cost = average_cost(NEW_Y, decided, convert(costs), X=convert(new))
    assert cost == average_cost(NEW_Y, decided, plain, X=NEW)


def test_a_row_of_weight_0_needs_no_cost():
    gaps, weights = X.assign(amount=[np.nan, 1, np.nan, *X["amount"][3:]]), np.ones(len(X))
    weights[0] = 0
    with pytest.raises(InputError, match="missing at row 2 "):
        CostTreeClassifier(COSTS).fit(gaps, y, weights)


def test_numbers_for_classes_beside_an_action():
    costs, labels = {1: 5, (0, "review"): 0.4, (1, "review"): 0.4}, (y == "bad") * 1
    model = boost(costs, actions=["review"]).fit(X, labels)
    decided = model.decide(X, capacity={"review": 0.1, 1: 50})
    assert pd.Series(decided).value_counts().to_dict() == {0: 310, 1: 50, "review": 40}
    errors = np.sum((decided == 0) * labels * 5 + (decided == 1) * (1 - labels))
    assert average_cost(labels, decided, costs) == pytest.approx((errors + 40 * 0.4) / len(X))


def test_a_capacity_on_a_class_needs_no_formula():
    model = boost({"bad": 5}).fit(X, y)
    riskiest = np.argsort(-model.predict_proba(NEW)[:, 0], kind="stable")[:10]
    assert set(np.flatnonzero(model.decide(NEW, {"bad": 10}) == "bad")) == set(riskiest)


@pytest.mark.parametrize(
    ("costs", "actions", "message"),
    [
        (COSTS, ["review"], r"'review' needs a cost for every true class.*\('bad', 'review'\)"),
        (None, ["review"], "needs a cost for every true class"),
        (REVIEW, "review", "must be a list"),
        (REVIEW, ["review", "review"], "twice"),
        (COSTS, ["bad"], "which is a class"),
        (COSTS | {"review": 12}, ["review"], "no row is truly of the action"),
        (REVIEW | {("bad", "review"): np.inf}, ["review"], "must be finite"),
        ([[0, 1], [1, 0]], ["review"], "one more column for each action"),
    ],
)
def test_wrong_actions(costs, actions, message):
    with pytest.raises(InputError, match=message):
        CostTreeClassifier(costs, actions=actions).fit(X, y)


def test_an_action_must_be_declared():
    with pytest.warns(UserWarning, match=r"actions=\['review'\]"):
        assert "review" not in boost(REVIEW).fit(X, y).decide(X)


def test_savings_are_against_the_best_constant_decision_and_not_clipped():
    constant = min(by_hand(X, y, np.full(len(y), label)) for label in ("bad", "good", "review"))
    wrong = np.where(y == "bad", "good", "bad")
    for decided in (y, wrong, np.full(len(y), "review")):
        expected = 1 - by_hand(X, y, decided) / constant
        assert savings(y, decided, REVIEW, X=X) == pytest.approx(expected)
    assert savings(y, wrong, COSTS, X=X) < -1


@pytest.mark.parametrize(("earned", "difference"), [(0, "-0.5"), (-4, "-2.5")])
def test_savings_have_no_meaning_where_the_constant_costs_nothing(earned, difference):
    costs = {("bad", "good"): 0, ("good", "good"): earned}
    with pytest.warns(UserWarning, match=f"they save {difference} per row"):
        assert np.isnan(savings(["bad", "good"], ["bad", "bad"], costs))


def test_weights_and_noise_rates_apply_to_each_row_s_own_costs():
    rates, weights = np.array([[0.9, 0.1], [0.2, 0.8]]), np.arange(len(y)) % 3
    decided = np.random.default_rng(0).choice(["bad", "good", "review"], len(y))
    costs = [
        np.linalg.solve(rates, [[0, 0.75 * m, 12], [0.08 * m + 5, 0, 9 + m / 100]])[
            int(label == "good"), ["bad", "good", "review"].index(decision)
        ]
        for m, label, decision in zip(X["amount"], y, decided, strict=True)
    ]
    found = average_cost(y, decided, REVIEW, sample_weight=weights, noise_rates=rates, X=X)
    assert found == pytest.approx(np.average(costs, weights=weights))


def test_a_score_needs_the_same_rows():
    with pytest.raises(InputError, match="but X has 399"):
        average_cost(y, y, COSTS, X=X[1:])


def test_a_study_scores_each_row_by_its_own_costs():
    study = fastcs.Study(
        {"loans": (X, y)},
        {"native": CostTreeClassifier(cost_method="threshold"), "piped": make_pipeline(boost())},
        costs={"money": REVIEW},
        actions=["review"],
        cleaning=["none", "cost_guided"],
        noise_levels=[0.1],
        folds=2,
    )
    costs = study.run().summary()["cost"]
    assert len(costs) == 4
    assert costs.between(5, by_hand(X, y, np.full(len(y), "review")) + 4).all()


def test_the_cost_guided_filter_weighs_each_row_by_its_own_costs():
    noisy = fastcs.add_label_noise(y, 0.15, random_state=0)
    rows = X.assign(miss=np.where(np.arange(len(X)) % 2, 9, 0.2))
    own, dear, cheap = (
        fastcs.filter_labels(rows, noisy, "cost_guided", {"bad": miss}) for miss in ("miss", 9, 0.2)
    )
    assert not np.array_equal(dear, cheap)
    assert np.array_equal(own, np.where(rows["miss"] == 9, dear, cheap))
