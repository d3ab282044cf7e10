"""Formulas, actions and capacity in the commands."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs.cli import predictions
from tests.cli.test_compare_and_audit import QUICK, ranking_in
from tests.learners.test_row_costs import NEW, NEW_Y, REVIEW, X, by_hand, y

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")

FORMULAS = "--cost 'bad=0.75 * amount' --cost 'good=0.08 * amount + 5'"
FLAGS = f"loans.csv --target y {FORMULAS}"
BOOST = "--learner boost --set n_estimators=20 --out m.fastcs"
COST_FILE = (
    "true,good,bad,review\ngood,0,0.08 * amount + 5,9 + amount / 100\nbad,0.75*amount,0,12\n"
)


@pytest.fixture
def files(command):
    X.assign(y=y).to_csv("loans.csv", index=False)
    NEW.assign(y=NEW_Y).to_csv("new.csv", index=False)
    Path("costs.csv").write_text(COST_FILE)


@pytest.fixture
def model(command, files):
    command(f"fit loans.csv --target y --cost-file costs.csv {BOOST}")
    return fastcs.load("m.fastcs")


def table_in(result):
    return pd.read_csv(io.StringIO(result.stdout))


def words(text):
    return " ".join(text.split())


def test_the_costs_are_printed_as_understood(command, files):
    result = command(f"fit {FLAGS} --action review --cost review=12 {BOOST}")
    printed, miss = words(result.stderr), 0.75 * X["amount"]
    assert "decided bad decided good decided review true bad 0 0.75 * amount 12" in printed
    assert f"0.75 * amount {miss.min():.2f} {miss.mean():.0f} {miss.max():.0f}" in printed
    assert "true good 0.08 * amount + 5 0 12" in words(command("show m.fastcs").stdout)


def test_a_column_of_a_cost_file_with_no_row_is_an_action(model):
    in_python = fastcs.CostBoostClassifier(REVIEW, actions=["review"], n_estimators=20)
    in_python.set_params(random_state=0).fit(X, y)
    assert model.actions == ["review"]
    pd.testing.assert_frame_equal(model.expected_costs(NEW), in_python.expected_costs(NEW))


@pytest.mark.parametrize(
    ("flags", "capacity"),
    [
        ("", None),
        ("--capacity review=15", {"review": 15}),
        ("--capacity Review=5% --capacity bad=70", {"review": 20, "bad": 70}),
    ],
)
def test_a_capacity_holds_over_all_blocks(command, model, monkeypatch, flags, capacity):
    monkeypatch.setattr(predictions, "_MOST_PROBABILITIES", 300)
    table = table_in(command(f"predict m.fastcs new.csv {flags} --reasons 1 --keep y"))
    assert table.columns[-4:].tolist() == ["expected_cost", "y", "decision", "reason_1"]
    assert table["decision"].tolist() == model.decide(NEW, capacity).tolist()
    assert table["prediction"].tolist() == model.predict(NEW).tolist()
    expected = model.expected_costs(NEW)
    of_decision = expected.to_numpy()[
        np.arange(len(NEW)), expected.columns.get_indexer(table["decision"])
    ]
    assert table["expected_cost"].tolist() == pytest.approx(of_decision.tolist())


def test_a_decision_column_comes_only_when_asked_for(command, files):
    command(f"fit {FLAGS} {BOOST}")
    assert "decision" not in table_in(command("predict m.fastcs new.csv"))
    Path("empty.csv").write_text("risk,amount\n")
    assert command("predict m.fastcs empty.csv --capacity bad=3").stdout.endswith(",decision\n")


def test_evaluate(command, model):
    NEW.assign(y=np.char.upper(NEW_Y)).to_csv("new.csv", index=False)
    result = command("evaluate m.fastcs new.csv --target y --capacity review=15 --out results")
    evaluation = fastcs.evaluate(model, NEW, NEW_Y, capacity={"review": 15})
    assert result.stdout.strip() == str(evaluation)
    cost = by_hand(NEW, NEW_Y, model.decide(NEW, {"review": 15}))
    assert pd.read_csv("results/summary.csv")["cost"][0] == pytest.approx(cost)
    assert "m.fastcs on new.csv" in Path("results/report.html").read_text("utf-8")


def test_evaluate_by_groups_of_a_column_that_the_model_reads(command, model):
    result = command("evaluate m.fastcs new.csv --target y --group amount")
    assert result.stdout.strip() == str(fastcs.evaluate(model, NEW, NEW_Y, groups=NEW["amount"]))


def test_the_costs_of_many_classes_are_listed(command):
    X.assign(y=np.arange(len(X)) % 14).to_csv("a.csv", index=False)
    flags = "--cost 3=amount --action ask --cost ask=0.3 --set min_cases=200 --out m.fastcs"
    printed = words(command(f"fit a.csv --target y {flags}").stderr)
    assert "any class, decided ask 0.3 true 3, decided 0 or 12 more amount" in printed


def test_the_audit_s_stake_is_each_row_s_own(command, files):
    table = table_in(command("audit loans.csv --target y --cost-file costs.csv --keep amount"))
    error = np.where(table["label"] == "good", 0.75 * table["amount"], 0.08 * table["amount"] + 5)
    assert table["cost_at_stake"].tolist() == pytest.approx((table["p_wrong"] * error).tolist())


def test_the_noise_aware_booster_gives_reasons_and_sql(command, files):
    flags = "--learner noise_aware --set estimator=boost --monotone risk=down --out m.fastcs"
    command(f"fit {FLAGS} {flags}")
    model = fastcs.load("m.fastcs")
    assert model.estimator.monotone == {"risk": -1}
    assert "probability of 'good' never rises" in command("show m.fastcs").stdout
    assert command("show m.fastcs --as sql").stdout.strip() == model.to_sql()
    table = table_in(command("predict m.fastcs new.csv --reasons 1"))
    for label, rows in table.groupby("prediction"):
        wanted = model.reasons(NEW.iloc[rows.index], 1, label=label)["reason_1"]
        assert rows["reason_1"].fillna("").tolist() == wanted.fillna("").tolist()


def test_compare_ranks_in_money_and_its_study_file_repeats_it(command, files):
    flags = f"{FLAGS} --action review --cost review=12 --learner tree --learner boost {QUICK}"
    result = command(f"compare {flags} --out results")
    ranking = ranking_in(result)
    assert min(by_hand(X, y, np.full(len(y), label)) for label in ("bad", "good")) > 12
    assert ranking["best constant"][0] == 12  # reviewing every row
    again = fastcs.Study.from_file("results/study.toml").run().summary().set_index("learner")
    assert ranking["boost"][0] == pytest.approx(again["cost"]["boost"], abs=0.01)
    page = Path("results/report.html").read_text("utf-8")
    assert f"The winner: {next(iter(ranking))}" in page
    assert all(f'alt="{title}"' in page for title in ("Savings", "Capacity", "Calibration"))
    command(result.stdout.splitlines()[-1].removeprefix("fastcs "))
    assert fastcs.load("loans.fastcs").actions == ["review"]


def test_by_time_the_constant_is_that_of_the_tested_rows(command):
    X.assign(y=y, day=X["amount"].rank(method="first")).to_csv("loans.csv", index=False)
    result = command(f"compare {FLAGS} --time day --folds 3 --learner tree")
    tested = np.argsort(X["amount"].to_numpy(), kind="stable")[100:]
    constant = by_hand(X.iloc[tested], y[tested], np.full(300, "bad"))
    assert ranking_in(result)["best constant"][0] == pytest.approx(constant, abs=0.06)


def test_the_corrected_cost_is_that_of_each_row_s_true_label(command):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"x": random.random(6_000).round(1), "amount": random.choice([1, 4], 6_000)}
    )
    is_bad = rows["x"] > 0.65
    rows["y"] = fastcs.add_label_noise(np.where(is_bad, "bad", "good"), 0.1, random_state=0)
    rows.to_csv("a.csv", index=False)
    flags = "--cost bad=amount --noise bad=0.1 --noise good=0.1 --learner tree"
    ranking = ranking_in(command(f"compare a.csv --target y {flags} {QUICK}"))
    assert ranking["tree"][0] > 0.15
    assert ranking["tree"][-1] == pytest.approx(0, abs=0.05)
    assert ranking["best constant"][-1] == pytest.approx(1 - is_bad.mean(), abs=0.03)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit loans.csv --target y --cost 'bad=2 * amont'", "Did you mean 'amount'?"),
        ("fit loans.csv --target y --cost 'bad=open(amount)'", "is no number or formula"),
        ("fit loans.csv --target y --cost 'bad=log(risk)'", "is missing at line 3"),
        ("fit loans.csv --target y --cost review=12", "needs --action"),
        ("fit loans.csv --target y --action review", "such as --cost review=12"),
        ("fit loans.csv --target y --action review=12", "--action review --cost review=12"),
        ("fit loans.csv --target y --action BAD", "other than a label"),
        ("fit loans.csv --target y --cost-file costs.csv --action ask", "taken for 'ask'"),
        ("fit loans.csv --target y --learner noise_aware --set estimator=x", "--set estimator"),
        ("predict m.fastcs new.csv --capacity desk=3", "decisions are 'bad', 'good', 'review'"),
        ("predict m.fastcs new.csv --capacity review=2.5", "whole number of rows"),
        ("predict m.fastcs new.csv --capacity review=1 --capacity review=2", "twice"),
        ("predict m.fastcs gap.csv", "is missing at line 3"),
        ("evaluate m.fastcs gap.csv --target y", "is missing at line 3"),
        ("evaluate m.fastcs new.csv", "--target"),
        ("evaluate m.fastcs other.csv --target y", "the label 'fair' (line 3)"),
        ("evaluate m.fastcs new.csv --target y --out new.csv", ".html file or a folder"),
    ],
)
def test_mistakes(command, model, line, message):
    Path("gap.csv").write_text("risk,amount,y\n1,5,bad\n2,,good\n")
    Path("other.csv").write_text("risk,amount,y\n1,5,bad\n2,5,fair\n")
    out = " --out other.fastcs" * line.startswith("fit")
    (said,) = command(line + out, status=2).stderr.splitlines()
    assert message in said
