"""--checked, --noise, --group and --time, and rows that leak their labels to each other."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs.cleaning.noise_estimate import NoiseEstimate
from fastcs.data.copies import find_copies
from fastcs.data.encoded import EncodedTable
from fastcs.data.loans import make_loans
from fastcs.data.repeated_ids import find_repeated_ids
from fastcs.data.schema import learn_schema
from fastcs.report.noise import noise_lines
from tests.study.helpers import assert_same_figures

QUICK = "--target y --learner forest --folds 3 --repeats 2 --noise none"


def words(text):
    return " ".join(text.split())


def write_loans():
    """The first row has no label, so the reader leaves it out."""
    loans, truth = make_loans(240, seed=0)
    loans = loans.rename(columns={"risk": "y", "loan_id": "customer_id"})
    loans.loc[1:40:2, "customer_id"] = loans.loc[0:39:2, "customer_id"].to_numpy()
    loans = loans.assign(seen=truth.where(truth.index < 60), y=loans["y"].where(loans.index > 0))
    loans.assign(seen=loans["seen"].str.upper()).to_csv("a.csv", index=False)
    return loans[1:]


def test_copies_do_not_leak_their_labels(command):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(200, 3))).add_prefix("x")
    pd.concat([rows.assign(y=random.integers(0, 2, 200))] * 2).to_csv("a.csv", index=False)
    result = command(f"compare a.csv {QUICK}")
    assert "Rows repeat: 200 of 400" in result.stderr
    assert "repeated id" not in result.stderr
    assert "A model pays" not in result.stdout


def customers(n_rows_each=10, seed=0):
    """The features identify the customer, whose label is a coin toss."""
    random = np.random.default_rng(seed)
    customer = np.repeat(np.arange(1000 // n_rows_each), n_rows_each)
    x = random.normal(size=1000)[customer] + random.normal(0, 1e-4, 1000)
    y = random.integers(0, 2, 1000)[customer]
    return pd.DataFrame({"customer": customer, "x": x, "y": y}).sample(frac=1, random_state=0)


def test_a_customer_is_no_evidence_about_other_customers(command):
    customers().to_csv("a.csv", index=False)
    found = command(f"compare a.csv {QUICK}")
    assert "A model pays" not in found.stdout
    assert re.search("value of 'customer' .* repeated id.* not a feature", found.stderr)
    named = command(f"compare a.csv {QUICK} --group customer")
    assert "A model pays" not in named.stdout
    assert "Note" not in named.stderr
    assert "A model pays" in command(f"compare a.csv {QUICK} --numeric customer").stdout


@pytest.mark.parametrize("n_rows_each", [2, 5])
@pytest.mark.parametrize(("name", "spelling"), [("customer_id", "{}"), ("who", "C{}"), ("n", "{}")])
def test_fit_and_audit_take_a_repeated_id_for_the_group(command, n_rows_each, name, spelling):
    rows = customers(n_rows_each)
    customer = rows.pop("customer")
    rows[name], rows["email"] = customer.map(spelling.format), customer.map("p{}@a.org".format)
    rows["income"] = np.random.default_rng(1).lognormal(size=1000)[customer]
    rows.to_csv("a.csv", index=False)
    command("fit a.csv --target y --out m.fastcs")
    kept = fastcs.load("m.fastcs").feature_names_in_.tolist()
    assert kept == ["x", "income"]
    named = command(f"audit a.csv --target y --group {name} --ignore email")
    assert command("audit a.csv --target y").stdout == named.stdout


def test_a_quantity_of_each_customer_is_the_group_and_stays_a_feature(command):
    rows = customers()
    rows["income"] = np.random.default_rng(1).lognormal(size=100)[rows.pop("customer")]
    rows.to_csv("a.csv", index=False)
    assert "Groups of 'income': 100" in command("fit a.csv --target y --out m.fastcs").stderr
    assert fastcs.load("m.fastcs").feature_names_in_.tolist() == ["x", "income"]


def test_a_skewed_quantity_that_predicts_a_rare_class_is_no_id():
    random = np.random.default_rng(0)
    level = random.lognormal(0.3, 1.1, 4000).round(1)
    y = (level > 6) & (random.random(4000) < 0.75)
    table = EncodedTable(*learn_schema(level[:, None]))
    assert find_repeated_ids(table, y.astype(np.int32)) == []


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_columns_are_neither_copies_nor_ids(seed):
    random = np.random.default_rng(seed)
    loans = make_loans(1500, seed)[0].drop(columns="loan_id")
    few = pd.DataFrame(random.integers(0, 3, (600, 4))).astype("category")
    age = pd.DataFrame({"age": random.integers(18, 90, 600), "x": random.normal(size=600)})
    for X, y in [(loans, loans.pop("risk") == "bad"), (few, few[0] == 1), (age, age["age"] > 50)]:
        table = EncodedTable(*learn_schema(X))
        assert find_copies(table) is None
        assert find_repeated_ids(table, y.to_numpy(np.int32)) == []


def test_the_study_file_and_fit_command_keep_every_column(command, monkeypatch):
    monkeypatch.setattr("fastcs.report.folder.write_folder", lambda *_: None)  # the slow part
    write_loans()
    lines = Path("a.csv").read_text().splitlines(keepends=True)
    Path("a.csv").write_text("".join(lines + lines[100:140]))
    flags = "--group customer_id --checked seen --time applied --noise bad=0.2"
    result = command(f"compare a.csv --target y {flags} --learner tree --learner lm --out a")
    assert "Rows repeat" in result.stderr
    assert "in 5 periods" in result.stdout
    assert re.search(r"Given label noise .*\n  true bad +20.0%\n  true good +0.0%", result.stdout)
    assert "noise-corrected" in result.stdout
    command("run a/study.toml --out b")
    assert_same_figures(fastcs.load_results("b"), fastcs.load_results("a"))
    command(result.stdout.splitlines()[-1].removeprefix("fastcs "))
    names = fastcs.load("a.fastcs").feature_names_in_.tolist()
    assert names == ["amount", "income", "late_payments", "purpose", "housing"]
    pd.read_csv("a.csv")[names].to_csv("new.csv", index=False)
    command("predict a.fastcs new.csv")


def test_fit_show_and_audit_give_what_python_does(command):
    loans = write_loans()
    with pytest.warns(UserWarning, match="no label"):
        X = fastcs.read_table("a.csv", "y", ignore=["customer_id", "seen"]).X
    y, checked, groups = (loans[name].to_numpy() for name in ("y", "seen", "customer_id"))
    flags = "a.csv --target y --checked seen --group customer_id"
    result = command(f"fit {flags} --learner noise_aware --out m.fastcs")
    assert f"59 rows, {(checked != y)[:59].sum()} with a wrong label" in result.stderr
    model = fastcs.NoiseAwareClassifier(random_state=0).fit(X, y, checked=checked, groups=groups)
    pd.testing.assert_frame_equal(fastcs.load("m.fastcs").noise_bounds_, model.noise_bounds_)
    low, high = model.noise_bounds_.loc["bad", "good"]
    assert f"{low:.1%} to {high:.1%}" in command("show m.fastcs").stdout

    result = command(f"audit {flags}")
    expected = fastcs.audit_labels(X, y, checked=checked, groups=groups)
    found = pd.read_csv(io.StringIO(result.stdout))
    assert (found["line"] - 3).tolist() == expected["row"].tolist()
    assert "90% range" in result.stderr


def test_a_tree_learns_from_the_checked_labels(command):
    Path("a.csv").write_text("x,y,seen\n" + "1,0,\n" * 3 + "1,0,1.0\n" * 4 + "1,1,NA\n" * 3)
    result = command("fit a.csv --target y --checked seen --noise 1=10% --out m.fastcs")
    assert "tree does not use --noise" in result.stderr
    assert fastcs.load("m.fastcs").predict(pd.DataFrame({"x": [1]})).tolist() == [1]


def test_noise_none_trusts_the_labels(command):
    write_loans()
    command("fit a.csv --target y --ignore seen --learner lm --noise none --out m.fastcs")
    assert fastcs.load("m.fastcs").noise_rates is None
    result = command("audit a.csv --target y --ignore seen --noise none")
    assert "taken to be right" in result.stderr
    assert not pd.read_csv(io.StringIO(result.stdout))["p_wrong"].any()


@pytest.mark.parametrize(
    "times", [["9", "10", "11"], ["2023-12", "2024-01", "2024-11"], ["13/1/24", "2/2/24", "1/3/24"]]
)
def test_times_are_in_the_order_of_time(command, times):
    """Only the first period has a bad row, so the best constant costs nothing on the others."""
    rows = [f"{times[2 - i // 4]},{i % 3},{'bad' if i > 8 else 'good'}\n" for i in range(12)]
    Path("a.csv").write_text("t,x,y\n" + "".join(rows))
    result = command("compare a.csv --target y --time t --folds 2 --learner tree --noise none")
    assert re.search(r"always 'good' +0(\.0+)?\n", result.stdout)


def test_a_blank_group_is_a_group_of_its_own(tmp_path):
    (tmp_path / "a.csv").write_text("g,x,y\n07,1,a\n7,2,b\n,3,a\n,4,b\n 7,5,a\n")
    with pytest.warns(UserWarning, match="blank in 2 rows"):
        groups = fastcs.read_table(tmp_path / "a.csv", "y", groups="g").groups
    assert groups.factorize()[0].tolist() == [0, 1, 2, 3, 1]


def test_the_range_is_put_in_words():
    def said(low, high, n_rows=5_000):
        matrices = [np.array([[1 - r, r], [0, 1]]) for r in (0.1, low, high)]
        bounds = np.minimum(*matrices[1:]), np.maximum(*matrices[1:])
        noise = NoiseEstimate(matrices[0], *bounds, np.array([0.5, 0.5]), n_open=n_rows)
        return words(" ".join(noise_lines(noise, np.array(["bad", "good"]))))

    assert "true bad 10.0% 0.0% to 30.0%" in said(0, 0.3)
    assert re.search(r"includes no noise.* about \d+ more rows", said(0, 0.3))
    assert "no noise" not in said(0.05, 0.3)
    assert "more rows" not in said(0.095, 0.105)
    assert "range of random flips" in said(0.05, 0.3)
    assert "At least 2.5% of the labels" in said(0.05, 0.3)
    assert "Checking all the other rows" in said(0.05, 0.3, n_rows=40)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit --checked nope", "--checked nope is not a column"),
        ("audit --checked y", "is the target"),
        ("audit --checked housing", "line 3.*none of the labels"),
        ("fit --out m.fastcs --group y", "is the target"),
        ("fit --out m.fastcs --noise 0.1", "must be LABEL=RATE"),
        ("fit --out m.fastcs --noise none --noise bad=0.1", "no other --noise"),
        ("audit --noise bad=15", "from 0 to below 1"),
        ("audit --noise bad=nan", "must be LABEL=RATE"),
        ("audit --noise ugly=0.1", "the labels are"),
        ("audit --noise bad=0.1 --noise BAD=0.2", "twice"),
        ("audit --noise bad=0.6 --noise good=0.4", "too high"),
        ("compare --group housing", "5 folds need as many groups"),
        ("compare --time purpose", "line 3.*date"),
        ("compare --time income", "is not a time"),
    ],
)
def test_a_mistake_is_named(command, line, message):
    write_loans()
    assert re.search(message, command(f"{line} a.csv --target y", 2).stderr, re.I)
