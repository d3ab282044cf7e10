"""Mistakes that follow the features: their bounds, the plan of checks, and costs on true labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import fastcs
from fastcs import Policy, Scores
from fastcs.cleaning.blend import probability_scores
from fastcs.cleaning.checks import _chances
from fastcs.cleaning.denoising import denoise
from fastcs.cleaning.evidence import LabelEvidence
from tests.cleaning.samples import blobs, fitted, noisy_blobs

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning", "error::RuntimeWarning")

POLICY = Policy(Scores({1: "p"}, [0, 1]), {1: "4 * amount"})


def borderline(n_rows, seed):
    """The labels miss borderline rows of class 1. ``p`` is what a model learns from them."""
    random = np.random.default_rng(seed)
    x, draws = random.normal(size=n_rows), random.random(n_rows)
    X = pd.DataFrame({"p": expit(3 * x - 3), "amount": random.lognormal(0, 0.5, n_rows)})
    return X, 1 * (draws < X["p"].to_numpy()), 1 * (draws < expit(3 * x - 1.5))


def following(plan, truth):
    chance = pd.Series(plan["chance"].to_numpy(), plan["row"]).reindex(range(len(truth)))
    return {"checked": pd.Series(truth).where(chance.notna()), "chance": chance}


@pytest.mark.parametrize("pick", ["random", "plan", "audit"])
def test_the_bounds_hold_the_real_share_of_wrong_labels(pick):
    inside = []
    for seed in range(12):
        X, y, truth = borderline(2_000, seed)
        rows = {
            "random": lambda: np.arange(100),
            "plan": lambda: fastcs.plan_checks(X, y, 100, None, POLICY, seed)["row"],  # noqa: B023
            "audit": lambda: fastcs.audit_labels(X, y, proba=X["p"])["row"][:100],  # noqa: B023
        }[pick]()
        known = LabelEvidence(y, np.where(X.index.isin(rows), truth, -1), np.ones(len(y)))
        noise = denoise(probability_scores(np.c_[1 - X["p"], X["p"]]), known, None).noise
        inside.append(noise.low[1, 0] <= (y[truth == 1] == 0).mean() <= noise.high[1, 0])
    assert np.mean(inside) >= 0.75


def test_chances_are_in_proportion_up_to_one():
    assert_allclose(_chances(np.array([1.0, 1, 2, 20]), 3), [0.5, 0.5, 1, 1])
    assert_allclose(_chances(np.array([1.0, 3, 100]), 2), [0.25, 0.75, 1])
    assert_allclose(_chances(np.array([1.0, 3, 100]), 3), 1)


def test_a_plan_picks_each_row_with_the_chance_that_it_states():
    X, y, _ = borderline(40, 0)
    plans = pd.concat(fastcs.plan_checks(X, y, 10, None, POLICY, seed) for seed in range(600))
    by_row = plans.groupby("row")["chance"]
    assert (len(plans), by_row.ngroups) == (6_000, 40)
    assert_allclose(by_row.size() / 600, by_row.first(), atol=0.06)
    assert (plans["label"] == y[plans["row"]]).all()
    assert fastcs.plan_checks(X, y, 99, None, POLICY)["chance"].tolist() == pytest.approx([1] * 40)


def test_planned_checks_give_the_true_cost_and_beat_random_ones():
    X, y, truth = borderline(3_000, 0)
    exact = fastcs.evaluate(POLICY, X, truth, baseline=0)
    cost, errors, held = exact.summary()["cost"]["model"], {"plan": [], "random": []}, []
    assert abs(fastcs.evaluate(POLICY, X, y).summary()["cost"]["model"] / cost - 1) > 0.2
    for seed in range(25):
        plan = following(fastcs.plan_checks(X, y, 200, None, POLICY, seed), truth)
        is_picked = np.random.default_rng(seed).permutation(3_000) < 200
        sample = {"checked": np.where(is_picked, truth, np.nan), "chance": "random"}
        for name, checks in ("plan", plan), ("random", sample):
            found = fastcs.evaluate(POLICY, X, y, baseline=0, **checks)
            own, gain = found.summary().loc["model"], found.gain
            errors[name].append(own["cost"] / cost - 1)
            held += [own["cost_low"] < cost < own["cost_high"]]
            held += [gain["low"] < exact.gain["value"] < gain["high"]]
    assert abs(np.mean(errors["plan"])) < 0.06
    assert np.std(errors["plan"]) < np.std(errors["random"])
    assert np.mean(held) >= 0.9


def test_with_every_row_checked_the_figures_are_those_of_the_truth():
    X, y, truth = noisy_blobs(600, shares=(0.5, 0.3, 0.2), gap=2)
    model = fastcs.CostBoostClassifier({2: 4}, n_estimators=10).fit(X[:300], y[:300])
    terms = {"capacity": {2: 40}, "by": np.arange(300) % 2}
    exact = fastcs.evaluate(model, X[300:], truth[300:], **terms)
    found = fastcs.evaluate(model, X[300:], y[300:], checked=truth[300:], chance="random", **terms)
    assert_allclose(found.summary()["cost"], exact.summary()["cost"])
    for name in "confusion", "confusion_costs", "discrimination":
        assert_allclose(getattr(found, name), getattr(exact, name), atol=1e-9)
    assert_allclose(found.segments["gain"], exact.segments["gain"])
    assert_allclose(found.calibration["observed"], exact.calibration["observed"], atol=1e-9)


def test_a_plan_that_was_left_half_done_still_counts():
    X, y, truth = borderline(3_000, 0)
    plan = fastcs.plan_checks(X, y, 1_000, None, POLICY)
    checks = following(plan, truth)
    checks["checked"][plan["row"][500:]] = np.nan
    with pytest.warns(UserWarning, match="Only 500 of the 1,000 planned rows"):
        found = fastcs.evaluate(POLICY, X, y, **checks).summary()["cost"]["model"]
    exact = fastcs.evaluate(POLICY, X, truth).summary()["cost"]["model"]
    assert found == pytest.approx(exact, rel=0.15)


@pytest.mark.parametrize(
    ("chance", "cause"),
    [
        (None, "Rows from the top of an audit"),
        ("plan", "or the word random"),
        ([0.25] * 100, "an entry for each of the 400 rows"),
        ([np.nan] * 400, "nan at row 0, which is checked"),
        ([25] * 400, "25 at row 0"),
        ([0.9] * 100 + [None] * 300, "stand for 111 rows, but there are 400"),
    ],
)
def test_a_wrong_chance_is_named(chance, cause):
    X, y, truth = borderline(400, 0)
    with pytest.raises(ValueError, match=cause):
        fastcs.evaluate(POLICY, X, y, checked=np.where(X.index < 100, truth, np.nan), chance=chance)


def weak_signal(seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(5_000, 3))
    truth = 1 * (random.random(5_000) < expit(0.5 * X[:, 0] - 2.8))
    return X, truth ^ (random.random(5_000) < 0.25), truth


def test_labels_that_cannot_tell_say_so_and_a_base_rate_settles_it():
    X, y, truth = weak_signal()
    booster, costs = fastcs.CostBoostClassifier(), {1: 5}
    words = r"cannot tell.* of the decisions.* per row is at stake.* Checking about \d+ rows"
    with pytest.warns(fastcs.SaturationWarning, match=words):
        alone = fitted(X, y, booster, costs=costs)
    assert (alone.predict(X) == 1).mean() > 0.9
    never = 5 * truth.mean()
    for factor in 0.8, 1, 1.2:
        told = fitted(X, y, booster, costs=costs, base_rate={1: factor * truth.mean()})
        assert fastcs.average_cost(truth, told.predict(X), costs) < 1.1 * never
        assert told.noise_rates_.loc[0, 1] == pytest.approx(0.25, abs=0.03)


def test_clear_labels_overrule_a_base_rate_that_is_far_off():
    X, y = blobs(1_500, gap=5)
    assert fitted(X, y, base_rate={1: 0.1}).noise_rates_.loc[0, 1] < 0.02


def test_a_base_rate_among_many_classes():
    X, truth = blobs(3_000, (0.8, 0.15, 0.05), gap=0.7)
    y = fastcs.add_label_noise(truth, 0.3, random_state=0)
    told = fitted(X, y, fastcs.CostBoostClassifier(), base_rate={2: 0.05})
    assert told.predict_proba(X).mean(axis=0)[2] == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"base_rate": 0.1}, "must be a dict"),
        ({"base_rate": {7: 0.1}}, "names 7"),
        ({"base_rate": {0: 0.5, 1: 0.1}}, "sum to 0.6"),
        ({"base_rate": {1: 0.1}, "noise_rates": None}, "Leave out one"),
    ],
)
def test_a_wrong_base_rate_is_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(*blobs(40), **parameters)


def test_an_audit_takes_the_users_probabilities_in_any_form():
    X, y, truth = noisy_blobs(500, 0.1)
    p = 0.1 + 0.8 * expit(4 * (X[:, 1] - X[:, 0]))
    audit = fastcs.audit_labels(None, y, proba=np.c_[1 - p, p])
    assert (y != truth)[audit["row"][: (y != truth).sum()]].mean() > 0.9
    for proba in p, pd.DataFrame({"1": p, "0": 1 - p}):
        pd.testing.assert_frame_equal(fastcs.audit_labels(X, y, proba=proba), audit)
    for proba, cause in (np.c_[p, p], "at row 0"), (p[:9], "proba has 9"), (X, "each class"):
        with pytest.raises(ValueError, match=cause):
            fastcs.audit_labels(X, y, proba=proba)
