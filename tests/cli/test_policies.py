"""The commands on a model that the user has already, and on costs that have changed."""

from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fastcs
from tests.export.test_sql import on_sqlite
from tests.policy.test_policy import COSTS, table

TERMS = "--cost-file costs.csv --capacity review=5%"
FIT = f"fit past.csv --target risk --ignore p,rule,month --cost-only fee {TERMS}"


@pytest.fixture
def now(command):
    Path("costs.csv").write_text("true,bad,good,review\nbad,0,fee,4\ngood,10,0,4\n")
    for name, seed, shift in ("past", 0, 0), ("now", 1, 1.5):
        rows, labels = table(900, seed, shift)
        rows = rows.assign(
            p=expit(1.5 * rows["debt"] + (rows["home"] == "rent") - 2),
            rule=np.where(rows["debt"] > 1, "Decline", "good"),
            month=np.repeat(["Mar 2024", "Jan 2024", "Feb 2024"], 300),
            risk=labels,
        )
        if shift:
            rows["home"] = rows["home"].astype(str).where(rows.index % 3 > 0, "boat")
        rows.to_csv(f"{name}.csv", index=False)
    return pd.read_csv("now.csv")


def written(result):
    return pd.read_csv(StringIO(result.stdout))


def test_scores_are_priced_judged_and_recalibrated(command, now):
    scores = fastcs.Scores({"bad": "p"}, ["bad", "good"])
    policy = fastcs.Policy(scores, COSTS, actions=["review"], capacity={"review": 0.05})
    decided = written(command(f"predict now.csv --scores bad=P {TERMS}"))["decision"]
    assert decided.tolist() == policy.decide(now).tolist()
    shown = command(
        f"evaluate now.csv --scores Bad=p --target risk {TERMS} --baseline rule --by month "
        "--name bad=decline --unit € --before past.csv --out page"
    ).stdout
    rule = now["rule"].replace("Decline", "bad")
    assert f"€{fastcs.evaluate(policy, now, now['risk'], baseline=rule).gain['value']:.1f}" in shown
    assert "fastcs recalibrate" in " ".join(shown.split())
    assert pd.read_csv("page/segments.csv")["month"].str[:3].tolist() == ["Jan", "Feb", "Mar"]
    command(f"recalibrate now.csv --scores bad=p --target risk {TERMS} --out new.fastcs")
    assert "recalibrate" not in command("evaluate new.fastcs now.csv --target risk").stdout
    decided = written(command("predict new.fastcs now.csv"))["decision"].tolist()
    assert on_sqlite(command("show new.fastcs --as sql").stdout, now) == decided
    assert "review 5%" in " ".join(command("show new.fastcs").stdout.split())


def test_one_score_and_one_cost_are_enough(command, now):
    output = written(command("predict now.csv --scores bad=p --cost bad=4"))
    assert output["prediction"].tolist() == np.where(now["p"] > 0.2, "bad", "not bad").tolist()


def test_a_booster_keeps_its_terms_and_takes_new_ones(command, now):
    command(f"{FIT} --learner boost --out m.fastcs")
    assert fastcs.load("m.fastcs").estimator.schema_.names == ["debt", "home"]
    output = written(command("predict m.fastcs now.csv --reasons 1 --values"))
    assert (output["decision"] == "review").sum() == 45
    by_debt = output["reason_1"] == "debt"
    np.testing.assert_allclose(output["value_1"][by_debt].astype(float), now["debt"][by_debt])
    now.head(1).to_csv("one.csv", index=False)
    assert len(written(command("predict m.fastcs one.csv"))) == 1
    dearer = written(command("predict m.fastcs now.csv --cost 'bad=100 * fee' --cost review=999"))
    assert (dearer["decision"] == "bad").mean() > 0.95
    assert "`debt`" in command("show m.fastcs --as sql --dialect MySQL").stdout
    command("evaluate m.fastcs now.csv --target risk --before past.csv --out page")
    drift = pd.read_csv("page/drift.csv", index_col="column")
    assert drift.loc["home", ["unseen", "missing_now"]].tolist() == pytest.approx([1 / 3, 0])
    shown = command("evaluate m.fastcs now.csv --target risk --baseline-model m.fastcs").stdout
    assert "Gain per row over the baseline: 0 " in shown


