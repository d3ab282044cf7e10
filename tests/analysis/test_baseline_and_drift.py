"""An evaluation against today's decisions, by period, and the drift between two tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import fastcs
from fastcs import Policy, Scores
from tests.policy.test_policy import COSTS, FEATURES, NEW, TERMS, X, linear, table, y, y_new

POLICY = Policy(linear(), COSTS, **TERMS).fit(X, y)
RULE = np.where(NEW["debt"] > 1, "bad", "good")


def cost(decisions, rows=slice(None)):
    return fastcs.average_cost(y_new[rows], decisions[rows], COSTS, X=NEW[rows])


def test_the_gain_is_paired():
    evaluation = fastcs.evaluate(POLICY, NEW, y_new, baseline=RULE)
    gain, summary = evaluation.gain, evaluation.summary()
    assert gain["value"] == pytest.approx(cost(RULE) - cost(POLICY.decide(NEW)))
    assert summary.loc["baseline", "cost"] == pytest.approx(cost(RULE))
    apart = (summary["cost_high"] - summary["cost_low"])[:2].sum()
    assert gain["low"] < gain["value"] < gain["high"] < gain["low"] + 0.8 * apart
    assert fastcs.evaluate(POLICY, NEW, y_new, baseline=POLICY).gain.tolist() == [0, 0, 0]


def test_the_interval_holds_the_true_gain():
    rows, labels = table(60_000, 5)
    rule = np.where(rows["debt"] > 1, "bad", "good")
    scored = rows.assign(p=POLICY.predict_proba(rows)[:, 0])
    policy = Policy(Scores({"bad": "p"}, ["bad", "good"]), COSTS, actions=["review"])
    truth = fastcs.evaluate(policy, scored, labels, baseline=rule).gain["value"]
    parts = fastcs.evaluate(
        policy, scored, labels, baseline=rule, by=np.arange(60_000) % 100
    ).segments
    assert 0.88 < (parts["gain_low"].lt(truth) & parts["gain_high"].gt(truth)).mean() < 1


def test_a_baseline_may_be_a_model_a_constant_or_in_the_users_words():
    def gain(baseline, **options):
        return fastcs.evaluate(POLICY, NEW, y_new, baseline=baseline, **options).gain["value"]

    model = linear().fit(X[FEATURES], y)
    assert gain(model) == gain(model.predict(NEW))
    assert gain("good") == gain(["good"] * len(NEW))
    assert gain(np.where(RULE == "bad", "decline", RULE), names={"bad": "decline"}) == gain(RULE)
    assert gain(POLICY, capacity={"review": 5}) == pytest.approx(0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"baseline": pd.Series(["good", "ask"] * 200, name="today")}, "'today' is 'ask' at row 1"),
        ({"baseline": [None] * 400}, "baseline is missing at row 0"),
        ({"baseline": RULE[:9]}, "400 rows, but baseline has 9"),
        ({"by": "home"}, "a column's values"),
        ({"names": {"worse": "x"}}, "names has 'worse'"),
        ({"names": {"bad": "good"}}, "both be called 'good'"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fastcs.evaluate(POLICY, NEW, y_new, **options)


def test_segments_are_in_order_and_add_up():
    months = pd.Series(["may"] * 100 + ["jun"] * 250 + [None] * 50, name="month")
    evaluation = fastcs.evaluate(POLICY, NEW, y_new, baseline=RULE, by=months)
    segments = evaluation.segments
    assert segments.index.tolist() == ["may", "jun", "missing"]
    assert segments.loc["jun", "cost"] == pytest.approx(cost(POLICY.decide(NEW), slice(100, 350)))
    mean_gain = np.average(segments["gain"], weights=segments["rows"])
    assert mean_gain == pytest.approx(evaluation.gain["value"])
    by_number = fastcs.evaluate(POLICY, NEW, y_new, by=[10, 9] * 200).segments
    assert by_number.index.tolist() == [9, 10]


def test_auc_gini_and_ks_agree_with_their_packages():
    weights, rows = np.arange(400) % 3, NEW.round(1)  # with ties
    p, is_bad = POLICY.predict_proba(rows)[:, 0], y_new == "bad"
    auc = roc_auc_score(is_bad, p)
    found = fastcs.evaluate(POLICY, rows, y_new).discrimination
    assert_allclose(found, [auc, 2 * auc - 1, ks_2samp(p[is_bad], p[~is_bad]).statistic])
    weighted = fastcs.evaluate(POLICY, rows, y_new, sample_weight=weights).discrimination
    assert weighted["auc"] == pytest.approx(roc_auc_score(is_bad, p, sample_weight=weights))


def test_a_share_that_is_far_off_names_the_remedy():
    later, labels = table(2_000, 2, shift=1.5)
    assert "recalibrate" in str(fastcs.evaluate(POLICY, later, labels))
    assert "recalibrate" not in str(
        fastcs.evaluate(POLICY.recalibrate(later, labels), later, labels)
    )
    assert "recalibrate" not in str(fastcs.evaluate(POLICY, NEW, y_new))


def test_the_page_is_in_the_users_words_which_stay_text(tmp_path):
    evaluation = fastcs.evaluate(
        POLICY,
        NEW,
        y_new,
        baseline=RULE,
        by=NEW["home"].astype(str).replace("own", "<i>$x^$"),
        before=X.assign(debt=X["debt"] + 2),
        names={"bad": "<b>decline"},
        unit="€",
    )
    page = evaluation.report(tmp_path).read_text("utf-8")
    assert page.index("less per row than the baseline") < page.index("Findings")
    assert "decided &lt;b&gt;decline" in page
    assert f"€{evaluation.gain['value']:.2f}" in page
    assert "earlier ones in debt and score" in page or "earlier ones in score and debt" in page
    assert not any(word in page for word in ("<b>decline", "<i>", "decided bad", "bootstrap"))
    assert pd.read_csv(tmp_path / "drift.csv")["column"].tolist() == [*X, "score"]


def plain_psi(before, now):
    shares = pd.DataFrame({"a": before.value_counts(True), "b": now.value_counts(True)})
    shares = shares.fillna(0).clip(lower=1e-4)
    return ((shares["a"] - shares["b"]) * np.log(shares["a"] / shares["b"])).sum()


def test_drift_is_the_stability_index_with_bins_for_missing_and_unseen():
    before = pd.DataFrame({"x": np.arange(1_000.0), "kind": ["a", "b", "b", None] * 250})
    now = pd.DataFrame({"kind": ["a", "c", "d", "b", None] * 60, "x": np.arange(300.0) * 2})
    now.loc[:29, "x"] = np.nan
    found = fastcs.drift(before, now)
    bins = [(rows["x"] // 100).fillna(-1) for rows in (before, now)]
    kinds = [rows["kind"].replace("d", "c").fillna("?") for rows in (before, now)]
    assert_allclose(found.loc["x"], [plain_psi(*bins), 0, 0.1, 0])
    assert_allclose(found.loc["kind"], [plain_psi(*kinds), 0.25, 0.2, 0.4])


def test_drift_in_a_flag_that_was_nearly_constant_and_none_in_many_categories():
    random = np.random.default_rng(0)
    before, now = (
        pd.DataFrame(
            {"flag": 1.0 * (random.random(9_000) < p), "code": random.integers(0, 300, 9_000)}
        )
        for p in (0.97, 0.5)
    )
    psi = fastcs.drift(before.astype({"code": str}), now.astype({"code": str}))["psi"]
    assert psi["flag"] > 1
    assert psi["code"] < 0.1
    with pytest.warns(UserWarning, match="Only one of the two tables has the column 'code'"):
        assert fastcs.drift(before, now[["flag"]]).index.tolist() == ["flag"]
