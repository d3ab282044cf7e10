"""What ``predict`` writes follows the decision, and flags say what they mean."""

import io

import numpy as np
import pandas as pd
import pytest

import fastcs


@pytest.fixture
def predict(command):
    command("example")

    def fit_and_predict(fit_flags, predict_flags):
        command(f"fit loans.csv --target risk {fit_flags} --out m.fastcs")
        output = command(f"predict m.fastcs applications.csv {predict_flags}").stdout
        model = fastcs.load("m.fastcs")
        X = fastcs.read_table("applications.csv", model=model).X
        return pd.read_csv(io.StringIO(output)), model, X

    return fit_and_predict


@pytest.mark.parametrize(
    ("fit_flags", "capacity"),
    [("--cost bad=2", "--capacity good=40"), ("--cost-file loan-costs.csv", "")],
)
def test_reasons_and_the_expected_cost_follow_the_decision(predict, fit_flags, capacity):
    rows, model, X = predict(fit_flags, f"{capacity} --reasons 1")
    assert (rows["decision"] != rows["prediction"]).sum() > 20
    for decision, part in rows.groupby("decision"):
        expected = model.expected_costs(X)[decision][part.index]
        np.testing.assert_allclose(part["expected_cost"], expected)
        label = "bad" if decision == "review" else decision
        reasons = model.reasons(X, 1, label=label)["reason_1"][part.index]
        assert part["reason_1"].fillna("").tolist() == reasons.fillna("").tolist()


@pytest.mark.parametrize(("text", "most"), [("1", 1), ("1.0", 200), ("100%", 200), ("5%", 10)])
def test_a_capacity_with_a_point_or_a_percent_sign_is_a_share(predict, text, most):
    rows = predict("", f"--capacity bad={text}")[0]
    assert (rows["decision"] == "bad").sum() == min(most, (rows["prediction"] == "bad").sum())


@pytest.mark.parametrize("direction", ["up:bad", "DOWN:Good", "down"])
def test_a_monotone_direction_can_name_its_label(predict, direction):
    _, model, X = predict(f"--learner boost --monotone late_payments={direction}", "")
    p_bad = [model.predict_proba(X.assign(late_payments=n))[:, 0] for n in range(4)]
    assert (np.diff(p_bad, axis=0) >= 0).all()
    assert p_bad[-1].mean() > p_bad[0].mean() + 0.2