def test_compare_ranks_under_the_capacity_and_names_one_winner(command, now):
    line = FIT.replace("fit", "compare", 1) + " --learner tree --learner boost --repeats 1"
    shown = command(f"{line} --out results").stdout
    winner = shown.split("--learner ")[-1].split()[0]
    assert "with 'review' for at most 5%" in shown
    assert "always 'review'" not in shown
    assert "--capacity review=5%" in shown
    predictions = fastcs.load_results("results").predictions
    assert (predictions["y_pred"] == "review").sum() == 2 * 45
    page = Path("results/report.html").read_text("utf-8")
    assert f"The winner: {winner}" in page
    assert not any(term in page for term in ("Holm's", "saturation", "Nadeau", "bootstrap"))


def test_weights_count_in_a_comparison(command, now):
    now.assign(w=np.where(now["risk"] == "bad", 1, 20)).to_csv("weighted.csv", index=False)
    line = "compare weighted.csv --target risk --ignore p,rule,month --learner tree --weight w"
    rows = {line.split()[0]: line.split() for line in command(line).stdout.splitlines() if line}
    n_bad = (now["risk"] == "bad").sum()
    share = n_bad / (n_bad + 20 * (900 - n_bad))
    assert float(rows["best"][-1]) == pytest.approx(share, rel=0.02)
    assert float(rows["tree"][1]) < 1.2 * share


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict now.csv --scores bad=debt", "The score 'debt' is"),
        ("predict now.csv --scores bad=fee", "at line 2"),
        ("predict now.csv", "Give a MODEL and a FILE"),
        ("predict now.csv --scores bad=p --cost bad=price", "lacks the column 'price'"),
        ("evaluate now.csv --scores bad=p --target risk --baseline rule", "'Decline' in column"),
        ("evaluate now.csv --scores worse=p --target risk", "--scores names 'worse'"),
        ("evaluate now.csv --scores bad=p --target risk --by nothing", "--by nothing"),
        ("recalibrate now.csv --scores bad=p --out m.fastcs", "--target or --base-rate"),
        ("recalibrate now.csv --scores bad=p --base-rate bad=7 --out m.fastcs", "0.07 or 7%"),
        ("compare now.csv --target risk --capacity bad=2", "less than one row in a fold"),
    ],
)
def test_mistakes_are_named(command, now, line, cause):
    assert cause in command(line, status=2).stderr


def test_a_plan_of_checks_ranks_and_evaluates_on_the_true_labels(command):
    rows, truth = table(1_500, 0)
    rows = rows.assign(id=range(1_500), y=np.where((rows["debt"] < 1.5), "good", truth))
    rows.loc[::25, "y"] = "bad"
    rows.to_csv("a.csv", index=False)
    terms = "--target y --cost bad=5 --ignore id"
    plan = written(command(f"audit a.csv {terms} --plan 300 --keep id"))
    assert plan.columns.tolist() == ["line", "label", "chance", "id"]
    rows.merge(plan.assign(seen=truth[plan["id"]])[["id", "chance", "seen"]], how="left").to_csv(
        "b.csv", index=False
    )
    line = f"compare b.csv {terms} --checked seen --learner tree --learner noise_aware --repeats 1"
    assert "would leak" in command(line, 2).stderr
    shown = command(f"{line} --chance chance --out results").stdout
    assert "Cost per row on the true labels" in shown
    constant = next(text for text in shown.splitlines() if text.startswith("best constant"))
    assert float(constant.split()[-2]) == pytest.approx((truth == "good").mean(), rel=0.15)
    assert "as 300 checks show them" in Path("results/report.html").read_text("utf-8")
    command(shown.splitlines()[-1].removeprefix("fastcs "))
    assert fastcs.load("b.fastcs").feature_names_in_.tolist() == ["debt", "fee", "home"]
    line = "evaluate b.fastcs b.csv --target y --checked seen"
    assert "--checked needs --chance" in command(line, 2).stderr
    assert "as 300 checks show them" in command(f"{line} --chance chance").stdout


def test_a_base_rate_reaches_the_noise_aware_learner(command, now):
    line = "past.csv --target risk --ignore p,rule,month --base-rate Bad=20%"
    command(f"fit {line} --learner noise_aware --set estimator=boost --out m.fastcs")
    assert fastcs.load("m.fastcs").base_rate == {"bad": 0.2}
    assert "does not use --base-rate" in command(f"fit {line} --out m.fastcs").stderr
